"""The cases to pick from, and the run to go by."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from runner.case import Case
from runner.control import Observer
from runner.errors import InputError
from triage.history.choosing import as_baseline, narrowed
from triage.history.index import Index
from triage.picking.allowance import expected_seconds
from triage.picking.candidates import Candidate, candidates
from triage.running.request import RunRequest
from triage.running.selection import select
from triage.snapshots import Snapshot, SnapshotInfo, named_snapshot

_AFTER_ALL = datetime.max.replace(tzinfo=UTC)


class Roster(NamedTuple):
    suite: str
    guide: Snapshot | None
    cases: list[Candidate]
    seconds: dict[str, float]

    @classmethod
    def of(
        cls, index: Index, suite: str, guide: Snapshot | None, at_hand: Sequence[Case] = ()
    ) -> "Roster":
        """Of the cases `at_hand`, or else those of `guide`."""
        names = [case.name for case in at_hand] or (guide.results if guide else ())
        cases = candidates(index, guide, names)
        return cls(suite, guide, cases, expected_seconds(cases, at_hand))


def roster_of(
    index: Index,
    sources: Sequence[str],
    snapshot: str | None,
    suite: str | None,
    config: str | None,
    observer: Observer,
) -> Roster:
    """As a person names it."""
    workspace = index.database.workspace
    guide = as_baseline(named_snapshot(workspace, snapshot)) if snapshot else None
    if guide and guide.info.unlisted:
        raise InputError(f"{guide.id} is a list of expected failures; --snapshot takes a run")
    if sources:
        request = RunRequest(
            sources=tuple(sources), base=str(Path.cwd()), suite=suite, config=config
        )
        chosen = select(request, observer)
        info = SnapshotInfo(suite=chosen.suite, config=config or "default", time=_AFTER_ALL)
        return Roster.of(index, chosen.suite, guide or guide_for(index, info), chosen.cases)
    if guide is None and index.snapshots:
        runs = [s for s in narrowed(workspace, index.snapshots, suite, config) if _can_guide(s)]
        guide = guide_for(index, runs[-1].info) if runs else None
    if not (guide and guide.results):
        raise InputError(
            "there is no whole run to pick from; name the cases: triage pick SOURCE --share 5%"
        )
    return Roster.of(index, guide.info.suite, guide)


def guide_for(index: Index, info: SnapshotInfo) -> Snapshot | None:
    """The baseline of the next run of this kind, else its suite's newest on any configuration."""
    usual = index.baseline(coming_run(index, info)).snapshot
    others = (s for s in reversed(index.snapshots) if s.info.suite == info.suite and _can_guide(s))
    return usual if usual and _can_guide(usual) else next(others, None)


def coming_run(index: Index, info: SnapshotInfo) -> Snapshot:
    """A run that has not begun, to ask the index about."""
    return Snapshot(index.database.workspace.snapshots / "this run", replace(info, time=_AFTER_ALL))


def _can_guide(snapshot: Snapshot) -> bool:
    """A list of expected failures has no models, timings or past."""
    return snapshot.whole and not snapshot.info.unlisted
