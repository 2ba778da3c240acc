"""Who `me` is, and which logins the team knows."""

import os
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from runner.errors import InputError
from runner.files import read_disposable, write_atomic
from triage.buckets.query import Term
from triage.github import access
from triage.github.issue import IssueState
from triage.github.state import digest
from triage.issue_map import IssueMap, IssueRef
from triage.issue_map.names import distinct, parse_logins
from triage.workspace import Workspace

USER_VARIABLE = "TRIAGE_USER"
_WHO = f"who is `me`? Set {USER_VARIABLE} to your GitHub login, or `git config github.user LOGIN`"


def my_login(workspace: Workspace, *, online: bool = False) -> str:
    """Only if nothing on this machine says, and it may be `online`, is GitHub asked, once."""
    host = urlsplit(access.web_url()).netloc
    login = (
        os.environ.get(USER_VARIABLE, "").strip()
        or _printed_by(workspace.root, "git", "config", "github.user")
        or _printed_by(workspace.root, "gh", "config", "get", "user", "--host", host)
        or _of_token(workspace, online)
    )
    if len(logins := parse_logins([login])) != 1:
        raise InputError(_WHO)
    return logins[0]


def with_me(logins: Iterable[str], workspace: Workspace, *, online: bool = False) -> list[str]:
    return [my_login(workspace, online=online) if is_me(login) else login for login in logins]


def about_me(terms: Iterable[Term], workspace: Workspace, *, online: bool = False) -> list[Term]:
    """A filter with the login in place of each `owner:me`."""
    return [
        replace(term, values=tuple(with_me(term.values, workspace, online=online)))
        if term.field == "owner"
        else term
        for term in terms
    ]


def is_me(login: str) -> bool:
    return login.casefold() in ("me", "@me")


def known_logins(issue_map: IssueMap, issues: Mapping[IssueRef, IssueState]) -> tuple[str, ...]:
    """Commonest first."""
    logins = [login for bucket in issue_map.buckets for login in bucket.owners]
    logins += [login for route in issue_map.routes for login in route.owners]
    logins += [login for issue in issues.values() for login in issue.assignees]
    return distinct(login for login, _ in Counter(logins).most_common())


def likely_typos(logins: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """Each unknown login that is one letter from a known one, with that one."""
    from rapidfuzz.distance import OSA

    folded = {login.casefold(): login for login in known}
    found: dict[str, str] = {}
    for login in logins:
        if (typed := login.casefold().lstrip("@")) not in folded:
            near = [spelled for name, spelled in folded.items() if OSA.distance(name, typed) == 1]
            found |= {login: near[0]} if near else {}
    return found


def typos_in_filter(terms: Iterable[Term], known: Sequence[str]) -> list[str]:
    owners = {value for term in terms if term.field == "owner" for value in term.values}
    logins = sorted(value for value in owners - {"none", "any"} if "*" not in value)
    return [describe_typo(*pair) for pair in likely_typos(logins, known).items()] if logins else []


def describe_typo(typed: str, meant: str) -> str:
    return f"nobody here is called {typed!r} yet; did you mean {meant!r}?"


@lru_cache(maxsize=8)  # The interface asks again at each letter of a filter.
def _printed_by(folder: Path, *command: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.check_output(
            command, cwd=folder, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=5
        )
        return printed.decode(errors="replace").strip()
    return ""


def _of_token(workspace: Workspace, online: bool) -> str:
    path = workspace.state / "me.json"
    known = read_disposable(path, dict[str, str]) or {}
    if not (known or online) or (token := access.find_token()) is None:
        return ""
    key = digest(access.api_url(), token)
    if key not in known and online:
        from triage.github.client import Client
        from triage.github.transport import Pace, Transport

        known = {key: Client(Transport(access.api_url(), token, Pace(), lambda _: None)).login}
        with suppress(OSError):
            workspace.ensure_state()
            write_atomic(path, msgspec.json.encode(known), durable=False)
    return "" if (login := known.get(key, "")).endswith("[bot]") else login
