"""Reading files as people save them, and writing them so that a crash loses nothing."""

import codecs
import os
import uuid
from pathlib import Path

from runner.errors import InputError

MAX_TEXT_BYTES = 64 * 2**20

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a file's byte order mark declares, if it has one."""
    return next((name for mark, name in _BYTE_ORDER_MARKS if start.startswith(mark)), None)


def decode_text(data: bytes) -> str:
    """Text with `\\n` line ends, from UTF-8, anything with a byte order mark, or Windows-1252."""
    if encoding := marked_encoding(data):
        text = data.decode(encoding, errors="replace")
    else:
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = data.decode("cp1252", errors="replace")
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
