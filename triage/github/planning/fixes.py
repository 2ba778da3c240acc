"""Whether a merged fix is in the compiler that still fails, so that the waiting is over."""

from collections.abc import Iterator

from msgspec.structs import replace

from triage.github.client import Client
from triage.github.errors import GitHubError
from triage.github.issue import IssueState
from triage.github.linked_issues import awaiting_compiler
from triage.github.planning.inputs import SyncInputs
from triage.issue_map import IssueRef

MOST_CHECKED = 5  # For each sync. An answer is kept until the compiler changes.


def check_fixes(inputs: SyncInputs, client: Client) -> list[IssueState]:
    """The issues of which something was learned."""
    checked = []
    for ref, compiler in list(dict(_unchecked(inputs)).items())[:MOST_CHECKED]:
        issue = inputs.issues[ref]
        assert issue.fix, "it awaits a compiler"
        try:
            shipped = client.has_commit(
                IssueRef.parse(issue.fix.pull).repo, compiler, issue.fix.commit
            )
        except GitHubError:
            continue  # The next sync asks again.
        checked.append(replace(issue, fix=replace(issue.fix, compiler=compiler, shipped=shipped)))
    return checked


def _unchecked(inputs: SyncInputs) -> Iterator[tuple[IssueRef, str]]:
    """Each with the compiler of the newest run in which its bucket fails."""
    feeds = sorted(inputs.feeds.by_key.values(), key=lambda feed: -feed.time)
    for bucket in inputs.issue_map.buckets:
        for ref in awaiting_compiler(bucket.issues, bucket.managed, inputs.issues):
            failing = (feed for feed in feeds if bucket.id in feed.buckets())
            compiler = next((feed.current.info.compiler_commit for feed in failing), "")
            fix = inputs.issues[ref].fix
            if fix and fix.commit and compiler not in ("", fix.compiler):
                yield ref, compiler
