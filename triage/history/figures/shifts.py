"""Cases whose figures moved together, and what else changed when they did."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Literal, NamedTuple

from msgspec import Struct

from runner.targets import BUILTIN_TARGETS
from triage.history.figures.lasting import steps_confirmed
from triage.history.figures.measures import MEASURES, STEADY, Figures, Measure
from triage.history.setup_differences import differences

# What is recorded as having changed across a shift. The first that applies is named.
Alongside = Literal["machine", "model", "settings", "tools", "nothing", "unknown"]


class CaseMove(NamedTuple):
    case: str
    before: float
    after: float

    @property
    def ratio(self) -> float:
        return self.after / self.before if self.before else math.inf

    @property
    def size(self) -> float:
        """Alike for doubling and halving."""
        return max(self.ratio, 1 / self.ratio) if self.after else math.inf


class Trail(Struct, frozen=True):
    """One case's figures of one measure, oldest first."""

    measure: str
    case: str
    points: list[tuple[str, float]]  # By snapshot id.


class Shift(Struct, frozen=True):
    measure: str
    worse: bool
    moves: list[CaseMove]  # Largest first.
    last_before: str  # Like the next, a snapshot's id.
    first_after: str
    alongside: Alongside
    differences: list[str]  # Between those two snapshots.
    suite_wide: bool = False  # The typical case moved, as it does on a machine that slows down.
    trail: Trail | None = None  # Of `example`.

    @property
    def example(self) -> CaseMove:
        return self.moves[len(self.moves) // 2 if self.suite_wide else 0]

    @property
    def ratio(self) -> float:
        return median(move.ratio for move in self.moves)

    @property
    def is_slowdown(self) -> bool:
        """It is for the worse, and neither the machine nor the model accounts for it."""
        of_the_machine = self.suite_wide and self.alongside == "nothing"
        return self.worse and not of_the_machine and self.alongside not in ("machine", "model")


class FigureHistory(NamedTuple):
    """Of one case."""

    trails: Sequence[Trail] = ()
    shifts: Sequence[Shift] = ()  # Oldest first, each with only this case's move.


def in_order(shifts: Sequence[Shift]) -> list[Shift]:
    """Slowdowns first."""
    ranks = {name: rank for rank, name in enumerate(MEASURES)}
    return sorted(shifts, key=lambda s: (not s.is_slowdown, not s.worse, ranks[s.measure]))


def steady_shifts(old: Figures, new: Figures) -> list[Shift]:
    """Every change in the figures that don't vary between runs."""
    groups = _Groups()
    for measure in STEADY:
        before = old.of(measure)
        for case, value in new.of(measure).items():
            if before.get(case, value) != value:
                groups.add(measure, CaseMove(case, before[case], value), old, new)
    return groups.shifts()


def lasting_shifts(measure: Measure, runs: Sequence[Figures]) -> list[Shift]:
    """The steps that the last of `runs` confirms. Other machines and models don't count."""
    rows = [_comparable(measure, run, runs[-1]) for run in runs]
    groups = _Groups()
    for case, start, usual, _, with_the_rest in steps_confirmed(rows):
        move = CaseMove(case, float(f"{math.exp(usual):.6g}"), runs[-1].of(measure)[case])
        if abs(move.after - move.before) >= measure.least:
            old = next(runs[n] for n in reversed(range(start)) if case in rows[n])
            groups.add(measure, move, old, runs[start], with_the_rest)
    return groups.shifts()


def _comparable(measure: Measure, run: Figures, now: Figures) -> Mapping[str, float]:
    if measure.crowded and run.info.jobs != now.info.jobs:
        return {}
    return {
        case: math.log(value)
        for case, value in run.of(measure).items()
        if (setup := now.setups.get(case))
        and (setup == run.setups[case] or setup.compares_with(run.setups[case], measure))
    }


class _Groups:
    def __init__(self) -> None:
        self._moves: dict[tuple[str, bool, str, str, Alongside, bool], list[CaseMove]] = (
            defaultdict(list)
        )
        self._runs: dict[str, Figures] = {}

    def add(
        self, measure: Measure, move: CaseMove, old: Figures, new: Figures, suite_wide: bool = False
    ) -> None:
        self._runs |= {old.snapshot_id: old, new.snapshot_id: new}
        alongside, worse = _alongside(move.case, old, new), move.after > move.before
        key = measure.name, worse, old.snapshot_id, new.snapshot_id, alongside, suite_wide
        self._moves[key].append(move)

    def shifts(self) -> list[Shift]:
        """Cases that stepped in one run are one group, even if some had missed the run before."""
        merged: dict[tuple[str, bool, str, Alongside, bool], tuple[str, list[CaseMove]]] = {}
        for key, moves in sorted(self._moves.items(), key=lambda g: self._runs[g[0][2]].info.time):
            merged.setdefault((*key[:2], *key[3:]), (key[2], []))[1].extend(moves)
        return [
            Shift(
                measure,
                worse,
                sorted(moves, key=lambda move: (-move.size, move.case)),
                old,
                new,
                alongside,
                list(map(str, differences(self._runs[old].info, self._runs[new].info))),
                suite_wide,
            )
            for (measure, worse, new, alongside, suite_wide), (old, moves) in merged.items()
        ]


def _alongside(case: str, old: Figures, new: Figures) -> Alongside:
    was, now, before, after = old.setups[case], new.setups[case], old.info, new.info
    if was.cpu != now.cpu and _compiles_for_host(after.target):
        return "machine"
    if was.model != now.model:
        return "model"
    settings = ((info.target, info.route, info.flags) for info in (before, after))
    if was.flags != now.flags or len(set(settings)) > 1:
        return "settings"
    if not (before.tools and after.tools):
        return "unknown"
    return "nothing" if before.tools == after.tools else "tools"


def _compiles_for_host(target: str) -> bool:
    """A suite's own target may. One with a named chip is written `NAME/CHIP`."""
    known = BUILTIN_TARGETS.get(target)
    return known.chip == "host" if known else "/" not in target
