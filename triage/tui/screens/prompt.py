"""A dialog that asks for one line of text."""

from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from runner.errors import InputError
from triage.text import one_line

T = TypeVar("T")


class Prompt(ModalScreen[T | None], Generic[T]):
    """Ends with what `read` makes of the text, or None. An `InputError` keeps it open."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", "cancel")]

    def __init__(
        self,
        title: str,
        subject: str,
        hint: str,
        read: Callable[[str], T],
        value: str = "",
        *,
        replace: bool = False,
    ) -> None:
        """With `replace`, typing overwrites `value` rather than adding to it."""
        super().__init__()
        self._heading, self._subject, self._read = title, subject, read
        self._input = Input(value, compact=True, select_on_focus=replace)
        self._hint = Static(hint, classes="hint", markup=False)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as dialog:
            dialog.border_title = Content(self._heading)
            dialog.border_subtitle = "enter saves · esc cancels"
            yield Static(one_line(self._subject), classes="subject", markup=False)
            yield self._input
            yield self._hint

    def on_input_submitted(self, event: Input.Submitted) -> None:
        try:
            self.dismiss(self._read(event.value))
        except InputError as error:
            self._hint.update(one_line(str(error)))
            self._hint.add_class("-error")
