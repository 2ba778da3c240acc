"""The key reference, made from the bindings themselves."""

from collections.abc import Iterable, Iterator
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Static

_KEY_NAMES = {
    "slash": "/",
    "question_mark": "?",
    "left_square_bracket": "[",
    "right_square_bracket": "]",
    "escape": "esc",
}
_FILTERS = [
    ("resnet", "a word of a title, note or case name"),
    ("stage:run,compare", "also layer:, op: and case:; * is anything"),
    ("owner:none", "or a login, or any; issue: likewise"),
    ("is:muted", "also is:weak and is:mixed"),
    ("mode=cubic", "a facet"),
    ("-op:Resize", "the opposite"),
]


def key_reference(bindings: Iterable[BindingType]) -> Iterator[tuple[str, str]]:
    """Keys, and what they do."""
    for binding in bindings:
        if isinstance(binding, Binding) and (meaning := binding.tooltip or binding.description):
            yield " ".join(_KEY_NAMES.get(key, key) for key in binding.key.split(",")), meaning


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark", "dismiss"),
        Binding("j", "scroll(1)"),
        Binding("k", "scroll(-1)"),
    ]

    def __init__(self, sections: dict[str, list[BindingType]]) -> None:
        super().__init__()
        self._sections = {title: list(key_reference(keys)) for title, keys in sections.items()}

    def compose(self) -> ComposeResult:
        lines = []
        for title, rows in {**self._sections, "Filters": _FILTERS}.items():
            lines += [Content(), Content.styled(title, "bold $text-primary")]
            lines += [Content.assemble((f"{keys:19}", "bold"), meaning) for keys, meaning in rows]
        with VerticalScroll(classes="dialog") as dialog:
            dialog.border_title, dialog.border_subtitle = "Help", "j k scroll · esc closes"
            yield Static(Content("\n").join(lines[1:]))

    def action_scroll(self, rows: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=rows, animate=False)
