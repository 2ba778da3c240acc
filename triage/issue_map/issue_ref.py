"""The name of a GitHub issue or pull request."""

import re
from dataclasses import dataclass

from runner.errors import InputError

_HOST = r"(?:https?://[^/\s]+/|(?:www\.)?github\.com/)"
_REPO = r"([a-z0-9][a-z0-9_-]{0,99}/(?!\.\.?(?![a-z0-9_.-]))[a-z0-9_.-]{1,100}?)"
_NUMBER = r"0*([1-9][0-9]{0,9})"
_FLAGS = re.ASCII | re.IGNORECASE
_SHORT_FORM = re.compile(rf"{_REPO} ?# ?{_NUMBER}", _FLAGS)
_URL_FORM = re.compile(rf"{_HOST}?{_REPO}/(?:issues|pull)/{_NUMBER}(?:[/?#]\S*)?", _FLAGS)
_REPO_FORM = re.compile(rf"{_HOST}?{_REPO}(?:\.git|/issues)?/?", _FLAGS)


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
