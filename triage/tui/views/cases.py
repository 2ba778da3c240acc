"""Every case, whether it failed or not."""

from functools import lru_cache

from runner.results import Result
from triage.buckets.query import Term
from triage.tui.columns import Column
from triage.tui.lines import Span
from triage.tui.view_data import ViewData
from triage.tui.views.bucket_columns import later_span, room_for_titles, widest
from triage.tui.views.view import NOTHING_FITS, Listing, Row, View, out_of

_STATUS_TONES = {"pass": "good", "fail": "bad", "skip": "quiet"}


class CasesView(View):
    NAME = "Cases"
    SHOWS_CASES = False

    def list_rows(self, view_data: ViewData, terms: list[Term]) -> Listing:
        everything, others, columns = _prepared(view_data)
        rows = everything
        if terms:
            names = [f.result.case for _, found in view_data.selector.select(terms) for f in found]
            names += [result.case for result in view_data.selector.select_others(others, terms)]
            if len(names) < len(everything):  # The first letters often leave out nothing.
                kept = set(names)
                rows = [row for row in everything if row.key in kept]
        summary = out_of(len(rows), len(everything), "case", bool(terms))
        return Listing(rows, columns, summary, NOTHING_FITS if everything else "No results yet.")


@lru_cache(maxsize=1)
def _prepared(view_data: ViewData) -> tuple[list[Row], list[Result], list[Column[Row]]]:
    results, bucket_of = view_data.board.snapshot.results, view_data.board.bucket_of
    rows = [
        Row(case, (bucket_of[case],) if case in bucket_of else (), (result,))
        for case, result in results.items()
    ]
    columns = [
        Column[Row]("status", _status, 6),
        Column[Row]("stage", lambda row: row.cases[0].stage or "", 9, "quiet"),
        Column[Row]("case", lambda row: row.key, widest("case", results, 30)),
        Column[Row]("time", _seconds, 7, "quiet", True, lambda row: -row.cases[0].seconds, spare=2),
        Column[Row]("bucket", _cause, terse_below=room_for_titles(view_data)),
    ]
    if later := view_data.later:
        width = widest("rerun", (later_span(view_data, case)[0] for case in later))
        columns.insert(1, Column[Row]("rerun", lambda row: later_span(view_data, row.key), width))
    return rows, [result for result in results.values() if result.status != "fail"], columns


def _status(row: Row) -> Span:
    result = row.cases[0]
    return result.status + "?" * result.flaky, _STATUS_TONES[result.status]


def _cause(row: Row) -> Span:
    return (row.bucket.title, "") if row.buckets else (row.cases[0].reason, "quiet")


def _seconds(row: Row) -> str:
    seconds = row.cases[0].seconds
    return f"{seconds:.{1 if seconds < 100 else 0}f} s" if seconds else ""
