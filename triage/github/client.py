"""The few things that triage asks of GitHub's API."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import parse_qsl, quote, urlsplit

from msgspec.structs import replace

from triage.github.errors import GitHubError, IssuesOffError, NoAnswerError, UnusableError
from triage.github.issue import Comment, IssueState, login_of, parse_issue, seconds
from triage.issue_map.names import IssueRef

if TYPE_CHECKING:
    from triage.github.transport import Reply, Transport

T = TypeVar("T")

ACTIONS_LOGIN = "github-actions[bot]"
PAGE_SIZE = 100

_DUPLICATE_QUERY = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { duplicateOf { url } } } }"""
_TIMES_QUERY = """query($owner: String!, $name: String!) {
  repository(owner: $owner, name: $name) { %s } }
fragment time on IssueOrPullRequest {
  ... on Issue { updatedAt } ... on PullRequest { updatedAt } }"""
_DUPLICATE_COMMENT = re.compile(r"^\s*duplicate of:?\s+(\S*\d)", re.IGNORECASE | re.MULTILINE)
NOT_GITHUB = "the server did not answer as GitHub's API does; check GITHUB_API_URL"
_MAINTAINERS = ("OWNER", "MEMBER", "COLLABORATOR")


class Client:
    """Methods that write make one attempt; wrap them in `persist`."""

    def __init__(self, transport: "Transport") -> None:
        self.transport = transport
        self._creations = 0

    @cached_property
    def login(self) -> str:
        """Whose token this is."""
        try:
            return _field(self.transport.read("/user"), "login", str)
        except GitHubError as error:
            if error.status != 403:
                raise
        # The tokens of Actions and of apps have no user.
        data = self.graphql("query { viewer { login } }", {})
        return _text_at(data, "viewer", "login") or ACTIONS_LOGIN

    def issue(self, ref: IssueRef) -> IssueState:
        """Follows a transfer or a renamed repository: compare the `ref` that comes back."""
        try:
            reply = self.transport.read(_path(ref))
        except GitHubError as error:
            if error.status != 410 or isinstance(error, IssuesOffError):
                raise
            now = self.transport.last_reply_time
            return IssueState(ref, "deleted", known_at=now, read_at=now)
        return _issue_in(reply)

    def issue_or_pull_request(self, ref: IssueRef) -> IssueState:
        try:
            return self.issue(ref)
        except GitHubError as error:
            if error.status != 404:
                raise
        # Not every server shows pull requests among issues.
        return _issue_in(self.transport.read(f"/repos/{ref.repo}/pulls/{ref.number}"))

    def pages(
        self, repo: str, since: float | None = None, **filters: str | int
    ) -> Iterator[list[IssueState]]:
        """Open and closed issues, and pull requests. Each page costs one request."""
        query = {"state": "all", **filters}
        if since is not None:
            query["since"] = f"{datetime.fromtimestamp(max(since, 0), UTC):%Y-%m-%dT%H:%M:%SZ}"
        for reply in self._paged(f"/repos/{repo}/issues", query):
            yield [_issue_in(reply, item) for item in reply.data]

    def update_times(self, repo: str, numbers: Sequence[int]) -> dict[int, int]:
        """A page of issues for each request. It leaves out those that the server can't tell of."""
        owner, name = repo.split("/")
        times = {}
        for start in range(0, len(numbers), PAGE_SIZE):
            page = numbers[start : start + PAGE_SIZE]
            fields = " ".join(f"n{n}: issueOrPullRequest(number: {n}) {{ ...time }}" for n in page)
            if not (data := self.graphql(_TIMES_QUERY % fields, {"owner": owner, "name": name})):
                break
            for number in page:
                if text := _text_at(data, "repository", f"n{number}", "updatedAt"):
                    times[number] = int(seconds(text))
        return times

    def search(self, repo: str, words: str) -> list[IssueState]:
        reply = self.transport.read("/search/issues", {"q": f"{words} repo:{repo} is:issue"})
        return [_issue_in(reply, item) for item in _field(reply, "items", list)]

    def current_name(self, repo: str) -> str:
        """A renamed repository takes no new issue under its old name."""
        reply = self.transport.read(f"/repos/{repo}")
        name = _field(reply, "full_name", str)
        if reply.data.get("archived") or reply.data.get("has_issues") is False:
            raise GitHubError("it is archived, or has issues switched off")
        return name

    def comments(self, ref: IssueRef) -> list[Comment]:
        return [
            Comment(
                id=c["id"],
                author=login_of(c),
                body=c.get("body") or "",
                time=seconds(c["created_at"]),
                by_maintainer=c.get("author_association") in _MAINTAINERS,
                by_bot=_text_at(c, "user", "type") == "Bot" or login_of(c).endswith("[bot]"),
                by_us=login_of(c).lower() == self.login.lower(),
            )
            for reply in self._paged(f"{_path(ref)}/comments", {})
            for c in reply.data
        ]

    def timeline(self, ref: IssueRef) -> list[Any]:
        return [event for r in self._paged(f"{_path(ref)}/timeline", {}) for event in r.data]

    def has_commit(self, repo: str, head: str, commit: str) -> bool:
        """False too if `head` is of another repository, where there is no telling."""
        path = f"/repos/{repo}/compare/{quote(commit, safe='')}...{quote(head, safe='')}"
        try:
            status = _field(self.transport.read(path, {"per_page": 1}), "status", str)
        except GitHubError as error:
            if error.status not in (403, 404):  # It needs the permission to read contents.
                raise
            return False
        return status in ("ahead", "identical")

    def duplicate_of(self, issue: IssueState) -> IssueRef | None:
        """REST doesn't tell, so ask GraphQL, then look for the customary comment."""
        if issue.label == "duplicate":
            owner, name = issue.ref.repo.split("/")
            variables = {"owner": owner, "name": name, "number": issue.ref.number}
            data = self.graphql(_DUPLICATE_QUERY, variables)
            if url := _text_at(data, "repository", "issue", "duplicateOf", "url"):
                return IssueRef.parse(url)
        for comment in reversed(self.comments(issue.ref) if issue.comments else []):
            said = _DUPLICATE_COMMENT.search(comment.body)
            original = IssueRef.mentioned(said[1], issue.ref.repo) if said else None
            if original and self._may_close(comment, issue):
                return original
        return None

    def graphql(self, query: str, variables: Mapping[str, object]) -> object:
        """None from a server or token that can't tell."""
        url = self.transport.url
        path = f"{url.removesuffix('/v3')}/graphql" if url.endswith("/api/v3") else "/graphql"
        try:
            found = self.transport.read(path, body={"query": query, "variables": variables}).data
        except NoAnswerError:
            raise
        except GitHubError:
            return None
        return found.get("data") if isinstance(found, dict) else None

    def persist(self, attempt: Callable[[], T | None]) -> T:
        """Repeat `attempt`, which must look before it writes, until it gives something."""
        delays = list(self.transport.pace.after_failure)
        while True:
            self.transport.wait_for_turn()
            try:
                if (result := attempt()) is not None:
                    return result
            except NoAnswerError as error:
                if not delays:
                    raise
                self.transport.pause(delays.pop(0), str(error))

    def create(self, repo: str, title: str, body: str) -> IssueState | None:
        """Bare, since one unassignable login would fail the whole request."""
        self._count_creation()
        return self._write("POST", f"/repos/{repo}/issues", {"title": title, "body": body})

    def update(self, ref: IssueRef, fields: Mapping[str, str]) -> IssueState | None:
        return self._write("PATCH", _path(ref), fields)

    def set_assignee(self, ref: IssueRef, login: str, assigned: bool) -> IssueState | None:
        """Unlike a PATCH, this keeps what other people changed meanwhile."""
        verb = "POST" if assigned else "DELETE"
        return self._write(verb, f"{_path(ref)}/assignees", {"assignees": [login]})

    def add_labels(self, ref: IssueRef, labels: tuple[str, ...]) -> set[str] | None:
        """Gives the labels that it then has."""
        reply = self.transport.write("POST", f"{_path(ref)}/labels", {"labels": labels})
        return {label["name"] for label in reply.data} if reply else None

    def comment(self, ref: IssueRef, body: str) -> bool | None:
        self._count_creation()
        reply = self.transport.write("POST", f"{_path(ref)}/comments", {"body": body})
        return True if reply else None

    def _may_close(self, comment: Comment, issue: IssueState) -> bool:
        """An organisation's private members pass for strangers, so those are asked about."""
        if comment.by_maintainer or comment.author == issue.author:
            return True
        whole = self.transport.read(_path(issue.ref)).data
        if comment.author == _text_at(whole, "closed_by", "login"):
            return True
        path = f"/repos/{issue.ref.repo}/collaborators/{quote(comment.author, safe='')}/permission"
        try:
            access = self.transport.read(path).data
        except GitHubError as error:
            if error.status not in (403, 404):  # Not every token may ask.
                raise
            return False
        # Everyone can read a public repository, and `permission` counts triage as reading.
        triages = _text_at(access, "role_name") == "triage"
        return triages or _text_at(access, "permission") in ("admin", "write")

    def _count_creation(self) -> None:
        self._creations += 1
        if self._creations > (limit := self.transport.pace.max_creations):
            raise UnusableError(
                f"GitHub takes {limit} new issues and comments an hour; run again after that"
            )

    def _write(self, verb: str, path: str, body: object) -> IssueState | None:
        reply = self.transport.write(verb, path, body)
        return _issue_in(reply) if reply else None

    def _paged(self, path: str, query: Mapping[str, str | int]) -> Iterator["Reply"]:
        query = {"per_page": PAGE_SIZE, **query}
        while True:
            reply = self.transport.read(path, query)
            if not isinstance(reply.data, list):
                raise GitHubError(NOT_GITHUB)
            yield reply
            following = re.search(r'<([^>]*)>;\s*rel="next"', reply.headers.get("link", ""))
            if not following or not reply.data:
                return
            # Only its query is used, since a server may spell its own host another way.
            query = dict(parse_qsl(urlsplit(following[1]).query))


def _text_at(data: object, *place: str) -> str | None:
    for key in place:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else None


def _path(ref: IssueRef) -> str:
    return f"/repos/{ref.repo}/issues/{ref.number}"


def _field(reply: "Reply", key: str, kind: type[T]) -> T:
    value = reply.data.get(key) if isinstance(reply.data, dict) else None
    if not isinstance(value, kind):
        raise GitHubError(NOT_GITHUB)
    return value


def _issue_in(reply: "Reply", item: Any = None) -> IssueState:
    try:
        issue = parse_issue(item or reply.data, reply.time)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise GitHubError(NOT_GITHUB) from error
    return issue if item else replace(issue, read_at=reply.time)
