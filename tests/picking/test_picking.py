"""Which cases are picked, from snapshots made to order."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import InputError
from runner.results import ModelFacts, Step
from runner.scheduling import Cost, starting_order
from runner.sources.name_lists import picked_suite, read_name_list
from tests.history.nights import write_night, write_nights
from tests.support import failing, legalize_error, passing, write_snapshot
from triage.findings.causes import Cause, Trigger
from triage.findings.records import Causes, record
from triage.history.choosing import diff_pair
from triage.history.gate import judge
from triage.history.index import open_index
from triage.picking.allowance import Allowance, as_list, pick
from triage.picking.candidates import Candidate
from triage.picking.ranking import Pick, rank
from triage.picking.roster import roster_of


def picked(workspace, allowance, jobs=1, snapshot=None):
    roster = roster_of(open_index(workspace), (), snapshot, None, None, None)
    return dict(pick(roster.cases, allowance, roster.seconds, jobs))


def model(*ops, uses="", seconds=1.0):
    facts = ModelFacts(ops=tuple(f"onnx.{op}" for op in ops), dtypes=("f32",), uses=uses)
    return {"model": facts, "steps": (Step("compile", seconds),)}


def test_a_case_that_has_changed_comes_first_and_a_flaky_one_last(workspace):
    stories = {"mended": "..EEE...", "flake": ".D..D...", "retried": ".....,..", "off": "ssssssss"}
    write_nights(workspace, steady=40, broken="...EEEEE", **stories)
    everything = picked(workspace, Allowance(percent=100))
    order = list(everything)
    assert order[0] == "mended" and "stopped failing at compile in n5" in everything["mended"]
    assert order.index("broken") > 2 and "already fails at compile" in everything["broken"]
    assert set(order[-2:]) == {"flake", "retried"} and "is flaky" in everything["flake"]
    assert "off" not in everything
    assert len(picked(workspace, Allowance(percent=5))) == 2


def test_only_earlier_nights_are_used_and_an_outage_teaches_nothing(workspace):
    steady = {f"steady{number}": "..D.." for number in range(5)}
    write_nights(workspace, steady=0, late="...E.", **steady)
    assert "n3" not in str(picked(workspace, Allowance(percent=100), snapshot="n1"))
    reasons = picked(workspace, Allowance(percent=100))
    assert [case for case, why in reasons.items() if "fail" in why] == ["late"]


def test_of_cases_that_changed_together_one_stands_for_all(workspace):
    write_nights(workspace, steady=17, lone=".I..", **dict.fromkeys(("ant", "bee"), "..E."))
    first, second = picked(workspace, Allowance(percent=10))
    assert "lone" in (first, second) and {first, second} & {"ant", "bee"}


def test_with_names_alone_each_family_gets_one():
    families = ("resnet", "vit", "bert", "Whisper")
    names = [f"zoo/{family}{size}_opset17" for family in families for size in range(30)]
    picks = list(rank([Candidate(name) for name in names], {}))
    assert {one.why.rpartition("/")[2] for one in picks[:4]} == {f"{f}*" for f in families}
    assert picks == list(rank([Candidate(name) for name in reversed(names)], {}))


def test_a_budget_buys_coverage_and_is_kept(workspace):
    results = [passing(f"add{n}", **model("Add")) for n in range(20)]
    results += [passing("pad", **model("Pad")), passing("slow", **model("Pad", "Conv", seconds=9))]
    results += [passing("wrap", **model("Pad", uses='Pad: mode="wrap"', seconds=0.9))]
    write_snapshot(workspace, "night", results)
    three = picked(workspace, Allowance(seconds=3))
    assert len(three) == 3 and "slow" not in three and "covers onnx.Pad" in three["wrap"]
    assert any(case.startswith("add") for case in three)
    assert "slow" not in picked(workspace, Allowance(seconds=8), jobs=8)
    assert list(picked(workspace, Allowance(percent=5))) == ["slow"]
    with pytest.raises(InputError, match=r"the quickest should take 0\.9 s"):
        picked(workspace, Allowance(seconds=0.5))


def test_the_trigger_of_a_fixed_cause_is_watched(workspace):
    cubic = model("Resize", uses='Resize: mode="cubic"')
    others = [passing(name, **model("Resize", uses='Resize: mode="linear"')) for name in "abcdefgh"]
    others += [passing("twin", **cubic)]
    failure = failing("gone", legalize_error("Resize"), **cubic)
    before = write_snapshot(workspace, "before", [failure, *others])
    trigger = Trigger(("onnx.Resize",), ('mode="cubic"',))
    cause = Cause(trigger.id("op"), "op", "cubic Resize", "compile", trigger=trigger)
    record(before, failure, Causes((cause,), "passes"))
    assert "cubic Resize" not in str(picked(workspace, Allowance(percent=100)))
    write_snapshot(workspace, "after", [passing("gone", **cubic), *others], day=1)
    picks = picked(workspace, Allowance(percent=20))
    assert picks["gone"].startswith("once failed on cubic Resize")
    assert picks["twin"].startswith("has the trigger of a cause that was fixed: cubic Resize")


def test_the_command(workspace, triage):
    assert "name the cases" in triage("pick", "--share", "5%", status=2).err
    write_nights(workspace, mended=".E.")
    write_night(workspace, 3, {"steady0": "."}, partial=True)
    assert "write it like 5%" in triage("pick", "--share", "0.05", status=2).err
    done = triage("pick", "--share", "5%", "--json", "-o", "picked.txt")
    assert [set(row) for row in done.json] == [{"case", "why"}]
    everything = ("pick", "--share", "100%")
    assert triage(*everything).out == triage(*everything, env={"PYTHONHASHSEED": "1"}).out
    assert "1 of 6 cases of zoo, going by n2" in done.err
    assert read_name_list(workspace.root / "picked.txt", {"mended", "steady0"}) == {"mended"}


def test_a_share_is_exact():
    cases = [Candidate(f"m{number}") for number in range(1000)]
    assert len(pick(cases, Allowance.share("32.3%", "--share"), {}, 1)) == 323


def test_a_list_of_expected_failures_is_no_guide(workspace):
    write_snapshot(workspace, "list", [failing("a", "error: no")], unlisted="pass")
    with pytest.raises(InputError, match="list is a list of expected failures"):
        picked(workspace, Allowance(percent=5), snapshot="list")


def test_diff_says_how_to_see_a_picked_run(workspace, caplog):
    write_nights(workspace, mended="E.")
    write_night(workspace, 2, {"mended": "."}, partial=True, picked=True)
    assert diff_pair(workspace, open_index(workspace), None, None)[1].id == "n1"
    assert "triage diff --snapshot n2" in caplog.text


@pytest.mark.parametrize(
    ("baseline", "case", "run", "shortfall"),
    [
        ({}, "old", {"picked": True}, ""),
        ({}, "old", {"picked": True, "finished": False}, "pr is unfinished"),
        ({}, "new", {"picked": True}, "none of the cases picked for pr is in base"),
        ({"unlisted": "pass"}, "new", {"picked": True}, ""),
        ({"unlisted": "pass"}, "old", {"finished": False}, "pr is unfinished"),
    ],
)
def test_a_run_that_shows_too_little_fails_the_check(workspace, baseline, case, run, shortfall):
    old = write_snapshot(workspace, "base", [passing("old"), passing("other")], **baseline)
    new = write_snapshot(workspace, "pr", [passing(case)], day=1, partial=True, **run)
    verdict = judge(open_index(workspace).diff(old, new))
    assert (verdict.passed, verdict.blocking) == (not shortfall, [])
    assert verdict.shortfall.partition(";")[0] == shortfall


@given(
    st.sets(st.text("ab #,'[]é/", min_size=1).filter(lambda name: name == name.strip()), min_size=2)
)
def test_a_list_reads_back_as_its_cases(tmp_path_factory, names):
    _, *chosen = sorted(names)
    path = tmp_path_factory.getbasetemp() / "picked.txt"
    path.write_text(as_list([Pick(name, "covers a\nb # c") for name in chosen], "a suite"))
    assert (read_name_list(path, names), picked_suite(path)) == (set(chosen), "a suite")


def test_urgent_cases_start_first_unless_a_slow_one_would_outlast_the_rest():
    costs = {name: Cost(seconds, 0) for name, seconds in zip("abcdz", (2, 2, 2, 2, 5), strict=True)}
    assert starting_order(costs) == list("zabcd")
    assert starting_order(costs, "dcbaz") == list("dcbaz")
    assert starting_order(costs, "dcbaz", jobs=2) == list("dczba")
    assert starting_order(costs, ["c", "done already"]) == list("czabd")
