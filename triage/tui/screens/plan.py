"""What would be written to GitHub. Nothing is, until `y` is pressed with the plan on the screen."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen

from runner.control import Observer
from triage.issue_map import IssueRef, edits
from triage.text import one_line, plural
from triage.tui import external_programs
from triage.tui.background import explain, in_thread
from triage.tui.lines import Line, wrapped
from triage.tui.markdown import diff_lines, markdown_lines
from triage.tui.protocols import Host
from triage.tui.screens.dialogs import Choice, Picker
from triage.tui.widgets.canvas import Banner, Pager
from triage.tui.widgets.key_bar import KeyBar

if TYPE_CHECKING:
    from triage.tui.plan_preview import Preview

_TABS = ("Rendered", "Diff")


class _Status(Observer):
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show

    def tell(self, message: str) -> None:
        self._show(message)


class PlanScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "apply", "write it to GitHub"),
        Binding("e", "edit", "edit a new issue in $EDITOR"),
        Binding("l", "link", "link a likely duplicate instead of filing"),
        Binding("tab,],[", "turn", "rendered, or as a diff"),
        Binding("c", "copy", "copy the Markdown"),
        Binding("q,escape,n", "leave", "close, writing nothing"),
    ]

    def __init__(self, host: Host, title: str, make: Callable[[Observer], "Preview"]) -> None:
        super().__init__()
        self._host, self._heading, self._make = host, title, make
        self._preview: Preview | None = None
        self._seen = self._writing = self._written = False
        self._tab = 0
        self._status, self._pager, self._keys = Banner(), Pager(), KeyBar([("esc", "cancel")])
        self._pager.on_tab = self._show

    def compose(self) -> ComposeResult:
        yield from (self._status, self._pager, self._keys)

    def on_mount(self) -> None:
        self.app.clear_notifications()
        self._say("Making the plan. Nothing is written yet.")
        self.run_worker(self._plan())

    def action_turn(self) -> None:
        self._show(1 - self._tab)

    def action_copy(self) -> None:
        if self._preview:
            external_programs.copy(self.app, self._preview.markdown)
            self._host.tell("Copied the Markdown.")

    def action_edit(self) -> None:
        if not ((preview := self._preview) and preview.draft) or self._writing or self._written:
            self._host.tell("Only the draft of a new issue can be edited.", "warning")
            return
        with self._host.guard(), external_programs.terminal_lent(self.app):
            preview = preview.edited(self._host.session.workspace)
        self._offer(preview)

    def action_link(self) -> None:
        draft = self._preview.draft if self._preview else None
        if not (draft and draft.bucket and draft.duplicates) or self._writing or self._written:
            self._host.tell("There is no likely duplicate to link.", "warning")
            return
        bucket, session = draft.bucket, self._host.session

        def link(ref: IssueRef | None) -> None:
            if ref:
                self.dismiss()
                edit = edits.set_issues(bucket, [ref])
                self._host.work(lambda: session.save(edit), self._host.tell)

        issues = (like.issue for like in draft.duplicates)
        choices = [Choice(i.ref, f"{i.ref} ({i.label}) {one_line(i.title)}") for i in issues]
        self.app.push_screen(Picker("Link it, and file nothing", choices), link)

    def action_leave(self) -> None:
        if self._writing:
            self._host.tell("It is being written. Wait for it to end.", "warning")
        else:
            self.dismiss()

    def action_apply(self) -> None:
        preview = self._preview
        if preview is None or not self._seen:
            self._host.tell("There is no plan to confirm yet.", "warning")
        elif not preview.writable:
            self._host.tell(preview.obstacle or "There is nothing to write.", "warning")
        elif not (self._writing or self._written):
            self._writing = True
            self.run_worker(self._apply(preview))

    async def _plan(self) -> None:
        try:
            preview = await in_thread(lambda: self._make(_Status(self._report)))
        except Exception as error:
            self._say(explain(error), "bad strong")
            return
        self._offer(preview)

    def _offer(self, preview: "Preview") -> None:
        self._preview, self._seen = preview, False
        self._say(preview.summary, "strong", preview.cautions, preview.remarks)
        self._show(0 if preview.plan.filings or preview.plan.empty else 1)
        hints = [("tab", "rendered or diff"), ("j k", "scroll"), ("c", "copy"), ("esc", "close")]
        if draft := preview.draft:
            hints = [("e", "edit"), *[("l", "link instead")] * bool(draft.duplicates), *hints]
        self._keys.show([("y", "write to GitHub")] * preview.writable + hints)
        self.call_after_refresh(setattr, self, "_seen", True)

    async def _apply(self, preview: "Preview") -> None:
        self._say("Writing to GitHub…")
        self._keys.show([("", "writing…")])
        workspace = self._host.session.workspace
        outcome = await in_thread(lambda: preview.write(workspace, _Status(self._report)))
        self._written, self._writing = True, False
        self._say(f"{plural(len(outcome.done), 'step')} done.", "strong", outcome.problems)
        lines = [*outcome.done, *outcome.notes, *(f"! {text}" for text in outcome.problems)]
        self._pager.show_tabs(["Done"], 0)
        self._pager.show(lambda size: wrapped("\n".join(lines), size.width))
        self._keys.show([("esc", "close")])

    def _show(self, tab: int) -> None:
        if (preview := self._preview) is None or self._written:
            return
        self._tab = tab
        self._pager.show_tabs(_TABS, tab)
        if tab == 0:
            self._pager.show(lambda size: markdown_lines(preview.markdown, size.width))
        else:
            self._pager.show(lambda size: list(diff_lines(preview.diff, size.width)))

    def _report(self, text: str) -> None:
        self._host.soon(lambda: self._say(text) if not self._written else None)

    def _say(
        self, text: str, tone: str = "", cautions: Sequence[str] = (), remarks: Sequence[str] = ()
    ) -> None:
        notes = [(f"! {note}", "warn") for note in cautions]
        notes += [(note, "quiet") for note in remarks]

        def lines(width: int) -> Iterator[Line]:
            yield from wrapped(f"{self._heading}: {text}", width, tone, most=4)
            for note, note_tone in notes[:3]:
                yield from wrapped(note, width, note_tone, most=2)
            if len(notes) > 3:
                yield [(f"and {len(notes) - 3:,} more, with the diff", "quiet")]

        if self.is_attached:
            self._status.show(lambda width: list(lines(width)))
