"""Choosing among a workspace's snapshots."""

import os
from collections import Counter
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path

from runner.errors import InputError
from runner.toml_schema import did_you_mean
from triage.snapshots.snapshot import INFO_FILE, Snapshot, warn_once
from triage.workspace import Workspace

_ONE_NIGHT = timedelta(hours=12)


def list_snapshots(workspace: Workspace) -> list[Snapshot]:
    """Oldest first. One that can't be opened is reported, and does not hide the others."""
    snapshots, folder = [], workspace.snapshots
    for name in _ids(workspace):
        try:
            snapshots.append(Snapshot.open(folder / name))
        except InputError as error:
            warn_once(str(error))
    # A list of expected failures is no run, so it is never the latest while there is one.
    return sorted(snapshots, key=lambda s: (s.info.unlisted is None, s.info.time, s.id))


def find_snapshot(workspace: Workspace, snapshot_id: str | None = None) -> Snapshot:
    """The named snapshot, else the latest, partial or not."""
    if snapshot_id is None:
        if snapshots := list_snapshots(workspace):
            return snapshots[-1]
        if _ids(workspace):
            raise InputError(f"none of the snapshots in {workspace.snapshots} can be opened")
        raise InputError(
            f"no snapshots in {workspace.root}; make one with `triage demo`, "
            "`triage run` or `triage import`"
        )
    return Snapshot.open(snapshot_folder(workspace, snapshot_id))


def landing_run(snapshots: list[Snapshot]) -> Snapshot:
    """Where people land: the latest, unless that only ran some cases of an earlier one again."""
    kin = [s for s in reversed(snapshots) if s.kind == snapshots[-1].kind and not s.info.unlisted]
    return next((s for s in kin if not _is_excerpt(s)), None) or latest_but_reruns(snapshots)


def latest_but_reruns(snapshots: list[Snapshot]) -> Snapshot:
    """The latest of a list that is oldest first, or the run that it is a rerun of."""
    kin = (s for s in reversed(snapshots) if s.kind == snapshots[-1].kind and not s.info.unlisted)
    return next((s for s in kin if not is_rerun(s)), snapshots[-1])


def best_of_each_kind(snapshots: list[Snapshot]) -> list[Snapshot]:
    """For each suite and configuration the newest whole run, or else the best stand-in for one."""

    def worth(s: Snapshot) -> tuple[bool, bool, bool, float, str]:
        return s.whole, s.info.finished, not is_rerun(s), s.info.time.timestamp(), s.id

    best = {s.kind: s for s in sorted((s for s in snapshots if not s.damage), key=worth)}
    return [best[kind] for kind in sorted(best)]


def excerpts_since(snapshots: list[Snapshot], run: Snapshot) -> list[Snapshot]:
    """The finished reruns and selections that follow a run, up to the next full one of its kind."""
    later = (s for s in snapshots if s.kind == run.kind and s.info.time > run.info.time)
    return [s for s in takewhile(_is_excerpt, later) if s.info.finished]


def is_rerun(snapshot: Snapshot) -> bool:
    """Every other run has a fingerprint."""
    return _is_excerpt(snapshot) and not snapshot.info.fingerprint


def _is_excerpt(snapshot: Snapshot) -> bool:
    """Partial by choice. An import is partial for want of a file, and is still the night's run."""
    return snapshot.info.partial and not snapshot.info.imported_from


def snapshot_folder(workspace: Workspace, snapshot_id: str) -> Path:
    """Even that of one which can't be opened."""
    ids = _ids(workspace)
    # Shell completion of the folder gives `snapshots/ID/`.
    name = snapshot_id.rstrip("/").removeprefix("snapshots/")
    if name not in ids:
        raise InputError(f"no snapshot {name!r} in {workspace.snapshots}{did_you_mean(name, ids)}")
    return workspace.snapshots / name


def named_snapshot(workspace: Workspace, name: str) -> Snapshot:
    """By id, or by the path of a folder from elsewhere, such as a CI artifact."""
    try:
        return find_snapshot(workspace, name)
    except InputError:
        folder = Path(name).parent if Path(name).name == INFO_FILE else Path(name)
        if not (folder / INFO_FILE).is_file():
            raise
        return Snapshot.open(folder.resolve())


def latest_whole(snapshots: list[Snapshot], suite: str, config: str) -> Snapshot | None:
    """The newest whole snapshot of a suite and configuration, from a list that is oldest first."""
    for snapshot in reversed(snapshots):
        if snapshot.kind == (suite, config) and snapshot.whole:
            return snapshot
    return None


def night_of(snapshots: list[Snapshot], around: Snapshot | None = None) -> list[Snapshot]:
    """The newest whole one of every suite and configuration, by name, from a list oldest first.

    With `around`, as things stood on the night of that run.
    """
    if around:
        end = around.info.time + _ONE_NIGHT
        snapshots = [
            s
            for s in snapshots
            if s.info.time < end and (s.kind != around.kind or s.info.time <= around.info.time)
        ]
        snapshots.append(around)
    newest: dict[tuple[str, str], Snapshot] = {}
    for snapshot in reversed(snapshots):  # Asking whether one is whole may mean reading it.
        if snapshot.kind not in newest and snapshot.whole:
            newest[snapshot.kind] = snapshot
    return [newest[kind] for kind in sorted(newest)]


def most_telling_first(snapshots: list[Snapshot]) -> list[Snapshot]:
    """Newest first. Imported runs of a night share a time, so one that passes nothing yields."""
    times = Counter(snapshot.info.time for snapshot in snapshots)

    def rank(snapshot: Snapshot) -> tuple[bool, datetime, bool, str]:
        info = snapshot.info
        tells = times[info.time] == 1 or any(r.status == "pass" for r in snapshot.iter_results())
        return info.unlisted is None, info.time, tells, snapshot.id

    return sorted(snapshots, key=rank, reverse=True)


def _ids(workspace: Workspace) -> list[str]:
    if not workspace.snapshots.is_dir():
        return []
    folder = workspace.snapshots
    # Without `Path`, which is slow over a year of folders.
    return [name for name in os.listdir(folder) if os.path.isfile(f"{folder}/{name}/{INFO_FILE}")]  # noqa: PTH113, PTH208
