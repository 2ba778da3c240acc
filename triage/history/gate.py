"""Whether a run is worse than its baseline."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.reach import depth
from triage.history.cases import CaseChange
from triage.history.diff import Diff
from triage.history.figures.limits import over_limits
from triage.history.figures.shifts import Shift


@dataclass(frozen=True)
class GateVerdict:
    diff: Diff
    blocking: list[CaseChange]
    allowed: list[CaseChange]
    slowdowns: Sequence[Shift] = ()  # Those that block.

    @property
    def allowed_shifts(self) -> list[Shift]:
        blocking = {(shift.measure, move) for shift in self.slowdowns for move in shift.moves}
        return [
            replace(shift, moves=moves)
            for shift in self.diff.shifts
            if (moves := [move for move in shift.moves if (shift.measure, move) not in blocking])
        ]

    @property
    def shortfall(self) -> str:
        """Why a run can't pass, where only its own cases are judged and so none is missed."""
        old, new = self.diff.old, self.diff.new
        if (new.info.picked or old.info.unlisted) and not new.info.finished:
            return f"{new.id} is unfinished; `triage run --resume` finishes it"
        if new.info.picked and old.results.keys().isdisjoint(new.results):
            return f"none of the cases picked for {new.id} is in {old.id}; pick more"
        return ""

    @property
    def passed(self) -> bool:
        return not (self.blocking or self.slowdowns or self.shortfall or self.diff.new.damage)


def judge(
    diff: Diff, *, allow_missing: bool = False, limits: Mapping[str, float] | None = None
) -> GateVerdict:
    """`allow_missing` is for a shard or a selection. It covers no run that died or ran nothing."""
    overlap = not diff.old.results.keys().isdisjoint(diff.new.results)
    lenient = allow_missing and diff.new.info.finished and overlap
    blocking = [change for change in diff.cases if _blocks(change, lenient)]
    allowed = [change for change in diff.cases if not _blocks(change, lenient)]
    return GateVerdict(diff, blocking, allowed, over_limits(diff.shifts, limits or {}))


def is_regression(change: CaseChange) -> bool:
    fell_back = change.change == "moved" and change.direction == "earlier"
    return fell_back or change.change == "regressed"


def _blocks(change: CaseChange, allow_missing: bool) -> bool:
    if change.change != "not-run" or change.old is None:
        return is_regression(change)
    was = change.old.result
    if change.new is None:
        return not allow_missing and (was.status != "skip" or depth(was) > 0)
    # Skipping a known failure, with a reason, loses nothing that worked and is not silent.
    now = change.new.result
    return not (
        was.status == "fail" and (now.inconclusive or (now.status == "skip" and now.reason))
    )
