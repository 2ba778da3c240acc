"""The buckets that need someone to do something, and who has how much to do."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from triage.buckets import Bucket
from triage.buckets.board import Board
from triage.github.issue import IssueState
from triage.github.replies import awaiting_reply, merged_fixes
from triage.history.since_baseline import Arrival, SinceBaseline
from triage.issue_map import IssueRef
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.overview.night import Night

Reason = Literal[
    "new",
    "came-back",
    "needs-reply",
    "closed-but-failing",
    "open-but-passing",
    "unowned",
    "unfiled",
    "fix-merged",
]
REASONS: tuple[Reason, ...] = get_args(Reason)  # Most urgent first.
NEXT_STEPS: dict[Reason, str] = {
    "new": "not in the previous run",
    "came-back": "gone in the previous run, but seen before",
    "needs-reply": "answer the comment on its issue, or dismiss it",
    "closed-but-failing": "reopen the issue, or link another",
    "open-but-passing": "its cases got past the failure: close the issue",
    "unowned": "assign it",
    "unfiled": "file or link an issue",
    "fix-merged": "waiting for a compiler that has it",
}

Issues = Mapping[IssueRef, IssueState]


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
            failing and not bucket.owners,
            failing and not bucket.issues,
            bool(merged_fixes(bucket, issues)),
        )
        if any(holds) and not bucket.muted:
            found[bucket.id] = tuple(r for r, held in zip(REASONS, holds, strict=True) if held)
    return found


def inbox(known: Iterable[Bucket], reasons: Mapping[str, tuple[Reason, ...]]) -> list[Bucket]:
    """Most urgent first, then largest first."""
    listed = (bucket for bucket in known if bucket.id in reasons)
    return sorted(listed, key=lambda bucket: REASONS.index(reasons[bucket.id][0]))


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


@dataclass(frozen=True)
class Load:
    owner: str  # Empty for nobody.
    buckets: tuple[Bucket, ...]

    @property
    def failures(self) -> int:
        return sum(bucket.count for bucket in self.buckets)

    @property
    def unfiled(self) -> int:
        return sum(not bucket.issues for bucket in self.buckets)


def loads(buckets: Iterable[Bucket]) -> list[Load]:
    """Heaviest first. A bucket counts in full for each of its owners; a muted one for nobody."""
    held: dict[str, list[Bucket]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for bucket in buckets:
        for login in () if bucket.muted else bucket.owners or ("",):
            held[spellings.setdefault(login.casefold(), login)].append(bucket)
    found = (Load(owner, tuple(buckets)) for owner, buckets in held.items())
    return sorted(found, key=lambda load: (-load.failures, load.owner.casefold()))


def read_inbox(
    workspace: Workspace, board: Board
) -> tuple[SinceBaseline, dict[str, tuple[Reason, ...]]]:
    """All of it at once, with the issues' states as the last sync saw them."""
    from triage.github.known import known_issues
    from triage.history.index import open_index
    from triage.history.since_baseline import read_since_baseline

    *_, past = read_since_baseline(board, open_index(workspace, board.issue_map))
    issues = known_issues(workspace)
    passing = passing_buckets(workspace, board, emptied_with_open_issue(board.known, issues))
    return past, reasons_by_bucket(board.known, past.arrival, issues, passing)


class InboxItem(NamedTuple):
    bucket: Bucket
    reasons: tuple[Reason, ...]
    change: int  # In failures, since the baseline.
    in_outage: bool = False  # All of its failures are an outage's.


def run_inbox(workspace: Workspace, board: Board) -> list[InboxItem]:
    past, reasons = read_inbox(workspace, board)
    return [InboxItem(b, reasons[b.id], past.delta(b)) for b in inbox(board.known, reasons)]


def night_inbox(workspace: Workspace, night: "Night") -> list[InboxItem]:
    """Over all of its runs. What only an outage has comes last, however new."""
    from triage.github.known import known_issues

    board, issues = night.runs[0].board, known_issues(workspace)
    passing = passing_buckets(workspace, board, emptied_with_open_issue(night.known, issues))
    reasons = reasons_by_bucket(night.known, night.arrival, issues, passing)
    pasts = [run.past.since_baseline for run in night.runs]
    items = [
        InboxItem(bucket, reasons[bucket.id], found.change, not found.own)
        if (found := night.by_id.get(bucket.id))
        else InboxItem(bucket, reasons[bucket.id], sum(past.delta(bucket) for past in pasts))
        for bucket in inbox(night.known, reasons)
    ]
    return sorted(items, key=lambda item: item.in_outage)
