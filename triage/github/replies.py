"""What came back on a bucket's issues, as the last sync heard it. Nothing here contacts GitHub."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from runner.errors import InputError
from triage.buckets import Bucket
from triage.github.issue import IssueState, issue_url
from triage.github.owners import canonical
from triage.issue_map import Decisions, Edit, IssueRef, edits
from triage.text import clip, printable
from triage.text.times import format_time

FIX_MERGED = "fix merged, waiting for a compiler that has it"

_Issues = Mapping[IssueRef, IssueState]


@dataclass(frozen=True)
class LastWord:
    """The last word on a managed issue. Anyone may have written `text`: it is never markup."""

    issue: IssueRef
    id: int  # GitHub's, which is larger for a later comment.
    author: str
    time: datetime
    text: str

    @property
    def url(self) -> str:
        return f"{issue_url(self.issue)}#issuecomment-{self.id}"

    @property
    def heading(self) -> str:
        return f"Needs reply: {self.author} on {self.issue}, {format_time(self.time)}"

    @property
    def opening(self) -> str:
        """For a line of its own."""
        return clip(" ".join(self.text.split()), 100)

    def as_json(self) -> dict[str, object]:
        when = self.time.isoformat()
        return vars(self) | {"issue": str(self.issue), "time": when, "url": self.url}


def awaiting_reply(bucket: Bucket, issues: _Issues) -> LastWord | None:
    """None if an owner had the last word, it was dismissed, or the matter is closed and gone."""
    return unanswered(bucket, issues, failing=bool(bucket.failures))


def unanswered(bucket: Bucket | Decisions, issues: _Issues, *, failing: bool) -> LastWord | None:
    issue = issues.get(bucket.managed) if bucket.managed else None
    if not (issue and issue.heard and (word := issue.heard.last_word)):
        return None
    # Whoever has just assigned themselves is an owner once the sync is applied.
    owners = canonical([*bucket.owners, *issue.assignees])
    if word.id <= bucket.dismissed or word.author.lower() in owners:
        return None
    if not (issue.is_open or failing):
        return None
    time, text = datetime.fromtimestamp(word.time, UTC), printable(word.body).strip()
    return LastWord(issue.ref, word.id, word.author or "a deleted account", time, text)


def dismiss_reply(bucket: Bucket, issues: _Issues) -> Edit:
    """Until a newer comment comes."""
    if not (reply := awaiting_reply(bucket, issues)):
        raise InputError(f"{bucket.id} has no comment that needs a reply, as of the last sync")
    return edits.set_dismissed(bucket, reply.id)


def merged_fixes(bucket: Bucket, issues: _Issues) -> dict[IssueRef, str]:
    """While it still fails: the merged pull request, as `OWNER/REPO#N`, by the issue it closed."""
    if not (bucket.failures and any(ref in issues and issues[ref].fix for ref in bucket.issues)):
        return {}
    from triage.github.linked_issues import awaiting_compiler

    return awaiting_compiler(bucket.issues, bucket.managed, issues)


def describe_fixes(bucket: Bucket, issues: _Issues) -> str:
    pulls = dict.fromkeys(merged_fixes(bucket, issues).values())
    return f"{FIX_MERGED}: {', '.join(pulls)}" if pulls else ""


def as_json(bucket: Bucket, issues: _Issues) -> dict[str, object]:
    reply, fixes = awaiting_reply(bucket, issues), merged_fixes(bucket, issues)
    return {
        "needs_reply": reply and reply.as_json(),
        "fix_merged": {str(ref): pull for ref, pull in fixes.items()},
    }
