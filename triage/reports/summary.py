"""A report as plain data. This is the `json` format, so its keys are kept for ever."""

import statistics
from collections import Counter, defaultdict
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from runner.results import STAGES, Result, Stage, Step
from triage.buckets import Bucket
from triage.buckets.blocker_ranking import unblocked_by
from triage.buckets.board import snapshot_state
from triage.buckets.causes import cause_homes, fix_order
from triage.buckets.describe import title_caution
from triage.buckets.facets import compare_facets
from triage.buckets.proofs import (
    ProofTable,
    bucket_cause_fields,
    proof_tables,
    shown_proof,
    suite_advice,
)
from triage.buckets.verdicts import finding_fields
from triage.history.cases import CaseChange, PlacedResult
from triage.history.diff import BucketChange, Diff
from triage.history.figures.as_json import shift_json
from triage.reports.owners import OwnerRow, owner_rows
from triage.reports.report import Report
from triage.snapshots import Snapshot
from triage.snapshots.funnel import Funnel, funnel

FORMAT_VERSION = 1


class RunFacts(Struct, frozen=True):
    id: str
    suite: str
    config: str
    time: datetime
    state: str  # whole, partial, unfinished or damaged.
    tools: dict[str, str]
    target: str
    flags: list[str]
    command: str
    imported_from: str


class BucketRow(Struct, frozen=True):
    id: str
    title: str
    stage: str
    layer: str
    count: int
    cases: list[str]
    owners: list[str]
    issues: list[str]
    weak: bool
    muted: bool
    note: str
    advice: str
    shared: str  # What its failures have in common.
    change: str | None  # Against the baseline; None if there is none, or no change.
    delta: int
    findings: dict[str, str]  # What reduce, probe and bisect showed, by label.
    unblocks: int | None  # The models that its fix alone lets through; None if not examined.
    certainty: str | None
    caution: str  # For its title.
    causes: dict[str, int]  # How many of its failures each proved cause stops first, by id.
    explanation: dict[str, str]  # Its causes and guesses in words, by label.
    proof: list[ProofTable]
    to_paste: str  # Into the suite file, to accept its rounding.

    @property
    def change_text(self) -> str:
        arrivals = {"new": "new", "came-back": "came back"}
        return arrivals.get(self.change or "", f"{self.delta:+,}" if self.delta else "")


class FixRow(Struct, frozen=True):
    """See `Fix`."""

    id: str
    kind: str
    title: str
    layer: str
    bucket: str | None  # None if it is always behind another cause.
    first: int
    blocks: int
    alone: int
    green: int


class CaseRow(Struct, frozen=True):
    case: str
    status: str
    stage: str | None
    bucket: str | None
    passed: list[str]
    seconds: float
    message: str  # The causal line of a failure, or the reason for a skip.
    flaky: bool
    causes: list[str]  # Ids; the one that stops it comes first.
    certainty: str | None


class ChangeRow(Struct, frozen=True):
    case: str
    change: str
    was: str
    now: str
    note: str
    bucket: str | None  # Where it is now.


class GoneBucket(Struct, frozen=True):
    id: str
    title: str
    count: int
    fates: dict[str, int]
    fixed: bool


class Changes(Struct, frozen=True):
    baseline: RunFacts
    funnel: Funnel  # The baseline's.
    mass_failure: bool
    broken: int  # How many of the baseline's passes now fail.
    outage: bool
    lost: int  # How many fail, stop sooner or are gone.
    differences: list[str]
    counts: dict[str, int]
    cases: list[ChangeRow]
    gone: list[GoneBucket]
    shifts: list[dict[str, object]]  # As `diff --json --full` has them.


class StageTime(Struct, frozen=True):
    stage: str
    cases: int
    total: float
    median: float
    longest: float
    slowest_case: str


class Summary(Struct, frozen=True):
    version: int
    snapshot: RunFacts
    funnel: Funnel
    buckets: list[BucketRow]
    changes: Changes | None
    times: list[StageTime]
    results: list[CaseRow]
    fixes: list[FixRow]  # In the order that turns most green soonest.
    owners: list[OwnerRow]


def summarize(report: Report) -> Summary:
    diff, scrubbed = report.diff, report.scrubber.everything_in
    changed = {change.bucket.id: change for change in diff.buckets} if diff else {}
    unblocks = unblocked_by(report.board)
    rows = [_bucket_row(report, b, changed.get(b.id), unblocks) for b in report.board.buckets]
    return Summary(
        FORMAT_VERSION,
        scrubbed(_facts(report.snapshot)),
        report.board.funnel,
        rows,
        scrubbed(_changes(diff)) if diff else None,
        _stage_times(report.results),
        [case_row(report, result) for result in report.results],
        _fix_rows(report),
        owner_rows(report.owned, {b.id: b.change_text for b in rows}, report.scrubber),
    )


