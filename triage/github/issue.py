"""An issue or pull request as GitHub last showed it."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from triage.github.access import web_url
from triage.issue_map.names import IssueRef

Label = Literal[
    "open", "closed", "not planned", "duplicate", "open PR", "merged", "closed PR", "deleted"
]


class Comment(Struct, frozen=True, omit_defaults=True):
    id: int
    author: str
    body: str
    time: float
    by_maintainer: bool = False
    by_bot: bool = False
    by_us: bool = False  # By the token's own account.


class Heard(Struct, frozen=True, omit_defaults=True):
    """An issue's comments as they were read `at` a time, when it had that update and count."""

    at: float
    updated: float
    comments: int
    last_word: Comment | None = None  # None if it is the tool's, or nobody's.


class MergedFix(Struct, frozen=True, array_like=True, omit_defaults=True):
    """The pull request that closed an issue. A merged one that is linked is its own."""

    pull: str
    time: int
    commit: str = ""
    compiler: str = ""  # The commit of the last compiler that it was looked for in.
    shipped: bool = False  # That one has it.


class IssueState(Struct, frozen=True, omit_defaults=True):
    """Times are seconds since 1970, by the server's clock."""

    ref: IssueRef  # Where it is now, which after a transfer is not where it was asked for.
    label: Label
    title: str = ""
    author: str = ""
    assignees: tuple[str, ...] = ()
    body: str | None = None  # None when it was not kept; an empty body is "".
    comments: int = 0
    updated: float = 0.0
    known_at: float = 0.0  # Nothing had changed until then.
    read_at: float = 0.0  # When it was last read by number, the only way to see a transfer.
    duplicate_of: str | None = None  # Empty when of nothing; None until someone has looked.
    heard: Heard | None = None
    fix: MergedFix | None = None

    @property
    def is_open(self) -> bool:
        return self.label in ("open", "open PR")

    @property
    def state(self) -> str:
        return "open" if self.is_open else "closed"

    @property
    def is_pull_request(self) -> bool:
        return self.label in ("open PR", "merged", "closed PR")


def issue_url(ref: IssueRef) -> str:
    """GitHub redirects this to the pull request, if that is what it is."""
    return f"{web_url()}/{ref.repo}/issues/{ref.number}"


def parse_issue(data: dict[str, Any], now: float) -> IssueState:
    """From the API's JSON for an issue or a pull request."""
    *_, owner, name, _kind, _number = data["url"].split("/")
    ref = IssueRef(f"{owner}/{name}", int(data["number"]))
    merged = (data.get("pull_request") or data).get("merged_at")
    return IssueState(
        ref=ref,
        label=_label(data, bool(merged)),
        title=data["title"],
        author=login_of(data),
        assignees=tuple(sorted((u["login"] for u in data.get("assignees") or ()), key=str.lower)),
        body=data.get("body") or "",
        comments=data.get("comments") or 0,
        updated=seconds(data["updated_at"]),
        known_at=now,
        fix=MergedFix(str(ref), int(seconds(merged))) if merged else None,
    )


def seconds(time: str) -> float:
    return datetime.fromisoformat(time).timestamp()


def login_of(data: dict[str, Any]) -> str:
    """Who wrote an issue or comment; nobody, if the account is gone."""
    return str((data.get("user") or {}).get("login", ""))


def _label(data: dict[str, Any], merged: bool) -> Label:
    is_open = data["state"] == "open"
    if "pull_request" in data or "merged_at" in data:
        return "open PR" if is_open else "merged" if merged else "closed PR"
    reasons: dict[str, Label] = {"not_planned": "not planned", "duplicate": "duplicate"}
    return "open" if is_open else reasons.get(data.get("state_reason") or "", "closed")
