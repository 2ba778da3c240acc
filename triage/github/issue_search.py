"""Looking for an issue before filing it: our own from an earlier attempt, or someone else's."""

import re
from collections.abc import Collection, Iterable, Iterator

from rapidfuzz.fuzz import token_sort_ratio

from triage.github.client import ACTIONS_LOGIN, Client
from triage.github.errors import GitHubError
from triage.github.issue import IssueState
from triage.github.owners import canonical
from triage.github.plan import LikelyDuplicate
from triage.github.region import is_tracker, was_filed_as
from triage.issue_map import IssueRef

MAX_DUPLICATES = 8
_MAX_UNLISTED = 30
_GAP = 3  # Discussions take numbers too, and answer 404 here.
_SIMILAR = 75


def believed_authors(client: Client, others: Iterable[str]) -> tuple[str, ...]:
    """Anyone can paste a marker, so only these accounts' markers count."""
    return canonical([client.login, ACTIONS_LOGIN, *others])


def find_filed(client: Client, repo: str, key: str, others: Iterable[str]) -> IssueState | None:
    """The issue with `key` in its marker. Search lags by minutes, so it is not used."""
    authors = believed_authors(client, others)
    # In this order, an issue that the list begins to show meanwhile can't slip between the two.
    candidates = [*_unlisted(client, repo), *_written_by(client, repo, authors)]
    ours = [
        issue
        for issue in candidates
        if issue.author.lower() in authors
        and not issue.is_pull_request
        and issue.label != "duplicate"
        and (issue.is_open or not is_tracker(issue.body or ""))  # A closed one was retired.
        and was_filed_as(issue.body or "", key)
    ]
    return min(ours, key=lambda issue: (not issue.is_open, issue.ref.number), default=None)


def find_duplicates(
    client: Client,
    repos: Collection[str],
    title: str,
    op: str | None,
    notes: list[str],
    *,
    weak: bool = False,
) -> tuple[LikelyDuplicate, ...]:
    """Likely duplicates, best first. A repository that can't be searched is noted."""
    # A colon or quote would be read as search syntax, and a query holds 256 characters.
    words = " ".join(re.findall(r"\w[\w.]*", title.lower()))[:200]
    candidates: dict[IssueRef, IssueState] = {}
    for repo in repos:
        try:
            found = next(client.pages(repo, sort="updated"))  # What search hasn't seen yet.
            for query in dict.fromkeys(filter(None, (words, _bare(op)))):
                found += client.search(repo, query)
            candidates |= {issue.ref: issue for issue in found}
        except GitHubError as error:
            notes.append(f"{repo}: could not look for duplicates: {error}")
    # Any op can crash or give wrong values, so those words don't tie it to another op's issue.
    alike = (i for i in candidates.values() if not (weak and op and _is_of_another_op(i, op)))
    judged = (_judge(issue, title.lower(), op) for issue in alike)
    ranked = sorted(
        filter(None, judged),
        key=lambda like: (not like.same_title, not like.issue.is_open, -like.issue.updated),
    )
    return tuple(ranked[:MAX_DUPLICATES])


def _written_by(client: Client, repo: str, authors: Iterable[str]) -> Iterator[IssueState]:
    for author in authors:
        try:
            for page in client.pages(repo, creator=author):
                yield from page
        except GitHubError as error:
            if error.status != 422:  # This server has no such account.
                raise


def _unlisted(client: Client, repo: str) -> Iterator[IssueState]:
    """Lists lag by seconds too, but numbers are consecutive and reading by number doesn't lag."""
    newest = next(client.pages(repo, sort="created", direction="desc", per_page=_MAX_UNLISTED))
    yield from newest
    start, misses = max((issue.ref.number for issue in newest), default=0) + 1, 0
    for number in range(start, start + _MAX_UNLISTED):
        try:
            yield client.issue(IssueRef(repo, number))
            misses = 0
        except GitHubError as error:
            if error.status not in (403, 404):
                raise
            # The list was readable, so a 403 is for something else, such as a pull request.
            misses = misses + 1 if error.status == 404 else 0
            if misses == _GAP:
                return


def _bare(op: str | None) -> str:
    return re.sub(r"[^\w.]", "", op or "").removeprefix("onnx.").lower()


def _is_of_another_op(issue: IssueState, op: str) -> bool:
    named = re.findall(r"\bonnx\.\w+", issue.title.lower())
    return bool(named) and op.startswith("onnx.") and op.lower() not in named


def _judge(issue: IssueState, title: str, op: str | None) -> LikelyDuplicate | None:
    if issue.is_pull_request or is_tracker(issue.body or ""):
        return None
    heading = issue.title.lower().replace("`", "")
    if _has_phrase(heading, title):
        return LikelyDuplicate(issue, "same title", same_title=True)
    if _has_phrase((issue.body or "").lower(), title):
        return LikelyDuplicate(issue, "quotes this error")
    if op:
        quoted = _has_phrase((issue.body or "").lower(), f'"{op.lower()}"')
        return (
            LikelyDuplicate(issue, f"names {op}")
            if quoted or _has_phrase(heading, _bare(op))
            else None
        )
    return (
        LikelyDuplicate(issue, "similar title")
        if token_sort_ratio(heading, title) >= _SIMILAR
        else None
    )


def _has_phrase(text: str, phrase: str) -> bool:
    return bool(phrase) and re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text) is not None
