"""Learning the present state of many issues in few requests."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date

from msgspec.structs import replace

from triage.github.client import PAGE_SIZE, Client
from triage.github.errors import GitHubError, RegionError
from triage.github.issue import IssueState
from triage.github.region import Region
from triage.github.state import TrackerState, digest
from triage.issue_map import IssueRef

FEW = 12  # So few issues are simply read one by one.
SPOT_CHECKS = 6  # Lists don't show transfers and deletions, so each sync reads some by number.
LIST_LAG = 60.0
MAX_DUPLICATE_CHAIN = 5


@dataclass
class IssuesRead:
    """By the name that each issue was asked for under."""

    issues: dict[IssueRef, IssueState] = field(default_factory=dict)
    errors: dict[IssueRef, str] = field(default_factory=dict)  # Its state above may be stale.
    originals: dict[IssueRef, IssueState] = field(default_factory=dict)  # Of the duplicates.
    before: dict[IssueRef, IssueState] = field(default_factory=dict)  # Here, or to a tracker.
    notes: list[str] = field(default_factory=list)

    def by_present_name(self) -> dict[IssueRef, IssueState]:
        return {i.ref: i for i in (*self.issues.values(), *self.originals.values())}


def read_issues(
    client: Client,
    known: Mapping[IssueRef, IssueState],
    trackers: Collection[IssueRef],
    linked: Collection[IssueRef],
    managed: Collection[IssueRef],
    *,
    read_all: bool = False,
) -> IssuesRead:
    """`known` and the trackers' own records spare requests. Managed issues get their bodies."""
    reader = _IssueReader(client, dict(known))
    for ref in trackers:
        reader.read(ref)
        reader.learn_from_tracker(ref)
    wanted = sorted(set(linked) - set(trackers))
    if len(wanted) > FEW and not read_all:
        reader.list_many(wanted, managed)
    for ref in wanted:
        if ref not in reader.found.issues:
            reader.read(ref)
    for ref in wanted:
        reader.follow_duplicate(ref)
    reader.found.before = reader.known
    return reader.found


