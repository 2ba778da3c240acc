import asyncio
import logging
from contextlib import asynccontextmanager

import pytest
from textual import events

from runner.results import Step
from tests.core.samples import GRU, LSTM, RESIZE, RESULTS, buckets_in
from tests.support import ROOT, failing, legalize_error, passing, write_snapshot
from triage import issue_map
from triage.tui import app as app_module
from triage.tui.app import TriageApp
from triage.tui.screens.board import BoardScreen
from triage.tui.screens.help import key_reference
from triage.tui.session import Session
from triage.tui.widgets.log_view import LogView
from triage.tui.widgets.table import Table


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.board = pilot.app.screen

    async def press(self, *keys):
        """All at once, as keys arrive over a slow link. A string in a list is typed as text."""
        for key in keys:
            for name in key[0] if isinstance(key, list) else [key]:
                character = name if len(name) == 1 else None
                self.app.post_message(events.Key(KEY_NAMES.get(name, name), character))
        await self.pilot.pause()
        await self.app.keys_handled()
        await self.app.workers.wait_for_complete()
        await self.pilot.pause()

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, text):
        for _ in range(200):
            if text in self.screen:
                return
            await asyncio.sleep(0.05)
        pytest.fail(f"{text!r} is not on the screen:\n{self.screen}")


KEY_NAMES = {"/": "slash", "?": "question_mark", "]": "right_square_bracket"}


@asynccontextmanager
async def opened(workspace, results=RESULTS, size=(80, 24)):
    if results is not None:
        write_snapshot(workspace, "night", results)
    async with TriageApp(Session(workspace)).run_test(size=size, notifications=True) as pilot:
        await pilot.pause()
        yield User(pilot)


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_shows_the_funnel_the_buckets_their_cases_and_the_cause(workspace, size):
    async with opened(workspace, size=size) as user:
        await user.sees("12 → import 12 → compile 3 → run 1 → pass 1")
        await user.sees("▌6  compile  failed to legalize onnx.Resize")
        await user.sees("┃ model.mlir:4:10: error: failed to legalize")
        await user.press("j", "enter", "j")
        await user.sees("▌lstm_b")
        await user.press("]")
        await user.sees(LSTM)


async def test_a_filter_narrows_buckets_and_cases_and_its_letters_are_not_commands(workspace):
    async with opened(workspace) as user:
        await user.press("/", ["op:resize mode=cubiz"], "backspace", "c", "enter")
        await user.sees("1 of 4 buckets · 2 failures")
        assert [f.result.case for f in user.board.cases.rows] == [
            "resize_cubic_a",
            "resize_cubic_b",
        ]
        await user.press("/", "q", "enter", "a")
        await user.sees("Nothing fits the filter")
        await user.sees("No bucket is selected")
        await user.press("escape")
        assert len(user.board.buckets.rows) == 4 and not user.board.filter.display


async def test_assigns_links_undoes_and_redoes(workspace):
    workspace.issue_map.write_text("# Ours.\nversion = 1\n")
    async with opened(workspace) as user:
        await user.press("/", ["gru"], "enter", "a", ["@ada"], "enter")
        await user.press("l", ["12"], "enter")
        await user.sees("'12' is not an issue")
        await user.press("ctrl+u", ["a/b#12"], "enter")
        await user.sees("ada    #12")
        bucket = buckets_in(workspace)[GRU]
        assert (bucket.owners, str(bucket.issues[0])) == (("ada",), "a/b#12")
        await user.press("z", "z", "z")
        await user.sees("nothing to undo")
        assert workspace.issue_map.read_text() == "# Ours.\nversion = 1\n"
        await user.press("Z", "a", ["x"], "escape")
        assert buckets_in(workspace)[GRU].owners == ("ada",)


async def test_an_edit_made_elsewhere_while_a_dialog_is_open_is_kept(workspace):
    async with opened(workspace) as user:
        await user.press("a", ["ada"])
        issue_map.assign(workspace, buckets_in(workspace)[RESIZE], ["grace"])
        await user.press("enter")
        assert buckets_in(workspace)[RESIZE].owners == ("grace", "ada")


