"""Writes to GitHub that are safe to repeat, and whose replies are checked."""

from collections.abc import Callable

from triage.github.access import PERMISSION
from triage.github.client import Client
from triage.github.errors import GitHubError
from triage.github.issue import IssueState
from triage.github.issue_search import believed_authors, find_filed
from triage.github.owners import MAX_ASSIGNEES, canonical, without
from triage.github.plan import Filing
from triage.github.region import Region, comment_marker, neutralised, plain_ends
from triage.issue_map import IssueRef

_TURNS = {
    "close": {"state": "closed", "state_reason": "completed"},
    "reopen": {"state": "open", "state_reason": "reopened"},
}


class Writer:
    def __init__(self, client: Client, authors: tuple[str, ...], notes: list[str]) -> None:
        self.touched: dict[IssueRef, IssueState] = {}  # As GitHub last showed them.
        self._client, self._authors, self._notes = client, authors, notes

    def read(self, ref: IssueRef) -> IssueState:
        issue = self._client.issue(ref)
        # PyGithub would follow the redirect with the write too, into another repository.
        if issue.ref != ref:
            raise GitHubError(f"it has just moved to {issue.ref}; run again to follow it")
        if issue.label == "deleted":
            raise GitHubError("it was deleted", 410)
        self.touched[ref] = issue
        return issue

    def create(self, filing: Filing) -> IssueState:
        def attempt() -> IssueState | None:
            found = find_filed(self._client, filing.repo, filing.key, self._authors)
            return found or self._client.create(filing.repo, filing.title, filing.body)

        issue = filing.existing or self._client.persist(attempt)
        self.touched[issue.ref] = issue
        return issue

    def rewrite(
        self,
        seen: IssueState,
        new_body: Callable[[IssueState], str | None],
        turn: str | None = None,
        title: str = "",
    ) -> bool:
        """Write the body made from the issue as it is this moment. Says whether it had to."""
        sent = False

        def attempt() -> bool | None:
            nonlocal sent
            fresh = self.read(seen.ref)
            body = new_body(fresh)
            fields = {}
            if body is not None and plain_ends(body) != plain_ends(fresh.body or ""):
                fields["body"] = body
            if turn and fresh.state != _TURNS[turn]["state"]:
                fields |= _TURNS[turn]
            if title and fresh.title == seen.title:  # Or a person has just given it another.
                fields["title"] = title
            if not fields:
                return sent
            check_unchanged(seen, fresh, label_too=bool(turn))
            sent = True
            if (reply := self._client.update(seen.ref, fields)) is None:
                return None
            self.touched[reply.ref] = reply
            _check_reply(fields, reply)
            return True

        return self._client.persist(attempt)

    def set_assignee(self, ref: IssueRef, login: str, assigned: bool) -> bool:
        """One login at a time, since GitHub drops some silently and fails others loudly."""
        why = "they may have no access to the repository, or the token no push access"
        if assigned and len(without(self.touched[ref].assignees, [login])) >= MAX_ASSIGNEES:
            why = f"an issue has at most {MAX_ASSIGNEES} assignees"
        else:
            try:
                reply = self._client.persist(
                    lambda: self._client.set_assignee(ref, login, assigned)
                )
                self.touched[ref] = reply
                if (login.lower() in canonical(reply.assignees)) == assigned:
                    return True
            except GitHubError as error:
                if error.status not in (403, 404, 422):
                    raise
        self._notes.append(
            f"{ref}: could not {'assign' if assigned else 'unassign'} {login}: {why}"
        )
        return False

    def add_labels(self, ref: IssueRef, labels: tuple[str, ...]) -> None:
        if not labels:
            return
        try:
            present = self._client.persist(lambda: self._client.add_labels(ref, labels))
        except GitHubError as error:
            if error.status not in (403, 404, 422):
                raise
            present = set()
        if dropped := without(labels, present):
            self._notes.append(
                f"{ref}: GitHub dropped the labels {', '.join(dropped)}: that needs push access "
                f"and {PERMISSION}"
            )

    def comment_once(self, ref: IssueRef, turn: int, text: str) -> None:
        marker = comment_marker(turn)

        def attempt() -> bool | None:
            ours = [c for c in self._client.comments(ref) if marker in c.body.splitlines()]
            if any(c.author.lower() in believed_authors(self._client, self._authors) for c in ours):
                return True
            return self._client.comment(ref, f"{neutralised(text)}\n\n{marker}")

        try:
            self._client.persist(attempt)
        except GitHubError as error:
            if error.status not in (403, 422) or "locked" not in str(error).lower():
                raise
            self._notes.append(f"{ref}: it is locked, so it got no comment")


def check_unchanged(seen: IssueState, fresh: IssueState, *, label_too: bool) -> None:
    """People's text may change under a plan, but not what the plan was decided from."""
    states = [Region.find(issue.body or "").state for issue in (seen, fresh)]
    if states[0] != states[1] or (label_too and seen.label != fresh.label):
        raise GitHubError("it has changed since the plan was made; run again")


def _check_reply(fields: dict[str, str], reply: IssueState) -> None:
    if "body" in fields and plain_ends(reply.body or "") != plain_ends(fields["body"]):
        raise GitHubError("GitHub accepted the update but kept another body; it may be too large")
    if fields.get("state", reply.state) != reply.state:
        raise GitHubError(f"GitHub left it {reply.state}: the token needs {PERMISSION}")
