"""Every key of the main screen. The bindings, help, palette and manual all come from here."""

from typing import NamedTuple

from triage.tui.actions import editing, experiments, helping, moving, opening, publishing, reshaping
from triage.tui.actions.targets import Action


class Key(NamedTuple):
    keys: str  # As Textual names them, with commas between.
    meaning: str
    action: Action
    command: str = ""  # What does the same after `triage`.


SECTIONS: dict[str, list[Key]] = {
    "Decide": [
        Key("a", "assign, or remove owners", editing.assign, "assign"),
        Key("l", "link to issues, or unlink", editing.link, "link"),
        Key("n", "write a note", editing.note, "note"),
        Key("t", "change the title", editing.retitle, "note --title"),
        Key("L", "set the layer", editing.set_layer, "note --layer"),
        Key("M", "mute or unmute", editing.mute, "mute"),
        Key("m", "merge, with a preview", reshaping.merge, "merge"),
        Key("U", "unmerge, with a preview", reshaping.unmerge, "unmerge"),
        Key("d", "split by facet, regex or name, with a preview", reshaping.split, "split"),
        Key("+", "accept a suggestion", reshaping.decide(True), "suggest --accept"),
        Key("-", "reject a suggestion", reshaping.decide(False), "suggest --reject"),
        Key("z,u", "undo the last edit, by a key or a command", editing.undo, "undo"),
        Key("Z,ctrl+r", "redo", editing.redo, "redo"),
    ],
    "Investigate": [
        Key("o", "open the log at the error", opening.open_log, "show --full"),
        Key("E", "open the log in $EDITOR", opening.open_editor),
        Key("y", "copy the commands; on Findings, the reproducer", opening.copy_commands, "show"),
        Key("Y", "copy the error, a name or an id", opening.copy_other),
        Key("r", "rerun, into a partial snapshot", experiments.rerun, "rerun"),
        Key("x", "reduce to a minimal reproducer", experiments.reduce, "reduce"),
        Key("p", "probe for workarounds", experiments.probe, "probe"),
        Key(
            "B", "find the blockers behind this one", experiments.find_blockers, "probe --blockers"
        ),
        Key("b", "bisect IREE's releases", experiments.bisect, "bisect"),
        Key("J", "list the jobs and what they found", experiments.show_jobs),
        Key("X", "cancel the running job", experiments.cancel),
    ],
    "GitHub": [
        Key("f", "file an issue, after a preview", publishing.file, "file"),
        Key("s", "sync, after a preview", publishing.sync, "sync"),
        Key("w", "open the issue in the browser", opening.open_issue),
    ],
    "Views": [
        Key("1", "buckets", moving.show_view(0), "buckets"),
        Key("2", "inbox: what needs attention", moving.show_view(1), "inbox"),
        Key("3", "changes since another snapshot", moving.show_view(2), "diff"),
        Key("4", "owners and their load", moving.show_view(3), "owners"),
        Key("5", "cases, all of them", moving.show_view(4), "results"),
        Key("6", "suggestions", moving.show_view(5), "suggest"),
        Key("S", "snapshots: open another", moving.choose_snapshot, "snapshots"),
        Key("c", "compare with another snapshot", moving.choose_baseline, "diff"),
    ],
    "Narrow and arrange": [
        Key("/", "filter as you type; tab completes", moving.start_filter, "buckets FILTER"),
        Key("space", "select a bucket, or a heading's buckets", moving.mark_and_step),
        Key("*,ctrl+a", "select all that are listed", moving.mark_all),
        Key(">", "sort by the next column", moving.shift_sort(1)),
        Key("<", "sort by the previous column", moving.shift_sort(-1)),
        Key("I", "invert the order", moving.reverse_sort),
        Key("=", "group by stage, layer, op or owner", moving.choose_group),
    ],
    "Get about": [
        Key("enter", "go in: cases, then the log; fold a heading", moving.descend),
        Key("escape", "go back, then clear the selection, then the filter", moving.back),
        Key("tab,right", "next pane", moving.next_pane(1)),
        Key("shift+tab,left,h", "previous pane", moving.next_pane(-1)),
        Key("]", "next page of the detail pane", moving.turn_page(1)),
        Key("[", "previous page", moving.turn_page(-1)),
        Key("F", "zoom the list or, from another pane, the detail", moving.zoom),
        Key("T", "theme: light or dark", moving.switch_theme),
        Key(":,ctrl+p", "command palette", helping.show_palette),
        Key("?", "help", helping.show_help),
        Key("q", "quit", moving.leave),
    ],
}
KEYS = [key for keys in SECTIONS.values() for key in keys]
