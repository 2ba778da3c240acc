"""Runs with a baseline, through the real compiler."""

import random

import pytest

from runner.results import Result
from tests.history.nights import write_nights
from tests.history.test_workflow import PULL_REQUEST, run_step
from tests.runner import models
from tests.runner.conftest import build  # noqa: F401
from tests.support import failing, legalize_error, passing, write_snapshot
from triage.cli.run_progress import RunProgress
from triage.history.gate import is_regression
from triage.history.index import open_index
from triage.history.lookout import Lookout
from triage.snapshots import find_snapshot

NEG = "(float[2] x) => (float[2] y) { y = Neg(x) }"
BREAKS = """
if case == 'was_fixed' or (case == 'hiccup' and not os.path.exists(f'{here}/{case}')):
    open(f'{here}/{case}', 'w')
    sys.exit('error: the pass gave up')
"""


@pytest.fixture
def zoo(workspace):
    """Two cases have failed before, `hiccup` more recently."""
    names = ("a", "b", "hiccup", "was_fixed", "c")
    for name in names:
        models.save(workspace.root / f"zoo/{name}.onnx", NEG)
    for day, broken in enumerate(("was_fixed", "hiccup", "")):
        results = [failing(n, legalize_error("Neg")) if n == broken else passing(n) for n in names]
        write_snapshot(workspace, f"night{day}", results, day=day, target="cpu")


def test_fail_fast_stops_at_the_first_regression_that_repeats(workspace, triage, zoo, build):  # noqa: F811
    arguments = ("run", "zoo", "--iree", build(BREAKS), "-j", "1", "--name", "pr")
    stopped = triage(*arguments, "--pick", "80%", "--fail-fast", "--baseline", "night2", status=1)
    assert "triage run --resume --name pr --baseline night2" in stopped.err
    assert "regressed: was_fixed passed, and now fails at compile: the pass gave up" in stopped.err
    assert "regressed: hiccup" not in stopped.err and "since night2" in stopped.err
    results = list(find_snapshot(workspace, "pr").iter_results())
    assert [(r.case, r.flaky) for r in results] == [("hiccup", True), ("was_fixed", False)]
    checked = triage("check", "--baseline", "previous", status=1)
    assert "1 case is worse than in night2, and pr is unfinished" in checked.out
    assert "not run" not in checked.out and "--allow-missing" not in checked.err

    resumed = triage("run", "--resume", "--fail-fast", status=1).err
    assert "Resuming pr, 2 done and 1 regressed" in resumed and "To finish" not in resumed
    assert "was_fixed has regressed since night2" in resumed
    finished = find_snapshot(workspace, "pr")
    assert len(finished.results) == 4 and finished.info.finished and not finished.whole
    assert "--pick 80%" in finished.info.command
    assert "Check failed: 1 case" in triage("check", "--baseline", "previous", status=1).out


@pytest.mark.parametrize(
    ("was", "info", "said"),
    [
        (Result("a", "skip", "reference", passed=("import", "compile")), {}, "was skipped at"),
        (passing("other"), {"unlisted": "pass"}, "is expected to pass, and now fails"),
    ],
)
def test_a_regression_says_what_the_baseline_had(workspace, capsys, was, info, said):
    baseline = write_snapshot(workspace, "base", [was], **info)
    run = write_snapshot(workspace, "now", [failing("a", legalize_error("Neg"))], day=1)
    progress = RunProgress()
    progress.look_out(Lookout(open_index(workspace), baseline, run), fail_fast=False)
    progress.began(run, {"a": 1})
    progress.finished(run.results["a"])
    assert f"regressed: a {said}" in capsys.readouterr().err


def test_the_time_left_waits_for_enough_cases_to_go_by(workspace, capsys):
    cases = [passing(f"c{number}") for number in range(40)]
    progress = RunProgress()
    progress.began(write_snapshot(workspace, "now", cases), {c.case: 1 for c in cases})
    for result in cases[:5]:
        progress.finished(result)
    lines = capsys.readouterr().err.splitlines()[1:]
    assert ["left" in line for line in lines] == [False, False, False, True, True]


def test_a_run_reports_the_regressions_that_check_will(workspace):
    rng = random.Random(0)
    stories = {f"c{n}": "".join(rng.choices("..,EDDdI", k=8)) for n in range(400)}
    stories |= {"unmasked": ".D.D.DDD", "fell_back": "DDDDDDDE", "known": "EEEEEEEE"}
    *_, baseline, run = write_nights(workspace, steady=4000, **stories)
    index = open_index(workspace)
    lookout = Lookout(index, baseline, run)
    reported = {case for case, result in run.results.items() if lookout.regression(result)}
    assert reported == {c.case for c in index.diff(baseline, run).cases if is_regression(c)}
    assert {"unmasked", "fell_back"} <= reported and "known" not in reported


def test_the_workflow_for_pull_requests(workspace, zoo, build, tmp_path):  # noqa: F811
    summary = tmp_path / "summary.md"
    variables = {"SUITE": "zoo", "BUDGET": "0.6s", "SNAPSHOT": "pr-1", "COMPILER": build(BREAKS)}
    variables |= {"RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": summary}
    steps = ("Pick", "Run", "Check", "Write the job summary")
    statuses = [run_step(step, workspace.root, PULL_REQUEST, **variables) for step in steps]
    assert statuses == [0, 0, 1, 0]
    check, why = summary.read_text().split("<details>")
    assert "- hiccup" in check and "not run" not in check
    assert "stopped failing at compile in night2" in why
