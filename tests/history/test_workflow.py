import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.history.nights import write_nights
from tests.support import ROOT, TRIAGE

WORKFLOW = ROOT / "examples" / "nightly.yml"
PULL_REQUEST = ROOT / "examples" / "pull_request.yml"


def run_step(name, folder, workflow=WORKFLOW, **variables):
    """As Actions runs a step whose shell is bash."""
    steps = (
        s for job in yaml.safe_load(workflow.read_text())["jobs"].values() for s in job["steps"]
    )
    (script,) = (step["run"] for step in steps if step.get("name") == name)
    path = f"{Path(TRIAGE).parent}{os.pathsep}{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, **{key: str(value) for key, value in variables.items()}}
    return subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env).returncode


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_it_passes_actionlint():
    unknown_to_it = 'unexpected key "queue" for "concurrency" section'
    done = subprocess.run(
        ["actionlint", "-ignore", unknown_to_it, WORKFLOW, PULL_REQUEST],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "")


def test_no_run_is_dropped_and_no_action_needs_node_20():
    workflow = yaml.safe_load(WORKFLOW.read_text())
    waiting = workflow["concurrency"]
    assert (waiting["queue"], waiting["cancel-in-progress"]) == ("max", False)
    first_on_node_24 = {"checkout": 5, "setup-python": 6, "cache": 5}
    first_on_node_24 |= {"upload-artifact": 6, "download-artifact": 7}
    for job in (
        *workflow["jobs"].values(),
        yaml.safe_load(PULL_REQUEST.read_text())["jobs"]["triage"],
    ):
        for action, version in (s["uses"].split("@v") for s in job["steps"] if "uses" in s):
            assert int(version) >= first_on_node_24[action.split("/")[1]], action


def test_a_regression_fails_the_job_and_reaches_the_summary(workspace, tmp_path):
    write_nights(workspace, broken=".E")
    summary = tmp_path / "summary.md"
    variables = {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": summary}
    assert run_step("Check", workspace.root, SNAPSHOT="n0", **variables) == 0
    assert run_step("Check", workspace.root, SNAPSHOT="n1", **variables) == 1
    assert run_step("Write the job summary", workspace.root, SNAPSHOT="n1", **variables) == 0
    check, report = summary.read_text().split("    Check failed: 1 case")
    assert "- broken" in check
    assert "onnx.Expand" in report


def test_a_shard_is_uploaded_without_its_arguments_or_linked_models(workspace):
    write_nights(workspace, a=".")
    shard = workspace.snapshots / "n0"
    (shard / "local.json").write_text('{"arguments": ["https://example.com/m.onnx?token=secret"]}')
    (shard / "model.onnx").symlink_to(WORKFLOW)
    assert run_step("Drop what must not be uploaded", workspace.root) == 0
    assert {file.name for file in shard.glob("[!.]*")} == {"results.jsonl", "snapshot.json"}


def test_the_map_is_committed_on_top_of_what_people_pushed(tmp_path):
    origin, job, person = (tmp_path / name for name in ("origin", "job", "person"))
    git(tmp_path, "init", "--bare", origin)
    git(tmp_path, "clone", origin, person)
    git(person, "commit", "--allow-empty", "-m", "Start")
    git(person, "push", "origin", "HEAD")
    git(tmp_path, "clone", origin, job)
    git(person, "commit", "--allow-empty", "-m", "Meanwhile")
    git(person, "push", "origin", "HEAD")
    (job / "stray.log").write_text("not for git")
    assert run_step("Commit issue_map.toml", job) == 0
    assert git(origin, "rev-list", "--count", "HEAD") == "2\n"
    (job / "issue_map.toml").write_text("version = 1\n")
    assert run_step("Commit issue_map.toml", job) == 0
    assert git(origin, "rev-list", "--count", "HEAD") == "3\n"
    assert git(origin, "ls-tree", "--name-only", "HEAD") == "issue_map.toml\n"
