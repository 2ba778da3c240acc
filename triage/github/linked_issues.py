"""What a bucket's linked issues say about it. The plan and the tracker must agree on these."""

from collections.abc import Mapping, Sequence

from triage.github.issue import IssueState
from triage.github.owners import canonical
from triage.github.views import TrackerRow
from triage.issue_map import IssueRef


def closed_but_failing(
    refs: Sequence[IssueRef], managed: IssueRef | None, issues: Mapping[IssueRef, IssueState]
) -> list[IssueRef]:
    """For a bucket that fails. A merged fix explains them all."""
    return [] if awaiting_compiler(refs, managed, issues) else _done(refs, managed, issues)


def awaiting_compiler(
    refs: Sequence[IssueRef], managed: IssueRef | None, issues: Mapping[IssueRef, IssueState]
) -> dict[IssueRef, str]:
    """For a bucket that fails: each merged pull request, by the issue that it closed."""
    done = (issues[ref] for ref in _done(refs, managed, issues))
    return {issue.ref: issue.fix.pull for issue in done if issue.fix and not issue.fix.shipped}


def _done(
    refs: Sequence[IssueRef], managed: IssueRef | None, issues: Mapping[IssueRef, IssueState]
) -> list[IssueRef]:
    """Old tickets beside an open one are history, not a surprise."""
    done = [ref for ref in refs if ref in issues and issues[ref].label in ("closed", "merged")]
    if any(ref not in issues or issues[ref].is_open for ref in refs):
        return [ref for ref in done if ref == managed]
    return done


def shown_owners(row: TrackerRow, issues: Mapping[IssueRef, IssueState]) -> tuple[str, ...]:
    """A bucket's owners or, failing that, whoever has its other issues: the open ones first."""
    others = [issues[ref] for ref in row.issues if ref in issues and ref != row.managed]
    return (
        row.owners
        or canonical(login for issue in others if issue.is_open for login in issue.assignees)
        or canonical(login for issue in others for login in issue.assignees)
    )
