"""The buckets that need someone to do something, in the order in which to do it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from triage.buckets import Bucket
from triage.buckets.blocker_ranking import prospects
from triage.buckets.board import Board
from triage.github.issue import IssueState
from triage.github.known import known_issues
from triage.github.replies import awaiting_reply, merged_fixes
from triage.history.since_baseline import Arrival, SinceBaseline, read_since_baseline
from triage.issue_map import IssueRef
from triage.outages import outage_failures
from triage.snapshots import Snapshot
from triage.text.times import days_since
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.buckets.lookup import Lookup
    from triage.overview.night import Night

Reason = Literal[
    "new",
    "came-back",
    "needs-reply",
    "closed-but-failing",
    "open-but-passing",
    "mute-ended",
    "unowned",
    "unfiled",
    "fix-merged",
]
REASONS: tuple[Reason, ...] = get_args(Reason)  # Most urgent first.
# What a bucket is listed under, in order, and what to do about it.
HEADINGS = {
    "high-priority": "these come first",
    "new": "not in the previous run",
    "came-back": "gone in the previous run, but seen before",
    "needs-reply": "answer the comment on its issue, or dismiss it",
    "closed-but-failing": "reopen the issue, or link another",
    "open-but-passing": "its cases got past the failure: close the issue",
    "mute-ended": "mute it again, or unmute it",
    "unowned": "assign it",
    "unfiled": "file or link an issue",
    "low-priority": "these can wait",
    "in-hand": "new or back, and dealt with already",
    "fix-merged": "waiting for a compiler that has it",
    "outage": "only an outage has these: look at the machine",
}
_NOTHING_TO_DO = ("in-hand", "fix-merged", "outage")

Issues = Mapping[IssueRef, IssueState]


class InboxRun(NamedTuple):
    """A run, with what history says of it."""

    board: Board
    past: SinceBaseline
    in_outage: Collection[str] = ()  # Cases.


class InboxItem(NamedTuple):
    bucket: Bucket
    reasons: tuple[Reason, ...]
    change: int  # In failures, since the baseline.
    own: int  # Its failures outside outages. What follows is about those only.
    since: datetime | None  # When the oldest of them joined it.
    unblocks: int  # Those that were shown to pass with its fix alone.
    may_unblock: int  # Those too that nothing is known to stop after it.

    @property
    def in_outage(self) -> bool:
        """Whether all of its failures are an outage's."""
        return bool(self.bucket.failures) and not self.own

    @property
    def heading(self) -> str:
        return heading_of(self.bucket, self.reasons, self.in_outage)

    @property
    def needs_someone(self) -> bool:
        return is_work(self.heading)

    @property
    def age(self) -> int | None:
        """In days."""
        return days_since(self.since) if self.since else None

    @property
    def age_text(self) -> str:
        return "" if self.age is None else f"{self.age}d"

    @property
    def is_examined(self) -> bool:
        """Whether an experiment has shown more of what it would unblock than its count does."""
        return bool(self.unblocks) or self.may_unblock < self.own

    @property
    def unblocks_text(self) -> str:
        exact = self.unblocks == self.may_unblock
        return f"{'' if exact else '≤'}{self.may_unblock}" if self.own else ""


def reasons_by_bucket(
    known: Iterable[Bucket],
    arrival_of: Callable[[Bucket], Arrival | None],
    issues: Issues,
    passing: Collection[str],
) -> dict[str, tuple[Reason, ...]]:
    """Only the buckets that have one, and no muted ones. `passing` is from `passing_buckets`."""
    found = {}
    for bucket in known:
        failing, arrival = bool(bucket.failures), arrival_of(bucket)
        holds = (
            arrival == "new",
            arrival == "came-back",
            bool(awaiting_reply(bucket, issues)),
            failing and _closed(bucket, issues),
            bucket.id in passing and not failing,
            failing and bool(bucket.mute_ended),
            failing and not bucket.owners,
            failing and not bucket.issues and bucket.priority != "low",
            bool(merged_fixes(bucket, issues)),
        )
        if any(holds) and not bucket.muted:
            found[bucket.id] = tuple(r for r, held in zip(REASONS, holds, strict=True) if held)
    return found


def heading_of(bucket: Bucket, reasons: Sequence[Reason], only_in_outage: bool) -> str:
    if only_in_outage:
        return "needs-reply" if "needs-reply" in reasons else "outage"
    if {*reasons} <= {"new", "came-back", "fix-merged"}:
        return "fix-merged" if "fix-merged" in reasons else "in-hand"
    return reasons[0] if bucket.priority == "normal" else f"{bucket.priority}-priority"


