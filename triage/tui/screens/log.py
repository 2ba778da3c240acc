"""A case's log, on the whole screen."""

from contextlib import suppress
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Footer
from textual.worker import get_current_worker

from triage.buckets import Failure
from triage.snapshots import Snapshot
from triage.text import one_line
from triage.tui.log_file import LogFile
from triage.tui.widgets.log_view import LogView


class LogScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", "back")]

    def __init__(self, snapshot: Snapshot, failure: Failure) -> None:
        super().__init__()
        self._failure = failure
        self._file = LogFile.of(snapshot, failure.result)
        self._view = LogView(self._file)

    def compose(self) -> ComposeResult:
        yield self._view
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        title = f"{self._failure.result.case} · {self._file.name}"
        self._view.border_title = Content(one_line(title))
        self.call_after_refresh(self._find_cause)

    def on_unmount(self) -> None:
        self._file.close()

    @work(thread=True)
    def _find_cause(self) -> None:
        """In the background, so that a huge log opens at once."""
        worker = get_current_worker()
        for text in _landmarks(self._failure):
            with suppress(OSError):
                offset = self._file.find(text, lambda: worker.is_cancelled)
                if offset is not None:
                    self.call_later(self._view.mark_cause, offset)
                    return


def _landmarks(failure: Failure) -> list[str]:
    """Evidence has its paths shortened and long lines clipped, so the whole line may be absent."""
    signature, lines = failure.signature, failure.result.evidence.split("\n")
    if signature.line is None or signature.line >= len(lines):
        return []
    texts = (lines[signature.line].strip()[:200], signature.message[:120], signature.message[:30])
    return [text for text in dict.fromkeys(texts) if text]
