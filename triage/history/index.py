"""Questions about many snapshots, answered from a SQLite index that keeps itself current."""

import os
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import TypeVar

from runner.control import Observer
from runner.reach import is_fixed
from runner.results import Result
from triage import issue_map as issue_maps
from triage.buckets.regrouping import BucketPlace, regrouped
from triage.findings.lookup import Findings
from triage.history import flakes
from triage.history.baseline import Baseline, Loss, Outage, same_selection_before
from triage.history.database import Database
from triage.history.diff import Diff, Earlier, compare
from triage.history.expected import expected_of
from triage.history.figures.shifts import FigureHistory, Shift
from triage.history.flakes import Mark
from triage.history.indexer import Indexer
from triage.history.ledger import Ledger
from triage.history.records import ABSENT
from triage.history.regrouped import as_last_grouped, held_elsewhere
from triage.history.series import Run, Series
from triage.history.timeline import LOOK_BACK, Timeline, former_members
from triage.issue_map import IssueMap
from triage.snapshots import Snapshot, list_snapshots
from triage.workspace import Workspace

T = TypeVar("T")


@dataclass(frozen=True)
class Trends:
    snapshots: list[Snapshot]  # Oldest first.
    counts: dict[str, list[int]]  # By bucket id, a count for each snapshot.
    passes: list[int]
    failures: list[int]
    outages: list[str]  # See `Run.outage`.


@dataclass(frozen=True)
class Backstory:
    """What the runs before a whole one say of it."""

    baseline: Baseline
    trends: Trends
    outage: Outage | None
    last_seen: dict[str, str]  # As `Earlier` has it, for the buckets that are failing.
    shifts: list[Shift]  # Since the baseline.


def open_index(
    workspace: Workspace,
    issue_map: IssueMap | None = None,
    snapshots: list[Snapshot] | None = None,
    observer: Observer | None = None,
) -> "Index":
    """Open it again after a change to the map, snapshots or findings. Nothing needs closing."""
    return Index(
        Database(workspace),
        issue_map or issue_maps.load(workspace),
        list_snapshots(workspace) if snapshots is None else snapshots,
        observer or Observer(),
    )


