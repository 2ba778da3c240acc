"""A window on a log. It holds only the rows on the screen."""

from typing import ClassVar

from rich.cells import chop_cells
from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.strip import Strip
from textual.widget import Widget

from triage.text import printable
from triage.tui.log_file import LogFile

Position = tuple[int, int]  # A line's offset, and a row of that line as it is wrapped.

_GUTTER = 2
_WHEEL_ROWS = 3


class LogView(Widget, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "step(1)", "scroll down", show=False),
        Binding("up,k", "step(-1)", "scroll up", show=False),
        Binding("pagedown,ctrl+d,space", "page(1)", "page down", show=False),
        Binding("pageup,ctrl+u", "page(-1)", "page up", show=False),
        Binding("home,g", "top", "top", key_display="g"),
        Binding("end,G", "bottom", "bottom", key_display="G"),
        Binding("e", "error", "error"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"log-view--cause"}
    ALLOW_SELECT = False

    def __init__(self, file: LogFile) -> None:
        super().__init__()
        self._file = file
        self._top: Position = (0, 0)
        self._cause: int | None = None
        self._rows: list[tuple[int, str]] = []  # On the screen, each with its line's offset.

    def mark_cause(self, offset: int) -> None:
        """Go there too, unless the reader has moved already."""
        self._cause = self._file.start_of(offset)
        if self._top == (0, 0):
            self.action_error()
        self.refresh()

    def action_error(self) -> None:
        if self._cause is None:
            self.app.bell()
        else:
            self._go(self._back((self._cause, 0), self.size.height // 4))

    def action_top(self) -> None:
        self._go((0, 0))

    def action_bottom(self) -> None:
        self._go((self._file.size, 0))

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self.size.height - 1, 1))

    def action_step(self, rows: int) -> None:
        self._go(self._forward(self._top, rows) if rows > 0 else self._back(self._top, -rows))

    def on_mouse_scroll_down(self, _: events.MouseScrollDown) -> None:
        self.action_step(_WHEEL_ROWS)

    def on_mouse_scroll_up(self, _: events.MouseScrollUp) -> None:
        self.action_step(-_WHEEL_ROWS)

    def on_resize(self) -> None:
        self._go((self._top[0], 0))

    def render_line(self, y: int) -> Strip:
        start, text = self._rows[y] if y < len(self._rows) else (-1, "")
        style, gutter = self.rich_style, "  "
        if start == self._cause:
            style, gutter = style + self.get_component_rich_style("log-view--cause"), "┃ "
        return Strip([Segment(gutter + text, style)]).adjust_cell_length(self.size.width, style)

    def _go(self, top: Position) -> None:
        height, size = self.size.height, self._file.size
        self._top = min(top, self._back((size, 0), height))
        start, skip = self._top
        self._rows = []
        while start < size and len(self._rows) < height:
            rows, following = self._wrapped(start)
            self._rows += [(start, row) for row in rows[skip:]]
            start, skip = following, 0
        self.border_subtitle = Content(f"{start * 100 // size if size else 100}% of {size:,} bytes")
        self.refresh()

    def _wrapped(self, start: int) -> tuple[list[str], int]:
        text, following = self._file.line(start)
        width = max(self.size.width - _GUTTER, 10)
        return chop_cells(printable(text).expandtabs(), width) or [""], following

    def _forward(self, position: Position, count: int) -> Position:
        start, row = position[0], position[1] + count
        while start < self._file.size:
            rows, following = self._wrapped(start)
            if row < len(rows):
                return start, row
            start, row = following, row - len(rows)
        return start, 0

    def _back(self, position: Position, count: int) -> Position:
        start, row = position[0], position[1] - count
        while row < 0 and start > 0:
            start = self._file.start_of(start - 1)
            row += len(self._wrapped(start)[0])
        return start, max(row, 0)
