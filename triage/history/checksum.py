"""Knowing that a file is as we left it. SQLite would take a changed byte for other data."""

import zlib
from pathlib import Path

from runner.files import write_atomic

_CHUNK = 2**20


def is_intact(path: Path) -> bool:
    """Reads the file only if something has touched it since `record`, as a copy does."""
    try:
        stamp, crc = _recorded(path)
        return stamp == _stamp(path) or crc == _crc(path)
    except OSError:
        return False


def record(path: Path, *, changed: bool) -> None:
    stamp = _stamp(path)
    if changed or _recorded(path)[0] != stamp:
        write_atomic(_note(path), f"{stamp} {_crc(path)}", durable=False)


def _note(path: Path) -> Path:
    return path.with_name(f"{path.name}.crc")


def _recorded(path: Path) -> tuple[str, str]:
    try:
        stamp, _, crc = _note(path).read_text(errors="replace").rpartition(" ")
    except FileNotFoundError:
        return "", ""
    return stamp, crc


def _stamp(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _crc(path: Path) -> str:
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            crc = zlib.crc32(chunk, crc)
    return f"{crc:08x}"
