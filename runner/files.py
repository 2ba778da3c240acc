"""Reading files as people save them, and writing them so that a crash loses nothing."""

import codecs
import os
import re
import uuid
from collections.abc import Callable, Iterator
from io import FileIO
from pathlib import Path
from typing import TypeVar

from msgspec import DecodeError, json

from runner.errors import InputError

T = TypeVar("T")

MAX_TEXT_BYTES = 64 * 2**20

_LINES_BUFFER = 2**18
_ENCODINGS = ("utf-8-sig", "utf-16", "utf-32", "utf-16-le", "utf-16-be", "utf-8", "cp1252")
# Its last byte stays if more follows, so that the middle of a file can't pass for a start.
_LEADING_ASCII = re.compile(rb"\A[\x01-\x7f]{2}[\x00-\x7f]*(?![\x80-\xff])")


def encoding_of(data: bytes) -> str:
    """Of a file or a log, judged by its first few bytes that are not plain ASCII.

    So damage further on can't make UTF-8 pass for something else, and an ASCII file does not wait
    for chardet to load.
    """
    if data.isascii() and b"\0" not in data:
        return "utf-8"
    import chardet

    sample = _LEADING_ASCII.sub(b"", data)
    found = chardet.detect(sample, max_bytes=16, include_encodings=_ENCODINGS, compat_names=False)
    return found["encoding"] or "utf-8"  # None means binary, which a log may well look like.


def decode_text(data: bytes) -> str:
    """Text with `\\n` line ends."""
    text = data.decode(encoding_of(data), errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def storable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON can't."""
    return text.encode(errors="backslashreplace").decode()


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    """A file's bytes, or an `InputError` that says why not."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    if len(data) > limit:
        raise InputError(f"{path}: larger than the limit of {limit // 2**20} MB")
    return data


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A text file that a person may have saved; see `decode_text`."""
    return decode_text(read_bytes(path, limit))


def read_disposable(
    path: Path, schema: type[T], decode: Callable[..., T] = json.decode
) -> T | None:
    """A file of ours that can be made again or done without. None if it is missing or damaged."""
    try:
        return decode(path.read_bytes(), type=schema)
    except (OSError, DecodeError, UnicodeDecodeError):
        return None


def numbered_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Those of our JSON lines files that are not blank, without a mark that an editor added."""
    with path.open("rb", buffering=_LINES_BUFFER) as file:
        for number, line in enumerate(file, 1):
            if (line := line.removeprefix(codecs.BOM_UTF8)) and not line.isspace():
                yield number, line


def append_whole(file: FileIO, data: bytes) -> None:
    """In one write if the system allows, which it does not interleave with another's."""
    try:
        while data:
            data = data[file.write(data) :]
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file.name)) from error


def typed_path(name: str | Path) -> Path:
    """With `~` expanded. As in a shell, that of an unknown user stays as it is."""
    return Path(os.path.expanduser(name))  # noqa: PTH111


def scratch_beside(path: Path) -> Path:
    """An unused name from which a rename to `path` is atomic."""
    return path.with_name(f".tmp-{uuid.uuid4().hex}")


def write_atomic(path: Path, data: str | bytes, *, durable: bool = True) -> None:
    """Replace a file whole or not at all, keeping its permissions and any link to it.

    `durable=False` skips the flush to disk, for files that can be made again.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(path)
    try:
        with scratch.open("wb") as file:
            file.write(data.encode() if isinstance(data, str) else data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)
