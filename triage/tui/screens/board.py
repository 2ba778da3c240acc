"""The main screen: the funnel, buckets, cases and detail."""

from collections.abc import Callable
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from triage.buckets import Bucket
from triage.buckets.query import parse_query
from triage.issue_map import Edit
from triage.text import one_line
from triage.tui import dialogs
from triage.tui.messages import Notice, RunJob
from triage.tui.pages import Subject
from triage.tui.screens.help import HelpScreen
from triage.tui.screens.log import LogScreen
from triage.tui.screens.prompt import Prompt
from triage.tui.session import Session
from triage.tui.widgets.buckets import BucketTable
from triage.tui.widgets.cases import CaseTable
from triage.tui.widgets.detail import DetailPane
from triage.tui.widgets.filter_bar import FilterBar
from triage.tui.widgets.funnel import FunnelBar
from triage.tui.widgets.table import Table


class BoardScreen(Screen[None]):
    AUTO_FOCUS = "BucketTable"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "filter", "filter", tooltip="filter as you type"),
        Binding("a", "assign", "assign", tooltip="assign the bucket, or remove its owners"),
        Binding("l", "link", "link", tooltip="link the bucket to issues, or unlink it"),
        Binding("z", "undo", "undo", tooltip="undo the last edit of the map"),
        Binding("Z,ctrl+r", "redo", "redo", show=False),
        Binding("o", "open_log", "open the case's log at the error", show=False),
        Binding("y", "copy", "copy the case's commands", show=False),
        Binding("right_square_bracket", "turn(1)", "page", tooltip="next page of the detail pane"),
        Binding("left_square_bracket", "turn(-1)", "previous page", show=False),
        Binding("tab,right", "app.focus_next", "next pane", show=False),
        Binding("shift+tab,left", "app.focus_previous", "previous pane", show=False),
        Binding("escape", "back", "back to the buckets, then clear the filter", show=False),
        Binding("question_mark", "help", "help", tooltip="show the keys"),
        Binding("q", "app.quit", "quit"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.funnel = FunnelBar()
        self.problem = Static(id="problem", markup=False)
        self.buckets = BucketTable()
        self.cases = CaseTable()
        self.detail = DetailPane()
        self.filter = FilterBar()
        self._board = session.board  # The session's may be replaced by a job at any moment.

    def compose(self) -> ComposeResult:
        yield self.funnel
        yield self.problem
        with Container(id="panes"):
            yield self.buckets
            with Container(id="selection"):
                yield self.cases
                yield self.detail
        yield self.filter
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self.show_session()

    def show_session(self) -> None:
        self._board = self.session.board
        self.funnel.show(self._board)
        self.problem.update(one_line(f"Showing the last good map. {self.session.problem}"))
        self.problem.display = bool(self.session.problem)
        self._show_buckets()

    @on(Input.Changed)
    def _show_buckets(self) -> None:
        self.buckets.show_buckets(self._board.buckets, parse_query(self.filter.input.value))

    @on(Table.Moved, "BucketTable")
    def _show_cases(self) -> None:
        self.cases.show_cases(row[1] if (row := self.buckets.current) else ())

    @on(Table.Moved, "CaseTable")
    def _show_detail(self) -> None:
        failure = self.cases.current
        bucket = self._board.bucket_of[failure.result.case] if failure else None
        self.detail.show(Subject(self._board, bucket, failure) if bucket and failure else None)

    @on(Input.Submitted)
    def _leave_filter(self) -> None:
        self.set_focus(self.buckets)

    def action_filter(self) -> None:
        self.filter.open()

    def action_clear_filter(self) -> None:
        self.filter.input.clear()
        self._leave_filter()

    def action_back(self) -> None:
        if self.focused is self.buckets:
            self.filter.input.clear()
        self.set_focus(self.buckets)

    def action_step_buckets(self, rows: int) -> None:
        self.buckets.action_step(rows)

    def action_turn(self, pages: int) -> None:
        self.detail.turn_to(self.detail.page + pages)

    def action_assign(self) -> None:
        self._ask(dialogs.ask_owners)

    def action_link(self) -> None:
        self._ask(dialogs.ask_issues)

    def action_undo(self) -> None:
        self.post_message(RunJob(self.session.undo))

    def action_redo(self) -> None:
        self.post_message(RunJob(self.session.redo))

    def action_open_log(self) -> None:
        if failure := self.cases.current:
            self.app.push_screen(LogScreen(self._board.snapshot, failure))
        else:
            self.post_message(Notice("No case is selected.", "warning"))

    def action_copy(self) -> None:
        failure = self.cases.current
        if commands := self._board.snapshot.commands(failure.result) if failure else []:
            self.app.copy_to_clipboard("\n".join(commands))
            self.post_message(Notice("Sent the commands to the terminal's clipboard."))
        else:
            self.post_message(Notice("There is no command to copy.", "warning"))

    def action_help(self) -> None:
        self.app.push_screen(HelpScreen({"Keys": self.BINDINGS, "In a list": Table.BINDINGS}))

    def _ask(self, dialog: Callable[[Bucket], Prompt[Edit]]) -> None:
        def save(edit: Edit | None) -> None:
            if edit:
                self.post_message(RunJob(lambda: self.session.save(edit)))

        if row := self.buckets.current:
            self.app.push_screen(dialog(row[0]), save)
        else:
            self.post_message(Notice("No bucket is selected.", "warning"))
