"""A table that draws only the rows in view, so that filling it costs the same at any length."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from triage.text import clip, one_line, width_of

Row = TypeVar("Row")

_GAP = 2


@dataclass(frozen=True)
class Column(Generic[Row]):
    title: str
    cell: Callable[[Row], str]
    width: int | None = None  # None for the one column that takes the rest.
    right: bool = False
    tone: str = ""  # `quiet` or `accent`.
    blank: str = ""  # Stands for an empty cell.


class Table(ScrollView, Generic[Row], can_focus=True):
    """Cells are plain strings and are drawn verbatim. A subclass gives `columns` and `key_of`."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", "next row", show=False),
        Binding("up,k", "step(-1)", "previous row", show=False),
        Binding("pagedown,ctrl+d", "page(1)", "page down", show=False),
        Binding("pageup,ctrl+u", "page(-1)", "page up", show=False),
        Binding("home,g", "jump(0)", "first row", show=False),
        Binding("end,G", "jump(-1)", "last row", show=False),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        "table--header",
        "table--cursor",
        "table--quiet",
        "table--accent",
    }
    ALLOW_SELECT = False
    HEADER_ROWS = 1

    @dataclass
    class Moved(Message):
        """The cursor is on another row, or the rows were replaced."""

        table: "Table[Any]"

        @property
        def control(self) -> "Table[Any]":
            return self.table

    def __init__(self) -> None:
        super().__init__()
        self.rows: Sequence[Row] = ()
        self.cursor = 0
        self._empty_text = ""
        self._styles: dict[str, Style] = {}
        self._columns: list[Column[Row]] = []
        self._width = 0

    def columns(self, width: int) -> list[Column[Row]]:
        raise NotImplementedError

    def key_of(self, row: Row) -> Hashable:
        raise NotImplementedError

    @property
    def current(self) -> Row | None:
        return self.rows[self.cursor] if self.rows else None

    def show(self, rows: Sequence[Row], empty_text: str = "") -> None:
        """Replace the rows. The cursor stays with its row if that is still there."""
        key = None if self.current is None else self.key_of(self.current)
        self.rows, self._empty_text = rows, empty_text
        self.virtual_size = Size(0, len(rows) + self.HEADER_ROWS)
        self._move_to(next((i for i, row in enumerate(rows) if self.key_of(row) == key), 0))

    def action_step(self, rows: int) -> None:
        self._move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self._move_to(self.cursor + pages * self._rows_in_view)

    def action_jump(self, index: int) -> None:
        self._move_to(index if index >= 0 else len(self.rows) + index)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and offset.y >= self.HEADER_ROWS:
            index = self.scroll_offset.y + offset.y - self.HEADER_ROWS
            if index < len(self.rows):
                self._move_to(index)

    def on_resize(self) -> None:
        self._scroll_to_cursor()

    def render_lines(self, crop: Region) -> list[Strip]:
        # Looking up styles costs more than drawing a row, so it is done once for each paint.
        base = self.rich_style
        self._styles = {"": base} | {
            name.removeprefix("table--"): base + self.get_component_rich_style(name)
            for name in Table.COMPONENT_CLASSES
        }
        self._width = self.scrollable_content_region.width
        self._columns = self.columns(self._width)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        index = self.scroll_offset.y + y - self.HEADER_ROWS
        if y < self.HEADER_ROWS:
            segments = self._segments([column.title for column in self._columns], "header")
        elif index < len(self.rows):
            cells = [one_line(column.cell(self.rows[index])) for column in self._columns]
            segments = self._segments(cells, "cursor" if index == self.cursor else "")
        else:
            segments = [Segment(f" {self._empty_text * (index == 0)}", self._styles["quiet"])]
        return Strip(segments).adjust_cell_length(self._width, self._styles[""])

    def _segments(self, cells: list[str], tone: str) -> list[Segment]:
        """Without a `tone` for the whole row, each column has its own."""
        rest = self._width - sum((column.width or 0) + _GAP for column in self._columns)
        segments = [Segment("▌" if tone == "cursor" else " ", self._styles[tone])]
        for column, cell in zip(self._columns, cells, strict=True):
            room = column.width or max(rest, 1)
            text = clip(cell or column.blank, room)
            padding = " " * (room - width_of(text))
            text = (padding + text if column.right else text + padding) + " " * _GAP
            segments.append(Segment(text, self._styles[tone or (column.tone if cell else "quiet")]))
        return segments

    @property
    def _rows_in_view(self) -> int:
        return max(self.scrollable_content_region.height - self.HEADER_ROWS, 1)

    def _move_to(self, index: int) -> None:
        self.cursor = max(min(index, len(self.rows) - 1), 0)
        self._scroll_to_cursor()
        self.refresh()
        self.post_message(self.Moved(self))

    def _scroll_to_cursor(self) -> None:
        top = min(max(self.scroll_offset.y, self.cursor - self._rows_in_view + 1), self.cursor)
        self.scroll_to(y=top, animate=False, force=True, immediate=True)
