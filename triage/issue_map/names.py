"""GitHub's names, as people type them: issues, repositories and logins."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from runner.errors import InputError

_HOST = r"(?:https?://[^/\s]+/|(?:www\.)?github\.com/)"
_REPO = r"([a-z0-9][a-z0-9_-]{0,99}/(?!\.\.?(?![a-z0-9_.-]))[a-z0-9_.-]{1,100}?)"
_NUMBER = r"0*([1-9][0-9]{0,9})"
_FLAGS = re.ASCII | re.IGNORECASE
_SHORT_FORM = re.compile(rf"{_REPO} ?# ?{_NUMBER}", _FLAGS)
_URL_FORM = re.compile(rf"{_HOST}?{_REPO}/(?:issues|pull)/{_NUMBER}(?:[/?#]\S*)?", _FLAGS)
_REPO_FORM = re.compile(rf"{_HOST}?{_REPO}(?:\.git|/issues)?/?", _FLAGS)
_LOGIN = re.compile(r"[a-z0-9][\w-]{0,38}(?:\[bot\])?", _FLAGS)

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class IssueRef:
    """Compares as GitHub does, ignoring letter case, but keeps the spelling it was given."""

    repo: str  # `owner/name`
    number: int

    @classmethod
    def parse(cls, text: str) -> "IssueRef":
        """From `owner/repo#1`, or the URL of an issue or pull request."""
        typed = text.strip()
        if found := _SHORT_FORM.fullmatch(typed) or _URL_FORM.fullmatch(typed):
            return cls(found[1], int(found[2]))
        raise InputError(f"{text[:200]!r} is not an issue: write OWNER/REPO#N, or its URL")

    @classmethod
    def mentioned(cls, text: str, repo: str) -> "IssueRef | None":
        """As it is written on GitHub in `repo`, where `#1` will do."""
        try:
            return cls.parse(repo * text.startswith("#") + text)
        except InputError:
            return None

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"

    @property
    def key(self) -> tuple[str, int]:
        return self.repo.lower(), self.number

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IssueRef) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __lt__(self, other: "IssueRef") -> bool:
        return self.key < other.key


def parse_repo(text: str) -> str:
    """`owner/name`, from that or a repository's URL."""
    if found := _REPO_FORM.fullmatch(text.strip()):
        return found[1]
    raise InputError(f"{text[:200]!r} is not a repository: write OWNER/REPO, or its URL")


def distinct(items: Iterable[T]) -> tuple[T, ...]:
    """Without repeats. GitHub ignores letter case in logins and repositories, and so does this."""
    first: dict[str, T] = {}
    for item in items:
        first.setdefault(str(item).casefold(), item)
    return tuple(first.values())


def parse_logins(typed: Iterable[str]) -> tuple[str, ...]:
    """Logins as people type them: `ada`, `@ada`, `ada, grace`, or a profile's address."""
    logins = []
    for word in (word for text in typed for word in re.split(r"[\s,;]+", text) if word):
        login = re.sub(r"^(?:@|(?:https?://[^/]+|github\.com)/)|/$", "", word)
        if not _LOGIN.fullmatch(login):
            raise InputError(f"{word!r} is not a GitHub login")
        logins.append(login)
    return distinct(logins)


def parse_issues(typed: Iterable[str]) -> tuple[IssueRef, ...]:
    """Issues as people type or paste them, with spaces or commas between."""
    texts = (re.sub(r"(?<=[^\d\s])\s+#\s*", "#", text) for text in typed)
    words = (word.strip("<>") for text in texts for word in re.split(r"[\s,;]+", text))
    return distinct(IssueRef.parse(word) for word in words if word)


def written_logins(texts: Sequence[str]) -> tuple[str, ...]:
    """`parse_logins`, for a file, where "Ada Lovelace" is likelier one person than two."""
    for text in texts:
        if re.search(r"\w\s+\w", text):
            raise InputError(f"{text!r} is not a GitHub login; put a comma between two")
    return parse_logins(texts)
