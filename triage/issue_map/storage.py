"""Reading and writing the map's text in the form that its owner's editor gave it."""

import codecs
import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from runner.errors import InputError, TriageError
from runner.files import decode_text, read_bytes, write_atomic
from triage.issue_map.model import MAX_MAP_BYTES
from triage.issue_map.schema import FORMAT_VERSION
from triage.workspace import Workspace

NEW_MAP = f"# Who owns which bucket, and which issues track it.\nversion = {FORMAT_VERSION}\n"
_LOCK_SECONDS = 30
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)


@dataclass(frozen=True)
class StoredMap:
    workspace: Workspace
    data: bytes | None  # None when there is no file.

    @classmethod
    def read(cls, workspace: Workspace) -> "StoredMap":
        path = workspace.issue_map
        return cls(workspace, read_bytes(path, MAX_MAP_BYTES) if path.exists() else None)

    @property
    def text(self) -> str:
        """With `\\n` line ends. A missing or blank file reads as a new map."""
        text = decode_text(self.data or b"")
        return text if text.strip() else NEW_MAP

    def replace(self, text: str) -> None:
        """Write `text` with the file's own encoding, byte order mark and line ends."""
        path = self.workspace.issue_map
        # Editors and git take no lock.
        if StoredMap.read(self.workspace).data != self.data:
            raise TriageError(f"{path} changed just now, so nothing was written; try again")
        if self.data is not None and not os.access(path, os.W_OK):
            raise TriageError(f"{path} is read-only")
        mark, encoding, old = _decode(self.data or b"")
        try:
            write_atomic(path, mark + _with_line_ends_of(old, text).encode(encoding))
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise InputError(f"{path}: its encoding lacks {letter!r}; save it as UTF-8") from error


@contextmanager
def locked(workspace: Workspace) -> Iterator[StoredMap]:
    """The map as it is now, which no other `triage` changes until the block ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(workspace.ensure_state() / "issue_map.lock", timeout=_LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        raise TriageError(f"{workspace.issue_map} is being edited by another triage") from None
    try:
        yield StoredMap.read(workspace)
    finally:
        lock.release()


def _decode(data: bytes) -> tuple[bytes, str, str]:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return mark, encoding, data[len(mark) :].decode(encoding, errors="replace")
    try:
        return b"", "utf-8", data.decode()
    except UnicodeDecodeError:
        return b"", "cp1252", data.decode("cp1252", errors="replace")


def _with_line_ends_of(old: str, text: str) -> str:
    """Lines that stay keep their ends; new ones get the commonest."""
    pieces = re.split(r"(\r\n|\r|\n)", old)
    old_lines, old_ends = pieces[:-1:2], pieces[1::2]
    usual = max(("\n", "\r\n", "\r"), key=old_ends.count)
    if len(set(old_ends)) <= 1:
        return text.replace("\n", usual)
    *lines, last = text.split("\n")
    ends = [usual] * len(lines)
    for was, now, size in difflib.SequenceMatcher(None, old_lines, lines).get_matching_blocks():
        ends[now : now + size] = old_ends[was : was + size]
    return "".join(line + end for line, end in zip(lines, ends, strict=True)) + last
