"""The person's own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from runner.errors import TriageError
from runner.files import decode_text


def _chosen() -> str:
    return os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""


def editor_command() -> list[str]:
    try:
        command = shlex.split(_chosen() or "vi")
    except ValueError as error:
        raise TriageError(f"$EDITOR can't be read: {error}") from error
    if not (command and shutil.which(command[0])):
        raise TriageError(f"Can't find the editor {shlex.join(command[:1])}; set $EDITOR.")
    return command


def edit_text(text: str, file_name: str) -> str:
    """As it is once the editor ends. As in git, a failing status abandons the edit."""
    if not (_chosen() or os.isatty(0)):
        raise TriageError("there is no terminal for vi; set $EDITOR to a program that needs none")
    command = editor_command()
    screen = None if os.isatty(1) else 2  # What it draws must not end up in piped output.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file_name)
        path.write_text(text, encoding="utf-8", errors="replace")
        if status := subprocess.run([*command, path], stdout=screen).returncode:
            raise TriageError(f"cancelled: {command[0]} ended with status {status}")
        if not path.is_file():
            raise TriageError(f"cancelled: {command[0]} left no file")
        return decode_text(path.read_bytes()).replace("\r\n", "\n")
