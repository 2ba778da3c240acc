"""Unpacking archives from elsewhere, which may write nothing outside their folder."""

import contextlib
import os
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from runner.errors import InputError

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_BYTES = 256 * 2**30
MAX_FILES = 500_000

_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


class _Member(NamedTuple):
    name: str
    size: int
    modified: float
    open: Callable[[], IO[bytes] | None] | None  # None for a link or a device.


def is_archive(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def extract(
    archive: Path,
    destination: Path,
    max_bytes: int = MAX_BYTES,
    on_link: Callable[[Path], None] | None = None,
) -> None:
    """Unpack a zip or tar file. After an error, `destination` is the caller's to discard.

    Links and devices are never made. Each is passed to `on_link` or, without that, is an error.
    """
    try:
        if _is_zip(archive):
            # Its index tells at once. A tar file has none, and is judged as it unpacks.
            deque(_within_limits(archive, max_bytes), maxlen=0)
        for member in _within_limits(archive, max_bytes):
            path = _safe_path(member.name, archive)
            if source := member.open and member.open():
                _write(source, destination / path, member.modified)
            elif on_link:
                on_link(path)
            else:
                raise InputError(f"{archive}: {member.name!r} is a link or a device, not a file")
    except _DAMAGE as error:
        cause = str(error).split("\n")[0].rstrip(":")
        raise InputError(f"{archive}: not a readable archive: {cause}") from error


def _within_limits(archive: Path, max_bytes: int) -> Iterator[_Member]:
    total = 0
    for number, member in enumerate(_members(archive), 1):
        total += member.size  # Both readers stop at the declared size, so it can be trusted.
        if total > max_bytes or number > MAX_FILES:
            raise InputError(
                f"{archive}: expands past the limit of {max_bytes / 2**30:g} GB "
                f"or {MAX_FILES:,} files"
            )
        yield member


def _safe_path(name: str, archive: Path) -> Path:
    path = PureWindowsPath(name)  # Understands both separators, and drive letters.
    if path.anchor or ".." in path.parts:
        raise InputError(f"{archive}: {name!r} would be written outside the archive's folder")
    return Path(*path.parts)


def _write(source: IO[bytes], target: Path, modified: float) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with source, target.open("wb") as file:
        shutil.copyfileobj(source, file)
    with contextlib.suppress(OverflowError):
        os.utime(target, (modified, modified))


def _is_zip(archive: Path) -> bool:
    with archive.open("rb") as file:
        return file.read(2) == b"PK"


def _members(archive: Path) -> Iterator[_Member]:
    if _is_zip(archive):
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.filename.endswith(("/", "\\")):
                    is_link = stat.S_ISLNK(info.external_attr >> 16)
                    opener = None if is_link else partial(zipped.open, info)
                    modified = time.mktime((*info.date_time, 0, 0, -1))
                    yield _Member(info.filename, info.file_size, modified, opener)
    else:
        with tarfile.open(archive) as tarred:
            for entry in tarred:
                if not entry.isdir():
                    reader = partial(tarred.extractfile, entry) if entry.isfile() else None
                    yield _Member(entry.name, entry.size, entry.mtime, reader)
