"""Make images/screenshot.svg, and the key reference in tui.md, from the app itself.

Run as `.venv/bin/python docs/make_screenshot.py`.
"""

import asyncio
import re
import shutil
import tempfile
from pathlib import Path

from triage.tui import reference
from triage.tui.app import TriageApp
from triage.tui.session import Session
from triage.workspace import Workspace

ROOT = Path(__file__).resolve().parent.parent
SIZE = (156, 32)


async def screenshot(workspace: Workspace) -> str:
    session = Session(workspace, "sample")
    session.refresh()
    app = TriageApp(session)
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press("j")
        await app.keys_handled()
        while app.busy:
            await pilot.pause(0.05)
        await pilot.pause()
        svg = app.export_screenshot(title="triage")
    # GitHub shows an image without fetching its fonts, so name ones that readers have.
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    return svg.replace("Fira Code,", "Menlo, 'DejaVu Sans Mono', Consolas,")


def write_screenshot() -> None:
    """Of the snapshot that the repository holds, away from any others that are here."""
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        shutil.copytree(ROOT / "snapshots/sample", workspace.snapshots / "sample")
        shutil.copy(ROOT / "issue_map.toml", workspace.issue_map)
        svg = asyncio.run(screenshot(workspace))
    (ROOT / "docs/images/screenshot.svg").write_text(svg, encoding="utf-8")


def write_keys() -> None:
    manual = ROOT / "docs/tui.md"
    before, _, after = re.split(
        r"(?<=make_screenshot\.py -->\n)(.*)(?=<!-- end)",
        manual.read_text("utf-8"),
        flags=re.DOTALL,
    )
    manual.write_text(f"{before}\n{reference.as_markdown()}\n\n{after}", encoding="utf-8")


if __name__ == "__main__":
    write_keys()
    write_screenshot()
