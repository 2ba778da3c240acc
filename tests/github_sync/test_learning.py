"""A draft leads with what matters, and the issue gains what is learned later."""

import pytest
from msgspec.structs import replace

from runner.follow_ups import CRASH_SITE
from runner.results import ModelFacts, Step
from tests.github_sync.team import broken, fixed
from tests.investigate.proofs import cause, prove
from tests.support import failing
from triage.buckets.board import Board
from triage.findings.records import (
    FINDINGS_FILE,
    Bisection,
    LitTest,
    ProbeOutcome,
    Reproducer,
    record,
)
from triage.github import service
from triage.github.region import Region
from triage.issue_map import edits

CUBIC = cause("Resize", 'mode="cubic"')
SMALL = Reproducer(1, 9, "cut", mlir="module @cut {}", commands=("iree-compile model.mlir -O1",))


def crash(case, op, evidence="EXEC @main"):
    return [failing(case, evidence, "run", exit_code=-11, model=ModelFacts(nodes=1, ops=(op,)))]


def title(hub, issue):
    return hub.get(issue)["title"]


def test_a_crash_is_filed_under_its_op_with_its_site_and_machine(team, hub):
    hub.open("onnx.Gather: SIGSEGV in run")
    located = f"EXEC @main\n{CRASH_SITE}\n#0 free ()"
    team.night(crash("a", "onnx.Pad", located), compiler_commit="5332c68", host_cpu="znver3")
    filing = team.draft("SIGSEGV").filings[0]
    assert filing.title == "onnx.Pad: SIGSEGV in run" and not filing.duplicates
    for text in ("#0 free ()", "| compiler commit | `5332c68` |", "| host CPU | `znver3` |"):
        assert filing.body.count(text) == 1
    assert "several causes" not in filing.body and "different reasons" not in filing.body


def test_a_backtrace_is_added_once_however_it_varies(team, hub):
    team.night(crash("a", "onnx.Pad"))
    issue = team.file("SIGSEGV")
    for frame in ("free", "malloc"):
        team.night(crash("a", "onnx.Pad", f"EXEC @main\n{CRASH_SITE}\ngdb:\n#0 {frame} ()"))
        team.sync()
        assert "#0 free ()" in hub.text(issue) and len(hub.writes) == (frame == "free")


@pytest.mark.parametrize("lit", ["short", "long " * 200])
def test_the_smallest_reproducer_leads(team, lit):
    dump = "".join(f'  %{n} = "a.b"() : () -> i1\n' for n in range(40))
    log = f"a.mlir:1:1: error: too big\na.mlir:1:1: note: see current operation: \n{dump}the end"
    run = team.night([failing("a", log)])
    (team.workspace.root / "cut").mkdir()
    (team.workspace.root / "cut/dispatch.mlir").write_text("hal.executable " * 400)
    record(run, run.results["a"], replace(SMALL, lit_test=LitTest("cse", 3, 139, f"// RUN: {lit}")))
    body = team.draft("too big").filings[0].body
    order = sorted(("@cut", "// RUN:", "hal.executable"), key=body.index)
    assert order[0] == ("// RUN:" if lit == "short" else "@cut") and order[2] == "hal.executable"
    assert "iree-compile dispatch.mlir --compile-mode=hal-executable -O1 -o dispatch.bin" in body
    assert "%30 = " not in body and "the end" in body and body.count("cse") == 1


def test_an_issue_gains_findings_and_keeps_them_where_they_are_unknown(team, hub):
    step = Step("compile", command="iree-compile model.mlir")
    run = team.night(broken("Resize", "a", source="zoo/a.onnx", steps=(step,)))
    issue = team.file("Resize")
    hub.edit(issue, body=f"Mine\r\n\r\n{hub.body(issue)}\r\n\r\nAlso mine")
    people = Region.find(hub.body(issue))
    prove(run, "a", CUBIC)
    record(run, run.results["a"], SMALL, Bisection("3.12.0", "3.13.0"))
    edits.set_note(team.bucket("Resize"), "ask @ada").save(team.workspace)
    team.sync()
    assert len(hub.writes) == 1 and "gains IR that was cut from a" in team.notes
    learned = ['onnx.Resize with mode="cubic"', "module @cut {}", "first bad release 3.13.0"]
    assert all(text in hub.text(issue) for text in (*learned, "ask `@ada`"))
    now = Region.find(hub.body(issue))
    assert (now.before, now.after, title(hub, issue)) == (people.before, people.after, CUBIC.title)
    team.assert_settled()
    (run.folder / FINDINGS_FILE).unlink()
    team.fresh_checkout()
    team.assert_settled()
    edits.set_note(team.bucket("Resize"), "").save(team.workspace)
    team.night(fixed("a"))
    team.sync()
    text = hub.text(issue)
    assert all(piece in text for piece in (*learned, "Now passing")) and "@ada" not in text
    team.configure("[sync]\ninclude_models = false")
    team.sync()
    assert "@cut" not in hub.body(issue) and learned[2] in hub.text(issue)


