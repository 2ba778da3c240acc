"""What a person may do to a draft before it is filed, and instead of filing it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from runner.errors import InputError, TriageError
from tests.github_sync.emulator.proxy import refusal
from tests.github_sync.team import REPO, broken
from triage.cli import github as commands
from triage.cli.main import app
from triage.github.region import Region
from triage.github.revising import DraftText

FIRST = f"{REPO}#1"


@pytest.fixture
def file(team, no_pauses):
    """`triage file` on a bucket, in this process."""
    team.night(broken("Pad", "a"))

    def run(*options, typed=None):
        words = ["-C", str(team.workspace.root), "file", "onnx.Pad", "--repo", REPO, *options]
        return CliRunner().invoke(app, words, input=typed, catch_exceptions=False)

    return run


def labels(hub):
    return sorted(label["name"] for label in hub.get(FIRST)["labels"])


def test_a_title_and_labels(file, team, hub):
    team.configure('[[route]]\nlabels = ["onnx"]')
    for bad in (["--title", " "], ["--title", "x" * 257], ["--label", "x" * 51]):
        with pytest.raises(InputError, match="has 1 to"):
            file(*bad, "--apply")
    file("--title", "Pad is  refused", "--label", "bug, p1", "--label", "ONNX", "--apply")
    assert hub.get(FIRST)["title"] == "Pad is refused" and labels(hub) == ["bug", "onnx", "p1"]
    team.assert_settled()


def test_edits_are_kept_until_it_is_filed(file, team, hub, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i -e 1s/.*/Mine/ -e 2s/$/bug/ -e '$a ```'")
    with pytest.raises(InputError, match=r"never closed; edit the draft again"):
        file("--edit", "--apply")
    monkeypatch.setenv("EDITOR", "false")
    with pytest.raises(TriageError, match="cancelled"):
        file("--edit", "--apply")
    monkeypatch.setenv("EDITOR", "sed -i '$c My words. token-of-bot <!-- triage:end -->'")
    assert "My words." in file("--edit").output and not hub.issues()
    assert "the draft as it was edited" in file("--apply").output
    above = Region.find(hub.body(FIRST)).before
    assert above.startswith("### What happened?") and "My words. REDACTED" in above
    assert hub.get(FIRST)["title"] == "Mine" and labels(hub) == ["bug"]
    assert not list((team.workspace.state / "drafts").iterdir())
    team.assert_settled()


def test_emptying_the_draft_cancels_and_forgets(file, hub, monkeypatch):
    monkeypatch.setenv("EDITOR", "sed -i 1s/.*/Mine/")
    file("--edit")
    monkeypatch.setenv("EDITOR", "sed -i d")
    with pytest.raises(TriageError, match="emptied"):
        file("--edit", "--apply")
    assert "Mine" not in file().output and not hub.issues()


def test_an_editor_that_saves_nothing_does_not_freeze_the_draft(file, team, monkeypatch):
    monkeypatch.setenv("EDITOR", "true")
    file("--edit")
    team.night(broken("Pad", "a", "joined_later"))
    assert "2 models" in (output := file().output) and "as it was edited" not in output


@pytest.mark.parametrize(("editor", "said"), [("", "no terminal for vi"), ("rm", "left no file")])
def test_an_editor_that_cannot_work_files_nothing(file, hub, monkeypatch, editor, said):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", editor)
    monkeypatch.setattr("os.isatty", lambda _: False)
    with pytest.raises(TriageError, match=said):
        file("--edit", "--apply")
    assert not hub.issues()


def test_a_script_can_skip_duplicates(file, hub):
    hub.once(lambda r: r.path == "/search/issues", lambda *_: refusal(422, "No"))
    assert file("--apply", "--skip-duplicates").exit_code == 1 and not hub.issues()
    hub.open("failed to legalize onnx.Pad")
    skipped = file("--apply", "--skip-duplicates")
    assert skipped.exit_code == 0 and f"likely duplicate: {FIRST}" in skipped.output
    assert hub.issues() == [FIRST]
    assert f"likely duplicate: {FIRST}" in file("--apply").output and len(hub.issues()) == 2


@pytest.mark.parametrize(("typed", "number"), [("y\n", 1), ("n\n", 2)])
def test_a_person_is_asked_to_link_a_duplicate(file, team, hub, monkeypatch, typed, number):
    hub.open("failed to legalize onnx.Pad")
    monkeypatch.setattr(commands, "at_a_terminal", lambda: True)
    assert f"Link {FIRST} instead of filing?" in file("--apply", typed=typed).output
    assert team.links("onnx.Pad") == [f"{REPO}#{number}"] and len(hub.issues()) == number


_WORDS = (
    st.text('ab ,"#:é', min_size=1, max_size=12).map(lambda s: " ".join(s.split())).filter(bool)
)


@given(_WORDS, st.lists(_WORDS, max_size=3, unique=True), st.text("Labels: a\n#"))
def test_a_draft_survives_the_editor(title, names, text):
    wording = DraftText(title, tuple(names), text.strip())
    assert DraftText.parse(str(wording)) == wording
