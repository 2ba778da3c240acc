"""The real `triage` command."""

import subprocess
import sys

import pytest

from runner.errors import InputError
from tests.github_sync.emulator.proxy import HANG_UP
from tests.github_sync.team import REPO, broken, fixed
from tests.support import TRIAGE
from triage import issue_map
from triage.github import map_edits, service, tracking
from triage.github.describe import MAX_SUMMARY, add_to_job_summary
from triage.issue_map import IssueRef


def test_track_preview_and_apply(team, hub, triage, tmp_path):
    team.night(broken("Expand", "a"))
    tracker = hub.open(body="Ours")
    assert "onnx.Expand" in triage("sync").out
    triage(
        "track", f"https://github.com/{tracker.replace('#', '/issues/')}", "--layout", "Checklist"
    )
    offline = triage("sync", env={"GITHUB_TOKEN": ""})
    assert offline.out.startswith("## `zoo`") and "Issues: read and write" in offline.err
    assert (
        "Issues: read and write"
        in triage("sync", "--apply", env={"GITHUB_TOKEN": ""}, status=1).err
    )
    assert hub.proxy.requests == []
    assert "\n+- [ ] `failed to legalize onnx.Expand`" in triage("sync").out
    (action,) = triage("sync", "--json").json["actions"]
    assert (action["action"], action["issue"], hub.writes) == ("update-tracker", tracker, [])
    team.configure(f'[[tracker]]\nissue = "{REPO}#99"')
    summary = tmp_path / "summary.md"
    done = triage("sync", "--apply", env={"GITHUB_STEP_SUMMARY": str(summary)}, status=1)
    assert f"error: {REPO}#99" in done.err and f"{tracker}: updated" in done.out
    assert hub.body(tracker) == action["body"]
    assert f"{tracker}: updated the tracker" in summary.read_text()


def test_file_survives_kill_9_after_the_issue_was_made(team, hub, triage):
    team.night(broken("Expand", "a"))
    similar = hub.open("Support Expand")
    assert "--repo" in triage("file", "Expand", "--apply", status=2).err
    draft = triage("file", "Expand", "--repo", REPO).out
    assert "\n### What happened?\n" in draft and f"likely duplicate: {similar}" in draft
    command = ["file", "Expand", "--repo", REPO, "--apply"]
    hub.once(lambda r: r.writes, lambda r, forward: (forward(r), child.kill()) and HANG_UP)
    child = subprocess.Popen([TRIAGE, *command], cwd=team.workspace.root, stderr=subprocess.PIPE)
    assert similar in child.communicate()[1].decode() and child.returncode == -9
    assert triage(*command, "--json").json["filed"] == [f"{REPO}#2"] == team.links("Expand")
    assert len(hub.issues()) == 2


def test_a_bucket_that_stopped_failing_is_not_filed_by_accident(team, triage):
    team.night(broken("Expand", "a"))
    team.night(fixed("a"))
    assert "--snapshot night-1" in triage("file", "Expand", "--repo", REPO, status=2).err


def test_track_creates_its_issue_once(team, hub, triage):
    team.night(broken("Expand", "a"))
    assert triage("track", REPO, "--create").out == f"{REPO}#1\n"
    team.sync()
    triage("track", f"{REPO}#1", "--remove")
    assert issue_map.load(team.workspace).trackers == ()
    assert triage("track", REPO, "--create").out == f"{REPO}#1\n"
    assert hub.get(f"{REPO}#1")["title"] == "Tracker: zoo failures"
    assert "onnx.Expand" in hub.text(f"{REPO}#1")
    hub.edit(f"{REPO}#1", state="closed")
    (tracker,) = issue_map.load(team.workspace).trackers
    assert tracking.create_tracker_issue(team.workspace, team.client(), tracker, None).number == 2


def test_tracking_again_changes_only_what_is_given(team):
    team.night(broken("Expand", "a"), config="cpu")
    team.configure('# Ours.\n[[tracker]]\nissue = "Acme/Compiler#5"  # Pinned.\nlayout = "models"')
    tracker, warnings = tracking.new_tracker(
        team.workspace, IssueRef(REPO, 5), None, ["cpuu"], None
    )
    map_edits.add_tracker(tracker).save(team.workspace)
    (saved,) = issue_map.load(team.workspace).trackers
    assert (saved.suite, saved.configs, saved.layout) == ("zoo", ("cpuu",), "models")
    assert "# Pinned." in team.workspace.issue_map.read_text()
    assert "did you mean 'cpu'" in warnings[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[[tracker]]\nissue = "812"', "tracker #1: '812' is not an issue"),
        ('[[tracker]]\nissue = "a/b#1"\nlayout = "tabel"', "did you mean 'table'"),
        ('[[route]]\nrepo = "a/../b"', "not a repository"),
        ('[[route]]\nlayer = "torchmlir"', "did you mean 'torch-mlir'"),
        (f'[[route]]\nlabels = ["{"x" * 51}"]', "1 to 50 characters"),
        ('[[route]]\nowners = ["a b"]', "not a GitHub login"),
        ("[sync]\nclose_after = 0", "close_after"),
    ],
)
def test_bad_settings_are_named(text, message):
    with pytest.raises(InputError, match=message):
        issue_map.parse(text)


@pytest.mark.parametrize(
    "text",
    [
        " Acme/Compiler #012 ",
        "github.com/acme/compiler/pull/12/files",
        "https://git.example.com/acme/compiler/issues/12#issuecomment-3",
    ],
)
def test_an_issue_as_people_type_it(text):
    assert IssueRef.parse(text) == IssueRef(REPO, 12)


@pytest.mark.parametrize("text", ["#12", "a/b", "a/b#0", "a/..#1", "a/b#1 c", "a/b/c#1", "a/b#١"])
def test_what_is_no_issue(text):
    with pytest.raises(InputError):
        IssueRef.parse(text)


def test_the_job_summary_stays_within_its_limit(tmp_path):
    (summary := tmp_path / "summary.md").write_text("x" * (MAX_SUMMARY // 2))
    add_to_job_summary(summary, service.Plan(), service.SyncResult(done=["😀`" * MAX_SUMMARY]))
    assert MAX_SUMMARY // 2 < summary.stat().st_size <= MAX_SUMMARY


def test_offline_use_imports_no_pygithub():
    code = "import sys, triage.github.known, triage.github.service; print('github' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_filter_files_each_unfiled_bucket_and_one_undo_unlinks_them(team, hub, triage):
    team.night([*broken("Expand", "a"), *broken("Resize", "b"), *broken("Pad", "c")])
    mine = f'owners = ["{team.client().login}"]\n'
    team.configure(
        "".join(
            f'[[bucket]]\nid = "{op}"\nmatch.op = "{op}"\n{mine}' for op in ("Expand", "Resize")
        )
        + f'[[bucket]]\nid = "Pad"\nmatch.op = "Pad"\n{mine}issues = ["a/b#1"]\n'
    )
    before = team.workspace.issue_map.read_text()
    alone = {"TRIAGE_USER": "", "GIT_CONFIG_GLOBAL": "/dev/null"}  # So `me` is the token's.
    done = triage("file", "owner:me", "stage:compile", "--repo", REPO, "--apply", env=alone)
    assert "Passing over 1 bucket" in done.err and len(hub.issues()) == 2
    assert [bool(b.managed) for b in issue_map.load(team.workspace).buckets] == [True, True, False]
    assert "2 issues" in issue_map.undo(team.workspace)
    assert team.workspace.issue_map.read_text() == before
