"""The cases of the selected row."""

import os
import re
from collections.abc import Sequence

from rich.cells import chop_cells
from textual.geometry import Size

from runner.results import Result
from triage.buckets.facets import compare_facets, short_name
from triage.snapshots import Snapshot
from triage.text import clip, one_line, width_of
from triage.text.times import format_day
from triage.tui.columns import Column
from triage.tui.lines import BLANK, Line, Span
from triage.tui.view_data import ViewData
from triage.tui.views.bucket_columns import certainty_span, later_span
from triage.tui.views.view import Row
from triage.tui.widgets.table import Table

_SAMPLE = 60  # Enough to choose a facet by, however large the bucket.
_LEAST_NAME = 24


class CaseTable(Table[Result]):
    def __init__(self) -> None:
        super().__init__(lambda result: result.case, header=False)
        self._shown: tuple[ViewData, Row] | None = None
        self._spread: list[tuple[int, Line]] = []  # Each line's case, if they take several each.

    def show_cases(self, view_data: ViewData, row: Row | None) -> None:
        same = row and self._shown and self._shown[1].key == row.key
        key = self.current.case if same and self.current else None
        self._shown = (view_data, row) if row else None
        columns = _columns(view_data, row, self.room.width - 3) if row else []
        self._spread = _spread(view_data, row, self.room) if row else []
        self.show(row.cases if row else (), columns, key=key, fallback=self.cursor if same else 0)

    def return_to(self, case: str) -> None:
        """After the row has changed under it."""
        if self.current and self.current.case != case:
            self.move_to(next((n for n, r in enumerate(self.rows) if r.case == case), self.cursor))

    def line(self, y: int) -> Line:
        if not self._spread:
            return super().line(y)
        if y >= len(self._spread):
            return BLANK
        index, text = self._spread[y]
        return self.with_gutter(index, text)

    def index_at(self, y: int) -> int:
        if not self._spread:
            return super().index_at(y)
        return self._spread[y][0] if y < len(self._spread) else self.length

    def move_to(self, index: int) -> None:
        super().move_to(index)
        if self._spread:
            self.refresh()

    def on_resize(self) -> None:
        if self._shown:
            self.show_cases(*self._shown)


def _spread(view_data: ViewData, row: Row, room: Size) -> list[tuple[int, Line]]:
    """A few cases with their names whole. Empty if a line each will do, or they would not fit."""
    width = room.width - 3
    if not 0 < len(row.cases) < room.height:
        return []
    laters = [later_span(view_data, result.case) for result in row.cases]
    names = [one_line(result.case) for result in row.cases]
    beside = max(width_of(text) + 1 if text else 0 for text, _ in laters)
    if max(map(width_of, names)) + beside <= width:
        return []
    lines: list[tuple[int, Line]] = []
    for index, (name, later) in enumerate(zip(names, laters, strict=True)):
        first, *rest = _pieces(name, width)
        more: list[Line] = [[(f" {piece}", "")] for piece in rest]
        more += [[(" ", ""), later]] if later[0] else []
        lines += [(index, line) for line in ([(first, "")], *more)]
    return lines if len(lines) <= room.height else []


def _pieces(name: str, width: int) -> list[str]:
    """Parted after separators, where it has any."""
    pieces = [""]
    for word in re.findall(r"[^_/ -]+[_/ -]*|[_/ -]+", name):
        for part in chop_cells(word, max(width, 2)):
            if width_of(pieces[-1] + part) > width:
                pieces.append("")
            pieces[-1] += part
    return pieces


def _columns(view_data: ViewData, row: Row, width: int) -> list[Column[Result]]:
    sample = row.cases[:_SAMPLE]
    longest = max((width_of(result.case) for result in sample), default=0)
    columns = [Column[Result]("case", lambda result: result.case)]
    room = width - max(min(longest, width * 2 // 3), _LEAST_NAME)
    if texts := {later_span(view_data, r.case)[0] for r in row.cases if r.case in view_data.later}:
        wanted = max(map(width_of, texts))
        columns.append(Column("rerun", lambda result: later_span(view_data, result.case), wanted))
        room -= wanted + 1
    for column in (_cause(view_data, row), _remark(view_data, row), _facet(view_data, sample)):
        wanted = min(max((width_of(column.span(result)[0]) for result in sample), default=0), 28)
        if 0 < wanted < room:
            columns.insert(1, Column(column.title, column.span, wanted))
            room -= wanted + 2
    if longest > width - sum((c.width or 0) + 1 for c in columns[1:]) and (
        prefix := _shared_words(row.cases)
    ):
        # The detail pane has the whole name. Here the room goes to the part that differs.
        columns[0] = Column("case", lambda result: "…" + result.case.removeprefix(prefix))
    return columns


def _cause(view_data: ViewData, row: Row) -> Column[Result]:
    """Only where the cases differ in it."""
    failures, alike = view_data.board.failures, len(row.buckets) == 1 and row.bucket.cause

    def cell(result: Result) -> Span:
        failure = None if alike else failures.get(result.case)
        return certainty_span(failure) if failure else ("", "")

    return Column("cause", cell)


def _remark(view_data: ViewData, row: Row) -> Column[Result]:
    def remark(result: Result) -> Span:
        if result.case in row.remarks:
            return row.remarks[result.case], "quiet"
        since = view_data.since_baseline.since.get(result.case)
        if since and since.id == view_data.board.snapshot.id:
            return "new", "bad"
        return f"since {_when(since, view_data)}" if since else "flaky" * result.flaky, "quiet"

    return Column("since", remark)


def _when(run: Snapshot, view_data: ViewData) -> str:
    """A day alone would mislead for a run of the same day, or of another year."""
    then, now = run.info.time, view_data.board.snapshot.info.time
    if format_day(then) == format_day(now):
        return clip(run.id, 14)
    year, month, day = format_day(then).split("-")
    return f"{month}-{day}" if (now - then).days < 300 else f"{year}-{month}"


def _facet(view_data: ViewData, sample: Sequence[Result]) -> Column[Result]:
    """The one that best tells these cases apart."""
    failures = view_data.board.failures
    facets = compare_facets([failures[r.case] for r in sample if r.case in failures])
    name = next(iter(facets.separating), "")

    def facet(result: Result) -> str:
        value = failures[result.case].facets.get(name) if result.case in failures else None
        return f"{short_name(name)}={value}" if value else ""

    return Column("facet", facet, tone="quiet")


def _shared_words(results: Sequence[Result]) -> str:
    """The start that all their names have, up to a separator."""
    names = [result.case for result in results]
    shared = os.path.commonprefix(names) if names[1:] else ""  # noqa: RUF071 - not paths.
    return re.sub(r"[^_/ -]*\Z", "", shared)
