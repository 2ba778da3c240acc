"""A table that draws only the rows in view, so that filling it costs the same at any length."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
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

    def render_line(self, y: int) -> Strip:
        width, base = self.scrollable_content_region.width, self.rich_style
        index = self.scroll_offset.y + y - self.HEADER_ROWS
        if y < self.HEADER_ROWS:
            segments = self._segments(None, width, base + self._tone("header"))
        elif index == self.cursor and self.rows:
            segments = self._segments(self.rows[index], width, base + self._tone("cursor"), "▌")
        elif index < len(self.rows):
            segments = self._segments(self.rows[index], width, None)
        else:
            text = self._empty_text if index == 0 else ""
            segments = [Segment(f" {text}", base + self._tone("quiet"))]
        return Strip(segments).adjust_cell_length(width, base)

    def _segments(
        self, row: Row | None, width: int, style: Style | None, mark: str = " "
    ) -> list[Segment]:
        """A row, or the header. Without `style`, each column has its own tone."""
        columns = self.columns(width)
        rest = width - sum((column.width or 0) + _GAP for column in columns)
        segments = [Segment(mark, style or self.rich_style)]
        for column in columns:
            room = column.width or max(rest, 1)
            text = clip(column.title if row is None else one_line(column.cell(row)), room)
            padding = " " * (room - width_of(text))
            text = (padding + text if column.right else text + padding) + " " * _GAP
            segments.append(Segment(text, style or self.rich_style + self._tone(column.tone)))
        return segments

    def _tone(self, name: str) -> Style:
        return self.get_component_rich_style(f"table--{name}") if name else Style.null()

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
