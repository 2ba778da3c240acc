"""The line where a filter is typed. It takes no room until there is one."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

FILTER_EXAMPLE = "stage:compile owner:none op:Resize mode=cubic resnet"


class FilterBar(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "screen.step_buckets(1)", show=False),
        Binding("up", "screen.step_buckets(-1)", show=False),
        Binding("escape", "screen.clear_filter", "clear"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.input = Input(placeholder=FILTER_EXAMPLE, compact=True, select_on_focus=False)
        self.input.can_focus = self.display = False

    def compose(self) -> ComposeResult:
        yield Label("/")
        yield self.input

    def open(self) -> None:
        self.input.can_focus = self.display = True
        self.screen.set_focus(self.input)

    def on_descendant_blur(self) -> None:
        # Switching to another window blurs it too, and must not take the keyboard away from it.
        if self.app.app_focus and self.screen.focused is not self.input:
            self.input.can_focus = False
            self.display = bool(self.input.value.strip())

    def on_input_changed(self) -> None:
        self.display = self.input.can_focus or bool(self.input.value.strip())
