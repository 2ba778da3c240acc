"""What a maintainer needs to see a failure on their own machine."""

import re
from pathlib import Path
from urllib.parse import quote

from runner.errors import InputError
from runner.files import decode_text, marked_encoding
from runner.sources.syntax import is_url
from triage.github.views import Reproducer

MAX_REPRODUCER_FILES = 12
MAX_REPRODUCER_TEXT = 20_000


def web_address(source: str, view: str = "resolve") -> str | None:
    """Of a model that is on the web. On Hugging Face, the `view` "blob" is the file's page."""
    if found := re.fullmatch(r"hf:([^/]+/[^/@]+)(?:@([^/]+))?(/.+)?", source):
        file = f"/{view}/{found[2] or 'main'}{found[3]}" if found[3] else ""
        return f"https://huggingface.co/{quote(found[1] + file)}"
    return source if is_url(source) else None


def read_reproducer(path: Path) -> Reproducer:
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
        is_text = marked_encoding(data) or not re.search(rb"[\x00-\x08]", data)
        if is_text and (length := len((text := decode_text(data)).encode())) <= left:
            texts[file.name], left = text, left - length
        else:
            others.append(file.name)
    return Reproducer(texts, tuple(others))
