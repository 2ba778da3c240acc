"""The night as the page's template needs it."""

from datetime import datetime
from functools import cache
from typing import NamedTuple

from triage.buckets.describe import model_result
from triage.buckets.proofs import bucket_cause_fields
from triage.overview import phrases
from triage.overview.buckets import NightBucket
from triage.overview.night import Night
from triage.overview.runs import NightRun
from triage.reports.error_lines import ErrorLines, error_lines
from triage.reports.owners import OwnerRow, owner_rows
from triage.reports.report import Report

_ERROR_LINES = 8


class _Cell(NamedTuple):
    number: int  # Of its run's part of the page.
    passes: int
    total: int
    change: int | None
    trend: list[int]
    state: str
    time: datetime


class _Bucket(NamedTuple):
    id: str
    title: str
    stage: str
    change: str
    tags: list[str]
    owners: tuple[str, ...]
    issues: list[str]
    muted: bool
    only_in_outage: bool
    shares: list[tuple[str, str, str]]  # A configuration, its mark, and what that means.
    runs: list[tuple[int, str, int]]  # A run's number and name, and its failures here.
    fields: list[tuple[str, str]]
    error: ErrorLines
    models: list[tuple[str, str, list[str]]]  # Suite, name and results: empty for this failure.


class FrontPage(NamedTuple):
    title: str
    score: str
    totals: str
    notices: list[tuple[str, str]]
    configs: list[str]
    rows: list[tuple[str, list[_Cell | None]]]
    buckets: list[_Bucket]
    legend: list[str]
    owners: list[OwnerRow]  # Without the failures of outages.


def front_page(report: Report, night: Night) -> FrontPage:
    numbers = {run.snapshot.id: number for number, run in enumerate(night.runs, 1)}

    def cell(run: NightRun | None) -> _Cell | None:
        if run is None:
            return None
        counts, time = run.board.funnel, run.snapshot.info.time
        number, state = numbers[run.snapshot.id], phrases.run_state(run)
        return _Cell(number, counts.passes, counts.total, run.change, run.trend, state, time)

    buckets = [_bucket(report, night, found, numbers) for found in night.buckets]
    scrub = report.scrubber.text
    notices = [*phrases.night_notices(night), *phrases.slowdown_notices(night)]
    return FrontPage(
        phrases.night_title(night),
        phrases.night_score(night),
        phrases.bucket_totals(night.buckets),
        [(kind, scrub(text)) for kind, text in notices],
        list(map(scrub, night.labels.values())),
        [(scrub(s), [cell(night.run(s, c)) for c in night.configs]) for s in night.suites],
        buckets,
        phrases.share_legend(mark for bucket in buckets for _, mark, _ in bucket.shares),
        owner_rows(night.outside_outages, {b.id: b.change for b in buckets}, report.scrubber),
    )


def _bucket(report: Report, night: Night, found: NightBucket, numbers: dict[str, int]) -> _Bucket:
    bucket, scrub = found.bucket, cache(report.scrubber.text)

    def result(run: NightRun | None, case: str) -> str:
        if run is None:
            return "no run"
        home = run.board.bucket_of.get(case)
        return "" if home and home.id == bucket.id else scrub(model_result(run.board, case))

    fields = [("note", bucket.note), ("advice", bucket.advice), *bucket_cause_fields(bucket)]
    return _Bucket(
        bucket.id,
        scrub(bucket.title),
        bucket.stage,
        phrases.bucket_change(found),
        [scrub(tag) for tag in (found.where, bucket.certainty, "muted" * bucket.muted) if tag],
        bucket.owners,
        [str(ref) for ref in bucket.issues],
        bucket.muted,
        not found.own,
        [
            (scrub(label), phrases.share_text(share), scrub(meaning))
            for share, (label, meaning) in zip(
                found.shares.values(), phrases.share_fields(found), strict=True
            )
        ],
        [(numbers[r.snapshot.id], scrub(r.name), there.count) for r, there in found.parts],
        [(label, scrub(text)) for label, text in fields if text],
        error_lines(report, found.example, _ERROR_LINES),
        [
            (scrub(suite), case, [result(night.run(suite, c), case) for c in night.configs])
            for suite, case in found.models
        ],
    )
