"""The widgets' base: each says what is on a row, and only the rows in view are asked for."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import ClassVar

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from triage.text import one_line, width_of
from triage.tui.background import explain
from triage.tui.lines import BLANK, Line, Span
from triage.tui.theme import style_of

_WHEEL_ROWS = 3
_EDGES = {"round": ("│", "rule"), "heavy": ("┃", "op")}  # As the stylesheet has them.


@lru_cache(maxsize=1024)
def _painted(
    line: tuple[Span, ...], width: int, left: Span, right: tuple[Span, Span], look: tuple[str, bool]
) -> Strip:
    def strip(spans: Sequence[Span]) -> Strip:
        return Strip(
            [Segment(one_line(text), style_of(*look, tone)) for text, tone in spans if text]
        )

    inside = strip(line).adjust_cell_length(width - len(right[0][0]), style_of(*look, ""))
    return Strip.join([strip([left]), inside, strip(right)])


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._tabs: tuple[list[str], int] = [], 0  # Their names, and which is current.
        self._tab_places: dict[int, range] = {}  # By number, on the top border.
        self._labels: dict[str, str] = {}
        self._painting: Size | None = None
        self.on_tab: Callable[[int], object] = lambda number: None

    def line(self, y: int) -> Line:
        raise NotImplementedError

    def thumbs(self) -> range | None:
        """The rows that the scroll bar's thumb covers; None if there is no room kept for one."""
        return None

    @property
    def size(self) -> Size:
        return self._painting or super().size  # Asked for on every row, and slow to work out.

    def render_lines(self, crop: Region) -> list[Strip]:
        """Textual draws the top and bottom borders. Its way with the rest is much slower."""
        self._painting = size = self.size
        try:
            gutter, kind, thumbs = self.styles.gutter, self.styles.border_left[0], self.thumbs()
            edge = _EDGES.get(kind, ("", ""))
            left = (edge[0].ljust(gutter.left), edge[1])
            right = (edge[0].rjust(gutter.right), edge[1])
            look, strips = (self.app.theme, self.app.no_color), []
            for y in range(crop.y - gutter.top, crop.bottom - gutter.top):
                if not 0 <= y < size.height:
                    strips += super().render_lines(Region(crop.x, y + gutter.top, crop.width, 1))
                    continue
                bar = ("" if thumbs is None else "▐" if y in thumbs else " ", "rule")
                strip = _painted(self._safe_line(y), size.width, left, (bar, right), look)
                strips.append(strip.crop(crop.x, crop.right))
            return strips
        finally:
            self._painting = None

    def _safe_line(self, y: int) -> tuple[Span, ...]:
        try:
            return tuple(self.line(y))
        except Exception as error:
            return ((explain(error), "bad"),)

    def label(self, title: str | None = None, subtitle: str | None = None) -> None:
        """On the border. Setting one again would repaint the whole widget."""
        if title is not None and title != self._labels.get("title"):
            self.border_title, self._labels["title"] = Content(one_line(title)), title
        if subtitle is not None and subtitle != self._labels.get("subtitle"):
            self.border_subtitle, self._labels["subtitle"] = Content(one_line(subtitle)), subtitle

    def show_tabs(self, names: Sequence[str], current: int) -> None:
        """In place of a title: as many as fit, always with the current one."""
        self._tabs = [one_line(name) for name in names], current
        self._fit_tabs()

    def on_resize(self) -> None:
        self._fit_tabs()

    def _fit_tabs(self) -> None:
        names, current = self._tabs
        first, last, room = 0, len(names), self.outer_size.width - 6
        while room > 0 and last - first > 1 and width_of("  ".join(names[first:last])) + 4 > room:
            first, last = (first, last - 1) if last - 1 > current else (first + 1, last)
        shown = f"{first} {current} {last} {names}"
        if not names or shown == self._labels.get("title"):
            return
        parts, self._tab_places, x = [Content("‹" * (first > 0))], {}, 3 + (first > 0)
        for number in range(first, last):
            text = f" {names[number]} "
            parts.append(Content.styled(text, "bold reverse" if number == current else "not bold"))
            self._tab_places[number] = range(x, x := x + width_of(text))
        self.border_title = Content("").join([*parts, Content("›" * (last < len(names)))])
        self._labels["title"] = shown

    def on_click(self, event: events.Click) -> None:
        for number, place in self._tab_places.items():
            if event.y == 0 and event.x in place:
                self.on_tab(number)


