"""What any screen may ask of the application."""

from collections.abc import Callable
from dataclasses import dataclass

from textual.message import Message
from textual.notifications import SeverityLevel


@dataclass
class RunJob(Message):
    """Run `job` in a thread, show what it returns or raises, and redraw if the map changed."""

    job: Callable[[], str]


@dataclass
class Notice(Message):
    """Shown verbatim. `notify` would read brackets in it as markup."""

    text: str
    severity: SeverityLevel = "information"
