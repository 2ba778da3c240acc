"""Handing things to other programs: the clipboard, the browser and the editor."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from textual.app import App, SuspendNotSupported

from triage.text import printable
from triage.text.editor import editor_command
from triage.tui.log_file import LogFile

_TAKE_A_LINE = {"vi", "vim", "nvim", "view", "nano", "emacs", "emacsclient", "micro", "kak", "less"}
# A variable that shows where we are, and what fills the clipboard there.
_COPIERS = (
    ("TMUX", ("tmux", "load-buffer", "-w", "-")),
    ("WAYLAND_DISPLAY", ("wl-copy",)),
    ("DISPLAY", ("xclip", "-selection", "clipboard")),
    ("TERM_PROGRAM", ("pbcopy",)),
)


def copy(app: App[None], text: str) -> None:
    """Through the terminal (OSC 52), which works over SSH; and by a tool, as not all allow it."""
    text = printable(text)
    app.copy_to_clipboard(text)
    for variable, command in () if app.is_headless else _COPIERS:
        if os.environ.get(variable) and shutil.which(command[0]):
            with suppress(OSError, subprocess.TimeoutExpired):
                quiet = subprocess.DEVNULL
                subprocess.run(command, input=text.encode(), stdout=quiet, stderr=quiet, timeout=1)
            return


def has_browser() -> bool:
    """Without a desktop, Python would start a text browser on top of this program."""
    if os.environ.get("BROWSER"):
        return True
    desktop = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return desktop and not os.environ.get("SSH_CONNECTION")


def edit(app: App[None], file: LogFile, offset: int) -> None:
    """Gives the terminal to the editor until it ends. Evidence goes in a temporary file."""
    command = editor_command()
    if Path(command[0]).name in _TAKE_A_LINE:
        command.append(f"+{file.line_number(offset)}")
    with ExitStack() as stack:
        if (path := file.path) is None:
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "evidence.log"
            path.write_bytes(file.whole())
        with terminal_lent(app):
            subprocess.run([*command, path])


@contextmanager
def terminal_lent(app: App[None]) -> Iterator[None]:
    problem = None
    with ExitStack() as stack:
        with suppress(SuspendNotSupported):
            stack.enter_context(app.suspend())
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            problem = error  # Raised in here, it would keep Textual from taking the terminal back.
    app.refresh(layout=True)
    if isinstance(problem, Exception):
        raise problem
