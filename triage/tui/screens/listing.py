"""What the overview and a run's screen share: a header, a list with a filter, and the keys."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from textual import on
from textual.screen import Screen
from textual.widgets import Input

from runner.errors import TriageError
from triage.tui.hints import filter_hints
from triage.tui.pages.subject import PageSubject
from triage.tui.protocols import Host
from triage.tui.screens.dialogs import Choice, Picker
from triage.tui.selection import UiSelection
from triage.tui.view_data import SlowQueries
from triage.tui.widgets.canvas import Banner, Pane
from triage.tui.widgets.entry import FilterBar
from triage.tui.widgets.header import job_lines
from triage.tui.widgets.key_bar import KeyBar, KeyHint
from triage.tui.widgets.list_pane import ListPane

T = TypeVar("T")

_WIDE, _TALL = 150, 44


class ListScreen(Screen[None]):
    """It shows things and moves between them. To an action it is only a `Ui`."""

    AUTO_FOCUS = "#list"

    def __init__(self, host: Host, queries: SlowQueries, table: ListPane) -> None:
        super().__init__()
        self.host, self._queries, self.table = host, queries, table
        self.page = "Error"
        self._asking = False
        self.header, self.progress, self.keys = Banner(), Banner(), KeyBar()
        self.filter = FilterBar()
        table.chosen = lambda: self.perform(self.descend)
        table.on_tab = lambda number: self.perform(lambda: self.show_view(number))
        table.header_clicked = lambda title: self.perform(lambda: table.sort_by(title))
        table.gutter_clicked = lambda: self.perform(table.toggle_mark)
        self.filter.input.completer = lambda word: (
            table.view_data.selector.completions(word) if table.view_data else ()
        )

    def show_session(self) -> None:
        """Catch up with the session, and with whatever answers have come."""
        raise NotImplementedError

    def descend(self) -> None:
        raise NotImplementedError

    def back(self) -> None:
        raise NotImplementedError

    def turn_page(self, step: int) -> None:
        raise NotImplementedError

    def _subject(self) -> PageSubject | None:
        raise NotImplementedError

    def _hints(self) -> Sequence[KeyHint]:
        raise NotImplementedError

    def on_resize(self) -> None:
        """Textual's own breakpoints apply only after a first layout, which would be wasted."""
        width, height = self.app.size
        self.update_classes(
            {"-narrow": width < _WIDE, "-wide": width >= _WIDE, "-tall": height >= _TALL}
        )

    def action_step(self, rows: int) -> None:
        self.table.action_step(rows)

    def action_clear_filter(self) -> None:
        self.filter.set("")
        self.set_focus(self.table)

    @on(Input.Submitted)
    def _leave_filter(self) -> None:
        self.set_focus(self.table)
        self.perform(self.table.show_rows)

    @on(Input.Changed)
    def _filter_changed(self) -> None:
        self.perform(lambda: self.table.filter_by(self.filter.input.value))

    def perform(self, action: Callable[[], object]) -> None:
        """Whatever goes wrong becomes a notice."""
        with self.host.guard():
            action()
            self._show_hints()
            self.show_progress()

    def ask(self, dialog: Screen[T | None], then: Callable[[T], object]) -> None:
        def answered(value: T | None) -> None:
            if value is not None:
                self.perform(lambda: then(value))

        self.app.clear_notifications()  # One would be drawn over it.
        self.app.push_screen(dialog, answered)

    @property
    def selection(self) -> UiSelection:
        table = self.table
        if table.view_data is None:
            raise TriageError("No snapshot is open yet.")
        on_list = self.focused is table
        return UiSelection(
            table.view_data, table.view, self._subject(), table.marked, on_list, self.page
        )

    def clear_marks(self) -> None:
        self.table.mark(set())
        self._show_hints()

    def show_view(self, number: int) -> None:
        self.table.view = self.table.views[number]
        self.filter.set(self.table.view.filter)
        self._go_to(self.table)
        self.table.show_rows(stay=False)

    def show_page(self, name: str) -> None:
        self.page = name

    def next_pane(self, step: int) -> None:
        (self.focus_next if step > 0 else self.focus_previous)()

    def start_filter(self) -> None:
        self._go_to(self.table)
        self.filter.open()
        if view_data := self.table.view_data:
            threading.Thread(target=view_data.selector.prepare, daemon=True).start()

    def choose_group(self) -> None:
        view = self.table.view
        if not view.GROUPS:
            raise TriageError(f"{view.NAME} can't be grouped; Buckets and Inbox can.")
        names = [*view.GROUPS, ""]
        choices = [Choice(name, name or "nothing") for name in names]
        picker = Picker("Group by", choices, (names.index(view.group) + 1) % len(names))
        self.ask(picker, self.table.group_by)

    def show_progress(self) -> None:
        reading = next(filter(None, (lane.progress for lane in self._queries.lanes)), "")
        active = self.host.jobs.active
        self.progress.show(lambda width: job_lines(active, reading, width))

    def _ask_once_drawn(self) -> None:
        """Reading history would hold up the first frame."""

        def begin() -> None:
            self._asking = True
            self.host.soon(self.show_session)

        if not self._asking:
            self.call_after_refresh(begin)

    def _step_back(self) -> bool:
        """To the list, else out of the selection, else out of the filter. False if none is left."""
        self.app.clear_notifications()
        if self.focused is not self.table:
            self._go_to(self.table)
        elif self.table.marked:
            self.clear_marks()
        elif self.table.view.filter:
            self.filter.set("")
        else:
            return False
        return True

    def _go_to(self, pane: Pane) -> None:
        self.set_focus(pane)

    def _show_hints(self) -> None:
        typing = self.focused is self.filter.input
        self.keys.show(filter_hints(self.filter.input.completions) if typing else self._hints())