@dataclass(frozen=True)
class Index:
    """Each answer covers `upto` and the earlier snapshots of its suite and configuration.

    Only those are indexed, when first asked about. Any thread may ask.
    """

    database: Database
    issue_map: IssueMap
    snapshots: list[Snapshot]  # All of the workspace's, oldest first.
    observer: Observer

    def baseline(self, new: Snapshot) -> Baseline:
        """What every command measures a run against, be that whole, partial or unfinished."""
        if not (whole := self._whole_before(new)):
            return Baseline(same_selection_before(new, self.snapshots))
        return self._ask(whole, lambda series: _baseline(series.runs))

    def damaged_before(self, new: Snapshot) -> list[Snapshot]:
        """The earlier runs of its kind that would be whole, but for damage."""
        return [s for s in self._before(new) if not s.info.partial and s.damage]

    def backstory(self, new: Snapshot, night: Iterable[Snapshot], limit: int = 1) -> Backstory:
        """In one reading of the index. `night` has the runs beside it; `limit` is for `trends`."""

        runs = [*self._whole_before(new), new]

        def question(db: sqlite3.Connection) -> Backstory:
            series = Series(db, runs, self.issue_map)
            baseline = _baseline([run for run in series.runs if run.snapshot is not new])
            trends = _latest_trends(series, limit)
            failing = [name for name, counts in trends.counts.items() if counts[-1]]
            seen = series.last_seen(baseline.snapshot, failing) if baseline.snapshot else {}
            old, ledger = baseline.snapshot, Ledger(db, runs, self.observer)
            shifts = ledger.shifts(old, new, in_sequence=True) if old else []
            outage = self._outage(series.runs, baseline, night)
            return Backstory(baseline, trends, outage, seen, shifts)

        return self._ask_database(runs, question)

    def with_shifts(self, diff: Diff) -> Diff:
        """And with what became slower or larger, which most users of a diff have no need of."""
        old, new = diff.old, diff.new
        later = _precedes(old, new)
        shifts, too_soon = self._ask_ledger(
            new, lambda ledger: (ledger.shifts(old, new, in_sequence=later), ledger.too_soon(new))
        )
        return replace(diff, shifts=shifts, too_soon=too_soon)

    def with_figures(self, timeline: Timeline, *, full: bool = False) -> Timeline:
        """A case's, with its sizes and times."""
        if timeline.kind != "case":
            return timeline
        figures = self.figures(timeline.points[-1].snapshot, timeline.name, full=full)
        return replace(timeline, figures=figures)

    def figures(self, upto: Snapshot, case: str, *, full: bool = False) -> FigureHistory:
        return self._ask_ledger(upto, lambda ledger: ledger.history(case, full=full))

    def loss(self, old: Snapshot, new: Snapshot) -> Loss:
        """Nothing, unless `new` is a later run like `old`, whose drop nobody has accepted."""
        comparable = old.whole and old.info.config == new.info.config
        if not comparable or old.info.time > new.info.time:
            return Loss()
        return Loss() if self.issue_map.accepts(old.info, new.info) else Loss.between(old, new)

    def diff(self, old: Snapshot, new: Snapshot) -> Diff:
        """`compare`, knowing of flakes and old buckets if `new` is a later run like `old`."""
        old = expected_of(old, new)
        later = _precedes(old, new)
        found = compare(old, new, self.issue_map, self.earlier_if_later(old, new))
        # A member that left for an earlier failure before `old` still stands in the way.
        cleared = [change.bucket.id for change in found.buckets if change.fixed and later]
        unfixed = {
            bucket
            for bucket, members in self.former_members(new, cleared).items()
            if members and not is_fixed((was, new.results.get(c)) for c, was in members.items())
        }
        buckets = [replace(c, fixed=False) if c.bucket.id in unfixed else c for c in found.buckets]
        if later and any(change.change == "gone" for change in buckets):
            lasting = self.held_elsewhere(new)
            buckets = [c.lasting() if c.bucket.id in lasting else c for c in buckets]
        return replace(found, buckets=buckets, loss=self.loss(old, new))

    def earlier(self, new: Snapshot, since: Snapshot) -> Earlier:
        """What the whole snapshots before `new` showed. Buckets are those seen up to `since`."""
        return self._ask(self._whole_before(new), lambda series: _earlier(series, since))

    def earlier_if_later(self, old: Snapshot, new: Snapshot) -> Earlier:
        """Nothing, unless `new` is a later run like `old`."""
        return self.earlier(new, old) if _precedes(old, new) else Earlier()

    def former_members(
        self, new: Snapshot, buckets: Collection[str]
    ) -> dict[str, dict[str, Result]]:
        """For each bucket, the failures that `new` has to get past for it to be fixed."""

        def question(series: Series) -> dict[str, dict[str, Result]]:
            return {
                name: former_members(series, series.recent(LOOK_BACK), name) for name in buckets
            }

        return self._ask(self._whole_before(new), question) if buckets else {}

    def held_elsewhere(self, upto: Snapshot) -> dict[str, set[str]]:
        """By bucket, the cases that still have its failure in `upto`, but are listed in another."""

        def question(series: Series) -> dict[str, set[str]]:
            runs = series.recent(LOOK_BACK + 1)
            return dict(held_elsewhere(series, runs)[runs[-1].id]) if runs else {}

        if not self.findings.causes_on(upto.backend):
            return {}
        return self._ask([*self._whole_before(upto), upto], question)

    def trends(self, upto: Snapshot, limit: int | None = None) -> Trends:
        """Over `upto` and the whole snapshots before it; at most `limit` in all.

        A failure that has been regrouped since counts where it is now.
        """
        return self._ask([*self._whole_before(upto), upto], lambda s: _latest_trends(s, limit))

    def recent(self, new: Snapshot) -> Trends:
        """Over the whole snapshots before `new` in which former members are looked for."""
        return self._ask(self._whole_before(new), lambda s: _trends(s, s.recent(LOOK_BACK)))

    def failing_since(
        self, upto: Snapshot, cases: Iterable[str] | None = None
    ) -> dict[str, Snapshot]:
        """For each failure of `upto`, or among `cases`, since when it has been in its bucket."""
        wanted = None if cases is None else set(cases)
        snapshots = [*self._whole_before(upto), upto]
        return self._ask(snapshots, lambda series: _failing_since(series, wanted))

    def about(self, upto: Snapshot, question: Callable[[Series], T]) -> T:
        """Any other question. It is asked again if the index turns out to be damaged."""
        return self._ask([*self._before(upto), upto], question)

    @cached_property
    def findings(self) -> Findings:
        return Findings.open(self.database.workspace)

    @cached_property
    def _folders(self) -> set[bytes]:
        """Not `snapshots`, which may be only some of the workspace's."""
        return {os.fsencode(folder.name) for folder in self.database.workspace.snapshots.glob("*")}

    def _outage(
        self, runs: Sequence[Run], baseline: Baseline, night: Iterable[Snapshot]
    ) -> Outage | None:
        if runs and runs[-1].outage and baseline.snapshot:
            now = runs[-1]
            return Outage((*baseline.passed_over, now.snapshot), baseline.snapshot, now.loss)
        start = max((n for n, run in enumerate(runs, 1) if run.passes), default=0)
        if not (barren := [run.snapshot for run in runs[start:]]):
            return None
        steps = pairwise(run.snapshot.info for run in (runs[max(start - 1, 0)], *runs[start:]))
        accepted = any(self.issue_map.accepts(*step) for step in steps)
        return None if accepted else Outage.of_barren(barren, night, from_the_start=not start)

    def _before(self, upto: Snapshot) -> list[Snapshot]:
        return [snapshot for snapshot in self.snapshots if _precedes(snapshot, upto)]

    def _whole_before(self, upto: Snapshot) -> list[Snapshot]:
        return [snapshot for snapshot in self._before(upto) if snapshot.whole]

    def _ask_ledger(self, upto: Snapshot, question: Callable[[Ledger], T]) -> T:
        """Partial runs are experiments as often as not, so they count only when all are."""
        before = self._whole_before(upto) or [
            s for s in self._before(upto) if s.info.finished and not s.damage
        ]
        runs = [*before, upto]
        return self._ask_database(runs, lambda db: question(Ledger(db, runs, self.observer)))

    def _ask(self, snapshots: list[Snapshot], question: Callable[[Series], T]) -> T:
        return self._ask_database(
            snapshots, lambda db: question(Series(db, snapshots, self.issue_map))
        )

    def _ask_database(
        self, snapshots: list[Snapshot], question: Callable[[sqlite3.Connection], T]
    ) -> T:
        def job(db: sqlite3.Connection) -> T:
            indexer = Indexer(db, self.issue_map, self.findings)
            indexer.forget_deleted(self._folders)
            indexer.update(snapshots, self.observer)
            return question(db)

        return self.database.use(job)


