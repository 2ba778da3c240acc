"""A table that draws only the rows in view, so that filling it costs the same at any length."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from textual import events
from textual.geometry import Region

from triage.tui.columns import Column, lay_out
from triage.tui.lines import BLANK, Line, cells_of, fitted, wrapped
from triage.tui.widgets.canvas import Scroller

T = TypeVar("T")

_GUTTER = 2  # For the cursor and the mark, which colour alone must not show.
_MARGIN = 2  # Rows kept in view beyond the cursor.


class Table(Scroller, Generic[T]):
    """Its owner sets the callbacks that it cares about."""

    def __init__(
        self, key_of: Callable[[T], Hashable], *, header: bool = True, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.FIXED_ROWS = int(header)
        self.rows: Sequence[T] = ()
        self.cursor = 0
        self.key_of = key_of
        self.sorted_by = ("", False)  # A column's title, and whether it is reversed.
        self.moved: Callable[[], object] = lambda: None
        self.chosen: Callable[[], object] = lambda: None
        self.clicks_to_choose = 2
        self.header_clicked: Callable[[str], object] = lambda title: None
        self.gutter_clicked: Callable[[], object] = lambda: None
        self._columns: Sequence[Column[T]] = ()
        self._laid_out: tuple[int, list[Column[T]], int] | None = None
        self._cells: dict[int, Line] = {}  # By row, as scrolling needs them again.
        self._empty_text = ""
        self._pressed = 0  # The row under the mouse when its button went down.

    @property
    def current(self) -> T | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def length(self) -> int:
        return len(self.rows)

    def is_marked(self, row: T) -> bool:
        return False

    def heading_of(self, row: T) -> Line | None:
        """What to draw in place of its cells, if it is a heading."""
        return None

    def show(
        self,
        rows: Sequence[T],
        columns: Sequence[Column[T]],
        empty_text: str = "",
        *,
        key: Hashable = None,
        fallback: int = 0,
    ) -> None:
        """The cursor goes to the row with `key`, or else to row number `fallback`."""
        self.rows, self._columns, self._empty_text = rows, columns, empty_text
        self._laid_out, before = None, self.cursor
        if key is not None and not (before < len(rows) and self.key_of(rows[before]) == key):
            fallback = next((i for i, row in enumerate(rows) if self.key_of(row) == key), fallback)
        elif key is not None:
            fallback = before
        self.cursor = max(min(fallback, len(rows) - 1), 0)
        self.scroll_top_to(self.top)
        if self.cursor != before or key is None:
            self._follow_cursor()
        self.refresh()
        self.moved()

    def move_to(self, index: int) -> None:
        before, self.cursor = self.cursor, max(min(index, len(self.rows) - 1), 0)
        self._follow_cursor()
        if self.cursor != before:
            ys = (row - self.top + self.FIXED_ROWS for row in (before, self.cursor))
            self.refresh(*(Region(0, y, self.size.width, 1) for y in ys))
            self.moved()

    def action_step(self, rows: int) -> None:
        self.move_to(self.cursor + rows)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        """By the time of the click, taking the focus may have laid the rows out anew."""
        offset = event.get_content_offset(self)
        self._pressed = self.length if offset is None else self.index_at(offset.y)

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset is None or offset.x >= self.room.width:
            return
        if offset.y < self.FIXED_ROWS:
            self._click_header(offset.x)
        elif (index := self._pressed) < len(self.rows):
            self.move_to(index)
            if offset.x < _GUTTER or event.ctrl:
                self.gutter_clicked()
            elif event.chain == self.clicks_to_choose:
                self.chosen()

    def on_resize(self) -> None:
        self._follow_cursor()

    def index_at(self, y: int) -> int:
        return self.top + y - self.FIXED_ROWS

    def line(self, y: int) -> Line:
        index = self.index_at(y)
        if not self.rows:
            notice = wrapped(self._empty_text, self.room.width - _GUTTER, "quiet")
            return [(" " * _GUTTER, ""), *notice[y]] if y < len(notice) else BLANK
        if y < self.FIXED_ROWS:
            return self._header()
        return self._row(index) if index < self.length else BLANK

    def _header(self) -> Line:
        columns, gap = self._layout()
        spans = [(" " * _GUTTER, "")]
        for column in columns:
            text, tone = column.padded(column.title) + " " * gap, "quiet"
            if column.title == self.sorted_by[0]:
                # Numbers start with the largest and text with A, so the arrow differs.
                arrow = "▾" if bool(column.key) != self.sorted_by[1] else "▴"
                start = len(text) - len(text.lstrip())
                at = start - 1 if start else len(text.rstrip())
                text, tone = text[:at] + arrow + text[at + 1 :], "heading"
            spans.append((text, tone))
        return spans

    def _row(self, index: int) -> Line:
        row = self.rows[index]
        columns, gap = self._layout()
        if heading := self.heading_of(row):
            return self.with_gutter(index, fitted(heading, self.room.width - _GUTTER))
        if index not in self._cells:
            cells = ((column, *column.span(row)) for column in columns)
            self._cells[index] = [(c.padded(text) + " " * gap, tone) for c, text, tone in cells]
        return self.with_gutter(index, self._cells[index])

    def with_gutter(self, index: int, content: Line) -> Line:
        current, marked = index == self.cursor, self.is_marked(self.rows[index])
        line = [("▌" if current else " ", "key"), ("●" if marked else " ", "key"), *content]
        if not current:
            return line
        line.append((" " * (self.room.width - cells_of(line)), ""))
        ground = "cursor" if self.has_focus or not self.can_focus else "resting"
        return [(text, f"{tone} {ground}") for text, tone in line]

    def _layout(self) -> tuple[list[Column[T]], int]:
        width = self.room.width - _GUTTER
        if self._laid_out is None or self._laid_out[0] != width:
            self._cells = {}
            self._laid_out = width, *lay_out(self._columns, width, self.sorted_by[0])
        return self._laid_out[1:]

    def _click_header(self, x: int) -> None:
        columns, gap = self._layout()
        x -= _GUTTER
        for column in columns:
            x -= (column.width or 0) + gap
            if x < 0:
                self.header_clicked(column.title)
                return

    def _follow_cursor(self) -> None:
        height = self.room.height
        margin = min(_MARGIN, (height - 1) // 2)
        lowest, highest = self.cursor + margin - height + 1, self.cursor - margin
        self.scroll_top_to(min(max(self.top, lowest), highest))
