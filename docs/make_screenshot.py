"""Draw images/screenshot.svg from the app itself, on the snapshot that the repository holds.

Run as `.venv/bin/python docs/make_screenshot.py`.
"""

import asyncio
import os
import re
from pathlib import Path

from triage.tui.app import TriageApp
from triage.tui.session import Session
from triage.workspace import Workspace

ROOT = Path(__file__).resolve().parent.parent
SIZE = (132, 34)


async def screenshot() -> str:
    # A relative workspace keeps this machine's folders out of the commands that are shown.
    os.chdir(ROOT)
    app = TriageApp(Session(Workspace(Path()), "sample"))
    async with app.run_test(size=SIZE) as pilot:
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
