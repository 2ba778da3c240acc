"""One case or one bucket over the runs of a suite and configuration."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from runner.reach import got_past, is_fixed
from runner.results import Result
from triage.history.figures.shifts import FigureHistory
from triage.history.records import ABSENT
from triage.history.regrouped import as_last_grouped, held_elsewhere
from triage.history.series import Run, Series
from triage.snapshots import Snapshot

LOOK_BACK = 30  # Runs in which to look for the former members of a bucket.

# `unknown`: it was not run, or was stopped before the stage in question.
PointState = Literal["good", "bad", "unknown"]


@dataclass(frozen=True)
class Point:
    snapshot: Snapshot
    state: PointState
    outage: str = ""  # See `Run.outage`.
    count: int = 0  # For a bucket.
    result: Result | None = None  # For a case that ran: only its status, stages and reason.
    bucket: str | None = None  # For a case that failed.
    title: str = ""
    elsewhere: int = 0  # Of `count`, those that a proof, or the lack of one, lists in another.


@dataclass(frozen=True)
class Timeline:
    """The landmarks are those of the latest spell of failure, whether or not it is over."""

    kind: Literal["case", "bucket"]
    name: str
    title: str
    points: list[Point]  # Oldest first; never empty.
    figures: FigureHistory = FigureHistory()  # noqa: RUF009 - a tuple. See `Index.with_figures`.

    @property
    def first_seen(self) -> Point | None:
        return next((point for point in self.points if point.result or point.count), None)

    @property
    def last_good(self) -> Point | None:
        return self._landmarks()[0]

    @property
    def first_bad(self) -> Point | None:
        return self._landmarks()[1]

    @property
    def fixed_in(self) -> Point | None:
        return self._landmarks()[2]

    @property
    def flips(self) -> int:
        return sum(one.state != other.state for one, other in pairwise(self._known()))

    def _known(self) -> list[Point]:
        """Partial runs are experiments as often as not, so they count only when all are."""
        known = [point for point in self.points if point.state != "unknown"]
        return [point for point in known if not point.snapshot.info.partial] or known

    def _landmarks(self) -> tuple[Point | None, Point | None, Point | None]:
        known = self._known()
        if all(point.state == "good" for point in known):
            return known[-1] if known else None, None, None
        fixed_in = first_bad = None
        while known[-1].state == "good":
            fixed_in = known.pop()
        while known and known[-1].state == "bad":
            first_bad = known.pop()
        return known[-1] if known else None, first_bad, fixed_in


def case_timeline(series: Series, case: str) -> Timeline | None:
    """None if no run has the case."""
    if (slot := series.slots.get(case)) is None:
        return None
    found = [(run, series.outcomes(run)[slot]) for run in series.runs]
    start = next((n for n, (_, outcome) in enumerate(found) if outcome != ABSENT), None)
    if start is None:
        return None
    results = {n: series.brief(n).result for _, n in found if n != ABSENT}
    failures = [results[n] for _, n in found if n != ABSENT and results[n].status == "fail"]
    places = {run.id: series.place(outcome) for run, outcome in found}
    places |= {run: now for run, _, now in as_last_grouped(series, series.runs, [case])}
    points = [
        Point(
            run.snapshot,
            _case_state(results.get(outcome), failures[-1] if failures else None),
            run.outage,
            0,
            results.get(outcome),
            *(place[:2] if (place := places[run.id]) else (None, "")),
        )
        for run, outcome in found[start:]
        if outcome != ABSENT or run.snapshot.whole
    ]
    # What an outage did to it says nothing of when its own failure began.
    own = next((point.bucket for point in reversed(points) if point.bucket), None)
    points = [
        replace(p, state="unknown") if p.outage and p.bucket not in (None, own) else p
        for p in points
    ]
    return Timeline("case", case, case, points)


def _case_state(result: Result | None, latest_failure: Result | None) -> PointState:
    if result is None or result.status == "skip":
        return "unknown"
    if result.status == "fail":
        return "bad"
    reached = latest_failure is None or got_past(latest_failure, result)
    return "good" if reached else "unknown"


def bucket_timeline(series: Series, bucket: str) -> Timeline | None:
    """None if no run has the bucket. A run without members is good if all got past it."""
    counts, held = series.counts_of(bucket), held_elsewhere(series, series.runs, bucket)
    away = {run: cases[bucket] for run, cases in held.items() if bucket in cases}
    points = [
        Point(run.snapshot, state, run.outage, counts.get(run.id, 0) + moved, elsewhere=moved)
        for run, state in _Spell(series, bucket, away).follow(series.runs)
        for moved in [len(away.get(run.id, ()))]
    ]
    return Timeline("bucket", bucket, series.title(bucket), points) if points else None


def former_members(series: Series, runs: Sequence[Run], bucket: str) -> dict[str, Result]:
    """By case, how each member failed in the bucket's latest spell within `runs`."""
    spell = _Spell(series, bucket, {})
    if not list(spell.follow(runs)):
        return {}
    members = spell.members()
    return {
        case: series.brief(members[n]).result for case, n in series.slots.items() if n in members
    }


class _Spell:
    """The runs that have had a bucket since it was last fixed."""

    def __init__(self, series: Series, bucket: str, away: Mapping[int, set[str]]) -> None:
        """`away` has, by run id, cases to count as members although they are listed elsewhere."""
        self._series, self._bucket, self._away = series, bucket, away
        self._having = {*series.counts_of(bucket), *away}
        self._sightings: list[Run] = []
        self._members: dict[int, int] | None = None

    def follow(self, runs: Sequence[Run]) -> Iterator[tuple[Run, PointState]]:
        """Nothing, if none of `runs` has the bucket."""
        # The runs before the first sighting are judged by its members too.
        self._sightings = [run for run in runs if run.id in self._having][:1]
        over = True
        for run in runs if self._sightings else ():
            if run.id in self._having:
                # An outage or an experiment takes no part in a spell, unless it is all there is.
                if over and (self._is_sound(run) or not self._is_sound(self._sightings[-1])):
                    self._sightings, over = [], False
                self._sightings.append(run)
                self._members = None
                yield run, "bad"
            elif run.snapshot.whole:
                fixed = self._fixed_in(run)
                over = over or fixed
                yield run, "good" if fixed else "unknown"

    def members(self) -> dict[int, int]:
        """By slot, the outcome that each had when it was last in the bucket."""
        if self._members is None:
            self._members = {}
            sound = list(filter(self._is_sound, self._sightings))
            for run in (sound or self._sightings)[-LOOK_BACK:]:
                self._members |= self._series.members(run, self._bucket)
                if cases := self._away.get(run.id):
                    row, slots = self._series.outcomes(run), self._series.slots
                    self._members |= {slots[case]: row[slots[case]] for case in cases}
        return self._members

    def _fixed_in(self, run: Run) -> bool:
        outcomes, brief = self._series.outcomes(run), self._series.brief
        pairs = {(was, outcomes[slot]) for slot, was in self.members().items()}
        return is_fixed(
            (brief(was).result, None if now == ABSENT else brief(now).result) for was, now in pairs
        )

    @staticmethod
    def _is_sound(run: Run) -> bool:
        return run.snapshot.whole and not run.outage
