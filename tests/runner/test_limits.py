"""Nothing that a stage does, and nothing done to the run, loses a result."""

import errno
import os
import resource
import signal
import subprocess
import time

import psutil
import pytest

from runner.isolation.launcher import LOG_CAP
from tests.runner import models
from tests.support import TRIAGE
from triage.snapshots import find_snapshot

HANG_WITH_DAEMON = """
daemon = subprocess.Popen(['sleep', '600'], start_new_session=True)
open(here + '/pids.tmp', 'w').write(f'{os.getpid()} {os.getppid()} {daemon.pid}')
os.rename(here + '/pids.tmp', here + '/pids')
time.sleep(600)
"""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(tmp_path):
    pids = map(int, (tmp_path / "pids").read_text().split())
    living = {p.pid for p in psutil.process_iter(["status"]) if p.info["status"] != "zombie"}
    return living.intersection(pids)


@pytest.fixture
def zoo(workspace):
    for name in ("a", "b", "c"):
        model = models.parse(models.EXPAND)
        model.graph.name = name  # Or all would share one entry in the cache.
        models.save(workspace.root / "zoo" / f"{name}.onnx", model)


def test_a_timeout_ends_the_whole_tree_and_is_not_cached(zoo, run, build, tmp_path):
    iree = build("if not os.path.exists(here + '/pids'):" + HANG_WITH_DAEMON.replace("\n", "\n "))
    result = run("zoo/a.onnx", iree=iree, timeout=3).results["a"]
    assert (result.stage, result.limit) == ("compile", "time")
    assert result.evidence == "timed out after 3 s"
    assert not survivors(tmp_path)
    again = run("zoo/a.onnx", iree=iree, timeout=3).results["a"]
    assert "failed to legalize" in again.evidence


def test_the_memory_limit_counts_descendants(zoo, run, build):
    hog = "import time; memory = bytes(1) * 150_000_000; time.sleep(600)"
    iree = build(
        f"hogs = [subprocess.Popen([sys.executable, '-c', {hog!r}]) for _ in range(3)]\n"
        "time.sleep(600)"
    )
    result = run("zoo/a.onnx", iree=iree, memory_limit="300M").results["a"]
    assert (result.stage, result.limit) == ("compile", "memory")
    assert result.steps[-1].peak_memory > 300 * 2**20


def test_the_real_compiler_over_a_memory_limit_that_it_once_passed(workspace, run):
    models.save(workspace.root / "add.onnx", models.ADD)
    steps = run("add.onnx", until="compile").results["add"].steps
    between = (steps[1].peak_memory + steps[2].peak_memory) // 2
    result = run("add.onnx", until="compile", memory_limit=between).results["add"]
    assert (result.stage, result.limit, result.cached) == ("compile", "memory", False)


def test_endless_output_keeps_its_head_and_tail(zoo, run, build):
    iree = build("""
        print('first words')
        for _ in range(40_000): print('x' * 999)
        sys.exit('last words')
    """)
    snapshot = run("zoo/a.onnx", iree=iree)
    log = snapshot.log_path("a", "compile").read_text()
    assert LOG_CAP < len(log) < LOG_CAP + 100
    evidence = snapshot.results["a"].evidence
    assert len(evidence.encode()) <= 32_000
    for text in (log, evidence):
        assert text.startswith("first words")
        assert "last words" in text[-10_000:]


def test_a_killed_fork_server_costs_one_case(zoo, run, build):
    iree = build("if case == 'a': os.kill(os.getppid(), 9); time.sleep(600)")
    results = run("zoo", iree=iree).results
    assert results["a"].exit_code == -signal.SIGKILL
    assert "failed to legalize" in results["c"].evidence


def test_retries_mark_only_a_changed_outcome_as_flaky(workspace, zoo, run, build):
    models.save(workspace.root / "zoo/add.onnx", models.ADD)
    iree = build("""
        if case == 'add' and not os.path.exists(here + '/crashed'):
            open(here + '/crashed', 'w'); os.abort()
    """)
    results = run("zoo/a.onnx", "zoo/add.onnx", iree=iree, retries=2, until="compile").results
    assert (results["add"].status, results["add"].flaky) == ("pass", True)
    assert (results["a"].status, results["a"].flaky) == ("fail", False)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_resumes(workspace, zoo, triage, build, tmp_path, how):
    hang = HANG_WITH_DAEMON.replace("\n", "\n ")
    iree = build(f"if case == 'b' and not os.path.exists(here + '/pids'):{hang}")
    running = subprocess.Popen(
        [TRIAGE, "run", "zoo", "-j1", "--iree", iree, "--name", "night"],
        cwd=workspace.root,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_for((tmp_path / "pids").exists)
    if how == signal.SIGINT:
        assert "another run" in triage("run", "--resume", status=2).err
        assert "still running" in triage("clean").err
    os.killpg(running.pid, how)
    said = running.communicate()[1]
    assert "Traceback" not in said
    assert how == signal.SIGKILL or (running.returncode == 130 and "--resume" in said)
    wait_for(lambda: not survivors(tmp_path))
    snapshot = find_snapshot(workspace)
    assert (list(snapshot.results), snapshot.info.finished) == (["a"], False)

    with (snapshot.folder / "results.jsonl").open("a") as results:
        results.write('{"case":"b","sta')
    triage("run", "--resume")
    snapshot = find_snapshot(workspace)
    assert [result.case for result in snapshot.iter_results()] == ["a", "b", "c"]
    assert snapshot.whole


def test_a_full_disk_stops_the_run_and_blames_no_case(workspace, zoo, run, build, triage):
    iree = build("""
        if case == 'b' and not os.path.exists(here + '/freed'):
            open(here + '/freed', 'w')
            sys.exit(subprocess.call(['cp', 'model.mlir', '/dev/full']))
    """)
    with pytest.raises(OSError) as raised:
        run("zoo", iree=iree)
    assert raised.value.errno == errno.ENOSPC
    assert list(find_snapshot(workspace).results) == ["a"]
    refused = triage("run", "zoo", "--name", "run-1", "--resume", status=2)
    assert "tools differ" in refused.err
    triage("run", "zoo", "--iree", iree, "--resume")
    assert "failed to legalize" in find_snapshot(workspace, "run-1").results["b"].evidence


def test_a_result_cut_off_by_the_disk_is_written_again(workspace, zoo, run, triage):
    line = len((run("zoo").folder / "results.jsonl").read_text().splitlines()[0])
    room = (line * 5 // 2,) * 2
    stopped = subprocess.run(
        [TRIAGE, "run", "zoo", "--name", "cut"],
        cwd=workspace.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room),
    )
    assert stopped.returncode == 1
    assert "results.jsonl" in stopped.stderr.splitlines()[-1]
    assert len(triage("results", "--json").json) == 2
    triage("run", "--resume")
    assert sorted(r.case for r in find_snapshot(workspace).iter_results()) == ["a", "b", "c"]


def test_two_runs_share_a_workspace(workspace, zoo, triage):
    both = [
        subprocess.Popen([TRIAGE, "run", "zoo"], cwd=workspace.root, stdout=subprocess.DEVNULL)
        for _ in range(2)
    ]
    assert [running.wait() for running in both] == [0, 0]
    assert [snapshot["fail"] for snapshot in triage("snapshots", "--json").json] == [3, 3]
