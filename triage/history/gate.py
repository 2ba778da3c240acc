"""Whether a run is worse than its baseline."""

from dataclasses import dataclass

from runner.reach import depth
from triage.history.cases import CaseChange
from triage.history.diff import Diff


@dataclass(frozen=True)
class GateVerdict:
    diff: Diff
    blocking: list[CaseChange]
    allowed: list[CaseChange]

    @property
    def passed(self) -> bool:
        return not (self.blocking or self.diff.new.damage)


def judge(diff: Diff, *, allow_missing: bool = False) -> GateVerdict:
    """`allow_missing` is for a shard or a selection. It covers no run that died or ran nothing."""
    overlap = not diff.old.results.keys().isdisjoint(diff.new.results)
    lenient = allow_missing and diff.new.info.finished and overlap
    blocking = [change for change in diff.cases if _blocks(change, lenient)]
    return GateVerdict(diff, blocking, [c for c in diff.cases if not _blocks(c, lenient)])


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
