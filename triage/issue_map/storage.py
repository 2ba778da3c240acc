"""Reading and writing the map's text in the form that its owner's editor gave it."""

import codecs
import difflib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from runner.errors import InputError, TriageError
from runner.files import decode_text, encoding_of, read_bytes, write_atomic
from triage.issue_map.model import MAX_MAP_BYTES
from triage.issue_map.schema import FORMAT_VERSION
from triage.workspace import Workspace

NEW_MAP = f"# Who owns which bucket, and which issues track it.\nversion = {FORMAT_VERSION}\n"
_LOCK_SECONDS = 30
_UNREADABLE = re.compile("[\ufffd\udc80-\udcff]+")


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

    def check_writable(self) -> None:
        if self.data is not None and not os.access(self.workspace.issue_map, os.W_OK):
            raise TriageError(f"{self.workspace.issue_map} is read-only")

    def replace(self, text: str) -> None:
        """Write `text` with the file's own encoding, byte order mark and line ends."""
        path = self.workspace.issue_map
        # Editors and git take no lock.
        if StoredMap.read(self.workspace).data != self.data:
            raise TriageError(f"{path} changed just now, so nothing was written; try again")
        self.check_writable()
        try:
            write_atomic(path, _in_the_form_of(self.data or b"", text))
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise InputError(f"{path}: its encoding lacks {letter!r}; save it as UTF-8") from error
        except UnicodeError as error:
            raise InputError(
                f"{path}: this edit would lose bytes that are not text; save it as UTF-8"
            ) from error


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


def _in_the_form_of(data: bytes, text: str) -> bytes:
    encoding = encoding_of(data)
    old = data.decode(encoding, errors="surrogateescape")
    text = _with_line_ends_of(old, _with_stray_bytes_of(old, text))
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding, text = f"{encoding}-be", f"\ufeff{text}"  # Python would write its own order.
    return text.encode(encoding, errors="surrogateescape")


def _with_stray_bytes_of(old: str, text: str) -> str:
    """Bytes that could not be read go back where `text` has U+FFFD for them."""
    strays = _UNREADABLE.findall(old)
    if set("".join(strays)) <= {"\ufffd"}:
        return text
    if len(strays) != len(_UNREADABLE.findall(text)):
        raise UnicodeError
    return _UNREADABLE.sub(lambda _: strays.pop(0), text)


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
