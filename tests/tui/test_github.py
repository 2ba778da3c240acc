import pytest

from tests.github_sync.conftest import (  # noqa: F401 - fixtures.
    _only_loopback,
    hub,
    no_pauses,
    proxy,
    running_emulator,
    team,
)
from tests.github_sync.team import REPO, broken
from tests.tui.user import WIDE, opened

# ruff: noqa: F811 - a test's parameters name the fixtures.


pytestmark = pytest.mark.usefixtures("no_pauses")


async def test_a_sync_is_previewed_and_writes_only_when_confirmed(team, hub):
    team.night(broken("Resize", "resize_a"), broken("LSTM", "lstm_a", "lstm_b"))
    tracker, linked = team.track(), hub.open("LSTM")
    team.link("onnx.LSTM", linked)
    async with opened(team.workspace, None, WIDE) as user:
        await user.press("s", "y", "enter")  # Typed ahead, before there is a plan to see.
        await user.sees("1 change; y writes it to GitHub", f"+++ {tracker} (planned)")
        await user.press("tab")
        await user.sees("failed to legalize onnx.Resize", "lstm_a, lstm_b")
        assert "|---" not in user.screen
        await user.press("escape")
        await user.sees("#2 open")
        assert not hub.writes
        await user.press("s")
        await user.sees("y write to GitHub")
        await user.settled()
        await user.press("y")
        await user.sees("1 step done")
        assert "onnx.Resize" in hub.text(tracker)


async def test_files_an_edited_issue_and_links_it(team, hub, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i '1s/.*/My own title/'")
    team.night(broken("Resize", "resize_a"))
    async with opened(team.workspace, None, WIDE) as user:
        await user.press("f", [REPO], "enter")
        await user.sees(
            "What happened?", '│ %0 = torch.operator "onnx.Resize"', "y write to GitHub"
        )
        await user.press("e")
        await user.sees("My own title")
        assert not hub.writes
        await user.settled()
        await user.press("y")
        await user.sees("done.")
        await user.press("q")
        await user.sees("#1 open")
        assert hub.issues() == team.links("onnx.Resize") == [f"{REPO}#1"]
        assert hub.get(f"{REPO}#1")["title"] == "My own title"


async def test_links_a_duplicate_instead_of_filing(team, hub):
    team.night(broken("Resize", "resize_a"))
    known = hub.open("[b]Resize[/b] is not lowered")
    async with opened(team.workspace, None, WIDE) as user:
        await user.press("f", [REPO], "enter")
        await user.sees("l link instead")
        await user.press("l")
        await user.sees(f"{known} (open) [b]Resize[/b]")
        await user.press("enter")
        await user.until(lambda: team.links("onnx.Resize") == [known])
        assert not hub.writes


async def test_without_a_token_there_is_only_a_preview(team, hub, monkeypatch):
    team.night(broken("Resize", "resize_a"))
    team.track()
    monkeypatch.delenv("GITHUB_TOKEN")
    async with opened(team.workspace, None, WIDE) as user:
        await user.press("s")
        await user.sees("no GitHub token", "failed to legalize onnx.Resize")
        await user.settled()
        await user.press("y")
        await user.is_told("only a preview")
        assert not hub.proxy.requests


async def test_a_comment_is_shown_as_text_and_can_be_dismissed(team, hub):
    team.night(broken("Resize", "resize_a"))
    hub.say(team.file("onnx.Resize"), "cannot [bold]reproduce[/]")
    team.sync()
    async with opened(team.workspace, None, WIDE) as user:
        user.board.show_page("Bucket")
        await user.sees("Needs reply: ada on", "> cannot [bold]reproduce[/]")
        await user.press("D")
        await user.until(lambda: "Needs reply" not in user.screen)
        await user.press("D")
        await user.is_told("no comment that needs a reply")
