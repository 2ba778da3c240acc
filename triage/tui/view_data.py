"""Everything that a view or a page may draw on, including answers that are still on their way."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from runner.control import Observer
from runner.results import Stage
from triage import inbox
from triage.buckets import Bucket
from triage.buckets.board import Board
from triage.buckets.contrast import Working
from triage.buckets.query import Selector
from triage.history.since_baseline import SinceBaseline, read_since_baseline
from triage.outages import outage_failures
from triage.snapshots import Snapshot, excerpts_since, landing_run
from triage.tui.background import Answer, Lane
from triage.tui.session import SessionState
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.buckets.reruns import LaterResult
    from triage.history.diff import Diff
    from triage.history.index import Index
    from triage.history.timeline import Timeline
    from triage.overview.buckets import NightBucket
    from triage.overview.night import Night
    from triage.overview.runs import RunPast
    from triage.suggestions import Suggestion

_NOTHING_YET = Working()


class ComparedBoard(NamedTuple):
    """With the board as it was when compared, which a run in progress soon outgrows."""

    since_baseline: SinceBaseline
    board: Board
    in_outage: frozenset[str]  # Cases.


def _compare(board: Board, index: "Index") -> Iterator[ComparedBoard]:
    in_outage = None
    for past in read_since_baseline(board, index):
        in_outage = outage_failures(board, past, index) if in_outage is None else in_outage
        yield ComparedBoard(past, board, in_outage)


class SlowQueries:
    """Each is asked only when something on the screen needs its answer."""

    def __init__(self, workspace: Workspace, answered: Callable[[], None]) -> None:
        self.workspace = workspace
        self.since_baseline = Lane[ComparedBoard](answered)
        self.night = Lane[dict[str, "RunPast"]](answered)  # By snapshot.
        self._drawn_with: object = None  # The night's answer in the last `night_data`.
        self.passing = Lane[set[str]](answered)
        self.later = Lane[dict[str, "LaterResult"]](answered)
        self.working = Lane[Working](answered)
        self.diff = Lane["Diff"](answered)
        self.timelines = Lane[list["Timeline"]](answered)
        self.suggestions = Lane[list["Suggestion"]](answered)

    @property
    def lanes(self) -> tuple[Lane[Any], ...]:
        asked_by_pages = self.later, self.working, self.timelines, self.suggestions
        return self.night, self.since_baseline, self.passing, self.diff, *asked_by_pages

    def view_data(
        self, state: SessionState, earlier: "ViewData | None", *, ask: bool = True
    ) -> "ViewData":
        """`earlier` itself, with all that it has worked out, if nothing has changed."""
        board, compared, passing = state.board, None, None
        if ask:
            compared = self.since_baseline.ask(
                board.snapshot.id,
                state.grouping,
                lambda observer: _compare(board, self.index(state, observer)),
            ).value
        if ask and (emptied := inbox.emptied_with_open_issue(board.known, state.issues)):
            passing = self.passing.ask(
                (board.snapshot.id, *(bucket.id for bucket in emptied)),
                state.grouping,
                lambda _: [inbox.passing_buckets(self.workspace, board, emptied)],
            ).value
        later = self._later(state) if ask else {}
        view_data = ViewData(self, state, compared, frozenset(passing or ()), later=later)
        same = earlier and earlier.state is state and earlier.compared is compared
        same = same and earlier and (earlier.passing, earlier.later) == (view_data.passing, later)
        return earlier if earlier and same else view_data

    def _later(self, state: SessionState) -> dict[str, "LaterResult"]:
        if not (runs := excerpts_since(state.snapshots, state.board.snapshot)):
            return {}
        from triage.buckets.reruns import later_results

        subject = state.board.snapshot.id, *(run.id for run in runs)
        answer = self.later.ask(
            subject, state.grouping, lambda _: [later_results(state.board, runs)]
        )
        return answer.value or {}

    def night_data(
        self, state: SessionState, earlier: "ViewData | None", *, ask: bool = True
    ) -> "ViewData":
        """Likewise for the overview."""
        from triage.overview.night import Night, never_whole
        from triage.overview.runs import NightRun, RunPast, read_pasts

        ids = tuple(board.snapshot.id for board in state.night)

        def work(observer: Observer) -> Iterator[dict[str, RunPast]]:
            yield dict(zip(ids, read_pasts(state.night, self.index(state, observer)), strict=True))

        pasts = self.night.ask(ids, state.night_grouping, work).value if ask else None
        if earlier and earlier.state is state and self._drawn_with is pasts:
            return earlier
        self._drawn_with = pasts
        runs = [NightRun(b, pasts[b.snapshot.id]) if pasts else NightRun(b) for b in state.night]
        return ViewData(self, state, None, frozenset(), Night(runs, never_whole(state.snapshots)))

    def index(self, state: SessionState, observer: Observer) -> "Index":
        from triage.history.index import open_index

        return open_index(self.workspace, state.board.issue_map, state.snapshots, observer)


@dataclass(frozen=True, eq=False)
class ViewData:
    queries: SlowQueries
    state: SessionState
    compared: ComparedBoard | None
    passing: frozenset[str]
    night: "Night | None" = None  # In the overview, whose buckets are those of all its runs.
    later: dict[str, "LaterResult"] = field(default_factory=dict)  # Reruns since, by case.

    @property
    def board(self) -> Board:
        return self.state.board

    @property
    def night_buckets(self) -> dict[str, "NightBucket"]:
        return self.night.by_id if self.night else {}

    @cached_property
    def known(self) -> list[Bucket]:
        return self.night.known if self.night else self.board.known

    @cached_property
    def since_baseline(self) -> SinceBaseline:
        return self.compared.since_baseline if self.compared else SinceBaseline()

    @cached_property
    def deltas(self) -> Counter[str]:
        """By bucket id. Counted on the present board, cases that ended since would seem new."""
        buckets = self.compared.board.known if self.compared else ()
        return Counter({bucket.id: self.since_baseline.delta(bucket) for bucket in buckets})

    @cached_property
    def reasons(self) -> dict[str, tuple[inbox.Reason, ...]]:
        arrival = self.night.arrival if self.night else self.since_baseline.arrival
        return inbox.reasons_by_bucket(self.known, arrival, self.state.issues, self.passing)

    @cached_property
    def inbox_items(self) -> dict[str, inbox.InboxItem]:
        """By bucket id, in order."""
        in_outage = self.compared.in_outage if self.compared else ()
        run = inbox.InboxRun(self.board, self.since_baseline, in_outage)
        return {i.bucket.id: i for i in inbox.inbox_items(self.known, self.reasons, [run])}

    @cached_property
    def to_do(self) -> int:
        """How many buckets need someone. Only an outage makes that worth reading each failure."""
        if self.compared and self.compared.in_outage:
            return sum(item.needs_someone for item in self.inbox_items.values())
        listed = self.reasons.items()
        return sum(inbox.is_work(inbox.heading_of(self.by_id[b], r, False)) for b, r in listed)

    @cached_property
    def by_id(self) -> dict[str, Bucket]:
        return {bucket.id: bucket for bucket in self.known}

    @cached_property
    def weak(self) -> set[str]:
        """The ids of the weak buckets. Asking each of them takes five times as long."""
        bucket_of = self.board.bucket_of
        return {bucket_of[case].id for case, f in self.board.failures.items() if f.weak}

    @cached_property
    def selector(self) -> Selector:
        listed = [b for b in self.known if b.failures or b.id in self.passing]
        return Selector(listed, typing=True, flags=self.reasons)

    def issue_label(self, bucket: Bucket) -> str:
        """The state of the issue that a list shows; empty until a sync has read it."""
        ref = bucket.managed or next(iter(bucket.issues), None)
        issue = self.state.issues.get(ref) if ref else None
        return issue.label if issue else ""

    def working(self, stage: Stage) -> Working:
        """Empty at first: it reads every pass, which must not hold up the first screen."""
        board = self.board
        if not (self.compared or self.queries.since_baseline.answer.problem):
            return _NOTHING_YET
        answer = self.queries.working.ask(
            (board.snapshot.id, stage), self.state.grouping, lambda _: [board.working(stage)]
        )
        return answer.value or _NOTHING_YET

    def diff(self, old: Snapshot) -> "Answer[Diff]":
        def work(observer: Observer) -> Iterator["Diff"]:
            index = self.queries.index(self.state, observer)
            yield (found := index.diff(Snapshot.open(old.folder), self.board.snapshot))
            yield index.with_shifts(found)

        subject = old.id, self.board.snapshot.id
        return self.queries.diff.ask(subject, self.state.grouping, work)

    def timelines(self, bucket_id: str, case: str) -> "Answer[list[Timeline]]":
        """The bucket's and the case's. Either name may be empty."""
        snapshot = self.board.snapshot

        def work(observer: Observer) -> Iterator[list["Timeline"]]:
            from triage.history.timeline import bucket_timeline, case_timeline

            index = self.queries.index(self.state, observer)
            found = index.about(
                snapshot, lambda s: (bucket_timeline(s, bucket_id), case_timeline(s, case))
            )
            yield (timelines := [timeline for timeline in found if timeline])
            yield list(map(index.with_figures, timelines))

        subject = snapshot.id, bucket_id, case
        return self.queries.timelines.ask(subject, self.state.grouping, work)

    def suggestions(self) -> "Answer[list[Suggestion]]":
        snapshot, snapshots = self.board.snapshot, self.state.snapshots
        # Only with no snapshot named does it look back for the buckets that have emptied.
        named = None if snapshots and landing_run(snapshots).id == snapshot.id else snapshot.id

        def work(observer: Observer) -> Iterator[list["Suggestion"]]:
            from triage.buckets.lookup import Lookup
            from triage.suggestions import suggest

            yield suggest(Lookup(self.queries.workspace, named))

        return self.queries.suggestions.ask(snapshot.id, self.state.revision, work)
