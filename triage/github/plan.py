"""What a sync or a filing will do, as data. Making a plan writes nothing to GitHub or the map."""

from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from triage.buckets import Bucket
from triage.github.issue import IssueState, Label
from triage.github.owners import without
from triage.github.region import without_markers
from triage.github.replies import LastWord
from triage.github.state import BucketState, Shown
from triage.github.views import TrackerView
from triage.issue_map import Decisions, IssueRef
from triage.text.markdown import code_span

StateTurn = Literal["close", "reopen"]


@dataclass(frozen=True)
class Relink:
    """The map names an issue that has been replaced by another."""

    old: IssueRef
    new: IssueRef
    why: Literal["moved", "duplicate"]


@dataclass(frozen=True)
class LikelyDuplicate:
    issue: IssueState
    why: str
    same_title: bool = False


@dataclass(frozen=True)
class Filing:
    """A new issue, for a bucket or to be a tracker."""

    repo: str
    title: str
    body: str
    key: str  # In its marker.
    existing: IssueState | None  # An earlier attempt made it already, so it is adopted.
    bucket: Bucket | None = None
    labels: tuple[str, ...] = ()
    suggested: tuple[str, ...] = ()
    duplicates: tuple[LikelyDuplicate, ...] = ()
    searched: bool = False  # Whether every repository could be searched for them.
    flaw: str = ""  # What is wrong with a person's edits, which keeps it from being filed.


@dataclass(frozen=True)
class Claim:
    """Owners that changed on GitHub, to be taken into the map."""

    buckets: tuple[Decisions, ...]
    added: tuple[str, ...]
    removed: tuple[str, ...]
    count: int

    def applied_to(self, owners: tuple[str, ...]) -> tuple[str, ...]:
        return (*without(owners, self.removed), *without(self.added, owners))


@dataclass(frozen=True)
class IssueUpdate:
    """Changes to a managed issue. They are made in this order, and the body comes last."""

    seen: IssueState
    title: str  # The bucket's.
    claim: Claim | None
    unassign: tuple[str, ...]
    assign: tuple[str, ...]
    turn: StateTurn | None
    comment: str
    text: str
    state: BucketState  # If GitHub takes every login.
    new_title: str = ""  # For the issue, written with its body.

    @property
    def foreseen(self) -> IssueState:
        """The issue as it will be, but for its body."""
        assignees = (*without(self.seen.assignees, self.unassign), *self.assign)
        after = replace(self.seen, assignees=assignees)
        if self.turn:
            label: Label = "closed" if self.turn == "close" else "open"
            return replace(after, label=label, heard=None, fix=None)
        return after


@dataclass(frozen=True)
class TrackerUpdate:
    """Rendered again when it is applied, with the numbers and states that came about."""

    seen: IssueState
    view: TrackerView
    runs: dict[str, Shown]
    body: str  # If all goes as planned.
    rewrite: bool = False  # Even if only dates and links to logs differ.


@dataclass
class Plan:
    relinks: list[Relink] = field(default_factory=list)
    filings: list[Filing] = field(default_factory=list)
    updates: list[IssueUpdate] = field(default_factory=list)
    trackers: list[TrackerUpdate] = field(default_factory=list)
    closed_but_failing: list[IssueRef] = field(default_factory=list)
    fix_merged: dict[IssueRef, str] = field(default_factory=dict)  # Its pull request, by issue.
    replies: list[LastWord] = field(default_factory=list)
    open_but_passing: list[IssueRef] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # Worth knowing.
    problems: list[str] = field(default_factory=list)  # What can't be done; the rest still is.
    issues: dict[IssueRef, IssueState] = field(default_factory=dict)  # The linked ones, as seen.
    authors: tuple[str, ...] = ()  # Besides the token's own account, whose markers are believed.

    @property
    def foreseen_issues(self) -> dict[IssueRef, IssueState]:
        return self.issues | {update.seen.ref: update.foreseen for update in self.updates}

    @property
    def empty(self) -> bool:
        return not (self.relinks or self.filings or self.updates or self.trackers)

    @property
    def markdown(self) -> str:
        """The new issues and trackers as they will read."""
        drafts = [f"# {code_span(filing.title)}\n\n{filing.body}" for filing in self.filings]
        pages = [*drafts, *(update.body for update in self.trackers)]
        return "\n\n---\n\n".join(map(without_markers, pages))
