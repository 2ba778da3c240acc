"""A list of expected failures, as the baseline of one run."""

from msgspec.structs import replace

from runner.results import Result, Stage
from triage.snapshots import Snapshot

_EVERY_STAGE: tuple[Stage, ...] = ("setup", "import", "compile", "run", "compare")


def expected_of(baseline: Snapshot, run: Snapshot) -> Snapshot:
    """Such a list, with a result for each of the run's cases; any other baseline as it is.

    Lists outlive their tests, so a case that only the list has is not missed.
    """
    if baseline.info.unlisted is None or run.info.unlisted is not None:
        return baseline
    expected = Snapshot(baseline.folder, baseline.info)
    expected.results.clear()
    expected.results.update({c: expected_result(baseline, r) for c, r in run.results.items()})
    return expected


def expected_result(baseline: Snapshot, actual: Result) -> Result:
    listed = baseline.results.get(actual.case)
    if listed is None and baseline.info.unlisted == "pass":
        failed = actual.status == "fail"
        return Result(actual.case, "pass", passed=_EVERY_STAGE) if failed else actual
    if listed is None or listed.status == "skip":
        return Result(actual.case, "skip")
    if listed.stage == "run" and actual.stage == "compare":  # Its "run" covers wrong values too.
        return replace(listed, stage="compare", passed=actual.passed)
    return listed
