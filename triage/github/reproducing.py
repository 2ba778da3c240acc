"""What a maintainer needs to see a failure on their own machine."""

import re
from pathlib import Path

from runner.errors import InputError
from runner.files import decode_text
from triage.github.views import IssueFiles

MAX_REPRODUCER_FILES = 12
MAX_REPRODUCER_TEXT = 20_000


def read_reproducer(path: Path) -> IssueFiles:
    """From a file, or a folder of them. Short text goes into the issue; the rest is named."""
    paths = [path]
    if path.is_dir():
        paths = sorted(p for p in path.iterdir() if p.is_file() and not p.name.startswith("."))
    if not 0 < len(paths) <= MAX_REPRODUCER_FILES:
        raise InputError(f"{path}: a reproducer has 1 to {MAX_REPRODUCER_FILES} files")
    texts, others, left = {}, [], MAX_REPRODUCER_TEXT
    # The script matters most, so it is the last to be crowded out.
    for file in sorted(paths, key=lambda file: file.suffix != ".sh"):
        try:
            with file.open("rb") as stream:
                data = stream.read(4 * MAX_REPRODUCER_TEXT + 5)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        text = decode_text(data)
        if not re.search(r"[\x00-\x08]", text) and (length := len(text.encode())) <= left:
            texts[file.name], left = text, left - length
        else:
            others.append(file.name)
    return IssueFiles(texts, tuple(others), chosen=True)
