"""The help and the command palette, both made from the table of keys."""

from itertools import zip_longest
from typing import TYPE_CHECKING

from triage.tui.actions import moving
from triage.tui.lines import BLANK, Line, fields, side_by_side
from triage.tui.pages import PAGES
from triage.tui.screens.dialogs import Choice, Help, Picker

if TYPE_CHECKING:
    from triage.tui.screens.board import BoardScreen

_LEAST_COLUMN, _GAP = 50, 3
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
        ("───", "a trend with the same count in every run"),
        ("earlier, later", "a case that now fails at another stage"),
        ("only", "models for which it is the only known blocker"),
        ("fail?", "a flaky case"),
    ],
}


def show_help(board: "BoardScreen") -> None:
    from triage.tui.reference import sections

    keys = {title: [(" ".join(e.keys), e.meaning) for e in rows] for title, rows in sections()}
    board.app.push_screen(Help("Help", lambda width: _in_columns(keys | _MORE, width)))


def _in_columns(topics: dict[str, list[tuple[str, str]]], width: int) -> list[Line]:
    """Side by side, as many as fit, with no topic split between two."""
    count = max(width // _LEAST_COLUMN, 1)
    room = (width + _GAP) // count - _GAP
    blocks = [
        [[(title, "heading")], *fields(rows, room, "key"), BLANK] for title, rows in topics.items()
    ]
    columns: list[list[Line]] = [[] for _ in range(count)]
    at, total = 0, sum(map(len, blocks))
    for block in blocks:
        columns[(2 * at + len(block)) * count // (2 * total)] += block
        at += len(block)
    rows = zip_longest(*columns, fillvalue=BLANK)
    return [side_by_side(row, [room + _GAP] * count) for row in rows][:-1]


def show_palette(board: "BoardScreen") -> None:
    from triage.tui.keys import KEYS
    from triage.tui.reference import key_names

    choices = [Choice(k.action, k.meaning, " ".join(key_names(k.keys))) for k in KEYS]
    choices += [
        Choice(moving.sort_by(c.title), f"sort by {c.title}") for c in board.listing.columns
    ]
    choices += [Choice(moving.show_page(name), f"show the {name} page") for name in PAGES]
    board.ask(Picker("Commands", choices), board.perform)
