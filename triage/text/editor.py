"""The person's own editor."""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from runner.errors import TriageError
from runner.files import decode_text


def editor_command() -> list[str]:
    try:
        command = shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi")
    except ValueError as error:
        raise TriageError(f"$EDITOR can't be read: {error}") from error
    if not (command and shutil.which(command[0])):
        raise TriageError(f"Can't find the editor {shlex.join(command[:1])}; set $EDITOR.")
    return command


def edit_text(text: str, file_name: str) -> str:
    """As it is once the editor ends. As in git, a failing status abandons the edit."""
    command = editor_command()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, file_name)
        path.write_text(text, encoding="utf-8", errors="replace")
        if status := subprocess.run([*command, path]).returncode:
            raise TriageError(f"cancelled: {command[0]} ended with status {status}")
        return decode_text(path.read_bytes()).replace("\r\n", "\n")
