"""Filling in the page's template."""

import base64
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

from runner.commands import portable_command
from runner.results import STAGES
from runner.signals import signal_of
from triage.buckets import Failure
from triage.github.issue import issue_url
from triage.history.figures import phrases as figures
from triage.issue_map import IssueRef
from triage.overview.phrases import ONLY_IN_OUTAGE
from triage.overview.runs import NightRun
from triage.reports import phrases
from triage.reports.error_lines import ErrorLines, error_lines
from triage.reports.page.charts import charts, shift_chart
from triage.reports.page.front_page import front_page
from triage.reports.report import Report
from triage.reports.summary import summarize
from triage.text import plural, printable
from triage.text.times import format_time

MAX_ERROR_BYTES = 6_000_000  # Past this, cases show only their causal line.

_ERROR_LINES = 40
_ROWS = 500  # In a table of changes or skips.


class _Case(NamedTuple):
    name: str
    ending: str  # The signal or limit that ended it.
    error: ErrorLines
    commands: list[str]


def render(report: Report) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters["time"] = format_time
    environment.filters["n"] = "{:,}".format
    environment.filters["issue_url"] = lambda issue: issue_url(IssueRef.parse(issue))
    environment.globals.update(phrases=phrases, plural=plural, rows=_ROWS)
    environment.globals.update(figures=figures, shift_chart=shift_chart)
    night, script = report.night, _asset("page.js")
    runs = report.of_each_run() if night else [report]
    pages = [
        (
            report.scrubber.text(f"{NightRun(run.board).name}: {run.snapshot.id}"),
            environment.get_template("run.html").render(
                _run_values(run, MAX_ERROR_BYTES // len(runs)), at=f"run{number}-" if night else ""
            ),
        )
        for number, run in enumerate(runs, 1)
    ]
    front, totals = front_page(report, night) if night else None, report.board.funnel
    title = f"{report.snapshot.id} · {totals.passes:,} of {totals.total:,} pass"
    return environment.get_template("page.html").render(
        title=f"{front.title} · {front.score}" if front else report.scrubber.text(title),
        front=front,
        stages=_in_order(bucket.stage for bucket in front.buckets) if front else [],
        only_in_outage=ONLY_IN_OUTAGE,
        pages=pages,
        style=_asset("page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _run_values(report: Report, error_bytes: int) -> dict[str, object]:
    summary = summarize(report)
    return {
        "summary": summary,
        "charts": charts(report.trends, summary.buckets),
        "shifts": report.shifts,
        "cases": _cases(report, error_bytes),
        "stages": _in_order(bucket.stage for bucket in summary.buckets),
        "changed": {r.case: r.change for r in summary.changes.cases} if summary.changes else {},
    }


def _in_order(stages: Iterable[str]) -> list[str]:
    present = set(stages)
    return [stage for stage in STAGES if stage in present]


def _cases(report: Report, room: int) -> dict[str, _Case]:
    """Every bucket's first case gets its share of the room before any bucket's second."""
    ranked = [pair for bucket in report.board.buckets for pair in enumerate(bucket.failures)]
    cases = {}
    for _, failure in sorted(ranked, key=lambda pair: pair[0]):
        case = cases[failure.result.case] = _case(report, failure, in_full=room > 0)
        room -= len(str(case.error)) + sum(map(len, case.commands))
    return cases


def _case(report: Report, failure: Failure, in_full: bool) -> _Case:
    result = failure.result
    commands = [portable_command(step.command) for step in result.steps if step.command and in_full]
    return _Case(
        result.case,
        f"{result.limit} limit" if result.limit else signal_of(result.exit_code) or "",
        error_lines(report, failure, _ERROR_LINES if in_full else 1),
        [report.scrubber.text(command) for command in commands],
    )


def _asset(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")
