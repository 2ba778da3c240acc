"""Finding the IREE release in which a case became slower or larger."""

import dataclasses
import math
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count

from runner.errors import InputError, TriageError
from runner.isolation.launcher import Launcher
from runner.pipeline import attempt_case
from runner.results import Result
from runner.timing import can_be_timed, timed
from triage.buckets.describe import outcome as describe_outcome
from triage.findings.causes import TrialOutcome
from triage.findings.records import Bisection, ReleaseTried
from triage.history.figures.lasting import LEAST_STEP
from triage.history.figures.measures import MEASURES, Measure, figures_of
from triage.history.figures.phrases import change, describe_move
from triage.history.figures.shifts import CaseMove
from triage.history.index import open_index
from triage.investigate.bisect import as_detail, describe_try, ends_of_search, search
from triage.investigate.bisect_releases import releases_between
from triage.investigate.lab import Lab
from triage.investigate.subject import Subject
from triage.investigate.trial import Trials

_ROUNDS = 3
_INFERENCE = MEASURES["inference-time"]


def latest_slowdown(lab: Lab, result: Result) -> Measure:
    """What to bisect in a case that passes, if nobody says."""
    history = open_index(lab.workspace).figures(lab.snapshot, result.case)
    if not (slower := [shift for shift in history.shifts if shift.is_slowdown]):
        raise InputError(
            f"{result.case} passed in {lab.snapshot.id}: it is no failure, and "
            "its history has no slowdown. To bisect a size or a time anyway, give --measure"
        )
    # Of one run's, a steady figure comes first, which is the quickest and surest to bisect.
    return MEASURES[next(s.measure for s in slower if s.first_after == slower[-1].first_after)]


def bisect_measure(lab: Lab, result: Result, measure: Measure, good: str, bad: str) -> Bisection:
    """A release is bad if it has gone over half of the way from `good`'s figure to `bad`'s."""
    first, last = ends_of_search(good, bad)
    subject = lab.subjects.of(result)
    if not subject.route.compiles_with_iree:
        raise InputError(f"{result.case} ran on the route {subject.route.name}, without IREE")
    with lab.trials() as trials:
        gauge = _Gauge(lab, trials, subject, measure, str(first))
        releases = releases_between(first, last)
        whole = gauge.read(releases[-1])
        if not whole.shows_growth(measure):
            moved = describe_move(measure.name, whole.move)
            noise = "" if measure.steady or whole.move.ratio <= 1 else ", which is within the noise"
            raise TriageError(
                f"{result.case}: {measure.label} does not grow here from {first} to {last}: "
                f"{moved}{noise}"
            )
        tried = {
            releases[0]: ReleaseTried(releases[0], "passes", measure.show(whole.move.before)),
            releases[-1]: whole.verdict(releases[-1], whole, measure),
        }
        counted = count(1)  # Both ends are in `tried` before they are told of.

        def test(release: str) -> TrialOutcome:
            if release not in tried:
                try:
                    tried[release] = gauge.read(release).verdict(release, whole, measure)
                except TriageError as error:
                    tried[release] = ReleaseTried(
                        release, "unknown", as_detail(subject, str(error))
                    )
            most = max(len(tried), 2 + (len(releases) - 2).bit_length())
            lab.observer.advanced(next(counted), most, describe_try(tried[release]))
            return tried[release].outcome

        last_good, first_bad = search(releases, test)
    return Bisection(last_good, first_bad, tuple(tried[r] for r in releases if r in tried))


@dataclass(frozen=True)
class _Reading:
    """A release's figures, and those of the good one that were taken in turn with them."""

    good: Sequence[float]
    own: Sequence[float]

    @property
    def move(self) -> CaseMove:
        """The least of each, as other work on the machine only ever adds."""
        return CaseMove("", min(self.good), min(self.own))

    def shows_growth(self, measure: Measure) -> bool:
        clear = measure.steady or math.log(self.move.ratio) > LEAST_STEP
        return clear and min(self.own) > sorted(self.good)[len(self.good) // 2]

    def verdict(self, release: str, whole: "_Reading", measure: Measure) -> ReleaseTried:
        move, ends = self.move, whole.move
        outcome: TrialOutcome
        if measure.steady:
            outcome = "same" if move.after > (ends.before + ends.after) / 2 else "passes"
        else:
            share = math.log(move.ratio) / math.log(ends.ratio)
            outcome = "same" if share > 0.6 else "passes" if share < 0.4 else "unknown"
        moved = f", {change(move.ratio)}" * (move.before != move.after)
        return ReleaseTried(release, outcome, measure.show(move.after) + moved)


class _Gauge:
    """Measures one release at a time. Raises `TriageError` if that gives no figure."""

    def __init__(
        self, lab: Lab, trials: Trials, subject: Subject, measure: Measure, good: str
    ) -> None:
        self._lab, self._trials, self._measure, self._good = lab, trials, measure, good
        self._subject = subject.vary(until="run" if measure.fed else "compile")
        self._steady: dict[str, float] = {}

    def read(self, release: str) -> _Reading:
        if self._measure.steady:
            for one in (one for one in (self._good, release) if one not in self._steady):
                self._steady[one] = self._once(one)
            return _Reading([self._steady[self._good]], [self._steady[release]])
        # In turn, so that a machine whose speed drifts weighs on both.
        rounds = [(self._once(self._good), self._once(release)) for _ in range(_ROUNDS)]
        return _Reading(*zip(*rounds, strict=True))

    def _once(self, release: str) -> float:
        variant = self._subject.vary(toolchain=self._lab.toolchain(release))
        result = self._trials.pool.submit(partial(self._run, variant)).result()
        value = figures_of(result).get(self._measure.name)
        if value is None:
            why = result.not_timed or result.reason or f"it {describe_outcome(result)}"
            raise TriageError(f"no {self._measure.label} with {release}: {why}")
        return value

    def _run(self, variant: Subject, launcher: Launcher) -> Result:
        settings, folder = variant.settings, self._trials.scratch / "measured"
        if not (self._measure.steady or self._measure is _INFERENCE):  # Those need no fresh stage.
            settings = dataclasses.replace(settings, cache=None)
        try:
            attempt, result = attempt_case(variant.case, settings, folder, launcher)
            timing = self._measure is _INFERENCE and can_be_timed(result)
            return timed(attempt, result, launcher) if timing else result
        finally:
            shutil.rmtree(folder, ignore_errors=True)
