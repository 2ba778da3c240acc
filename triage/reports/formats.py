"""Choosing a report's format, and rendering it."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from runner.errors import InputError
from runner.toml_schema import did_you_mean
from triage.reports import junit, markdown, ops, page, spreadsheet, xfail
from triage.reports.report import Report
from triage.reports.summary import summarize

FORMATS = ("markdown", "html", "junit", "csv", "json", "ops", "xfail")

_OF_SUFFIX = {"md": "markdown", "htm": "html", "xml": "junit"}
_TEXT_ONLY = {
    "markdown": markdown.render,
    "html": page.render,
    "junit": junit.render,
    "csv": spreadsheet.render,
}


def choose_format(
    typed: str | None, output: Path | None, as_json: bool, buckets: Sequence[str]
) -> str:
    """The format that was asked for, else the one that the other options imply."""
    implied = "json" if as_json else output.suffix[1:] if output else ""
    word = (typed or ("xfail" if buckets else implied)).strip().lower()
    chosen = _OF_SUFFIX.get(word, word)
    if chosen not in FORMATS and typed is not None:
        hint = did_you_mean(typed, FORMATS) or f"; the formats are {', '.join(FORMATS)}"
        raise InputError(f"--format {typed!r}: no such format{hint}")
    if buckets and chosen != "xfail":
        raise InputError("--bucket makes a test list, so it goes only with --format xfail")
    if as_json and chosen in _TEXT_ONLY:
        raise InputError(f"give --json or --format {chosen}, not both")
    return chosen if chosen in FORMATS else "markdown"


def render(report: Report, form: str, buckets: Sequence[str] = (), as_json: bool = False) -> str:
    if form in _TEXT_ONLY:
        return _TEXT_ONLY[form](report)
    if form == "ops":
        return _json(ops.op_rows(report)) if as_json else ops.render(report)
    if form == "xfail" and buckets:
        cases = xfail.case_list(report, buckets)
        return _json(cases) if as_json else "".join(f"{case}\n" for case in cases)
    return _json(xfail.expected_failures(report) if form == "xfail" else summarize(report))


def _json(data: object) -> str:
    return msgspec.json.format(msgspec.json.encode(data)).decode() + "\n"
