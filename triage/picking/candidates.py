"""What a workspace knows of each case that could be run."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from runner.reach import got_past, stopped_at
from runner.results import Result, Stage
from triage.buckets.uses import meets, uses_of
from triage.findings.causes import Cause
from triage.history import flakes
from triage.history.index import Index
from triage.history.records import ABSENT, Brief
from triage.history.series import Series
from triage.snapshots import Snapshot

_RUNS_RECALLED = 120


class Flip(NamedTuple):
    """A run in which a case's outcome changed. Cases with equal flips changed together."""

    snapshot: str
    runs_ago: int
    failure: str  # The signature that came or, if it now passes, went.
    stage: Stage | None
    fixed: bool


@dataclass(frozen=True)
class Candidate:
    name: str
    last: Result | None = None  # In the baseline.
    flips: tuple[Flip, ...] = ()  # Oldest first.
    flaky: bool = False  # If it failed as it has before, `check` would let it off.
    mended: tuple[Cause, ...] = ()  # Causes that once stopped it, and no longer do.
    triggers: tuple[Cause, ...] = ()  # Those that once stopped others, whose trigger it has.


def candidates(index: Index, baseline: Snapshot | None, names: Iterable[str]) -> list[Candidate]:
    """From `baseline` and the whole runs before it. Without one, only the names are known."""
    if baseline is None:
        return [Candidate(name) for name in names]
    pasts = index.about(baseline, lambda series: _pasts(series, baseline))
    mended = _mended(index, baseline)
    fixed = {c.id: c for causes in mended.values() for c in causes if c.trigger.ops}.values()
    found = []
    for name in names:
        last = baseline.results.get(name)
        uses = uses_of(last) if last and fixed else {}
        own = tuple(mended.get(name, {}))
        triggers = tuple(cause for cause in fixed if uses and meets(uses, cause.trigger))
        found.append(Candidate(name, last, *pasts.get(name, ((), False)), own, triggers))
    return found


def _pasts(series: Series, baseline: Snapshot) -> dict[str, tuple[tuple[Flip, ...], bool]]:
    # On a night when everything broke, a failure says nothing of the case.
    sound = [
        r for r in series.runs if r.snapshot is baseline or (r.snapshot.whole and not r.outage)
    ]
    runs = sound[-_RUNS_RECALLED:]
    ids = [run.snapshot.id for run in runs]
    by_slot = list(zip(*map(series.outcomes, runs), strict=False))
    pasts = {}
    for outcomes in set(by_slot):  # Most cases have the same past as many others.
        briefs = ((n, series.brief(o)) for n, o in enumerate(outcomes) if o != ABSENT)
        seen = {n: brief for n, brief in briefs if brief.result.status != "skip"}
        recent = [brief.mark for n, brief in seen.items() if n >= len(runs) - flakes.WINDOW]
        pasts[outcomes] = _flips(seen, ids), flakes.is_unreliable(recent)
    return {case: pasts[by_slot[slot]] for case, slot in series.slots.items()} if runs else {}


def _flips(seen: Mapping[int, Brief], ids: list[str]) -> tuple[Flip, ...]:
    flips = []
    for (_, old), (place, new) in pairwise(seen.items()):
        if old.mark.signature != new.mark.signature:
            failed = new if new.mark.signature else old
            what = failed.mark.signature or "", failed.result.stage
            flips.append(Flip(ids[place], len(ids) - 1 - place, *what, fixed=failed is old))
    return tuple(flips)


def _mended(index: Index, baseline: Snapshot) -> dict[str, list[Cause]]:
    mended: dict[str, dict[str, Cause]] = defaultdict(dict)
    for finding, causes in index.findings.causes_on(baseline.backend):
        if now := baseline.results.get(finding.case):
            for cause in causes.found:
                proved = cause.kind != "unknown" and cause.compilers_fault
                if proved and got_past(stopped_at(cause.stage), now):
                    mended[finding.case][cause.id] = cause
    return {case: list(causes.values()) for case, causes in mended.items()}
