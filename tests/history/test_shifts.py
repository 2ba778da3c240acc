"""Sizes and times over the runs, in every front end."""

import json
import math
import random
import shutil
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from runner.errors import InputError
from runner.results import ModelFacts, ModuleFacts, Step
from tests.support import failing, passing, write_snapshot
from tests.tui.user import WIDE, opened
from triage.cli.main import app
from triage.history.figures import phrases
from triage.history.figures.lasting import steps_confirmed
from triage.history.figures.limits import parse_limits
from triage.history.figures.measures import MEASURES
from triage.history.figures.shifts import Trail
from triage.history.index import open_index
from triage.snapshots import list_snapshots

ODD = "<b>[red]a|*"
CASES = [ODD, *"bcdefghij"]


def write_night(workspace, night, slower=(), dispatches=4, fields=None, cached=False, **info):
    """The cases in `slower` take 30% longer, to compile and to run."""
    rng, results = random.Random(night), []
    for number, case in enumerate(CASES, 1):
        time = number * rng.uniform(0.98, 1.02) * (1.3 if case in slower else 1)
        figures = {
            "steps": (Step("compile", time, cached=cached),),
            "benchmark_ms": 10 * time,
            "module": ModuleFacts(1000, dispatches if case == ODD else 4, 0),
            "machine": "aaaaaa/8",
        }
        results.append(passing(case, **figures | (fields or {})))
    info = {"tools": {"iree-compiler": f"3.{night}.0"}} | info
    return write_snapshot(workspace, f"n{night}{info.get('config', '')}", results, night, **info)


def write_step(workspace, slower, before=None, **after):
    for night in range(6):
        late = {"slower": slower, **after} if night >= 4 else {}
        write_night(workspace, night, **(before or {}) | late)


def shifts(workspace, old=-2, new=-1):
    index, runs = open_index(workspace), list_snapshots(workspace)
    return index.with_shifts(index.diff(runs[old], runs[new])).shifts


def groups(found):
    return {(s.measure, s.worse): sorted(move.case for move in s.moves) for s in found}


@pytest.fixture
def cli(workspace):
    def invoke(*words, status=0):
        done = CliRunner().invoke(app, ["-C", str(workspace.root), *words], catch_exceptions=False)
        assert done.exit_code == status, done.output
        return done

    return invoke


def test_a_step_is_told_once_on_its_second_night_and_a_spike_never(workspace):
    for night, slower in enumerate(["", "", "d", "", "bc", "bc", "bc", "bc", "c", "c"]):
        write_night(workspace, night, slower)
    told = {n: groups(found) for n in range(1, 10) if (found := shifts(workspace, n - 1, n))}
    times = ("inference-time", "compile-time")
    assert told == {
        5: {(measure, True): ["b", "c"] for measure in times},
        9: {(measure, False): ["b"] for measure in times},
    }
    assert groups(shifts(workspace, 0, 9)) == {(measure, True): ["c"] for measure in times}
    assert groups(shifts(workspace, 4, 7)) == {}  # The older side had it already.


def test_a_pull_request_is_not_blamed_for_a_step_that_its_baseline_had(workspace, cli):
    write_step(workspace, "b")
    shutil.rmtree(workspace.snapshots / "n5")
    write_night(workspace, 5, "b", partial=True, picked=True)
    check = ("check", "--baseline", "previous", "--slowdowns", "all")
    assert "inference time" not in cli(*check).stdout
    write_night(workspace, 6, "b")
    assert "since n4" in cli(*check, status=1).stdout


def test_a_step_is_told_although_an_outage_follows_its_first_night(workspace, cli):
    for night in (0, 1, 2, 3, 4, 6):
        write_night(workspace, night, "b" * (night >= 4))
    survivor = list_snapshots(workspace)[0].results["j"]
    write_snapshot(workspace, "n5", [survivor, *(failing(c, "error: disk") for c in CASES[:-1])], 5)
    assert "n4 → n6" in (told := cli("diff").stdout) and "since n4" in told


def test_an_old_step_is_on_its_plot(workspace):
    for night in range(36):
        write_night(workspace, night, "b" * (night >= 4), cached=True)
    [shift] = shifts(workspace, 0)
    assert {shift.last_before, shift.first_after} <= dict(shift.trail.points).keys()


def test_steps_are_worked_out_again_when_a_run_behind_them_is_replaced(workspace):
    write_step(workspace, "b")
    assert shifts(workspace)
    shutil.rmtree(workspace.snapshots / "n4")
    write_night(workspace, 4)
    assert not shifts(workspace)


@pytest.mark.parametrize(
    ("after", "measures"),
    [
        ({"cached": True}, {"inference-time"}),
        ({"jobs": 8}, {"inference-time"}),
        ({"fields": {"inputs": "other"}}, {"compile-time"}),
        ({"fields": {"machine": "aaaaaa/4"}}, set()),
        ({"fields": {"model": ModelFacts("another")}}, set()),
    ],
)
def test_only_fresh_figures_of_the_same_work_are_compared(workspace, after, measures):
    write_step(workspace, "b", **after)
    assert {shift.measure for shift in shifts(workspace)} == measures