@dataclass
class _IssueReader:
    client: Client
    known: dict[IssueRef, IssueState]
    found: IssuesRead = field(default_factory=IssuesRead)

    def read(self, ref: IssueRef) -> None:
        try:
            self._keep(ref, self.client.issue_or_pull_request(ref))
        except GitHubError as error:
            self.found.errors[ref] = str(error)
            if ref in self.known:
                self.found.issues[ref] = self.known[ref]

    def learn_from_tracker(self, ref: IssueRef) -> None:
        """A fresh checkout knows nothing, but the tracker recorded its links when last written."""
        tracker = self.found.issues.get(ref)
        try:
            state = Region.find(tracker.body or "").state if tracker else None
        except RegionError:
            return  # The plan reports it.
        for issue in _recorded_in(state) if isinstance(state, TrackerState) else ():
            old = self.known.get(issue.ref)
            if not old or old.known_at < issue.known_at:
                self.known[issue.ref] = replace(issue, heard=old.heard if old else None)

    def list_many(self, wanted: list[IssueRef], managed: Collection[IssueRef]) -> None:
        by_repo = defaultdict(set)
        for ref in wanted:
            by_repo[ref.repo.lower()].add(ref)
        for repo, refs in by_repo.items():
            # Whatever listing leaves out is read by number, which also tells what is wrong.
            with suppress(GitHubError):
                if len(refs) > 1:
                    self._catch_up(repo, refs & self.known.keys(), managed)
                    self._scan(repo, refs - self.found.issues.keys())
                    self._fetch_bodies(repo, refs.intersection(managed))
        for ref in managed:
            if ref in self.found.issues and self.found.issues[ref].body is None:
                del self.found.issues[ref]
        listed = [self.found.issues[ref] for ref in wanted if ref in self.found.issues]
        # The date varies the choice for a checkout that doesn't remember the last one.
        listed.sort(key=lambda issue: (issue.read_at, digest(str(issue.ref), date.today())))
        for issue in listed[:SPOT_CHECKS]:
            self.read(issue.ref)

    def follow_duplicate(self, ref: IssueRef) -> None:
        if ref in self.found.errors:
            return
        try:
            issue = self.found.issues[ref] = self._with_duplicate_of(self.found.issues[ref])
            seen = {issue.ref}
            while issue.duplicate_of:
                original = self.client.issue_or_pull_request(IssueRef.parse(issue.duplicate_of))
                if original.ref in seen or len(seen) > MAX_DUPLICATE_CHAIN:
                    return  # There is no original to speak of.
                seen.add(original.ref)
                issue = self._with_duplicate_of(original)
            if len(seen) > 1 and issue.label != "deleted":
                self.found.originals[ref] = issue
        except GitHubError as error:
            self.found.errors[ref] = f"can't follow it to the issue that it duplicates: {error}"

    def _with_duplicate_of(self, issue: IssueState) -> IssueState:
        # Before GitHub had a reason for it, duplicates were closed as not planned.
        if issue.duplicate_of is None and issue.label in ("duplicate", "not planned"):
            return replace(issue, duplicate_of=str(self.client.duplicate_of(issue) or ""))
        return issue

    def _keep(self, ref: IssueRef, issue: IssueState) -> None:
        if old := self.known.get(ref):
            if not issue.read_at and issue.updated < old.updated:
                issue = replace(old, known_at=issue.known_at)  # The list lags behind.
            elif _version(issue) == _version(old):
                issue = replace(issue, duplicate_of=old.duplicate_of)
            issue = replace(issue, read_at=issue.read_at or old.read_at)
        self.found.issues[ref] = issue

    def _catch_up(self, repo: str, refs: set[IssueRef], managed: Collection[IssueRef]) -> None:
        """List what changed since `refs` were last known, unless reading each would be cheaper."""
        if not refs:
            return
        since = min(self.known[ref].known_at for ref in refs)
        began, overlap = 0.0, 0
        pages = self.client.pages(repo, since - LIST_LAG, sort="updated", direction="desc")
        for count, page in enumerate(pages, 1):
            began = began or self.client.transport.last_reply_time
            if not self._take(page, repo, refs) or count > len(refs):
                return
            # The overlap is only for what an earlier list showed late, which is little.
            overlap += bool(page) and page[-1].updated < since
            if overlap == 2:
                break
            # In a busy repository the list has no bound, but asking about ours alone has.
            if count == 2 + len(refs) // PAGE_SIZE and len(page) == PAGE_SIZE:
                left = refs - self.found.issues.keys()
                if len(changed := self._changed(repo, left, managed)) <= FEW:
                    refs = refs - changed
                    break
        for ref in refs - self.found.issues.keys():
            self.found.issues[ref] = replace(self.known[ref], known_at=began)

    def _changed(
        self, repo: str, refs: set[IssueRef], managed: Collection[IssueRef]
    ) -> set[IssueRef]:
        """Those that may differ from what is known."""
        times = self.client.update_times(repo, sorted(ref.number for ref in refs))

        def is_current(issue: IssueState) -> bool:
            # Times are whole seconds, so an edit in the second that it was read leaves no trace.
            read_again = issue.ref in managed and issue.body is None
            settled = issue.updated < issue.known_at or read_again
            return settled and times.get(issue.ref.number) == int(issue.updated)

        return {ref for ref in refs if not is_current(self.known[ref])}

    def _scan(self, repo: str, refs: set[IssueRef]) -> None:
        """Look for issues never seen before, for as long as that beats reading each."""
        if len(refs) <= FEW:
            return
        for count, page in enumerate(self.client.pages(repo, sort="created", direction="desc"), 1):
            if not self._take(page, repo, refs):
                return
            left = refs - self.found.issues.keys()
            if not page or not left or count >= len(left):
                return
            if page[-1].ref.number < min(ref.number for ref in left):
                return

    def _fetch_bodies(self, repo: str, refs: set[IssueRef]) -> None:
        """Sync writes issues in bursts, so a page from one's time of update holds many more."""
        issues = self.found.issues
        lacking = [ref for ref in refs if ref in issues and issues[ref].body is None]
        for ref in sorted(lacking, key=lambda ref: issues[ref].updated):
            if issues[ref].body is not None or not issues[ref].updated:
                continue
            pages = self.client.pages(
                repo, issues[ref].updated - 1, sort="updated", direction="asc"
            )
            for count, page in enumerate(pages, 1):
                self._take(page, repo, refs)
                # More than a page of issues can share one second, which is all a tracker records.
                passed = not page or int(page[-1].updated) > issues[ref].updated
                if issues[ref].body is not None or passed or count >= FEW:
                    break

    def _take(self, page: list[IssueState], repo: str, refs: set[IssueRef]) -> bool:
        """False if the repository has been renamed, so that the list can't be matched."""
        for issue in page:
            if issue.ref in refs:
                self._keep(issue.ref, issue)
        return all(issue.ref.repo.lower() == repo for issue in page)


def _version(issue: IssueState) -> object:
    return issue.updated, issue.label, issue.comments


def _recorded_in(state: TrackerState) -> Iterable[IssueState]:
    for repo, links in state.links.items():
        for number, link in links.items():
            yield IssueState(
                IssueRef(repo, number),
                link.label,
                assignees=link.assignees,
                updated=link.updated,
                known_at=state.known_at,
                duplicate_of="",
                fix=state.fixes.get(f"{repo}#{number}"),
            )
