"""What has happened to each owner's buckets that they have not been told."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, NamedTuple, get_args

from triage import inbox
from triage.buckets import Bucket
from triage.buckets.loads import loads
from triage.github.known import known_issues
from triage.github.linked_issues import closed_but_failing
from triage.github.replies import FIX_MERGED, awaiting_reply, merged_fixes
from triage.history.index import Index
from triage.issue_map import IssueRef
from triage.issue_map.schema import Told, ToldBucket
from triage.issue_map.told import last_told
from triage.overview.night import Night
from triage.snapshots import Snapshot
from triage.text import plural
from triage.text.times import days_since, format_day
from triage.workspace import Workspace

QUIET_DAYS = 30  # Of an open issue.
UNFILED_DAYS = 14

NewsKind = Literal["reply", "fix", "new", "grown", "stale"]
_KINDS = get_args(NewsKind)  # Most urgent first.
_PASSING = "passing"
_CASES_NAMED = 3


class Quoted(NamedTuple):
    """Text from a log, a comment or a name, which must never be taken for markup."""

    text: str


class News(NamedTuple):
    kind: NewsKind
    parts: tuple[str | Quoted | IssueRef, ...]  # Of one sentence.
    key: str = ""  # Of a state that lasts, so that it is said once.


class BucketNews(NamedTuple):
    bucket: Bucket
    news: list[News]  # Never empty.
    record: ToldBucket  # What the owner will have been told.


class OwnerDigest(NamedTuple):
    owner: str
    buckets: list[BucketNews]  # Most urgent first, and never empty.
    runs: dict[str, datetime]  # The night that it is about.


class _OwnFailure(NamedTuple):
    """One outside an outage."""

    run: Snapshot
    case: str
    since: datetime
    flaky: bool


def read_digests(workspace: Workspace, night: Night, index: Index) -> list[OwnerDigest]:
    """For the owners who have news. It contacts nothing, and uses up nothing."""
    desk = _Desk(workspace, night, index)
    runs = {run.snapshot.kind_name: run.snapshot.info.time for run in night.runs}
    digests = []
    for load in (load for load in loads(night.known) if load.owner):
        told = last_told(index.issue_map, load.owner)
        found = (desk.news_of(bucket, told.get(bucket.id)) for bucket in load.buckets)
        if listed := sorted(filter(None, found), key=_urgency):
            digests.append(OwnerDigest(load.owner, listed, runs))
    return sorted(digests, key=lambda digest: digest.owner.casefold())


def _urgency(item: BucketNews) -> tuple[int, bool, int]:
    first = _KINDS.index(item.news[0].kind)
    return first, item.bucket.priority != "high", -item.record.count


@dataclass
class _Desk:
    workspace: Workspace
    night: Night
    index: Index

    def __post_init__(self) -> None:
        self.issues = known_issues(self.workspace)
        emptied = inbox.emptied_with_open_issue(self.night.known, self.issues)
        self.passing = inbox.passing_buckets(self.workspace, self.night.runs[0].board, emptied)
        self.failures: dict[str, list[_OwnFailure]] = {}
        for run in self.night.runs:
            for case, began in self.index.failing_since(run.snapshot).items():
                if case not in run.past.in_outage:
                    flaky = run.snapshot.results[case].flaky
                    own = _OwnFailure(run.snapshot, case, began.info.time, flaky)
                    self.failures.setdefault(run.board.bucket_of[case].id, []).append(own)

    def news_of(self, bucket: Bucket, told: tuple[Told, ToldBucket] | None) -> BucketNews | None:
        failures = self.failures.get(bucket.id, [])
        runs = {failure.run.id: failure.run for failure in failures}.values()
        bucket = bucket.as_of([(run, sum(f.run is run for f in failures)) for run in runs])
        if bucket.muted:
            return None
        said = told[1].said if told else ()
        states = [*self._heard(bucket), *(self._stale(bucket, failures) if failures else ())]
        news = [*self._growth(failures, told), *(one for one in states if one.key not in said)]
        if not news:
            return None
        # What can't be seen tonight is not over, and must not be said again tomorrow.
        unread = any(ref not in self.issues for ref in bucket.issues)
        kept = [
            key for key in said if (not failures if key == _PASSING else unread or not failures)
        ]
        keys = tuple(sorted({*kept, *(one.key for one in states)}))
        news.sort(key=lambda one: _KINDS.index(one.kind))
        return BucketNews(bucket, news, ToldBucket(len(failures), keys))

    def _growth(
        self, failures: Sequence[_OwnFailure], told: tuple[Told, ToldBucket] | None
    ) -> Iterator[News]:
        if failures and not told:
            first = format_day(min(failure.since for failure in failures))
            yield News("new", (f"New to you, and failing since {first}: ", *_named(failures)))
        elif told and (joined := self._joined(failures, told[0].runs, told[1].count)):
            count, cases = joined
            if count == len(failures):
                yield News("new", ("Failing again: ", *_named(cases)))
            else:
                which = ": " if count == len(cases) else ", among "
                yield News("grown", (f"Grew by {plural(count, 'failure')}{which}", *_named(cases)))

    def _joined(
        self, failures: Sequence[_OwnFailure], seen: Mapping[str, datetime], before: int
    ) -> tuple[int, list[_OwnFailure]] | None:
        """By history, so that what a proof or a rule moved here is no news, and churn is."""
        last = max(seen.values(), default=datetime.min.replace(tzinfo=UTC))
        later = [f for f in failures if f.since > seen.get(f.run.kind_name, last) and not f.flaky]
        reach = {s.kind: s.info.time for s in reversed(self.index.snapshots) if not s.info.partial}
        sure = [
            f for f in later if reach.get(f.run.kind, f.since) <= seen.get(f.run.kind_name, last)
        ]
        # If the run that they were told of is gone, as in a fresh checkout, only counts can tell.
        count = max(len(sure), min(len(later), len(failures) - before))
        return (count, sure if count == len(sure) else later) if count else None

    def _heard(self, bucket: Bucket) -> Iterator[News]:
        if reply := awaiting_reply(bucket, self.issues):
            who = Quoted(reply.author), " wrote on ", reply.issue, ": "
            yield News(
                "reply", ("Needs a reply: ", *who, Quoted(reply.opening)), f"reply {reply.id}"
            )
        for pull in dict.fromkeys(merged_fixes(bucket, self.issues).values()):
            command = Quoted(f"triage verify {bucket.short_id}")
            words = f"{FIX_MERGED.capitalize()}: ", IssueRef.parse(pull), ". To confirm: ", command
            yield News("fix", words, f"fix {pull}")
        if bucket.id in self.passing:
            advice = "Every case got past this failure. Confirm the fix, and close the issue."
            yield News("fix", (advice,), _PASSING)

    def _stale(self, bucket: Bucket, failures: Sequence[_OwnFailure]) -> Iterator[News]:
        for ref in closed_but_failing(bucket.issues, bucket.managed, self.issues):
            yield News("stale", ("Still failing, though ", ref, " is closed."), f"closed {ref}")
        if bucket.mute_ended and (end := bucket.muted_until):
            # The key tells this mute from the next, whose end is news again.
            key = " ".join([f"muted {end}", *map(str, (end.grows_past or {}).values())])
            yield News("stale", ("Its mute ended: ", Quoted(bucket.mute_ended)), key)
        if bucket.priority == "low":
            return
        for ref in bucket.issues:
            if (issue := self.issues.get(ref)) and issue.is_open and issue.updated:
                updated = datetime.fromtimestamp(issue.updated, UTC)
                if days_since(updated) >= QUIET_DAYS:
                    day = format_day(updated)
                    words = "Nothing has happened on ", ref, f" since {day}."
                    yield News("stale", words, f"quiet {ref} {day}")
        if not bucket.issues and days_since(min(f.since for f in failures)) >= UNFILED_DAYS:
            yield News("stale", (f"No issue after {UNFILED_DAYS} days.",), "unfiled")


def _named(failures: Sequence[_OwnFailure]) -> Iterator[str | Quoted]:
    cases = list(dict.fromkeys(failure.case for failure in failures))
    for number, case in enumerate(cases[:_CASES_NAMED]):
        yield from (", " * bool(number), Quoted(case))
    if more := len(cases[_CASES_NAMED:]):
        yield f" and {more:,} more"
