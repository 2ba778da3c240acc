"""What people and scripts get after only some cases have run."""

import json

import pytest

from runner.errors import InputError
from tests.core.samples import LSTM, RESIZE, RESULTS
from tests.support import failing, legalize_error, passing, write_snapshot
from triage.cli.lab import open_board
from triage.history.index import open_index
from triage.snapshots import SnapshotWriter, list_snapshots

AGAIN = [passing("lstm_a"), RESULTS[0], failing("gru", legalize_error("Tanh"))]


def selection(workspace, name, day, results, keyword="lstm*"):
    command = f"triage run zoo -k '{keyword}'"
    return write_snapshot(
        workspace, name, results, day, partial=True, fingerprint="f", command=command
    )


@pytest.fixture
def retry(workspace, night):
    workspace.issue_map.write_text('[[bucket]]\nid = "crashes"\nmatch = { stage = "run" }\n')
    return write_snapshot(workspace, "retry", AGAIN, day=6, partial=True)


def test_people_land_on_the_night_with_the_rerun_beside_it(retry, run):
    assert sum(item["count"] for item in json.loads(run("inbox", "--json").stdout)) == 10
    assert json.loads(run("owners", "--json").stdout)[0]["failures"] == 10
    assert run().stdout.startswith("night")
    assert "failed at compile, exit code 1 in night" in run("show", "lstm_b").stdout
    assert "passed in retry" in run("show", "lstm_a").stdout
    assert "in retry: failed to legalize onnx.Tanh" in run("show", "gru").stdout
    shown = run("show", "Resize").stdout
    assert "6 in night" in shown and "resize_cubic_a  failed the same way in retry" in shown
    assert json.loads(run("show", LSTM, "--json").stdout)["reruns"]["lstm_a"]["outcome"] == "passes"
    assert "matches nothing" not in run("rules").output + run("buckets").output
    assert "matches nothing" not in run("buckets", "--snapshot", "retry").output


def test_scripts_still_get_the_partial_run(retry, run):
    assert len(json.loads(run("results", "--json").stdout)) == 3
    assert len(json.loads(run("results", "--bucket", RESIZE, "--json").stdout)) == 1
    assert [bucket["count"] for bucket in json.loads(run("buckets", "--json").stdout)] == [1, 1]
    assert json.loads(run("show", "lstm_a", "--json").stdout)["status"] == "pass"
    assert "--snapshot night has the rest" in run("buckets").stderr


def test_a_rerun_does_not_narrow_an_experiment_but_a_selection_does(workspace, retry):
    def taken(*names):
        return open_board(workspace, None, names).snapshot.id

    assert (taken(), taken(RESIZE), taken("lstm_b"), taken("gru")) == (*["night"] * 3, "retry")
    selection(workspace, "chosen", 7, RESULTS[6:8])
    assert taken() == taken(LSTM) == "chosen"


def test_two_runs_of_one_selection_are_compared(workspace, run, triage):
    for day in (0, 1):
        write_snapshot(workspace, f"other{day}", [passing("x")], day, suite="other")
    selection(workspace, "first", 2, [passing("lstm_a"), passing("lstm_gone")])
    selection(workspace, "unrelated", 3, [passing("gru")], "gru")
    selection(workspace, "second", 4, RESULTS[6:7])
    changes = {c["case"]: c["change"] for c in json.loads(run("diff", "--json").stdout)}
    assert changes == {"lstm_a": "regressed", "lstm_gone": "not-run"}
    assert run("diff", "first").stdout == run("diff").stdout
    assert "lstm_a" in triage("check", "--baseline", "previous", status=1).out


def test_a_whole_run_stays_the_baseline_of_a_selection(workspace, night, run):
    selection(workspace, "first", 6, [passing("lstm_a")])
    second = selection(workspace, "second", 7, RESULTS[6:7])
    assert open_index(workspace).baseline(second).snapshot.id == "night"
    assert json.loads(run("diff", "--json").stdout)[0]["change"] == "regressed"


def test_deleting_a_snapshot(workspace, retry, run, tmp_path):
    def ids():
        return sorted(folder.name for folder in workspace.snapshots.glob("[!.]*"))

    assert "retry: 3 results" in run("snapshots", "--delete", "retry", "--dry-run").stdout
    with pytest.raises(InputError, match="no snapshot"):
        run("snapshots", "--delete", "retry", "--delete", "..")
    running = write_snapshot(workspace, "running", [], finished=False)
    with SnapshotWriter(running), pytest.raises(InputError, match="still running"):
        run("snapshots", "--delete", "retry", "--delete", "running")
    assert ids() == ["night", "retry", "running"]
    (running.folder / "snapshot.json").write_text("{")
    retry.folder.rename(tmp_path / "kept")
    retry.folder.symlink_to(tmp_path / "kept")
    run("snapshots", "--delete", "snapshots/retry/", "--delete", "running")
    assert ids() == [snapshot.id for snapshot in list_snapshots(workspace)] == ["night"]
    assert (tmp_path / "kept" / "results.jsonl").exists()
