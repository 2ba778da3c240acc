"""The application: it runs jobs against the session, and tells the screens when it changed."""

import asyncio
import logging
from collections.abc import Callable
from typing import ClassVar

from textual.app import App
from textual.binding import Binding, BindingType
from textual.notifications import SeverityLevel
from textual.screen import Screen

from runner.errors import TriageError
from triage.text import printable
from triage.tui.messages import Notice, RunJob
from triage.tui.ordered_keys import OrderedKeysApp
from triage.tui.screens.board import BoardScreen
from triage.tui.session import Session

POLL_SECONDS = 0.5


class TriageApp(OrderedKeysApp):
    CSS_PATH = "triage.tcss"
    TITLE = "triage"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012 - as Textual types it.
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._board_screen = BoardScreen(session)
        self._turn = asyncio.Lock()
        self._warnings = _NoticeHandler(self)
        self._handlers: list[logging.Handler] = []

    def get_default_screen(self) -> Screen[None]:
        return self._board_screen

    def on_mount(self) -> None:
        # A warning printed to the terminal would be drawn over.
        root = logging.getLogger()
        self._handlers, root.handlers = root.handlers, [self._warnings]
        self.set_interval(POLL_SECONDS, self._watch_map)

    def on_unmount(self) -> None:
        logging.getLogger().handlers = self._handlers

    def on_run_job(self, message: RunJob) -> None:
        self.run_worker(self._run_job(message.job))

    def on_notice(self, notice: Notice) -> None:
        self._tell(notice.text, notice.severity)

    def _watch_map(self) -> None:
        if self.session.stale and not self._turn.locked():
            self.run_worker(self._run_job(lambda: ""))

    async def _run_job(self, job: Callable[[], str]) -> None:
        """Jobs run in the order they were asked for. Whatever goes wrong is a notice."""
        async with self._turn:
            try:
                self._tell(await asyncio.to_thread(job))
                if self.session.stale:
                    await asyncio.to_thread(self.session.reload)
                    self._board_screen.show_session()
            except (TriageError, OSError) as error:
                self._tell(str(error), "error")
            except Exception as error:
                self._tell(f"Unexpected {type(error).__name__}: {error}", "error")

    def _tell(self, text: str, severity: SeverityLevel = "information") -> None:
        if text:
            self.clear_notifications()
            seconds = 3 if severity == "information" else 10
            self.notify(printable(text), severity=severity, timeout=seconds, markup=False)


class _NoticeHandler(logging.Handler):
    def __init__(self, app: App[None]) -> None:
        super().__init__(logging.WARNING)
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        self._app.post_message(Notice(record.getMessage(), "warning"))
