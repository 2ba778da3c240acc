"""People's decisions, kept in `issue_map.toml` and reviewed in git."""

from triage.issue_map.editing import Edit, edit
from triage.issue_map.edits import assign, link, unlink
from triage.issue_map.issue_ref import IssueRef
from triage.issue_map.journal import redo, undo
from triage.issue_map.model import Decisions, IssueMap, load, parse

__all__ = [
    "Decisions",
    "Edit",
    "IssueMap",
    "IssueRef",
    "assign",
    "edit",
    "link",
    "load",
    "parse",
    "redo",
    "undo",
    "unlink",
]
