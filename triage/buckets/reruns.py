"""What partial runs have shown of a run's cases since it was made."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from runner.results import Result
from triage.buckets.board import Board
from triage.buckets.describe import outcome
from triage.buckets.grouping import classify_all
from triage.snapshots import Snapshot


class LaterResult(NamedTuple):
    snapshot: str
    result: Result
    word: str  # `passes`, `same`, `different`, `fails`, `skipped` or `not-executed`.
    title: str = ""  # Of its signature, if it fails in a new way.

    def __str__(self) -> str:
        if self.word == "same":
            return f"failed the same way in {self.snapshot}"
        how = self.title or self.result.reason
        return f"{outcome(self.result)} in {self.snapshot}" + f": {how}" * bool(how)

    def as_json(self) -> dict[str, object]:
        return {"snapshot": self.snapshot, "outcome": self.word, "title": self.title or None}


def later_results(board: Board, partial_runs: Sequence[Snapshot]) -> dict[str, LaterResult]:
    """By case, the newest among `partial_runs`, which are from `excerpts_since`."""
    newest = {
        result.case: (run.id, result)
        for run in partial_runs
        for result in run.iter_results()
        if result.case in board.snapshot.results
    }
    return {case: _beside(board, *found) for case, found in newest.items()}


def tally_later(cases: Iterable[str], later: Mapping[str, LaterResult]) -> str:
    """Such as `passes ×2, same ×1, in retry`. Empty if none of them ran again."""
    found = [later[case] for case in cases if case in later]
    counts = Counter(one.word for one in found)
    words = ", ".join(f"{word} ×{count:,}" for word, count in counts.most_common())
    return words and f"{words}, in {', '.join(sorted({one.snapshot for one in found}))}"


def _beside(board: Board, snapshot: str, result: Result) -> LaterResult:
    if result.status == "skip":
        return LaterResult(snapshot, result, "skipped")
    if result.status == "pass":
        return LaterResult(snapshot, result, "passes" if result.executed else "not-executed")
    now, before = classify_all([result])[0].signature, board.failures.get(result.case)
    if before and before.signature.id == now.id:
        return LaterResult(snapshot, result, "same")
    return LaterResult(snapshot, result, "different" if before else "fails", now.title)
