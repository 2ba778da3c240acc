"""Commands stored without this machine's folders, and expanded again when shown."""

import re
import shlex
from pathlib import Path

CASE = "${CASE}"
WORKSPACE = "${WORKSPACE}"
HOME = "${HOME}"

_PLACEHOLDER = re.compile(r"'[^']*'|\"'\"|\$\{(CASE|WORKSPACE|HOME)\}")


def expand_command(command: str, case_folder: Path, workspace: Path) -> str:
    """A stored command, ready to paste on this machine."""
    folders = {"CASE": case_folder, "WORKSPACE": workspace, "HOME": Path.home()}
    # Quoted text is matched only to be passed over: a file may be named like a placeholder.
    return _PLACEHOLDER.sub(lambda m: shlex.quote(str(folders[m[1]])) if m[1] else m[0], command)


def portable_command(command: str) -> str:
    """A stored command for another person to paste, in a folder that holds the case's files."""
    folders = {"CASE": ".", "WORKSPACE": ".", "HOME": '"$HOME"'}
    return _PLACEHOLDER.sub(lambda m: folders[m[1]] if m[1] else m[0], command)
