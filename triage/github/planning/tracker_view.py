"""From snapshots and the map to what a tracker shows."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from runner.results import Result
from triage.buckets import Bucket
from triage.buckets.describe import title_caution
from triage.buckets.proofs import cause_remark
from triage.github.lifecycle import all_passing, standings
from triage.github.plan import Plan
from triage.github.planning.inputs import SyncInputs
from triage.github.planning.titles import plain_title
from triage.github.state import digest
from triage.github.tracked_runs import Feed
from triage.github.views import ModelRow, RunView, TrackerColumn, TrackerRow, TrackerView
from triage.issue_map import Decisions, IssueRef
from triage.overview.night import Night
from triage.overview.phrases import night_notices, share_text
from triage.snapshots.funnel import funnel

RECENT_RUNS = 7  # How long a bucket that is gone stays on show, unless its issue is open.


def tracker_view(
    inputs: SyncInputs, plan: Plan, feeds: Sequence[Feed], layout: str, logs_url: str, night: bool
) -> TrackerView:
    """As things will be once the rest of `plan` is applied."""
    owners = _owners_after(plan)
    failing = {name: bucket for feed in feeds for name, bucket in feed.buckets().items()}
    rows = [_failing_row(bucket, feeds, owners) for bucket in failing.values()]
    rows.sort(key=lambda row: (-row.count, row.title, row.key))
    whole = inputs.feeds.night(feeds) if night else None
    rows = _over_night(rows, whole) if whole else rows
    recent = {name for feed in feeds for name in feed.seen_within(RECENT_RUNS)}
    unshown = []
    for name in sorted(recent.union(b.id for b in inputs.issue_map.buckets) - failing.keys()):
        bucket = inputs.issue_map.decisions(name)
        row = _bare_row(bucket, len(feeds), owners)
        wanted = name in recent or any(_is_open(inputs, ref) for ref in bucket.issues)
        if wanted and (gone := _gone_row(inputs, row, bucket, feeds)):
            rows.append(gone)
        else:
            unshown.append(row)
    view = TrackerView(
        layout=layout,
        columns=tuple(map(_column, feeds)),
        rows=tuple(rows),
        unshown=tuple(unshown),
        models=_models(feeds) if layout == "models" else (),
        passing=tuple(plan.open_but_passing),
        logs_url=logs_url,
        night=night,
        labels=whole.labels if whole else {},
        notices=tuple((kind, text) for kind, text in night_notices(whole)) if whole else (),
    )
    return inputs.scrubber.everything_in(view)


def with_filed(view: TrackerView, filed: Mapping[str, IssueRef]) -> TrackerView:
    """With new issues, given by bucket id, in their rows. Number 0 is one still to be filed."""
    refs = {digest(name): ref for name, ref in filed.items()}
    rows = (
        replace(row, issues=(*row.issues, ref), managed=ref) if (ref := refs.get(row.key)) else row
        for row in view.rows
    )
    return replace(view, rows=tuple(rows))


def _over_night(rows: Iterable[TrackerRow], night: Night) -> list[TrackerRow]:
    """In the overview's order, and with its marks."""
    by_key = {row.key: row for row in rows}
    return [
        replace(
            by_key[digest(found.bucket.id)],
            stage=found.bucket.stage,
            caution=title_caution(found.bucket),
            causes=cause_remark(found.bucket),
            in_outage=found.in_outage,
            marks={
                night.labels[config]: share_text(share) for config, share in found.shares.items()
            },
        )
        for found in night.buckets
    ]


def _owners_after(plan: Plan) -> dict[str, tuple[str, ...]]:
    claims = [update.claim for update in plan.updates if update.claim]
    return {b.id: claim.applied_to(b.owners) for claim in claims for b in claim.buckets}


def _is_open(inputs: SyncInputs, ref: IssueRef) -> bool:
    return ref in inputs.issues and inputs.issues[ref].is_open


def _bare_row(
    bucket: Bucket | Decisions, columns: int, owners: Mapping[str, tuple[str, ...]]
) -> TrackerRow:
    return TrackerRow(
        key=digest(bucket.id),
        title=bucket.title or bucket.id,
        stage="",
        cases=((),) * columns,
        before=(None,) * columns,
        owners=owners.get(bucket.id, bucket.owners),
        issues=bucket.issues,
        managed=bucket.managed,
        note=bucket.note,
        muted=bucket.muted,
    )


def _failing_row(
    bucket: Bucket, feeds: Sequence[Feed], owners: Mapping[str, tuple[str, ...]]
) -> TrackerRow:
    now = [feed.buckets().get(bucket.id) for feed in feeds]
    bucket = dataclasses.replace(bucket, title=plain_title(bucket))  # As its issue is called.
    return replace(
        _bare_row(bucket, len(feeds), owners),
        stage=bucket.stage,
        cases=tuple(found.cases if found else () for found in now),
        before=tuple(f.counts_before[bucket.id] if f.previous else None for f in feeds),
        new_in=tuple(n for n, feed in enumerate(feeds) if bucket.id not in feed.regrouping.known),
        caution=title_caution(bucket),
        causes=cause_remark(bucket),
    )


def _gone_row(
    inputs: SyncInputs, row: TrackerRow, bucket: Decisions, feeds: Sequence[Feed]
) -> TrackerRow | None:
    # A shared issue's record mixes its buckets' members.
    alone = bucket.managed is not None and len(inputs.buckets_of[bucket.managed]) == 1
    stored = inputs.stored_courses(bucket.managed) if alone else {}
    if not (found := standings(feeds, [bucket.id], stored, inputs.streak_limit)):
        return None
    elsewhere = {case for standing in found for case in standing.elsewhere}
    if elsewhere and not bucket.issues:
        return None  # Its cases have rows already, and nobody follows this one.
    titles = (f.buckets(s)[bucket.id].title for f in feeds for s in f.sightings(bucket.id))
    return replace(
        row,
        title=bucket.title or next(titles, bucket.id),
        fixed=all_passing(found),
        former=max(standing.former for standing in found),
        stuck=len({case for standing in found for case in standing.stuck}),
        elsewhere=len(elsewhere),
        absent=max(standing.absent for standing in found),
        inconclusive=max(standing.inconclusive for standing in found),
    )


def _column(feed: Feed) -> TrackerColumn:
    previous = feed.previous
    return TrackerColumn(
        run=RunView.of(feed.current),
        funnel=_funnel(feed.current.results.values()),
        previous=RunView.of(previous) if previous else None,
        previous_funnel=_funnel(feed.before.values()) if previous else {},
    )


def _funnel(results: Iterable[Result]) -> dict[str, int]:
    counts = funnel(results)
    ends = {"fail": counts.failures, "skip": counts.skips}
    ends |= {"inconclusive": counts.inconclusive} if counts.inconclusive else {}
    return {"models": counts.total, **dict(counts.steps()), **ends}


def _models(feeds: Sequence[Feed]) -> tuple[ModelRow, ...]:
    rows = []
    for column, feed in enumerate(feeds):
        keys = {case: digest(b.id) for b in feed.buckets().values() for case in b.cases}
        rows += [
            ModelRow(
                case, column, r.status, r.stage, r.passed, r.reason, keys.get(case, ""), r.flaky
            )
            for case, r in feed.current.results.items()
        ]
    return tuple(rows)