def _precedes(old: Snapshot, new: Snapshot) -> bool:
    return old.kind == new.kind and (old.info.time, old.id) < (new.info.time, new.id)


def _baseline(runs: Sequence[Run]) -> Baseline:
    sound = next((n for n, run in reversed(list(enumerate(runs))) if not run.outage), None)
    if sound is None:
        return Baseline()
    passed_over = tuple(run.snapshot for run in runs[sound + 1 :])
    return Baseline(runs[sound].snapshot, passed_over, runs[-1].outage)


def _earlier(series: Series, since: Snapshot) -> Earlier:
    # On a night when everything broke, a failure says nothing of the case.
    window = [run for run in series.runs if not run.outage][-flakes.WINDOW :]
    rows = [series.outcomes(run) for run in window]
    marks: dict[int, Mark] = {
        outcome: brief.mark
        for outcome in set().union(*rows) - {ABSENT}
        if (brief := series.brief(outcome)).result.status != "skip"
    }

    slots = series.slots

    def recent(case: str) -> list[Mark]:
        slot = slots.get(case)
        return [] if slot is None else [marks[row[slot]] for row in rows if row[slot] in marks]

    return Earlier(recent, series.last_seen(since), window[-1].snapshot.id if window else None)


def _latest_trends(series: Series, limit: int | None) -> Trends:
    runs = series.runs[-(limit or 0) :]
    return _trends(series, runs, as_last_grouped(series, runs, series.proved_cases()))


def _trends(
    series: Series, runs: list[Run], moves: Iterable[tuple[int, BucketPlace, BucketPlace]] = ()
) -> Trends:
    by_run = {run.id: Counter(series.counts_in(run)) for run in runs}
    for run_id, then, now in moves:
        by_run[run_id].update({then.bucket: -1, now.bucket: 1})
    counts = list(by_run.values())
    buckets = dict.fromkeys(bucket for found in counts for bucket in found)
    return Trends(
        [run.snapshot for run in runs],
        {bucket: [found.get(bucket, 0) for found in counts] for bucket in buckets},
        [run.passes for run in runs],
        [sum(found.values()) for found in counts],
        [run.outage for run in runs],
    )


def _failing_since(series: Series, cases: Collection[str] | None) -> dict[str, Snapshot]:
    if not series.runs:
        return {}
    *before, latest = series.runs
    slots = {case: slot for case, slot in series.slots.items() if cases is None or case in cases}
    row = series.outcomes(latest)
    places = {case: place for case, slot in slots.items() if (place := series.place(row[slot]))}
    since = dict.fromkeys(places, latest.snapshot)
    for run in reversed(before):
        if not places:
            break
        row = series.outcomes(run)
        for case, now in list(places.items()):
            outcome = row[slots[case]]
            place = series.place(outcome)
            if place and (place.bucket == now.bucket or regrouped(place, now)):
                since[case] = run.snapshot
            elif outcome != ABSENT and not (place and run.outage):
                del places[case]
    return since
