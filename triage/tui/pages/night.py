"""The overview's detail pane: a run, a bucket over the night, or a model on every configuration."""

from collections.abc import Iterator

from textual.geometry import Size

from triage.buckets import describe
from triage.history.figures.phrases import brief, example_plot
from triage.overview import phrases
from triage.overview.runs import NightRun, config_label
from triage.text import one_line
from triage.text.times import format_time
from triage.tui.lines import BLANK, Line, fields, heading, wrapped
from triage.tui.pages.case import evidence_lines
from triage.tui.pages.subject import PageSubject
from triage.tui.views.view import tally


def run_page(run: NightRun, size: Size) -> Iterator[Line]:
    info, baseline = run.snapshot.info, run.past.since_baseline.previous
    yield from wrapped(run.snapshot.id, size.width, "strong")
    if run.past.outage:
        accept = f"`triage check --accept --snapshot {run.snapshot.id}` takes it as normal."
        yield from wrapped(f"{phrases.describe_outage(run)} {accept}", size.width, "bad")
    yield BLANK
    pairs = [
        ("time", format_time(info.time)),
        ("funnel", str(run.board.funnel)),
        ("failing", tally(run.board.buckets)),
        ("baseline", baseline.id if baseline else ""),
        ("passes", " ".join(map(str, run.trend)) if run.trend[1:] else ""),
        *(("slower", f"{brief(shift)}\n{example_plot(shift)}".strip()) for shift in run.slower),
        ("target", info.target),
        *info.tools.items(),
    ]
    yield from fields(pairs, size.width)


def night_bucket_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    if subject.row.is_heading:
        yield from wrapped(tally(subject.row.buckets), size.width, "strong")
        return
    found = subject.view_data.night_buckets[subject.row.key]
    yield from wrapped(found.bucket.title, size.width, "strong")
    yield BLANK
    yield from fields(phrases.share_fields(found), size.width)
    yield BLANK
    yield from fields(describe.bucket_fields(found.bucket), size.width)
    name, config = (
        one_line(found.example.result.case),
        one_line(found.labels[found.main_part.run.config]),
    )
    yield from heading(f"Error of {name} on {config}")
    yield from evidence_lines(found.example, size, alone=True)


def model_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    case = subject.row.label
    yield from wrapped(case, size.width, "strong")
    yield from wrapped(subject.row.cells["suite"], size.width, "quiet")
    for run in subject.row.cells["runs"]:
        yield from heading(
            one_line(config_label(run.snapshot)) + " (in an outage)" * bool(run.past.outage)
        )
        yield from wrapped(describe.model_result(run.board, case), size.width)
        if (failure := run.board.failures.get(case)) and failure.result.evidence.strip():
            yield from evidence_lines(failure, size, alone=False)
