"""The results of one run, as stored under `snapshots/`."""

from triage.snapshots.catalog import (
    excerpts_since,
    find_snapshot,
    landing_run,
    latest_whole,
    list_snapshots,
    most_telling_first,
    named_snapshot,
    night_of,
)
from triage.snapshots.snapshot import Backend, Snapshot, SnapshotInfo
from triage.snapshots.writer import SnapshotWriter, unused_id

__all__ = [
    "Backend",
    "Snapshot",
    "SnapshotInfo",
    "SnapshotWriter",
    "excerpts_since",
    "find_snapshot",
    "landing_run",
    "latest_whole",
    "list_snapshots",
    "most_telling_first",
    "named_snapshot",
    "night_of",
    "unused_id",
]
