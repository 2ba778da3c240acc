"""Every key of the main screens. The bindings, help, palette and manual all come from here."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import Binding, BindingType
from textual.widget import Widget

from triage.tui.actions import application, editing, experiments, external, github, merge_split
from triage.tui.pages import PAGES
from triage.tui.screens.board import BoardScreen
from triage.tui.screens.dialogs import Choice, Picker
from triage.tui.screens.listing import ListScreen
from triage.tui.screens.overview import OverviewScreen
from triage.tui.widgets.canvas import Pane

Action = Callable[[BoardScreen], object]  # Those in `actions` take it as a `Ui`.


class Key(NamedTuple):
    keys: str  # As Textual names them, with commas between.
    meaning: str
    action: Action
    command: str = ""  # What does the same after `triage`.
    # Without one, the overview opens the run under its cursor, and the key acts there.
    in_overview: Callable[[ListScreen], object] | None = None


def _anywhere(
    keys: str, meaning: str, action: Callable[[ListScreen], object], command: str = ""
) -> Key:
    return Key(keys, meaning, action, command, action)


def _press(key: Key, screen: ListScreen) -> None:
    if key.in_overview:
        key.in_overview(screen)
    elif isinstance(screen, OverviewScreen):
        screen.in_run(key.action)
    elif isinstance(screen, BoardScreen):
        key.action(screen)


def _show_help(screen: ListScreen) -> None:
    from triage.tui.screens.help import Help

    keys = {
        title: [(" ".join(names), meaning) for names, meaning, _ in rows]
        for title, rows in key_reference()
    }
    screen.app.push_screen(Help(keys))


def _show_palette(screen: ListScreen) -> None:
    table, titles = screen.table, [column.title for column in screen.table.listing.columns]
    choices: list[Choice[Callable[[], object]]]
    choices = [
        Choice(partial(_press, k, screen), k.meaning, " ".join(_names(k.keys))) for k in KEYS
    ]
    choices += [Choice(partial(table.sort_by, title), f"sort by {title}") for title in titles]
    pages = PAGES if isinstance(screen, BoardScreen) else ()
    choices += [Choice(partial(screen.show_page, name), f"show the {name} page") for name in pages]
    screen.ask(Picker("Commands", choices), screen.perform)


SECTIONS: dict[str, list[Key]] = {
    "Decide": [
        _anywhere("a", "assign, or remove owners", editing.assign, "assign"),
        _anywhere("l", "link to issues, or unlink", editing.link, "link"),
        _anywhere("n", "write a note", editing.note, "note"),
        _anywhere("t", "change the title", editing.retitle, "note --title"),
        _anywhere("L", "set the layer", editing.set_layer, "note --layer"),
        _anywhere("M", "mute or unmute", editing.mute, "mute"),
        _anywhere(
            "W", "mute until a date, a release or growth", editing.mute_until, "mute --until"
        ),
        _anywhere("P", "set the priority", editing.set_priority, "note --priority"),
        Key("m", "merge, with a preview", merge_split.merge, "merge"),
        Key("U", "unmerge, with a preview", merge_split.unmerge, "unmerge"),
        Key("d", "split by cause, facet or name, with a preview", merge_split.split, "split"),
        Key("+", "accept a suggestion", merge_split.accept_suggestion, "suggest --accept"),
        Key("-", "reject a suggestion", merge_split.reject_suggestion, "suggest --reject"),
        _anywhere("z,u", "undo the last edit, by a key or a command", editing.undo, "undo"),
        _anywhere("Z,ctrl+r", "redo", editing.redo, "redo"),
    ],
    "Investigate": [
        Key("o", "open the log at the error", BoardScreen.open_log, "show --full"),
        Key("E", "open the log in $EDITOR", external.open_editor),
        Key("y", "copy the commands; on Findings, the reproducer", external.copy_commands, "show"),
        Key("Y", "copy the error, a name or an id", external.copy_other),
        Key("i", "investigate: prove causes, and regroup", experiments.investigate, "investigate"),
        Key("r", "rerun, into a partial snapshot", experiments.rerun, "rerun"),
        Key("x", "reduce to a minimal reproducer", experiments.reduce, "reduce"),
        Key("p", "probe for workarounds", experiments.probe, "probe"),
        Key("b", "bisect IREE's releases", experiments.bisect, "bisect"),
        Key("v", "verify a fix on the bucket", experiments.verify, "verify"),
        _anywhere("J", "list the jobs and what they found", experiments.show_jobs),
        _anywhere("X", "cancel the running job", experiments.cancel),
    ],
    "GitHub": [
        Key("f", "file an issue, after a preview", github.file, "file"),
        _anywhere("s", "sync, after a preview", github.sync, "sync"),
        _anywhere("D", "dismiss a comment that needs no reply", github.dismiss, "note --dismiss"),
        _anywhere("w", "open the issue in the browser", external.open_issue),
    ],
    "Views": [
        _anywhere("0", "overview of the night", lambda s: s.host.show_overview(), "overview"),
        Key("1", "buckets", lambda s: s.show_view(0), "buckets"),
        Key("2", "inbox: what needs attention", lambda s: s.show_view(1), "inbox"),
        Key("3", "changes since another snapshot", lambda s: s.show_view(2), "diff"),
        Key("4", "owners and their load", lambda s: s.show_view(3), "owners"),
        Key("5", "cases, all of them", lambda s: s.show_view(4), "results"),
        Key("6", "suggestions", lambda s: s.show_view(5), "suggest"),
        _anywhere("S", "snapshots: open another", application.choose_snapshot, "snapshots"),
        Key("c", "compare with another snapshot", BoardScreen.choose_baseline, "diff"),
    ],
    "Narrow and arrange": [
        _anywhere(
            "/", "filter as you type; tab completes", ListScreen.start_filter, "buckets FILTER"
        ),
        _anywhere(
            "space", "select a bucket, or a heading's buckets", lambda s: s.table.mark_and_step()
        ),
        _anywhere("*,ctrl+a", "select all that are listed", lambda s: s.table.mark_all()),
        _anywhere(">", "sort by the next column", lambda s: s.table.shift_sort(1)),
        _anywhere("<", "sort by the previous column", lambda s: s.table.shift_sort(-1)),
        _anywhere("I", "invert the order", lambda s: s.table.reverse_sort()),
        _anywhere("=", "group by stage, layer, op or owner", ListScreen.choose_group),
    ],
    "Get about": [
        _anywhere("enter", "go in: cases, then the log; fold a heading", lambda s: s.descend()),
        _anywhere(
            "escape",
            "go back; clear the selection, then the filter; to the overview",
            lambda s: s.back(),
        ),
        _anywhere("tab,right", "next pane", lambda s: s.next_pane(1)),
        _anywhere("shift+tab,left,h", "previous pane", lambda s: s.next_pane(-1)),
        _anywhere(
            "]", "next page of the detail pane, or of the overview", lambda s: s.turn_page(1)
        ),
        _anywhere("[", "previous page", lambda s: s.turn_page(-1)),
        Key("F", "zoom the list or, from another pane, the detail", BoardScreen.toggle_zoom),
        _anywhere("T", "theme: light or dark", application.switch_theme),
        _anywhere(":,ctrl+p", "command palette", _show_palette),
        _anywhere("?", "help", _show_help),
        _anywhere("q", "quit", application.quit_app),
    ],
}
KEYS = [key for keys in SECTIONS.values() for key in keys]


class _WithKeys(ListScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(key.keys, f"do({number})") for number, key in enumerate(KEYS)
    ]

    def action_do(self, number: int) -> None:
        self.perform(lambda: _press(KEYS[number], self))


class BoardWithKeys(BoardScreen, _WithKeys):
    pass


class OverviewWithKeys(OverviewScreen, _WithKeys):
    pass


def key_reference() -> Iterator[tuple[str, list[tuple[list[str], str, str]]]]:
    """Under each heading, for every screen: the keys' names, their meaning and their command."""
    from triage.tui.screens.log import LogScreen
    from triage.tui.screens.plan import PlanScreen

    for title, keys in SECTIONS.items():
        yield title, [(_names(key.keys), key.meaning, key.command) for key in keys]
    others: dict[str, type[Widget]] = {
        "In any pane": Pane,
        "In a log": LogScreen,
        "In a preview for GitHub": PlanScreen,
    }
    for title, widget in others.items():
        bindings = (b for b in widget.BINDINGS if isinstance(b, Binding))
        yield title, [(_names(b.key), b.description, "") for b in bindings]


def _names(keys: str) -> list[str]:
    return keys.replace("escape", "esc").split(",")
