"""One run's screen: the funnel, a list, the selected row's cases, and a page of detail."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from textual.app import ComposeResult
from textual.containers import Container
from textual.geometry import Size

from runner.errors import TriageError
from triage.tui.hints import hints_for
from triage.tui.lines import Line
from triage.tui.pages import PAGES
from triage.tui.pages.subject import PageSubject
from triage.tui.protocols import Host
from triage.tui.screens.listing import ListScreen
from triage.tui.screens.snapshots import snapshot_picker
from triage.tui.view_data import SlowQueries
from triage.tui.views.buckets import BucketsView
from triage.tui.views.cases import CasesView
from triage.tui.views.changes import ChangesView
from triage.tui.views.inbox import InboxView
from triage.tui.views.owners import OwnersView
from triage.tui.views.suggestions import SuggestionsView
from triage.tui.widgets.canvas import Pager, Pane
from triage.tui.widgets.cases import CaseTable
from triage.tui.widgets.header import header_lines
from triage.tui.widgets.key_bar import KeyHint
from triage.tui.widgets.list_pane import ListPane

_LEAST_ROWS = 3
_LIST_FRAME = 3  # Its borders and its header.


class BoardScreen(ListScreen):
    def __init__(self, host: Host, queries: SlowQueries) -> None:
        self.changes = ChangesView()
        views = [BucketsView(), InboxView(), self.changes]
        super().__init__(
            host, queries, ListPane([*views, OwnersView(), CasesView(), SuggestionsView()])
        )
        self.cases = CaseTable()
        self.detail, self.about = Pager(id="detail"), Pager(id="about")
        self.zoomed: Pane | None = None
        self._list_height = 0
        self._list_limit: int | None = None
        self._place: object = None  # What the detail pane is about.
        self.table.moved, self.cases.moved = self._show_cases, self._show_detail
        self.cases.chosen = self.table.chosen
        self.detail.on_tab = lambda n: self.perform(lambda: self.show_page(list(PAGES)[n]))

    def compose(self) -> ComposeResult:
        self.on_resize()
        yield self.header
        with Container(id="panes"):
            yield self.table
            with Container(id="selection"):
                yield from (self.cases, self.detail, self.about)
        yield from (self.filter, self.progress, self.keys)

    def on_mount(self) -> None:
        if not self.host.at_overview:
            self.perform(self.show_session)

    def on_resize(self) -> None:
        super().on_resize()
        self._fit_list()

    def on_descendant_focus(self) -> None:
        self._show_detail()

    def show_view(self, number: int) -> None:
        was, view = self.table.view, self.table.views[number]
        if isinstance(view, SuggestionsView):
            self.page = "Suggest"
        elif isinstance(was, SuggestionsView):
            self.page = "Error"
        self.set_class(not view.SHOWS_CASES, "-no-cases")
        self.set_class(isinstance(view, OwnersView), "-owners")
        super().show_view(number)

    def show_page(self, name: str) -> None:
        super().show_page(name)
        if self.zoomed is self.table:
            self._zoom(None)
        self._show_detail()

    def turn_page(self, step: int) -> None:
        names = list(PAGES)
        self.show_page(names[(names.index(self.page) + step) % len(names)])

    def next_pane(self, step: int) -> None:
        self._zoom(None)
        super().next_pane(step)

    def toggle_zoom(self) -> None:
        """From the cases it is their detail that needs the room."""
        pane = self.table if self.focused is self.table else self.detail
        self._zoom(None if self.zoomed else pane)
        self.set_focus(pane)

    def descend(self) -> None:
        row, view, on_list = self.table.current, self.table.view, self.focused is self.table
        if row is None:
            raise TriageError("The list is empty.")
        if on_list and row.is_heading:
            view.folded ^= {row.key}
            self.table.show_rows()
        elif on_list and isinstance(view, OwnersView):
            buckets = self.table.views[0]
            buckets.filter, buckets.cursor = f"owner:{row.key} {view.filter}", None
            self.show_view(0)
        elif on_list and view.SHOWS_CASES:
            self._go_to(self.cases)
        else:
            self.open_log()

    def open_log(self) -> None:
        from triage.tui.screens.log import LogScreen

        self.app.push_screen(LogScreen(self.host, *self.selection.case()))

    def back(self) -> None:
        if self._step_back():
            return
        if self.zoomed:
            self._zoom(None)
        elif self._has_overview:
            self.host.show_overview()

    def point_at(self, case: str) -> None:
        """Coming from the overview: its bucket and it, or with no case, the top of the buckets."""
        table, bucket = self.table, self.selection.view_data.board.bucket_of.get(case)
        as_case = case and (bucket is None or bucket.muted)
        kind = CasesView if as_case else BucketsView
        number, view = next((n, v) for n, v in enumerate(table.views) if isinstance(v, kind))
        view.filter, view.cursor, view.folded = "", None, set()
        self.clear_marks()
        self.show_view(number)
        key = bucket.id if bucket and not as_case else case
        table.move_to(next((n for n, row in enumerate(table.rows) if row.key == key), table.cursor))
        self.cases.return_to(case)

    def choose_baseline(self) -> None:
        view_data, changes = self.selection.view_data, self.changes
        now = view_data.board.snapshot
        if not (others := [s for s in view_data.state.snapshots if s.id != now.id]):
            raise TriageError("There is no other snapshot to compare with.")

        def compare(name: str) -> None:
            changes.baseline_id, changes.cursor = name, None
            self.show_view(self.table.views.index(changes))

        start = changes.baseline(view_data) or now
        self.ask(snapshot_picker(f"Compare {now.id} with", others, now, start), compare)

    def show_session(self) -> None:
        state, problem = self.host.session.state, self.host.session.problem
        before = self.table.view_data
        view_data = self._queries.view_data(state, before, ask=self._asking) if state else None
        self.header.show(lambda width: header_lines(view_data, problem, width))
        case = self.cases.current.case if self.cases.current else ""
        self.table.show_data(view_data, case)
        if view_data is not before:
            self.cases.return_to(case)
        self.show_progress()
        if view_data:
            self._ask_once_drawn()

    @property
    def _has_overview(self) -> bool:
        return self.host.session.state is not None and self.host.session.state.has_overview

    def _zoom(self, pane: Pane | None) -> None:
        self.zoomed = pane
        self.update_classes({"-only-list": pane is self.table, "-only-detail": pane is self.detail})
        self._fit_list()

    def _go_to(self, pane: Pane) -> None:
        if self.zoomed is not pane:
            self._zoom(None)
        self.set_focus(pane)

    def _subject(self) -> PageSubject | None:
        table = self.table
        if not (table.view_data and (row := table.current)):
            return None
        # A row for many buckets is described as a whole, until one of its cases is picked.
        several = row.is_heading or isinstance(table.view, OwnersView)
        on_a_case = table.view.SHOWS_CASES and self.focused is not table
        result = self.cases.current if on_a_case or not several else None
        diff = self.changes.diff if table.view is self.changes else None
        return PageSubject(table.view_data, row, result, diff)

    def _show_cases(self) -> None:
        table, row = self.table, self.table.current
        table.view.cursor = row.place() if row else table.view.cursor
        self._fit_list()
        if table.view_data:
            self.cases.show_cases(table.view_data, row)
        else:
            self.cases.show((), ())

    def _fit_list(self) -> None:
        """Above the detail, a short list leaves it the room. A filter must not make them jump."""
        table = self.table
        wanted = max(table.length, _LEAST_ROWS) + _LIST_FRAME
        self._list_height = max(wanted, self._list_height) if table.view.filter else wanted
        stacked = self.has_class("-narrow") and self.zoomed is None and table.view_data
        if (most := self._list_height if stacked else None) != self._list_limit:
            table.styles.max_height = self._list_limit = most

    def _show_detail(self) -> None:
        subject, cases = self._subject(), self.cases
        cases.label("Cases", f"{cases.cursor + 1:,} of {cases.length:,}" * bool(cases.length))
        place = self.page, subject and (subject.row.key, subject.result and subject.result.case)
        moved, self._place = place != self._place, place
        self.detail.show_tabs(list(PAGES), list(PAGES).index(self.page))
        self.detail.show(_lines_of(PAGES[self.page], subject), rewind=moved)
        other = "Error" if self.page == "Bucket" else "Bucket"
        self.about.label(other)
        about = subject and replace(subject, result=cases.current)
        self.about.show(_lines_of(PAGES[other], about), rewind=moved)
        self._show_hints()

    def _hints(self) -> Sequence[KeyHint]:
        return hints_for(self.selection if self.table.view_data else None, self._has_overview)


def _lines_of(
    page: Callable[[PageSubject, Size], Iterable[Line]], subject: PageSubject | None
) -> Callable[[Size], list[Line]]:
    return lambda size: list(page(subject, size)) if subject else []