def case_row(report: Report, result: Result) -> CaseRow:
    failure = report.board.failures.get(result.case)
    return CaseRow(
        result.case,
        result.status,
        result.stage,
        report.board.bucket_of[result.case].id if failure else None,
        list(result.passed),
        round(result.seconds, 3),
        report.scrubber.text(failure.signature.message if failure else result.reason),
        result.flaky,
        [cause.id for cause in failure.proved] if failure else [],
        (failure and failure.certainty) or None,
    )


def _fix_rows(report: Report) -> list[FixRow]:
    homes = cause_homes(report.board)
    return [
        FixRow(c.id, c.kind, report.scrubber.text(c.title), c.layer, homes.get(c.id), *counts)
        for c, *counts in fix_order(report.board)
    ]


def _facts(snapshot: Snapshot) -> RunFacts:
    info = snapshot.info
    return RunFacts(
        id=snapshot.id,
        suite=info.suite,
        config=info.config,
        time=info.time,
        state=snapshot_state(snapshot),
        tools=info.tools,
        target=info.target,
        flags=list(info.flags),
        command=info.command,
        imported_from=info.imported_from,
    )


def _bucket_row(
    report: Report, bucket: Bucket, change: BucketChange | None, unblocks: dict[str, int]
) -> BucketRow:
    row = BucketRow(
        id="",
        title=bucket.title,
        stage=bucket.stage,
        layer=bucket.layer,
        count=bucket.count,
        cases=[],
        owners=list(bucket.owners),
        issues=[str(issue) for issue in bucket.issues],
        weak=bucket.weak,
        muted=bucket.muted,
        note=bucket.note,
        advice=bucket.advice,
        shared=compare_facets(bucket.failures).describe_shared(),
        change=change.change if change else None,
        delta=change.delta if change else 0,
        findings=dict(finding_fields(bucket.failures)),
        unblocks=unblocks.get(bucket.id),
        certainty=bucket.certainty or None,
        caution=title_caution(bucket),
        causes={name: len(part) for name, part in bucket.causes.items()},
        explanation=dict(bucket_cause_fields(bucket)),
        proof=proof_tables(example, behind=False) if (example := shown_proof(bucket)) else [],
        to_paste=suite_advice(bucket.failures) if bucket.causes else "",
    )
    # Ids and case names stay as they are: other rows, and scripts, look things up by them.
    return replace(report.scrubber.everything_in(row), id=bucket.id, cases=list(bucket.cases))


def _changes(diff: Diff) -> Changes:
    # A run of only some cases leaves the others out on purpose.
    cases = [change for change in diff.cases if change.new or not diff.new.info.partial]
    gone = [change for change in diff.buckets if change.change == "gone"]
    if diff.new.info.partial:
        gone = [change for change in gone if change.fates.keys() & diff.new.results.keys()]
    return Changes(
        baseline=_facts(diff.old),
        funnel=funnel(diff.old.results.values()),
        mass_failure=diff.loss.mass_failure,
        broken=diff.loss.broken,
        outage=diff.loss.outage,
        lost=diff.loss.lost,
        differences=[str(difference) for difference in diff.differences],
        counts=dict(Counter(change.change for change in cases)),
        cases=[_change_row(change) for change in cases],
        gone=[
            GoneBucket(
                c.bucket.id, c.bucket.title, c.old_count, dict(Counter(c.fates.values())), c.fixed
            )
            for c in gone
        ],
        shifts=[shift_json(shift) for shift in diff.shifts],
    )


def _change_row(change: CaseChange) -> ChangeRow:
    return ChangeRow(
        change.case,
        change.change,
        _state(change.old),
        _state(change.new),
        change.note or (f"{change.direction} in the pipeline" if change.direction else ""),
        change.new.bucket if change.new else None,
    )


def _state(outcome: PlacedResult | None) -> str:
    if outcome is None:
        return "absent"
    result = outcome.result
    if result.inconclusive:
        return "inconclusive pass"
    return f"{result.stage}: {outcome.title}" if result.status == "fail" else result.status


def _stage_times(results: list[Result]) -> list[StageTime]:
    """Steps that came from the cache cost this run nothing, so they are left out."""
    timed: dict[Stage, list[tuple[float, str]]] = defaultdict(list)
    for result in results:
        for step in filter(_took_time, result.steps):
            timed[step.stage].append((step.seconds, result.case))
    rows = []
    for stage in filter(timed.__contains__, STAGES):
        seconds = [seconds for seconds, _ in timed[stage]]
        total, median = round(sum(seconds), 3), round(statistics.median(seconds), 3)
        rows.append(StageTime(stage, len(seconds), total, median, *max(timed[stage])))
    return rows


def _took_time(step: Step) -> bool:
    return step.seconds > 0 and not step.cached
