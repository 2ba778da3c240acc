import logging
import os
import runpy
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.results import Step
from tests.core.samples import RESULTS
from tests.support import ROOT, failing, passing, write_snapshot
from tests.tui.nights import three_nights
from tests.tui.user import WIDE, opened
from triage.text import one_line, sparkline
from triage.tui import lines, mlir
from triage.tui.actions import editing
from triage.tui.keys import KEYS
from triage.tui.markdown import diff_lines, markdown_lines
from triage.tui.pages import PAGES

ODD = "[/a] [s0] [#map] [@click=quit]"


async def test_text_is_never_markup_or_terminal_control(workspace):
    name = "[/b]\x1b[2J\x07"
    steps = (Step("compile", command=f"echo {ODD}"),)
    write_snapshot(workspace, "before", [passing(name)], tools={"iree-compiler": "[/v]"})
    results = [failing(name, f"error: {ODD}\x1b]0;x\x07\n", steps=steps)]
    workspace.issue_map.write_text(
        f'[[bucket]]\nid = "x"\ntitle = "{ODD}"\nmatch.stage = "compile"'
    )
    async with opened(workspace, results, (220, 48), notices=True) as user:
        tour = ([], "]", "]", "[[[", "]o", "qa", ["escape", "t"], ["escape", "Y"], ["escape", "2"])
        for keys in (*tour, "3", "5"):
            await user.press(*keys)
            await user.sees(ODD, "[/b]\\x07")
            assert "\x1b" not in user.screen and "\x07" not in user.screen
        await user.press("S")
        await user.sees("IREE [/v]")
        logging.getLogger("triage").warning("careful: %s", ODD)
        await user.sees(f"careful: {ODD}")


@pytest.mark.parametrize("view", "234")
async def test_no_key_crashes_on_a_heading_or_an_empty_list(workspace, view):
    three_nights(workspace)
    harmless = [key for key in KEYS if key.keys not in set("qrxpBEs123456")]
    async with opened(workspace, None) as user:
        await user.press(view)
        await user.settled()
        for text in ("", "nothing-fits"):
            user.board.filter.set(text)
            await user.press("g")
            for key in harmless if text else [k for k in harmless if k.command]:
                if not key.command.startswith("suggest"):
                    user.board.action_do(KEYS.index(key))
                    assert "Unexpected" not in user.notice, key
                    if len(user.app.screen_stack) > 1:
                        await user.press("escape")


async def test_a_fault_in_an_action_or_a_page_is_a_notice(workspace, monkeypatch):
    monkeypatch.setattr(editing, "about", lambda _: 1 / 0)
    monkeypatch.setitem(PAGES, "Bucket", lambda *_: [][0])
    async with opened(workspace) as user:
        await user.press("a", "]")
        await user.is_told("ZeroDivisionError")
        await user.sees("IndexError")
        await user.press("[", "escape")
        await user.sees("┃ model.mlir")


async def test_the_palette_the_help_and_the_theme(workspace):
    async with opened(workspace, size=WIDE) as user:
        await user.press("?")
        await user.sees("Decide Narrow and arrange", "/ filter as you type")
        await user.press("G")
        await user.sees("a weak signature")
        await user.press("escape", "ctrl+p", ["theme"], "enter")
        assert user.board.get_style_at(20, 5).bgcolor.name == "#ffffff"
        await user.press(":", ["sort by stage"], "enter")
        await user.sees("stage▴")
    async with opened(workspace, None) as user:
        assert not user.app.current_theme.dark


async def test_no_color_uses_none_and_still_shows_the_cursor_focus_and_marks(
    workspace, monkeypatch
):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(workspace) as user:
        await user.press("space")
        strips = user.app.screen._compositor.render_strips()
        styles = [segment.style for strip in strips for segment in strip if segment.style]
        assert all(c is None or c.is_default for s in styles for c in (s.color, s.bgcolor))
        await user.sees("┃ ● 6 compile", "┃▌ 2 compile", "│▌ lstm_a")


