"""The top of the screen: which run this is, and how far its cases got."""

from textual.content import Content
from textual.geometry import Size
from textual.widget import Widget

from triage.buckets.board import Board, describe_run
from triage.text import one_line
from triage.tui.pages import QUIET


class FunnelBar(Widget):
    """One line if both halves fit, else two."""

    def __init__(self) -> None:
        super().__init__()
        self._run = self._funnel = Content()

    def show(self, board: Board) -> None:
        name, *details = map(one_line, describe_run(board.snapshot))
        self._run = Content.assemble((name, "bold"), *((f" · {d}", QUIET) for d in details))
        counts = board.funnel
        parts = [(str(counts.total), "bold")]
        for step, count in counts.steps():
            style = "bold $text-success" if step == "pass" else "bold"
            parts += [(f" → {step} ", QUIET), (str(count), style)]
        parts += [(f" ({counts.skips} skipped)", QUIET)] if counts.skips else []
        self._funnel = Content.assemble(*parts)
        self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._lines(width))

    def render(self) -> Content:
        return Content("\n").join(self._lines(self.content_size.width))

    def _lines(self, width: int) -> list[Content]:
        gap = width - self._run.cell_length - self._funnel.cell_length
        if gap >= 2:
            return [self._run + " " * gap + self._funnel]
        return [self._run.truncate(width, ellipsis=True), *self._funnel.wrap(max(width, 20))]
