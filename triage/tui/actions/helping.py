"""The help and the command palette, both made from the table of keys."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from triage.tui.actions import moving
from triage.tui.lines import BLANK, Line, folded
from triage.tui.pages import PAGES
from triage.tui.screens.dialogs import Choice, Notice, Picker

if TYPE_CHECKING:
    from triage.tui.screens.board import BoardScreen

_KEY_WIDTH = 20
_MORE = {
    "Filters": [
        ("resnet", "a word of a title, note, owner or case name"),
        ("stage:run,compare", "also layer:, op:, case: and status:; * is anything"),
        ("owner:none", "or a login, or any; issue: likewise"),
        ("is:new", "also came-back, unowned, unfiled, muted, weak, mixed…"),
        ("mode=cubic", "a facet"),
        ("-op:Resize", "the opposite"),
    ],
    "Marks": [
        ("~ title", "a weak signature, which may mix causes"),
        ("compile+", "some of its failures are at other stages"),
        ("new, back", "not in the previous run; back was in an earlier one"),
        ("only", "models for which it is the only known blocker"),
        ("fail?", "a flaky case"),
    ],
}


def show_help(board: "BoardScreen") -> None:
    from triage.tui.reference import sections

    def lines(width: int) -> Iterator[Line]:
        keys = {title: [(" ".join(e.keys), e.meaning) for e in rows] for title, rows in sections()}
        for title, rows in (keys | _MORE).items():
            yield from (BLANK, [(title, "heading")])
            for name, meaning in rows:
                for at, row in enumerate(folded([(meaning, "")], width - _KEY_WIDTH)):
                    yield [(f"{'' if at else name:{_KEY_WIDTH}}", "strong"), *row]

    board.app.push_screen(Notice("Help", lambda width: list(lines(width))[1:]))


def show_palette(board: "BoardScreen") -> None:
    from triage.tui.keys import KEYS
    from triage.tui.reference import key_names

    choices = [Choice(k.action, k.meaning, " ".join(key_names(k.keys))) for k in KEYS]
    choices += [
        Choice(moving.sort_by(c.title), f"sort by {c.title}") for c in board.listing.columns
    ]
    choices += [Choice(moving.show_page(name), f"show the {name} page") for name in PAGES]
    board.ask(Picker("Commands", choices), board.perform)
