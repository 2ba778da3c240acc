"""A window on a log. It holds only the rows on the screen."""

import re

from triage.text import clip, printable
from triage.tui.lines import BLANK, Line, folded, section
from triage.tui.log_file import LogFile
from triage.tui.mlir import as_cause, highlighted
from triage.tui.widgets.canvas import Pane

Position = tuple[int, int]  # A line's offset, and a row of that line as it is wrapped.

_GUTTER = 2
_MOST_ROWS = 10_000


class LogView(Pane):
    def __init__(self, file: LogFile, case: str) -> None:
        super().__init__()
        self.file, self._case = file, case
        self.top: Position = (0, 0)
        self.cause: int | None = None
        self.match: int | None = None  # Like `cause`, the start of a line.
        self.sought = ""
        self._rows: list[tuple[int, Line]] = []  # On the screen, each with its line's offset.

    def show(self, file: LogFile) -> None:
        self.file, self.cause, self.match = file, None, None
        self.go((0, 0))

    def reveal(self, start: int) -> None:
        self.go(self._back((start, 0), self.size.height // 4))

    def reveal_match(self, start: int) -> None:
        """In a long line, the match may be many rows down."""
        self.match = start
        rows = self._wrapped(start, styled=True)[0]
        row = next((n for n, row in enumerate(rows) if any(t == "match" for _, t in row)), 0)
        self.go(self._back((start, row), self.size.height // 4))

    def is_in_view(self, start: int | None) -> bool:
        return any(offset == start for offset, _ in self._rows)

    def action_edge(self, end: bool) -> None:
        self.go((self.file.size if end else 0, 0))

    def scroll_rows(self, rows: int) -> None:
        self.go(self._forward(self.top, rows) if rows > 0 else self._back(self.top, -rows))

    def on_resize(self) -> None:
        self.go((self.top[0], 0))

    def line(self, y: int) -> Line:
        if y >= len(self._rows):
            return BLANK
        start, row = self._rows[y]
        if start == self.match:
            return [("▶ ", "warn"), *row]
        return [("┃ ", "bad") if start == self.cause else ("  ", ""), *row]

    def go(self, top: Position) -> None:
        height, size = self.size.height, self.file.size
        self.top = min(top, self._back((size, 0), height))
        start, skip = self.top
        self._rows = []
        while start < size and len(self._rows) < height:
            rows, following = self._wrapped(start, styled=True)
            self._rows += [(start, row) for row in rows[skip:]]
            start, skip = following, 0
        place = f" · {start * 100 // size if size else 100}% of {size:,} bytes"
        self.label(subtitle=clip(self._case, max(self.size.width - len(place) - 4, 8)) + place)
        self.refresh()

    def _wrapped(self, start: int, *, styled: bool = False) -> tuple[list[Line], int]:
        raw, following = self.file.line(start)
        text = printable(raw).expandtabs()
        line = self._styled(text, start) if styled else [(text, "")]
        return folded(line, self.size.width - _GUTTER, _MOST_ROWS, words=False), following

    def _styled(self, text: str, start: int) -> Line:
        line = as_cause(text) if start == self.cause else highlighted(text)
        flags = re.IGNORECASE if self.sought.islower() else 0
        spans, at = [], 0
        for found in re.finditer(re.escape(self.sought), text, flags) if self.sought else ():
            spans += [*section(line, at, found.start()), (found[0], "match")]
            at = found.end()
        return [*spans, *section(line, at, len(text))]

    def _forward(self, position: Position, count: int) -> Position:
        start, row = position[0], position[1] + count
        while start < self.file.size:
            rows, following = self._wrapped(start)
            if row < len(rows):
                return start, row
            start, row = following, row - len(rows)
        return start, 0

    def _back(self, position: Position, count: int) -> Position:
        start, row = position[0], position[1] - count
        while row < 0 and start > 0:
            start = self.file.start_of(start - 1)
            row += len(self._wrapped(start)[0])
        return start, max(row, 0)