@given(st.text(max_size=300).map(one_line), st.integers(4, 50))
def test_folding_and_highlighting_lose_nothing_and_fit(text, width):
    rows = lines.folded(mlir.highlighted(text), width)
    assert "".join(map(lines.text_of, rows)) == text
    assert all(lines.cells_of(row) <= width for row in rows)


@given(st.lists(st.sampled_from(["|", "-", "\n", "`", "<br>", "> ", "* ", "a", "\x1b", "#", " "])))
def test_any_markdown_renders_without_controls(pieces):
    rows = markdown_lines("".join(pieces), 30)
    assert all(lines.text_of(row).isprintable() for row in rows)


def test_markdown_keeps_tables_folded_blocks_and_code():
    text = "| a | b |\n|---|---|\n| `[s0]`<br>y | <details><summary>2 models</summary>m</details> |"
    text += "\n\n<!-- hidden -->\n\n```mlir\n%0 = tensor<4xf32>\n```"
    rows = [" ".join(lines.text_of(row).split()) for row in markdown_lines(text, 40)]
    assert rows[2:] == ["[s0] ▸ 2 models", "y m", "", "│ %0 = tensor<4xf32>"]


def test_mlir_is_highlighted():
    spans = mlir.highlighted('%0 = torch.operator "onnx.Abs"(%a) : !torch.vtensor<[3],f32>')
    tones = dict(spans)
    assert [tones[text] for text in ("%0", '"onnx.Abs"', "f32")] == ["value", "op", "type"]


def test_only_the_message_of_a_cause_is_red():
    spans = mlir.as_cause("""a.mlir:1:2: error: no 'x': %0 = "torch.foo"() : f32""")
    assert spans[:2] == [("a.mlir:1:2: error: no 'x': ", "bad strong"), ("%0", "value")]


def test_a_diff_marks_the_words_that_changed_and_signs_every_row():
    rows = list(
        diff_lines("--- a\n+++ b\n-| Abs | 12 | some models |\n+| Abs | 13 | some models |", 20)
    )
    assert [text for row in rows for text, tone in row if "changed" in tone] == ["12", "13"]
    assert [lines.text_of(row)[0] for row in rows[2:]] == list("--++")


def test_a_flag_that_fits_in_a_row_is_not_cut():
    rows = lines.wrapped("pass with --iree-opt-strip-assertions=true", 36)
    assert list(map(lines.text_of, rows)) == ["pass with ", "--iree-opt-strip-assertions=true"]


def test_a_small_change_shows_in_a_sparkline():
    assert sparkline([0, 1, 50, 99, 100]) == "·▁▄▆▇"


def test_the_manual_has_the_current_keys():
    manual = (ROOT / "docs/tui.md").read_text()
    key_table = runpy.run_path(str(ROOT / "docs/make_screenshot.py"))["key_table"]
    assert key_table() in manual, "run docs/make_screenshot.py"
    names = [name for key in KEYS for name in key.keys.split(",")]
    assert len(names) == len(set(names))


def test_opens_on_a_real_terminal_and_imports_nothing_heavy(workspace):
    write_snapshot(workspace, "night", RESULTS)
    heavy = "{'onnx', 'iree', 'numpy', 'sklearn', 'github', 'triage.github.service', 'typer'}"
    code = "import sys, triage.cli.main as m\ntry: m.main()\n"
    code += f"finally: sys.stderr.write('heavy:%s.' % sorted({heavy} & set(sys.modules)))"
    ours, theirs = os.openpty()
    ends = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen([sys.executable, "-c", code], cwd=workspace.root, **ends) as child:
        os.close(theirs)
        seen = b""
        for wanted, key in ((b"onnx.Resize", b"?"), (b"Decide", b"\x1bq"), (b"].", b"")):
            while wanted not in seen:
                seen += os.read(ours, 65536)
            os.write(ours, key)
    os.close(ours)
    assert child.returncode == 0 and b"heavy:[]." in seen
