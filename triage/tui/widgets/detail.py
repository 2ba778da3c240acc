"""The pane that shows one page about the selected case or bucket."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from triage.tui.pages import PAGES, Subject


class DetailPane(VerticalScroll):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "screen.open_log", "log"),
        Binding("j", "scroll_down", show=False),
        Binding("k", "scroll_up", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
        Binding("ctrl+d", "page_down", show=False),
        Binding("ctrl+u", "page_up", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.page = 0
        self._subject: Subject | None = None
        self._body = Static(markup=False)

    def compose(self) -> ComposeResult:
        yield self._body

    def show(self, subject: Subject | None) -> None:
        self._subject = subject
        self._draw()
        self.scroll_home(animate=False)

    def turn_to(self, page: int) -> None:
        self.page = page % len(PAGES)
        self.show(self._subject)

    def on_resize(self) -> None:
        self._draw()

    def _draw(self) -> None:
        tabs = [
            Content.styled(f" {name} ", "bold reverse")
            if number == self.page
            else Content(f" {name} ")
            for number, name in enumerate(PAGES)
        ]
        self.border_title = Content("").join(tabs)
        page, size = list(PAGES.values())[self.page], self.scrollable_content_region.size
        self._body.update(Content("\n").join(page(self._subject, size) if self._subject else ()))