class Banner(Canvas):
    """As high as its lines, which depend on the width."""

    def __init__(self, source: Callable[[int], Sequence[Line]] = lambda width: []) -> None:
        super().__init__()
        self._source = source
        self._lines: Sequence[Line] = []

    def show(self, source: Callable[[int], Sequence[Line]]) -> None:
        self._source, before = source, self._lines
        self._lines = source(self.size.width or self.app.size.width)
        if self._lines != before:
            self.refresh(layout=len(self._lines) != len(before))

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        self._lines = self._source(width)
        return len(self._lines)

    def on_resize(self) -> None:
        self.show(self._source)

    def line(self, y: int) -> Line:
        return self._lines[y] if y < len(self._lines) else BLANK


class Pane(Canvas, can_focus=True):
    """Has more rows than fit, and moves over them by the same keys as every other."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "step(1)", "down"),
        Binding("k,up", "step(-1)", "up"),
        Binding("ctrl+d,pagedown", "page(1)", "page down"),
        Binding("ctrl+u,pageup", "page(-1)", "page up"),
        Binding("g,home", "edge(False)", "top"),
        Binding("G,end", "edge(True)", "bottom"),
    ]
    FIXED_ROWS = 0  # At the top.

    def scroll_rows(self, rows: int) -> None:
        raise NotImplementedError

    def action_step(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.action_step(pages * max(self.size.height - self.FIXED_ROWS - 1, 1))

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(_WHEEL_ROWS)

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-_WHEEL_ROWS)


class Scroller(Pane):
    """Keeps its own offset and draws its own bar, so that new content needs no new layout."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.top = 0

    @property
    def length(self) -> int:
        raise NotImplementedError

    @property
    def room(self) -> Size:
        """Without the bar and the fixed rows."""
        return Size(max(self.size.width - 1, 1), max(self.size.height - self.FIXED_ROWS, 1))

    def scroll_top_to(self, top: int) -> None:
        top = max(min(top, self.length - self.room.height), 0)
        if top != self.top:
            self.top = top
            self.refresh()

    def scroll_rows(self, rows: int) -> None:
        self.scroll_top_to(self.top + rows)

    def action_edge(self, end: bool) -> None:
        self.action_step(self.length if end else -self.length)

    def on_click(self, event: events.Click) -> None:
        offset, (width, height) = event.get_content_offset(self), self.room
        if offset and offset.x >= width:
            share = (offset.y - self.FIXED_ROWS) / max(height - 1, 1)
            self.scroll_top_to(round(share * (self.length - height)))

    def thumbs(self) -> range:
        height, length = self.room.height, self.length
        if length <= height:
            return range(0)
        size = max(height * height // length, 1)
        start = self.FIXED_ROWS - (-self.top * (height - size) // (length - height))
        return range(start, start + size)


class Pager(Scroller):
    """Lines that are made again for each size, and not at all while it is hidden."""

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self._source: Callable[[Size], Sequence[Line]] = lambda size: []
        self._made: tuple[Size, Sequence[Line]] | None = None

    def show(self, source: Callable[[Size], Sequence[Line]], *, rewind: bool = True) -> None:
        self._source, self._made = source, None
        if rewind:
            self.top = 0
        self.refresh()

    @property
    def lines(self) -> Sequence[Line]:
        if self._made is None or self._made[0] != self.room:
            try:
                self._made = self.room, self._source(self.room)
            except Exception as error:
                self._made = self.room, [[(explain(error), "bad")]]
            self.top = max(min(self.top, len(self._made[1]) - self.room.height), 0)
        return self._made[1]

    @property
    def length(self) -> int:
        return len(self.lines)

    def line(self, y: int) -> Line:
        lines = self.lines
        return lines[self.top + y] if self.top + y < len(lines) else BLANK
