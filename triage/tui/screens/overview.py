"""The first screen of a workspace with several runs a night: the matrix, and one list for all."""

from collections.abc import Callable, Sequence

from textual.app import ComposeResult
from textual.containers import Container

from runner.errors import TriageError
from triage.buckets.describe import model_result
from triage.overview.runs import NightRun, config_label
from triage.tui.hints import night_hints
from triage.tui.pages.night import model_page, night_bucket_page, run_page
from triage.tui.pages.subject import PageSubject
from triage.tui.protocols import Host
from triage.tui.screens.board import BoardScreen
from triage.tui.screens.dialogs import Choice, Picker
from triage.tui.screens.listing import ListScreen
from triage.tui.view_data import SlowQueries
from triage.tui.views.night import ModelsView, NightBucketsView
from triage.tui.widgets.canvas import Pager
from triage.tui.widgets.header import night_header_lines
from triage.tui.widgets.key_bar import KeyHint
from triage.tui.widgets.list_pane import ListPane
from triage.tui.widgets.matrix import MatrixPane


class OverviewScreen(ListScreen):
    def __init__(self, host: Host, queries: SlowQueries, board: BoardScreen) -> None:
        self.models = ModelsView()
        super().__init__(host, queries, ListPane([NightBucketsView(), self.models], numbered=False))
        self._board = board
        self.matrix, self.detail = MatrixPane(), Pager(id="detail")
        self.table.moved = self.matrix.moved = self._show_detail
        self.matrix.chosen = self.table.chosen
        self._on_matrix = False  # Still so while the detail pane is being scrolled.
        self._place: object = None  # What the detail pane is about.

    def compose(self) -> ComposeResult:
        self.on_resize()
        yield from (self.header, self.matrix)
        with Container(id="panes"):
            yield from (self.table, self.detail)
        yield from (self.filter, self.progress, self.keys)

    def on_screen_resume(self) -> None:
        self.perform(self.show_session)

    def on_descendant_focus(self) -> None:
        if self.focused is not self.detail:
            self._on_matrix = self.focused is self.matrix
        self._show_detail()

    def show_session(self) -> None:
        state, problem = self.host.session.state, self.host.session.problem
        if not (state and state.night):
            self.host.leave_overview()  # Its snapshots were deleted.
            return
        before = self.table.view_data
        view_data = self._queries.night_data(state, before, ask=self._asking)
        self.header.show(lambda w: night_header_lines(view_data, problem, w, self.app.size.height))
        self.matrix.show(view_data.night)
        if before and before.night and not before.night.runs[0].trend and not self.table.cursor:
            self.table.view.cursor = None  # History may sink the top row, if it is an outage's.
        self.table.show_data(view_data)
        self.show_progress()
        self._ask_once_drawn()

    def show_view(self, number: int, scope: str = "") -> None:
        """With `scope`, the models are only those of that bucket."""
        if scope != self.models.scope:
            self.models.scope, self.models.filter, self.models.cursor = scope, "", None
        super().show_view(number)

    def turn_page(self, step: int) -> None:
        self.show_view(int(self.table.view is not self.models))

    def back(self) -> None:
        if not self._step_back() and self.table.view is self.models:
            self.show_view(0)

    def descend(self) -> None:
        row = self.table.current
        if self._on_matrix or self.table.view is self.models:
            self.in_run(lambda board: None)
        elif row is None:
            raise TriageError("The list is empty.")
        elif row.is_heading:
            self.table.view.folded ^= {row.key}
            self.table.show_rows()
        else:
            self.show_view(1, row.key)

    def in_run(self, action: Callable[[BoardScreen], object]) -> None:
        """Open the run under the cursor, at its bucket or model, and do `action` there."""
        view_data, row, board = self.selection.view_data, self.table.current, self._board

        def go(run: NightRun, case: str = "") -> None:
            def arrived() -> None:
                board.point_at(case)
                action(board)

            self.host.show_run(run.snapshot.id, lambda: board.perform(arrived))

        if self.table.marked:
            raise TriageError("That works in one run, so not on this selection. Esc clears it.")
        if self._on_matrix or row is None:
            go(self.matrix.run())
        elif row.is_heading:
            raise TriageError("Move to a bucket first.")
        elif self.table.view is not self.models:
            found = view_data.night_buckets[row.key]
            go(found.main_part.run, found.example.result.case)
        else:
            runs, case = self.models.runs_of(row), row.label
            if len(runs) == 1:
                go(runs[0], case)
            else:
                choices = [
                    Choice(run, config_label(run.snapshot), model_result(run.board, case))
                    for run in runs
                ]
                self.ask(Picker(f"Open {case} on", choices), lambda run: go(run, case))

    def _subject(self) -> PageSubject | None:
        view_data, row = self.table.view_data, None if self._on_matrix else self.table.current
        return PageSubject(view_data, row, None) if view_data and row else None

    def _hints(self) -> Sequence[KeyHint]:
        return night_hints(self.selection if self.table.view_data else None, self._on_matrix)

    def _show_detail(self) -> None:
        table, row, subject = self.table, self.table.current, self._subject()
        table.view.cursor = row.place() if row else table.view.cursor
        run = self.matrix.current if self._on_matrix else None
        place = run.snapshot.id if run else subject and subject.row.key
        moved, self._place = place != self._place, place
        if subject:
            on_models = table.view is self.models
            page = model_page if on_models else night_bucket_page
            self.detail.label("Model" if on_models else "Bucket")
            self.detail.show(lambda size: list(page(subject, size)), rewind=moved)
        else:
            self.detail.label("Run" if run else "")
            self.detail.show(lambda size: list(run_page(run, size)) if run else [], rewind=moved)
        self._show_hints()
