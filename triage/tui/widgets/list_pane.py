"""The main list: one of the views, with its order, its folds and the selected buckets."""

from collections.abc import Sequence
from dataclasses import replace

from textual.widgets import Input

from runner.errors import TriageError
from triage.buckets.board import Board
from triage.buckets.query import Term, parse_query
from triage.text import FIRST_STEPS, plural
from triage.tui.lines import Line
from triage.tui.view_data import ViewData
from triage.tui.views.view import Listing, Row, View
from triage.tui.widgets.table import Table


class ListPane(Table[Row]):
    def __init__(self, views: Sequence[View], *, numbered: bool = True) -> None:
        super().__init__(Row.place, id="list")
        self.view_data: ViewData | None = None
        self.views, self._numbered = views, numbered
        self.view = self.views[0]
        self.listing = Listing([])
        self.marked: set[str] = set()  # Bucket ids.

    def heading_of(self, row: Row) -> Line | None:
        return self.view.heading(row)

    def is_marked(self, row: Row) -> bool:
        return bool(row.buckets) and all(bucket.id in self.marked for bucket in row.buckets)

    def show_data(self, view_data: ViewData | None, case: str = "") -> None:
        """If a proof has taken `case` to another bucket, the cursor goes with it."""
        before, self.view_data = self.view_data, view_data
        if view_data is not before:
            self.marked &= view_data.by_id.keys() if view_data else set()
        listing = self._listed()
        if before and view_data and (home := _new_home(before.board, view_data.board, case)):
            was_on_it = self.current and self.current.key == before.board.bucket_of[case].id
            rows = (row.place() for row in listing.rows if was_on_it and row.key == home)
            self.view.cursor = next(rows, self.view.cursor)
        self._show_listing(listing, stay=True)

    def show_rows(self, *, stay: bool = True) -> None:
        """With `stay`, the cursor keeps its place in the list if its row has gone."""
        self._show_listing(self._listed(), stay)

    def filter_by(self, text: str) -> None:
        if text != self.view.filter:
            self.view.filter = text
            if (listing := self._listed()) != self.listing:  # Most letters change nothing.
                if text.strip():
                    self.view.cursor = None  # The best match is at the top.
                self._show_listing(listing, stay=False)

    def sort_by(self, title: str) -> None:
        """Choosing the same column again turns the order round."""
        view = self.view
        view.order, view.cursor = (title, view.order == (title, False)), None
        self.show_rows()

    def shift_sort(self, step: int) -> None:
        if not (titles := [column.title for column in self.listing.columns]):
            raise TriageError("There is nothing to sort.")
        now = self.view.order[0]
        at = titles.index(now) + step if now in titles else min(step, 0)
        self.sort_by(titles[at % len(titles)])

    def reverse_sort(self) -> None:
        if not self.view.order[0]:
            raise TriageError("Choose a column first, with > or <.")
        self.sort_by(self.view.order[0])

    def group_by(self, name: str) -> None:
        self.view.group, self.view.cursor = name, None
        self.show_rows()

    def toggle_mark(self) -> None:
        self._toggle([self.current] if self.current else [])

    def mark_and_step(self) -> None:
        self.toggle_mark()
        if self.current and not self.current.is_heading:
            self.action_step(1)

    def mark_all(self) -> None:
        self._toggle(self.rows)

    def mark(self, ids: set[str]) -> None:
        self.marked = ids
        selected = [f"● {plural(len(ids), 'bucket')} selected"] * bool(ids)
        self.label(subtitle=" · ".join(filter(None, [*selected, self.listing.summary])))
        self.refresh()

    def _toggle(self, rows: Sequence[Row]) -> None:
        known = self.view_data.by_id if self.view_data else {}
        if not (ids := {bucket.id for row in rows for bucket in row.buckets} & known.keys()):
            raise TriageError("There is no bucket here to select.")
        self.mark(self.marked - ids if ids <= self.marked else self.marked | ids)

    def _listed(self) -> Listing:
        view, view_data = self.view, self.view_data
        if view_data is None:
            text = f"No snapshots yet. Make one, and it opens here:\n\n{FIRST_STEPS}"
            return Listing([], empty_text=text)
        terms = parse_query(view.filter)
        if any(term.field == "owner" for term in terms):
            return self._of_owners(view_data, terms)
        return self._arranged(view_data, terms)

    def _of_owners(self, view_data: ViewData, terms: list[Term]) -> Listing:
        """An empty list says if it doesn't know who `me` is, or if a login looks mistyped."""
        from triage.github import identity

        try:
            terms = identity.about_me(terms, view_data.queries.workspace)
        except TriageError as error:  # It may yet be the start of a longer login.
            return replace(self._arranged(view_data, terms), empty_text=str(error))
        listing = self._arranged(view_data, terms)
        known = identity.known_logins(view_data.board.issue_map, view_data.state.issues)
        typos = () if listing.rows else identity.typos_in_filter(terms, known)
        return replace(listing, empty_text="\n".join([listing.empty_text, *typos]))

    def _arranged(self, view_data: ViewData, terms: list[Term]) -> Listing:
        view = self.view
        listing = view.arranged(view_data, terms)
        typing = isinstance(self.screen.focused, Input)
        if not listing.rows and typing and terms and not terms[-1].field:
            # Half of a field's name must not empty the list on the way to `stage:`.
            word = terms[-1].values[0]
            if view.filter.endswith(word) and view_data.selector.completions(word):
                return view.arranged(view_data, terms[:-1])
        return listing

    def _show_listing(self, listing: Listing, stay: bool) -> None:
        view, rows, self.listing = self.view, listing.rows, listing
        first = next((number for number, row in enumerate(rows) if not row.is_heading), 0)
        fallback = self.cursor if stay and view.cursor else first
        self.sorted_by = view.order
        self.show(rows, listing.columns, listing.empty_text, key=view.cursor, fallback=fallback)
        self.mark(self.marked)
        names = [
            f"{n} " * self._numbered + one.title(self.view_data)
            for n, one in enumerate(self.views, 1)
        ]
        self.show_tabs(names, self.views.index(view))


def _new_home(before: Board, after: Board, case: str) -> str:
    was, now = before.failures.get(case), after.failures.get(case)
    proved = was and now and was.cause != now.cause and before.snapshot.id == after.snapshot.id
    return after.bucket_of[case].id if proved else ""
