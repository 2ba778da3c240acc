"""The signatures of a large snapshot, kept so that opening it again classifies nothing."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

import classifiers
from classifiers.signature import Signature
from runner.files import write_atomic
from triage.snapshots import Snapshot
from triage.workspace import Workspace

FORMAT_VERSION = 1
WORTH_KEEPING = 500  # Failures. Fewer are classified in less time than anyone notices.
MOST_FILES = 16


class _Stored(Struct):
    version: int
    signatures: list[Signature]  # Of the failures, in name order.


def signatures_of(snapshot: Snapshot) -> list[Signature]:
    """One for each failure of `snapshot.results`, in order."""
    failed = [result for result in snapshot.results.values() if result.status == "fail"]
    if len(failed) < WORTH_KEEPING or not snapshot.info.finished:
        return [classifiers.classify(result) for result in failed]
    # Named by content, since these results may have been read before the file last changed.
    digest = hashlib.sha256(msgspec.msgpack.encode(failed)).hexdigest()[:32]
    path = _folder(snapshot) / f"{_name(snapshot)}-{digest}"
    with suppress(OSError, msgspec.DecodeError, UnicodeDecodeError):
        stored = msgspec.msgpack.decode(path.read_bytes(), type=_Stored)
        if stored.version == FORMAT_VERSION and len(stored.signatures) == len(failed):
            return stored.signatures
    signatures = [classifiers.classify(result) for result in failed]
    with suppress(OSError):  # A workspace that can't be written to is only slower.
        _keep(snapshot, path, signatures)
    return signatures


def _keep(snapshot: Snapshot, path: Path, signatures: list[Signature]) -> None:
    if snapshot.folder.parent.name != "snapshots":
        return  # A folder from elsewhere, such as a CI artifact, has no workspace to write in.
    Workspace(snapshot.folder.parent.parent).ensure_state()
    write_atomic(path, msgspec.msgpack.encode(_Stored(FORMAT_VERSION, signatures)), durable=False)
    for old in sorted(path.parent.glob("[!.]*"), key=os.path.getmtime)[:-MOST_FILES]:
        old.unlink()


def _folder(snapshot: Snapshot) -> Path:
    return Workspace(snapshot.folder.parent.parent).state / "signatures"


def _name(snapshot: Snapshot) -> str:
    return f"{classifiers.VERSION}-{hashlib.sha256(os.fsencode(snapshot.id)).hexdigest()[:12]}"
