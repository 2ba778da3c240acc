"""Joining shards into one snapshot."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from runner.errors import InputError
from triage.snapshots import Snapshot, SnapshotWriter, find_snapshot
from triage.snapshots.snapshot import INFO_FILE, LocalDetails, Shard
from triage.text import plural, some
from triage.text.times import time_in_id
from triage.workspace import Workspace


def find_shards(workspace: Workspace, places: list[str]) -> list[Snapshot]:
    """Snapshots by id, or the shards at or below a folder, as a CI job downloads them."""
    found: dict[Path, Snapshot] = {}
    for place in places:
        if Path(place).is_dir():
            below = [Snapshot.open(info.parent) for info in sorted(Path(place).rglob(INFO_FILE))]
            if not (shards := [snapshot for snapshot in below if snapshot.info.shard]):
                raise InputError(f"{place}: no shards in this folder")
        else:
            shards = [find_snapshot(workspace, place)]
        found |= {shard.folder.resolve(): shard for shard in shards}
    return list(found.values())


def combine(
    workspace: Workspace, shards: list[Snapshot], name: str | None, allow_missing: bool
) -> tuple[Snapshot, list[str]]:
    """The new snapshot, and what it lacks. Nothing is written if the shards don't fit."""
    if conflicts := _mismatches(shards) + _overlaps(shards):
        raise InputError("these can't be combined:\n  " + "\n  ".join(conflicts))
    gaps = _gaps(shards)
    if gaps and not allow_missing:
        raise InputError(f"{'; '.join(gaps)}. --allow-missing makes a partial snapshot of the rest")
    first, whole = shards[0].info, _shard(shards[0])
    info = replace(
        first,
        # Just after its last shard, so that it is the latest snapshot and they are not.
        time=max(shard.info.time for shard in shards) + first.time.resolution,
        finished=False,
        partial=bool(gaps) or whole.partial,
        picked=first.picked and not gaps,  # Or `check` would not miss a lost shard's cases.
        planned=whole.cases,
        host_cpu=" or ".join(sorted({shard.info.host_cpu for shard in shards} - {""})),
        shard=None,
        fingerprint="",
    )
    by_time = f"{time_in_id(info.time)}-combined"
    with SnapshotWriter.create(workspace, name or by_time, info, or_similar=not name) as writer:
        writer.save_local(_local_details(workspace, shards))
        for shard in shards:
            for result in shard.results.values():
                if (files := shard.case_folder(result.case)).is_dir():
                    shutil.copytree(files, writer.snapshot.case_folder(result.case), symlinks=True)
                writer.append(result)
        return writer.finish(), gaps


def _local_details(workspace: Workspace, shards: list[Snapshot]) -> LocalDetails:
    """Experiments need the request, for the run's toolchain, options and PyTorch models.

    It names code to run, so it is taken only from this workspace's own snapshots.
    """
    home = workspace.snapshots.resolve()
    own = (shard.local for shard in shards if shard.folder.resolve().parent == home)
    if not (local := next((details for details in own if details.request), None)):
        return LocalDetails(folders=shards[0].local.folders)
    whole = {key: value for key, value in local.request.items() if key not in ("shard", "timings")}
    return replace(local, request=whole)


def _shard(snapshot: Snapshot) -> Shard:
    if snapshot.info.shard is None:
        raise InputError(f"snapshot {snapshot.id!r} is not a shard; make one with `run --shard`")
    return snapshot.info.shard


def _mismatches(shards: list[Snapshot]) -> list[str]:
    def facts(snapshot: Snapshot) -> dict[str, str]:
        info, shard = snapshot.info, _shard(snapshot)
        return {
            **info.tools,
            "suite": info.suite,
            "config": info.config,
            "target": info.target,
            "route": info.route,
            "flags": " ".join(info.flags),
            "options": shard.options,
            "number of shards": str(shard.count),
            "split (the cases or --timings differ)": shard.split,
        }

    first = facts(shards[0])
    return [
        f"{key}: {shards[0].id} has {first.get(key) or 'none'}, "
        f"but {other.id} has {theirs.get(key) or 'none'}"
        for other in shards[1:]
        for theirs in [facts(other)]
        for key in first | theirs
        if first.get(key) != theirs.get(key)
    ]


def _overlaps(shards: list[Snapshot]) -> list[str]:
    holders: dict[str, str] = {}
    shared: dict[tuple[str, str], list[str]] = {}
    for shard in shards:
        for case in shard.results:
            if case in holders:
                shared.setdefault((holders[case], shard.id), []).append(case)
            holders.setdefault(case, shard.id)
    return [
        f"{one} and {other} overlap in {plural(len(cases), 'case')}: {some(cases, 3)}"
        for (one, other), cases in shared.items()
    ]


def _gaps(shards: list[Snapshot]) -> list[str]:
    count = _shard(shards[0]).count
    present = {_shard(snapshot).index for snapshot in shards}
    missing = [f"{index}/{count}" for index in range(1, count + 1) if index not in present]
    gaps = [f"missing {'shards' if missing[1:] else 'shard'} {some(missing)}"] if missing else []
    return gaps + [
        s.damage or f"{s.id} has {len(s.results):,} of its {plural(s.info.planned, 'case')}"
        for s in shards
        if s.damage or len(s.results) < s.info.planned
    ]
