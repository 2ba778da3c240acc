"""Draw images/screenshot.svg from the app itself, on the snapshot that the repository holds.

Run as `.venv/bin/python docs/make_screenshot.py`.
"""

import asyncio
import re
from dataclasses import replace
from pathlib import Path

from runner.commands import portable_command
from runner.results import Result
from triage.snapshots import Snapshot
from triage.tui.app import TriageApp
from triage.tui.session import Session
from triage.workspace import Workspace

ROOT = Path(__file__).resolve().parent.parent
SIZE = (136, 30)


class PortableSnapshot(Snapshot):
    """Shows commands as an issue would, without this machine's folders."""

    def commands(self, result: Result) -> list[str]:
        return [portable_command(step.command) for step in result.steps if step.command]


async def screenshot() -> str:
    session = Session(Workspace(ROOT), "sample")
    sample = session.board.snapshot
    session.board = replace(session.board, snapshot=PortableSnapshot(sample.folder, sample.info))
    app = TriageApp(session)
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press("j")
        await app.keys_handled()
        await pilot.pause()
        svg = app.export_screenshot(title="triage")
    # GitHub shows an image without fetching its fonts, so name ones that readers have.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code,", "Menlo, 'DejaVu Sans Mono', Consolas,")


if __name__ == "__main__":
    target = ROOT / "docs/images/screenshot.svg"
    target.parent.mkdir(exist_ok=True)
    target.write_text(asyncio.run(screenshot()), encoding="utf-8")
    print(target)
