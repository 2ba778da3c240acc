"""Regressions in a run that is still going, as `check` will judge them."""

from classifiers import classify
from runner.reach import MAX_DEPTH, depth
from runner.results import Result
from triage.history.cases import CaseChange, PlacedResult
from triage.history.diff import CaseJudge
from triage.history.expected import expected_result
from triage.history.gate import is_regression
from triage.history.index import Index
from triage.snapshots import Snapshot


class Lookout:
    def __init__(self, index: Index, baseline: Snapshot, run: Snapshot) -> None:
        self.baseline = baseline
        self._judge = CaseJudge.between(baseline, run, index.earlier_if_later(baseline, run))

    def regression(self, result: Result) -> CaseChange | None:
        listed = self.baseline.info.unlisted is not None
        was = expected_result(self.baseline, result) if listed else self._before(result.case)
        # Classifying every known failure twice would be a tenth of a cached run.
        if was is None or result.status != "fail" or self._judge.fails_as_expected(was, result):
            return None
        change = self._judge.change(result.case, _placed(was), _placed(result))
        return change if change and is_regression(change) else None

    def bar(self, case: str) -> int:
        """The `depth` short of which a failure would be a regression."""
        if (was := self._before(case)) is None:
            return MAX_DEPTH if self.baseline.info.unlisted == "pass" else 0
        return MAX_DEPTH if was.status == "pass" else depth(was)

    def _before(self, case: str) -> Result | None:
        return self.baseline.results.get(case)


def _placed(result: Result) -> PlacedResult:
    """By signature alone: a regression is a matter of stages, whatever the buckets."""
    if result.status != "fail":
        return PlacedResult(result)
    signature = classify(result)
    return PlacedResult(result, signature, signature.id, signature.title)