def test_a_probe_names_the_component(team, hub):
    run = team.night([failing("a", "1 of 1 outputs differ", "compare")])
    issue = team.file(Board.open(team.workspace).buckets[0].id)
    assert "Not known at the time of filing" in hub.body(issue)
    verdict = "passes on another back end"
    record(
        run,
        run.results["a"],
        ProbeOutcome("vmvx", "passes", verdict=verdict, layer="iree-compiler"),
    )
    team.sync()
    assert "**Component:** Compiler." in hub.text(issue) and verdict in hub.text(issue)


def test_a_probe_of_one_member_ends_the_advice_to_probe(team):
    log = "1 of 1 outputs differ from the stored outputs\n"
    log += "output 0 (Y): 2 of 8 values differ, by up to 1"
    run = team.night([failing(case, log, "compare") for case in "abc"])
    assert "triage probe" in Board.open(team.workspace).buckets[0].advice
    record(run, run.results["c"], ProbeOutcome("vmvx", "same"))
    [bucket] = Board.open(team.workspace).buckets
    assert bucket.advice == bucket.failures[2].advice == ""


def test_a_trackers_row_takes_the_title_that_its_issue_gains(team, hub):
    run, tracker = team.night(broken("Resize", "a")), team.track()
    team.file("Resize")
    prove(run, "a", CUBIC)
    team.sync()
    assert f"| `{CUBIC.title}` (proved) |" in hub.text(tracker)
    team.assert_settled()


def test_what_the_draft_had_is_not_said_again_even_if_it_was_cut_out(team, hub):
    run = team.night(broken("Resize", "a"))
    team.assign("Resize", "ada")
    prove(run, "a", CUBIC)
    record(run, run.results["a"], SMALL, Bisection("3.12.0", "3.13.0"))
    issue = team.file("Resize")
    hub.edit(issue, body=hub.body(issue).removeprefix(Region.find(hub.body(issue)).before))
    team.assert_settled()
    team.night(broken("Resize", "a", "unproved"))
    team.sync()
    assert "Learned" not in hub.body(issue) and title(hub, issue) == CUBIC.title


def test_a_persons_title_stays(team, hub):
    run = team.night(broken("Resize", "a"), broken("Pad", "b"), broken("LSTM", "c"))
    edited, chosen = team.file("Resize"), team.file("Pad", title="Chosen")
    team.link("LSTM", handed := hub.open("failed to legalize onnx.LSTM"), managed=True)
    for case, op in zip("abc", ("Resize", "Pad", "LSTM"), strict=True):
        prove(run, case, cause(op))
    client = team.client()
    plan = service.plan_sync(team.workspace, client)
    hub.edit(edited, title="Edited")  # Too late for the plan.
    service.apply(team.workspace, client, plan)
    team.assert_settled()
    titles = [title(hub, issue) for issue in (edited, chosen, handed)]
    assert titles == ["Edited", "Chosen", "failed to legalize onnx.LSTM"]
    edits.set_title(team.bucket("Pad"), "Padding is refused").save(team.workspace)
    team.sync()
    assert title(hub, chosen) == "Padding is refused"


def test_an_issue_of_the_first_release_is_written_only_when_there_is_news(team, hub):
    run = team.night(crash("a", "onnx.Pad"))
    record(run, run.results["a"], SMALL, Bisection("3.12.0", "3.13.0"))
    issue = team.file("SIGSEGV")
    region = Region.find(hub.body(issue))
    body = region.filled(region.text, replace(region.state, title="", told=()))
    hub.edit(issue, title="SIGSEGV in run with no message", body=body)
    team.assert_settled()
    prove(run, "a", proved := cause("Pad", effect="crashes", stage="run"))
    team.sync()
    assert title(hub, issue) == proved.title and "@cut" not in hub.text(issue)
    team.assert_settled()


def test_a_rerun_does_not_stand_in_for_a_selection(team, hub):
    team.night(broken("Pad", "a", "b"), partial=True, fingerprint="of a run")
    team.track()
    team.file("onnx.Pad")
    team.sync()
    team.night(broken("Pad", "a"), steady=[], partial=True)
    team.assert_settled()
