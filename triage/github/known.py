"""The last known states of linked issues, for the next sync and for front ends that are offline."""

import logging
from collections.abc import Container, Iterable
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from runner.errors import InputError
from runner.files import write_atomic
from triage.github.access import api_url
from triage.github.issue import IssueState
from triage.issue_map.names import IssueRef
from triage.workspace import Workspace

FORMAT_VERSION = 1

_log = logging.getLogger(__name__)


class _Stored(Struct):
    version: int
    server: str
    issues: list[IssueState]


def known_issues(workspace: Workspace) -> dict[IssueRef, IssueState]:
    """Contacts nothing. A file that is damaged, or is from another server, counts as empty."""
    try:
        stored = msgspec.json.decode(known_issues_path(workspace).read_bytes(), type=_Stored)
        usable = (stored.version, stored.server) == (FORMAT_VERSION, api_url())
    except (OSError, ValueError, msgspec.DecodeError, InputError):
        return {}
    return {issue.ref: issue for issue in stored.issues} if usable else {}


def remember(workspace: Workspace, issues: Iterable[IssueState], *, only: bool = False) -> None:
    """Add to what is known or, with `only`, replace it."""
    merged = ({} if only else known_issues(workspace)) | {issue.ref: issue for issue in issues}
    stored = _Stored(FORMAT_VERSION, api_url(), list(merged.values()))
    try:
        workspace.ensure_state()
        write_atomic(known_issues_path(workspace), msgspec.json.encode(stored), durable=False)
    except OSError as error:
        _log.warning(
            "could not keep issue states in %s: %s", known_issues_path(workspace), error.strerror
        )


def remember_writes(
    workspace: Workspace, issues: Iterable[IssueState], answered: Container[IssueRef]
) -> None:
    """A write's reply tells nothing of comments or fixes, so what was heard of those stays."""
    known = known_issues(workspace)

    def with_heard(issue: IssueState) -> IssueState:
        old = known.get(issue.ref)
        if not old or issue.ref in answered:
            return issue
        return replace(issue, heard=old.heard, fix=old.fix if issue.label == "closed" else None)

    remember(workspace, map(with_heard, issues))


def known_issues_path(workspace: Workspace) -> Path:
    return workspace.state / "github-issues.json"
