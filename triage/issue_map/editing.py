"""Changing the map: under a lock, checked before it is written, and journalled for undo."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from runner.errors import TriageError
from triage.issue_map import journal
from triage.issue_map.draft import Draft
from triage.issue_map.model import IssueMap, parse
from triage.issue_map.storage import StoredMap, locked
from triage.text import some
from triage.workspace import Workspace


@dataclass(frozen=True)
class Edit:
    """A change that is made on the map as it is when saved, so a second editor loses nothing."""

    description: str  # Such as `assign resize to ada`.
    change: Callable[[Draft, IssueMap], None]

    @classmethod
    def of(cls, edits: Sequence["Edit"], description: str = "") -> "Edit":
        """Several edits as one, which one undo takes back."""

        def change(draft: Draft, issue_map: IssueMap) -> None:
            for number, edit in enumerate(edits):
                edit.change(draft, parse(str(draft), issue_map.path) if number else issue_map)

        return cls(description or some([edit.description for edit in edits], 3), change)

    @classmethod
    def each(cls, edits: Sequence["Edit"], description: str = "") -> "Edit":
        """`of`, for edits to different buckets, which need not see one another. It is quicker."""

        def change(draft: Draft, issue_map: IssueMap) -> None:
            for edit in edits:
                edit.change(draft, issue_map)

        return cls(description or some([edit.description for edit in edits], 3), change)

    def preview(self, workspace: Workspace) -> IssueMap:
        """The map as it would be. Nothing is written."""
        return parse(self._applied_to(StoredMap.read(workspace)), workspace.issue_map)

    def save(self, workspace: Workspace, *, undoable: bool = True) -> bool:
        """Whether there was anything to change."""
        with locked(workspace) as stored:
            new = self._applied_to(stored)
            changed = _commit(stored, new, self.description)
            if changed and undoable:
                journal.record(workspace, self.description, stored.text, new)
            return changed

    def _applied_to(self, stored: StoredMap) -> str:
        issue_map = parse(stored.text, stored.workspace.issue_map)
        draft = Draft(stored.text)
        self.change(draft, issue_map)
        return str(draft)


def _commit(stored: StoredMap, new: str, description: str) -> bool:
    old = stored.text
    if new.rstrip("\n") == old.rstrip("\n"):
        return False
    try:
        tomllib.loads(new)
    except tomllib.TOMLDecodeError as error:
        raise TriageError(
            f"{stored.workspace.issue_map}: can't {description} in the form that the file has "
            f"({error}); nothing was written"
        ) from error
    parse(new, stored.workspace.issue_map)
    stored.replace(new)
    return True
