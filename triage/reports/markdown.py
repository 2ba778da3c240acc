"""The Markdown report, which always fits a GitHub job summary."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from triage.buckets.describe import PASTE_HEADING
from triage.buckets.verdicts import FOUND_WITH
from triage.github.issue import issue_url
from triage.history.figures import phrases as figures
from triage.history.figures.shifts import Shift
from triage.issue_map import IssueRef
from triage.reports import phrases
from triage.reports.error_lines import error_lines
from triage.reports.report import Report
from triage.reports.summary import BucketRow, Changes, RunFacts, Summary, summarize
from triage.text import plural
from triage.text.markdown import (
    code_block,
    code_span,
    details,
    inline_details,
    link,
    name,
    names,
    prose,
    table,
)
from triage.text.times import format_time

# GitHub drops a summary over 1 MiB whole, and other commands may write to the same one.
MAX_BYTES = 500_000

_SHIFT_ROWS = 5  # More are folded.
_IN_OTHER_TABLES = ("cause", "node", "once fixed")  # For a cause's own bucket.


class _Room(NamedTuple):
    rows: int  # In each table.
    names: int  # Of cases, in a bucket's row.
    errors: int


_ROOMS = (_Room(500, 25, 20), _Room(200, 5, 10), _Room(50, 3, 3), _Room(10, 1, 0))


def render(report: Report) -> str:
    summary = summarize(report)
    for room in _ROOMS:
        text = "\n\n".join(_sections(report, summary, room)) + "\n"
        if len(text.encode()) <= MAX_BYTES:
            break
    return text


def issue_links(issues: Iterable[str]) -> str:
    return ", ".join(link(code_span(issue), issue_url(IssueRef.parse(issue))) for issue in issues)


def _sections(report: Report, summary: Summary, room: _Room) -> Iterator[str]:
    totals = summary.funnel
    yield f"# Triage report: {name(summary.snapshot.id)}"
    yield (
        f"**{totals.passes:,} of {plural(totals.total, 'case')} pass{totals.caveat}.** "
        f"{totals.failures:,} fail, in {plural(len(summary.buckets), 'bucket')}; "
        f"{totals.skips:,} skipped."
    )
    yield _about(summary.snapshot)
    for caution in phrases.cautions(summary):
        yield f"> [!WARNING]\n> {caution}"
    yield "## Funnel"
    yield _funnel(summary)
    yield from filter(None, [phrases.inconclusive_passes(summary)])
    yield "## Changes"
    if summary.changes:
        yield from _changes(summary.changes, room)
    else:
        yield "There is no earlier snapshot of this suite and configuration."
    yield from _shifts(report.shifts, room)
    yield from _fixes(summary, room)
    yield "## Buckets"
    yield from _buckets(summary.buckets, room)
    yield from _errors(report, room)
    yield from _owners(summary, room)
    yield from _findings(summary.buckets, room)
    yield "## Time per stage"
    yield _times(summary)


def _about(run: RunFacts) -> str:
    facts = [
        f"suite {name(run.suite)}",
        f"config {name(run.config)}",
        format_time(run.time),
    ]
    facts += [f"target {name(run.target)}"] if run.target else []
    facts += [name(f"{tool} {version}") for tool, version in list(run.tools.items())[:20]]
    facts += [f"flags {names(run.flags, 20)}"] if run.flags else []
    facts += [f"imported from {name(run.imported_from)}"] if run.imported_from else []
    return " · ".join(facts)


def _funnel(summary: Summary) -> str:
    steps = phrases.funnel_steps(summary)
    rows = [[f"{s.cases:,}" for s in steps], [f"{s.share:.1%}" for s in steps]]
    if any(step.delta for step in steps):
        rows.append([phrases.signed(step.delta) for step in steps])
    return table([step.name for step in steps], rows, right=range(len(steps)))


def _changes(changes: Changes, room: _Room) -> Iterator[str]:
    yield f"{phrases.change_counts(changes)} since {name(changes.baseline.id)}."
    if changes.differences:
        yield "\n".join(f"- {name(difference)}" for difference in changes.differences[:30])
    for kind, count in changes.counts.items():
        rows = [
            (name(row.case), name(row.was), name(row.now), prose(row.note))
            for row in [row for row in changes.cases if row.change == kind][: room.rows // 5]
        ]
        text = table(("case", "was", "now", "note"), rows) + _left_out(count - len(rows), "case")
        heading = f"{kind.replace('-', ' ').capitalize()} ({count:,})"
        yield f"### {heading}\n\n{text}" if kind == "regressed" else details(heading, text)
    if changes.gone:
        gone = [(name(b.title), phrases.fates(b)) for b in changes.gone[: room.rows]]
        text = table(("bucket", "its cases"), gone)
        text += _left_out(len(changes.gone) - len(gone), "bucket")
        yield details(f"Buckets that are gone ({len(changes.gone):,})", text)


def _shifts(shifts: list[Shift], room: _Room) -> Iterator[str]:
    for heading, chosen in figures.sections(shifts):
        yield f"## {heading}"
        for shift in chosen[: room.rows // 10]:
            moves = shift.moves[: room.rows // 10]
            rows = [(name(m.case), figures.describe_move(shift.measure, m)) for m in moves]
            text = table(("case", "change"), rows) + _left_out(len(shift.moves) - len(rows), "case")
            said = f"**{figures.headline(shift)}**", prose(figures.circumstances(shift))
            yield ": ".join(filter(None, said))
            if drawn := figures.example_plot(shift):
                yield code_block(drawn)
            yield (
                text
                if len(rows) <= _SHIFT_ROWS
                else details(plural(len(shift.moves), "case"), text)
            )
        yield from filter(None, [_left_out(len(chosen[room.rows // 10 :]), "group").strip()])


def _fixes(summary: Summary, room: _Room) -> Iterator[str]:
    if not summary.fixes:
        return
    shown = summary.fixes[: max(room.rows // 20, 5)]
    rows = [
        (name(f.title), f.layer, *(f"{n:,}" for n in (f.green, f.alone, f.blocks))) for f in shown
    ]
    yield "## What to fix first"
    yield phrases.fix_order_key(summary)
    text = table(("cause", "layer", "green", "alone", "blocks"), rows, right=(2, 3, 4))
    yield text + _left_out(len(summary.fixes) - len(shown), "cause")


def _buckets(buckets: list[BucketRow], room: _Room) -> Iterator[str]:
    if not buckets:
        yield "Nothing failed."
        return
    headings = ("n", "Δ", "stage", "bucket", "layer", "owner", "issue", "cases")
    yield table(headings, (_bucket_row(b, room) for b in buckets[: room.rows]), right=(0, 1))
    if rest := buckets[room.rows :]:
        failures = plural(sum(bucket.count for bucket in rest), "failure")
        yield f"Left out for space: {plural(len(rest), 'smaller bucket')}, with {failures}."


def _bucket_row(bucket: BucketRow, room: _Room) -> tuple[str, ...]:
    cases = names(bucket.cases, room.names)
    remarks = bucket.caution, "muted" * bucket.muted
    return (
        f"{bucket.count:,}",
        bucket.change_text,
        bucket.stage,
        name(bucket.title) + "".join(f" ({remark})" for remark in remarks if remark),
        bucket.layer,
        names(bucket.owners, 10),
        issue_links(bucket.issues[:10]),
        cases if bucket.count == 1 else inline_details(plural(bucket.count, "case"), cases),
    )


def _owners(summary: Summary, room: _Room) -> Iterator[str]:
    yield from ["## Owners"] * bool(summary.owners)
    for owner in summary.owners[: room.rows]:
        rows = [
            (f"{b.count:,}", b.change, name(b.title), b.priority, issue_links(b.issues[:10]))
            for b in owner.buckets[: room.rows // 5]
        ]
        yield f"### {name(owner.owner)}\n\n{phrases.owner_load(owner)}."
        text = table(("n", "Δ", "bucket", "priority", "issue"), rows, right=(0, 1))
        yield text + _left_out(len(owner.buckets) - len(rows), "bucket")
    yield from filter(None, [_left_out(len(summary.owners[room.rows :]), "owner").strip()])


def _errors(report: Report, room: _Room) -> Iterator[str]:
    examples = [
        (bucket, bucket.example)
        for bucket in report.board.buckets
        if bucket.example and bucket.example.result.evidence.strip()
    ]
    blocks = [
        f"{name(report.scrubber.text(bucket.title))} in {name(example.result.case)} "
        f"(bucket {name(bucket.id)}):\n\n{code_block(str(error_lines(report, example, 8)))}"
        for bucket, example in examples[: room.errors]
    ]
    if blocks:
        yield details("An error from each of the largest buckets", "\n\n".join(blocks))


def _findings(buckets: list[BucketRow], room: _Room) -> Iterator[str]:
    rows = [
        (name(bucket.title), label, name(line.replace("`", "")))
        for bucket in buckets
        for label, text in (bucket.explanation | bucket.findings).items()
        for line in text.split("\n")
        if label != FOUND_WITH and not (bucket.id in bucket.causes and label in _IN_OTHER_TABLES)
    ]
    if rows:
        yield "## Findings"
        text = table(("bucket", "kind", "finding"), rows[: room.rows])
        yield text + _left_out(max(len(rows) - room.rows, 0), "finding")
    if to_paste := [bucket.to_paste for bucket in buckets if bucket.to_paste][: room.errors]:
        yield details(PASTE_HEADING, code_block("\n\n".join(to_paste), "toml"))


def _times(summary: Summary) -> str:
    if not summary.times:
        return "No times were recorded, or every stage came from the cache."
    rows = []
    for time in summary.times:
        durations = map(phrases.duration, (time.total, time.median, time.longest))
        rows.append((time.stage, f"{time.cases:,}", *durations, name(time.slowest_case)))
    headings = ("stage", "timed", "total", "median", "longest", "slowest case")
    return table(headings, rows, right=(1, 2, 3, 4))


def _left_out(count: int, noun: str) -> str:
    return f"\n\nLeft out for space: {plural(count, noun)}." if count else ""