@pytest.mark.parametrize(
    ("after", "alongside", "blocks"),
    [
        ({}, "tools", True),
        ({"flags": ("--no-fusion",)}, "settings", True),
        ({"fields": {"machine": "aaaaaa/4"}}, "tools", True),
        ({"fields": {"machine": "bbbbbb/8"}}, "machine", False),
        ({"fields": {"model": ModelFacts("another")}}, "model", False),
    ],
)
def test_a_steady_figure_says_what_changed_with_it(workspace, after, alongside, blocks):
    write_night(workspace, 0)
    write_night(workspace, 1, dispatches=5, **after)
    [shift] = shifts(workspace)
    assert (shift.moves, shift.alongside) == ([(ODD, 4, 5)], alongside)
    assert shift.is_slowdown == blocks


def test_a_machine_that_slows_down_is_one_piece_of_news(workspace, cli):
    write_step(workspace, CASES, before={"tools": {"iree-compiler": "3.0.0"}}, cached=True)
    [shift] = shifts(workspace)
    assert shift.suite_wide and len(shift.moves) == len(CASES)
    checked = cli("check", "--baseline", "previous", "--slowdowns", "all")
    assert "probably the machine (a guess)" in checked.stdout
    assert "n5 has no fresh figure for compile-time" in checked.stderr


def test_a_step_shows_although_each_night_draws_one_of_two_machines():
    rng = random.Random(1)
    machines = [dict.fromkeys(CASES, 0), {case: rng.uniform(0, 0.8) for case in CASES}]
    rows = [
        {c: level + rng.gauss(0, 0.01) for c, level in machines[int(which)].items()}
        for which in "0110100101"
    ]
    assert not any(steps_confirmed(rows[:end]) for end in range(len(rows) + 1))
    for row in rows[-2:]:
        row["c"] += math.log(1.25)
    assert [(found.case, found.start) for found in steps_confirmed(rows)] == [("c", 8)]


def test_the_commands_and_reports_show_it_and_check_gates_only_when_asked(workspace, cli):
    for night in range(6):
        write_night(workspace, night, [ODD] * (night >= 4), dispatches=4 + (night == 5))
    moved = f"- {ODD}: 4 → 5 (+25%)"
    assert (
        moved in cli("diff").stdout
        and "since n4; iree-compiler: 3.3.0 → 3.4.0" in cli("diff").stdout
    )
    assert json.loads(cli("diff", "--json").stdout) == []
    found = json.loads(cli("diff", "--json", "--full").stdout)["shifts"]
    assert found[0]["cases"] == [{"case": ODD, "before": 4, "after": 5}]
    assert json.loads(cli("overview", "--json").stdout)["runs"][0]["shifts"] == found
    assert json.loads(cli("report", "--format", "json").stdout)["changes"]["shifts"] == found
    assert "▁▁▁▁▁▇  min 4, max 5" in cli("overview").stdout
    assert "4 → 5 (+25%) in n5" in cli("history", ODD).stdout
    history = json.loads(cli("history", ODD, "--json").stdout)
    assert [point["value"] for point in history["figures"]["dispatches"]] == [4] * 5 + [5]
    assert "**dispatch count +25% in 1 case**" in cli("report").stdout
    page = cli("report", "--format", "html").stdout
    assert ODD not in page and f'aria-label="{escape(ODD)}, run by run"' in page

    check = ("check", "--baseline", "previous")
    assert moved in cli(*check).stdout
    cli(*check, "--slowdowns", "size,dispatches=25%")
    failed = cli(*check, "--slowdowns", "Dispatches", status=1).stdout
    assert moved in failed.partition("FAIL: Slower or larger")[2]
    verdict = json.loads(cli(*check, "--slowdowns", "all", "--json", status=1).stdout)
    assert (verdict["passed"], verdict["slowdowns"]) == (False, found)
    early = cli(*check, "--snapshot", "n2", "--slowdowns", "compile-time")
    assert "can't show until 5 runs" in early.stderr


async def test_the_interface_shows_it(workspace):
    write_step(workspace, [ODD], cached=True)
    write_night(workspace, 5, config="other")
    async with opened(workspace, None, WIDE) as user:
        await user.sees("Slower: zoo on llvm-cpu: inference time +")
    async with opened(workspace, None, WIDE, snapshot="n5") as user:
        await user.press("3", "j")
        await user.sees("slower or larger", "since n4", f"ms, for {ODD}")
        user.board.show_page("History")
        await user.sees("dispatch count 4", "13.1 ms (+30%) since n4")


@given(st.text("alsize=%,.5 -", max_size=12), st.integers(0, 500))
def test_limits_are_read_or_refused(junk, percent):
    assert parse_limits([f"size={percent}%", "all"]) == {
        name: percent / 100 if name == "size" else 0 for name in MEASURES
    }
    try:
        assert parse_limits([junk]).keys() <= MEASURES.keys()
    except InputError as error:
        assert "measure" in str(error) or "percentage" in str(error)


@given(st.sampled_from(list(MEASURES)), st.lists(st.floats(1e-6, 1e12), min_size=1, max_size=8))
def test_a_plot_has_a_bar_for_each_run_and_keeps_their_order(measure, values):
    bars = phrases.plot(Trail(measure, "a", [("n", value) for value in values])).split()[0]
    by_value = [bar for _, bar in sorted(zip(values, bars, strict=True))]
    assert by_value == sorted(by_value)
