import shlex
import sys

from tests.support import failing, legalize_error, write_snapshot
from tests.tui.user import opened

ERROR = legalize_error("Abs")


def with_log(workspace, text):
    path = write_snapshot(workspace, "night", [failing("abs", ERROR)]).log_path("abs", "compile")
    path.parent.mkdir(parents=True)
    path.write_text(text)
    return path


async def test_opens_at_the_cause_scrolls_and_searches(workspace):
    noise = "noise\n" * 300_000
    with_log(workspace, f"first Needle\n{noise}/build/{ERROR}{noise}{'x' * 900} needle two\nlast")
    async with opened(workspace, None) as user:
        await user.press("enter", "enter")
        await user.sees("┃ /build/model.mlir:4:10: error")
        for keys, text in (("g", "first"), ("Gj", "last"), ("ekj", "┃ /build/")):
            await user.press(*keys)
            await user.sees(text)
        await user.press("/", ["needle"], "enter")
        await user.sees("needle two")
        await user.press("n")
        await user.sees("▶ first Needle")
        await user.is_told("Went on from the start")
        await user.press("N")
        await user.sees("needle two")
        await user.press("/", ["NEEDLE"], "enter")
        await user.is_told("is not in compile.log")
        await user.press("q")
        assert user.app.screen is user.board


async def test_the_editor_gets_the_log_and_the_line_or_else_the_evidence(workspace, monkeypatch):
    path = with_log(workspace, f"one\ntwo\n{ERROR}")
    editor, record = workspace.root / "vim", workspace.root / "record"
    script = "import sys; open(sys.argv[1], 'w').write(sys.argv[2] + open(sys.argv[3]).read())"
    editor.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", script])} "$@"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("EDITOR", shlex.join([str(editor), str(record)]))
    async with opened(workspace, None) as user:
        await user.press("E")
        assert record.read_text() == f"+3one\ntwo\n{ERROR}"
        path.unlink()
        await user.press("o")
        await user.sees("evidence (the whole log is not here)", "┃ model.mlir")
        await user.press("E")
        assert record.read_text() == f"+1{ERROR}"
        monkeypatch.setenv("EDITOR", "no-such-editor")
        await user.press("E")
        await user.is_told("Can't find the editor no-such-editor")
