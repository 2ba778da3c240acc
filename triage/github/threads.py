"""What was said on an issue, and which pull request closed it, from either of GitHub's APIs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from triage.github.client import NOT_GITHUB, PAGE_SIZE, Client
from triage.github.errors import GitHubError
from triage.github.issue import Comment, IssueState, MergedFix, seconds
from triage.issue_map.names import IssueRef

LATEST_COMMENTS = 10

_QUERY = """query { %s }
fragment said on Issue { comments(last: %d) { nodes {
  fullDatabaseId body createdAt isMinimized viewerDidAuthor author { __typename login } } } }
fragment closed on Issue {
  timelineItems(last: 2, itemTypes: [CLOSED_EVENT, REOPENED_EVENT]) { nodes {
    ... on ReopenedEvent { createdAt }
    ... on ClosedEvent { closer {
      ...pull ... on Commit { associatedPullRequests(first: 1) { nodes { ...pull } } } } } } }
  closedByPullRequestsReferences(last: 5, includeClosedPrs: true) { nodes { ...pull } } }
fragment pull on PullRequest { url mergedAt mergeCommit { oid } }"""
_FIELD = (
    'i%d: repository(owner: "%s", name: "%s") { issue(number: %d) { '
    "...said @include(if: %s) ...closed @include(if: %s) } }"
)
_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +([\w./:#-]{0,250}\d)", re.I)
_MISSHAPEN = (KeyError, TypeError, ValueError, AttributeError)


@dataclass(frozen=True)
class Question:
    issue: IssueState
    comments: bool
    fix: bool


@dataclass(frozen=True)
class Thread:
    comments: Sequence[Comment] = ()  # The latest, oldest first. Hidden ones are left out.
    fix: MergedFix | None = None


def ask_graphql(client: Client, questions: Sequence[Question]) -> dict[IssueRef, Thread]:
    """A page of issues for each request. It leaves out those that the server can't tell of."""
    threads = {}
    for start in range(0, len(questions), PAGE_SIZE):
        page = questions[start : start + PAGE_SIZE]
        fields = " ".join(_field(number, question) for number, question in enumerate(page))
        data = client.graphql(_QUERY % (fields, LATEST_COMMENTS), {})
        if not isinstance(data, dict):
            break
        for number, question in enumerate(page):
            try:
                issue = data[f"i{number}"]["issue"]
                comments = list(_comments(issue)) if question.comments else []
                threads[question.issue.ref] = Thread(
                    comments, _closer(issue) if question.fix else None
                )
            except _MISSHAPEN:
                continue
    return threads


def ask_rest(client: Client, question: Question) -> Thread:
    ref = question.issue.ref
    try:
        comments = client.comments(ref) if question.comments else []
        return Thread(comments, _closer_in(client.timeline(ref), ref) if question.fix else None)
    except _MISSHAPEN as error:
        raise GitHubError(NOT_GITHUB) from error


def _field(number: int, question: Question) -> str:
    ref = question.issue.ref  # Its name has no character that GraphQL would need escaped.
    wanted = (str(flag).lower() for flag in (question.comments, question.fix))
    return _FIELD % (number, *ref.repo.split("/"), ref.number, *wanted)


def _comments(issue: Any) -> Iterator[Comment]:
    for node in issue["comments"]["nodes"]:
        if node and not node["isMinimized"]:
            author = node["author"] or {}
            yield Comment(
                id=int(node["fullDatabaseId"]),
                author=author.get("login", ""),
                body=node["body"],
                time=seconds(node["createdAt"]),
                by_bot=author.get("__typename") == "Bot",
                by_us=node["viewerDidAuthor"],
            )


def _closer(issue: Any) -> MergedFix | None:
    """What closed it last or, if a person did, a linked one merged since it was last reopened."""
    events = [event for event in issue["timelineItems"]["nodes"] if event]
    closer = (events[-1].get("closer") if events else None) or {}
    closing = closer.get("associatedPullRequests", {"nodes": [closer]})["nodes"]
    reopened = max((seconds(e["createdAt"]) for e in events if "createdAt" in e), default=0.0)
    for pulls, since in (
        (closing, 0),
        (issue["closedByPullRequestsReferences"]["nodes"], reopened),
    ):
        fixes = [
            _fix(pull["url"], pull["mergedAt"], (pull["mergeCommit"] or {}).get("oid", ""))
            for pull in pulls
            if pull and pull.get("mergedAt")
        ]
        if fix := _latest(fixes, since):
            return fix
    return None


def _closer_in(timeline: Sequence[Any], ref: IssueRef) -> MergedFix | None:
    """REST names no closer, but shows the pull requests that mention the issue, and their words."""
    fixes, reopened = [], 0.0
    for event in timeline:
        if event.get("event") == "reopened":
            reopened = seconds(event["created_at"])
        source = (event.get("source") or {}).get("issue") or {}
        if merged := (source.get("pull_request") or {}).get("merged_at"):
            fix = _fix(source["html_url"], merged)
            if ref in closed_by_words(source.get("body") or "", IssueRef.parse(fix.pull).repo):
                fixes.append(fix)
    return _latest(fixes, reopened)


def closed_by_words(text: str, repo: str) -> set[IssueRef]:
    """The issues that follow one of GitHub's closing keywords, in a pull request of `repo`."""
    return {ref for name in _CLOSES.findall(text) if (ref := IssueRef.mentioned(name, repo))}


def _fix(url: str, merged: str, commit: str = "") -> MergedFix:
    *_, owner, name, _kind, number = url.split("/")
    return MergedFix(f"{owner}/{name}#{int(number)}", int(seconds(merged)), commit)


def _latest(fixes: Sequence[MergedFix], since: float) -> MergedFix | None:
    return max((fix for fix in fixes if fix.time > since), key=lambda fix: fix.time, default=None)