async def test_follows_the_map_on_disk_and_outlives_a_broken_one(workspace, monkeypatch):
    monkeypatch.setattr(app_module, "POLL_SECONDS", 0.05)
    async with opened(workspace) as user:
        await user.press("j")
        workspace.issue_map.write_text(f'[[bucket]]\nid = "{RESIZE}"\nmuted = true\n')
        await user.sees("1 muted")
        assert user.board.buckets.current[0].id == LSTM
        workspace.issue_map.write_text("[[bucket")
        await user.sees("Showing the last good map. issue_map.toml: not valid TOML")
        await user.press("a", ["ada"], "enter")
        assert workspace.issue_map.read_text() == "[[bucket"
        workspace.issue_map.unlink()
        await user.sees("4 buckets")
        assert "last good map" not in user.screen


async def test_text_is_never_markup_or_terminal_control(workspace):
    odd = "[/a] [s0] [#map] [@click=quit]"
    steps = (Step("compile", command=f"echo {odd}"),)
    results = [failing("[/b]\x1b[2J\x07", f"error: {odd}\x1b]0;x\x07\n", steps=steps)]
    workspace.issue_map.write_text(
        f'[[bucket]]\nid = "x"\ntitle = "{odd}"\nmatch.stage = "compile"'
    )
    async with opened(workspace, results, size=(160, 48)) as user:
        for keys, times in (([], 3), (["]"], 2), (["]"], 2), (["o"], 1), (["q", "a"], 1)):
            await user.press(*keys)
            assert user.screen.count(odd) >= times, user.screen
            assert "[/b]\\x07" in user.screen and "\x1b" not in user.screen
        await user.press("escape")
        logging.getLogger("triage").warning("careful: %s", odd)
        await user.sees(f"careful: {odd}")


async def test_the_log_opens_at_the_cause_and_scrolls(workspace):
    error = legalize_error("Abs")
    snapshot = write_snapshot(workspace, "night", [failing("abs", error)])
    path = snapshot.log_path("abs", "compile")
    path.parent.mkdir(parents=True)
    path.write_text("first\n" + "noise\n" * 100_000 + f"/build/{error}" + "tail\n" * 99 + "last")
    async with opened(workspace, None) as user:
        await user.press("enter", "enter")
        await user.sees("┃ /build/model.mlir:4:10: error")
        for keys, text in (("g", "first"), ("Gj", "last"), ("ekj", "┃ /build/")):
            await user.press(*keys)
            await user.sees(text)
        await user.press("q")
        assert user.app.screen is user.board


async def test_a_long_table_scrolls_by_key_and_selects_by_mouse(workspace):
    results = [
        failing(f"case{n}", legalize_error(f"Op{chr(65 + n // 26)}{chr(97 + n % 26)}"))
        for n in range(60)
    ]
    async with opened(workspace, results) as user:
        await user.press("G")
        await user.sees("▌1  compile  failed to legalize onnx.OpCh")
        assert "OpAa" not in user.screen
        await user.pilot.click(user.board.buckets, offset=(10, 7))
        await user.sees("▌case57")


async def test_a_run_without_failures_and_the_help(workspace):
    async with opened(workspace, [passing("abs")]) as user:
        await user.press("j", "]", "o", "y", "l", "tab", "enter")
        await user.sees("No failures.")
        await user.press("?")
        await user.sees("undo the last edit")


async def test_copies_the_commands(workspace):
    steps = (Step("import", command="one"), Step("compile", command="two"))
    async with opened(workspace, [failing("a", "error: no", steps=steps)]) as user:
        await user.press("y")
        assert user.app.clipboard == "one\ntwo"


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/tui.md").read_text()
    reference = key_reference([*BoardScreen.BINDINGS, *Table.BINDINGS, *LogView.BINDINGS])
    assert [key for keys, _ in reference for key in keys.split() if f"`{key}`" not in manual] == []