def is_work(heading: str) -> bool:
    """The others are listed last and not counted, so that the inbox can reach zero."""
    return heading not in _NOTHING_TO_DO


def inbox_items(
    known: Iterable[Bucket], reasons: Mapping[str, tuple[Reason, ...]], runs: Sequence[InboxRun]
) -> list[InboxItem]:
    """By heading; then by how many models a fix would unblock; then the oldest first."""
    parts = [(run, {b.id: b for b in run.board.buckets}, prospects(run.board)) for run in runs]
    items = []
    for bucket in (bucket for bucket in known if bucket.id in reasons):
        counts: list[tuple[Snapshot, int]] = []
        outlook: list[bool | None] = []
        began, change = [], 0
        for (board, past, in_outage), by_id, alone in parts:
            there = by_id.get(bucket.id) or Bucket(bucket.id, "")
            own = [case for case in there.cases if case not in in_outage]
            counts += [(board.snapshot, len(own))] * bool(own)
            began += [past.since.get(case, board.snapshot).info.time for case in own]
            outlook += map(alone.get, own)
            change += past.delta(there)
        if bucket.as_of(counts).muted:
            continue  # It only grew by an outage.
        sure, most = outlook.count(True), len(outlook) - outlook.count(False)
        since = min(began, default=None)
        items.append(InboxItem(bucket, reasons[bucket.id], change, len(began), since, sure, most))
    order = list(HEADINGS).index
    return sorted(
        items, key=lambda i: (order(i.heading), -i.may_unblock, -i.unblocks, -i.own, -(i.age or 0))
    )


def read_inbox(lookup: "Lookup") -> list[InboxItem]:
    """Of the night, or of its one run. Issues are as the last sync saw them."""
    if not lookup.night:
        return run_inbox(lookup.workspace, lookup.require_board())
    from triage.history.index import open_index
    from triage.overview.night import Night
    from triage.overview.runs import NightRun, read_pasts

    pasts = read_pasts(lookup.night, open_index(lookup.workspace, lookup.issue_map))
    return night_inbox(lookup.workspace, Night(list(map(NightRun, lookup.night, pasts))))


def run_inbox(workspace: Workspace, board: Board) -> list[InboxItem]:
    from triage.history.index import open_index

    index, issues = open_index(workspace, board.issue_map), known_issues(workspace)
    *_, past = read_since_baseline(board, index)
    passing = passing_buckets(workspace, board, emptied_with_open_issue(board.known, issues))
    reasons = reasons_by_bucket(board.known, past.arrival, issues, passing)
    run = InboxRun(board, past, outage_failures(board, past, index))
    return inbox_items(board.known, reasons, [run])


def night_inbox(workspace: Workspace, night: "Night") -> list[InboxItem]:
    from triage.history.index import open_index

    board, issues = night.runs[0].board, known_issues(workspace)
    index = open_index(workspace, board.issue_map)
    passing = passing_buckets(workspace, board, emptied_with_open_issue(night.known, issues))
    reasons = reasons_by_bucket(night.known, night.arrival, issues, passing)
    runs = [
        InboxRun(
            run.board,
            replace(run.past.since_baseline, since=index.failing_since(run.snapshot)),
            run.past.in_outage,
        )
        for run in night.runs
    ]
    return [
        item._replace(change=found.change) if (found := night.by_id.get(item.bucket.id)) else item
        for item in inbox_items(night.known, reasons, runs)
    ]


def emptied_with_open_issue(known: Sequence[Bucket], issues: Issues) -> list[Bucket]:
    """An issue that a failing bucket shares is still needed, and does not count."""
    needed = {ref for bucket in known if bucket.failures for ref in bucket.issues}
    is_open = {ref for ref, issue in issues.items() if issue.label == "open"} - needed
    return [b for b in known if not b.failures and not is_open.isdisjoint(b.issues)]


def passing_buckets(workspace: Workspace, board: Board, emptied: Sequence[Bucket]) -> set[str]:
    """Of the emptied buckets, those whose cases all ran and got past the failure, as sync asks."""
    if not emptied:
        return set()
    from triage.github.lifecycle import all_passing, standings
    from triage.github.tracked_runs import Feeds
    from triage.text.privacy import Scrubber

    chosen = board.snapshot if board.snapshot.whole else None
    feeds = Feeds(workspace, board.issue_map, Scrubber({}, ()), chosen).by_key.values()
    return {b.id for b in emptied if all_passing(standings(feeds, [b.id], {}, 1))}


def _closed(bucket: Bucket, issues: Issues) -> bool:
    if not any(ref in issues for ref in bucket.issues):
        return False
    from triage.github.linked_issues import closed_but_failing

    return bool(closed_but_failing(bucket.issues, bucket.managed, issues))
