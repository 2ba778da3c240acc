"""Someone at the keyboard of the real app, through Textual's Pilot."""

import asyncio
import re
import time
from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.keys import _character_to_key

from tests.core.samples import RESULTS
from tests.support import write_snapshot
from triage.tui.app import TriageApp
from triage.tui.session import Session

PATIENCE = 180  # Seconds. Only a failing test waits that long.
WIDE = (170, 48)


class User:
    def __init__(self, pilot):
        self.pilot, self.app, self.board = pilot, pilot.app, pilot.app.board

    async def press(self, *keys):
        """All at once, as keys arrive over a slow link. A string in a list is typed as text."""
        for key in keys:
            for name in key[0] if isinstance(key, list) else [key]:
                character = {"space": " "}.get(name, name if len(name) == 1 else None)
                event = events.Key(_character_to_key(name) if len(name) == 1 else name, character)
                await self.app.on_event(event)
        await self.app.keys_handled()
        await self.pilot.pause(0)

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def rows(self):
        return [row.label or row.key for row in self.board.table.rows]

    @property
    def notice(self):
        return "".join(notice.message for notice in self.app._notifications)

    async def until(self, condition, what="it"):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if time.monotonic() > deadline:
                screen = re.sub(r"(.)\1{3,}", r"\1\1", self.screen)
                pytest.fail(f"{what} did not come. Notice: {self.notice!r}\n{screen}")
            await asyncio.sleep(0.03)

    async def sees(self, *texts):
        """Runs of spaces count as one."""
        for text in texts:
            await self.until(lambda text=text: text in " ".join(self.screen.split()), repr(text))

    async def is_told(self, text):
        await self.until(lambda: text in self.notice, repr(text))

    async def settled(self):
        await self.pilot.pause(0)
        await self.until(lambda: not (self.app.busy or self.app.session.stale))
        await self.pilot.pause(0)
        await self.until(lambda: not self.app.busy)
        await self.pilot.pause(0)

    async def click(self, text, **options):
        await self.until(lambda: text in self.screen, repr(text))
        lines = self.screen.split("\n")
        y = next(y for y, line in enumerate(lines) if text in line)
        await self.pilot.click(offset=(lines[y].index(text), y), **options)


@asynccontextmanager
async def opened(workspace, results=RESULTS, size=(80, 24), snapshot=None, notices=False):
    if results is not None:
        write_snapshot(workspace, "night", results, day=10)
    session = Session(workspace, snapshot)
    session.refresh()
    app = TriageApp(session)
    async with app.run_test(size=size, notifications=notices) as pilot:
        user = User(pilot)
        await user.settled()
        yield user
        assert "Unexpected" not in user.screen + user.notice
