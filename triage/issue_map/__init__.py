"""People's decisions, kept in `issue_map.toml` and reviewed in git."""

from triage.issue_map.editing import Edit
from triage.issue_map.journal import redo, undo
from triage.issue_map.model import Decisions, IssueMap, load, parse
from triage.issue_map.names import IssueRef

__all__ = [
    "Decisions",
    "Edit",
    "IssueMap",
    "IssueRef",
    "load",
    "parse",
    "redo",
    "undo",
]
