"""A failure that a proof moves to another bucket is no fix, regression or news, anywhere."""

import pytest

from runner.results import ModelFacts
from tests.github_sync.team import broken, fixed
from tests.investigate.proofs import cause, prove
from tests.support import failing
from tests.tui.user import WIDE, opened

CUBIC, SMOOTH = cause("Resize", 'mode="cubic"'), cause("Resize", "antialias=1")
SIGNATURE = "legalize-onnx-resize-185af6"
EAGER = "[sync]\nauto_close = true\nclose_after = 1\nfile_above = 1"


def resize(cases="ab", model="first"):
    return broken("Resize", *cases, model=ModelFacts(model, ops=("onnx.Resize",)))


def reworded(stage="compile"):
    return [failing(c, "error: no such resampling", stage, model=ModelFacts("first")) for c in "ab"]


def prove_all(snapshot, found=CUBIC, cases="ab"):
    for case in cases:
        prove(snapshot, case, found)


# The second night's results, and which nights are investigated.
STORIES = {
    "only tonight is investigated": (resize(), (False, True)),
    "only tonight's model has the proof": (resize(model="second"), (False, True)),
    "only yesterday's model has the proof": (resize(model="second"), (True, False)),
    "the message is reworded": (reworded(), (True, True)),
    "the same cause shows at an earlier stage": (reworded("import"), (True, True)),
}


@pytest.mark.parametrize("story", STORIES)
async def test_no_front_end_takes_it_for_a_change(team, hub, triage, story):
    tonight, investigated = STORIES[story]
    tracker = team.track()
    for results, looked_into in zip((resize(), tonight), investigated, strict=True):
        snapshot = team.night(results)
        prove_all(snapshot, cases="ab" * looked_into)
        team.sync()
    bucket = CUBIC.id if investigated[1] else SIGNATURE

    diff = triage("diff", "--json", "--full").json
    assert (diff["cases"], diff["buckets"]) == ([], [])
    assert triage("check", "--baseline", "previous", "--json").json["allowed"] == []
    for name in (CUBIC.id, bucket):
        history = triage("history", name, "--json").json
        assert [(p["state"], p["count"]) for p in history["timeline"]] == [("bad", 2)] * 2
    assert [p["bucket"] for p in triage("history", "a", "--json").json["timeline"]] == [bucket] * 2
    (row,) = triage("inbox", "--json").json
    assert (row["id"], row["reasons"], row["change"]) == (bucket, ["unowned", "unfiled"], 0)
    report = triage("report", "--json").json
    assert (report["changes"]["gone"], report["buckets"][0]["change"]) == ([], None)
    text = hub.text(tracker)
    assert not any(word in text for word in ("(new)", "(+2)", "fixed", "Gone"))

    async with opened(team.workspace, None, WIDE) as user:
        await user.sees("since 01-02")
        past = user.board.table.view_data.since_baseline
        assert past.trends.counts[bucket] == [2, 2]
        assert "new" not in user.screen and "back" not in user.screen


def test_real_changes_among_regrouped_cases_still_show(team, hub, triage):
    tracker = team.track()
    team.night(resize("abcd"), fixed("e"))
    team.sync()
    tonight = team.night(resize("abc"), fixed("d"), resize("e"))
    prove_all(tonight, cases="abc")
    team.sync()
    diff = triage("diff", "--json", "--full").json
    assert {c["case"]: c["change"] for c in diff["cases"]} == {"d": "fixed", "e": "regressed"}
    assert [(b["id"], b["change"]) for b in diff["buckets"]] == [(SIGNATURE, "changed")]

    prove(tonight, "e", SMOOTH)
    team.sync()
    changes = triage("diff", "--json", "--full").json["buckets"]
    found = {b["id"]: (b["change"], b["fixed"]) for b in changes}
    assert found == {SMOOTH.id: ("new", False), SIGNATURE: ("shrunk", False)}
    assert "failed to legalize" not in hub.text(tracker) and "(new)" in hub.text(tracker)
    for name in (SIGNATURE, "failed to legalize onnx.Resize"):
        history = triage("history", name, "--json").json
        assert [point["count"] for point in history["timeline"]] == [4, 4]
        assert history["fixed_in"] is None

    team.night(fixed(*"abcde"))
    for name in (SIGNATURE, CUBIC.id):
        assert triage("history", name, "--json").json["fixed_in"]["snapshot"] == "night-3"


def test_a_new_case_with_a_known_error_is_no_new_bucket(team, triage):
    prove_all(team.night(resize(), fixed("c")))
    team.night(resize("abc"))
    assert triage("inbox", "new", "came-back", "--json").json == []
    assert [b["change"] for b in triage("diff", "--json", "--full").json["buckets"]] == ["grown"]


def test_another_cause_behind_the_same_error_is_a_move(team, triage):
    prove_all(team.night(resize()))
    prove_all(team.night(resize(model="second")), SMOOTH)
    assert [c["change"] for c in triage("diff", "--json").json] == ["moved"] * 2


@pytest.mark.parametrize("tonight", [resize(model="second"), reworded()], ids=["model", "words"])
def test_a_causes_issue_waits_for_tonights_proof(team, hub, triage, tonight):
    team.configure(EAGER)
    tracker = team.track()
    prove_all(team.night(resize()))
    team.sync()
    (issue,) = team.links(CUBIC.id)
    for _ in range(2):
        snapshot = team.night(tonight)
        team.sync()
        assert hub.issues() == [tracker, issue] and f"{issue} may cover it" in team.notes
        assert hub.state(issue) == "open" and "**Not fixed**" in hub.text(issue)
        assert "Still failing, in other buckets" in hub.text(tracker)
        assert f"a guess: {CUBIC.title}" in hub.text(tracker) and "Gone" not in hub.text(tracker)
    assert triage("inbox", "open-but-passing", "--json").json == []
    prove_all(snapshot)
    team.sync()
    assert "Fails in 2 of" in hub.text(issue) and hub.comments(issue) == []
    team.assert_settled()
    team.night(fixed("a", "b"))
    team.sync()
    assert hub.state(issue) == "closed"


def test_a_symptoms_issue_outlasts_its_members_leaving(team, hub):
    team.configure(EAGER)
    tracker = team.track()
    snapshot = team.night(resize("abcd"))
    prove_all(snapshot)
    team.sync()
    (issue,) = team.links(SIGNATURE)
    filed = hub.issues()
    assert len(filed) == 3  # The proved half has its own.
    prove_all(snapshot, SMOOTH, "cd")
    team.night(resize("abcd"))
    team.sync()
    assert hub.issues() == filed and f"not filing {SMOOTH.title}: {issue} may" in team.notes
    assert hub.state(issue) == "open" and "**Not fixed**" in hub.text(issue)
    assert "[x]" not in hub.text(tracker) and "Gone" not in hub.text(tracker)
    team.night(fixed(*"abcd"))
    team.sync()
    assert hub.state(issue) == "closed"


def test_an_owned_symptom_that_is_reworded_is_not_filed_again(team, hub, triage):
    team.configure(EAGER)
    tracker, first = team.track(), team.night(resize())
    team.sync()
    (issue,) = team.links(SIGNATURE)
    prove_all(first)
    team.sync()
    assert f"`{CUBIC.title}` (proved)" in hub.text(tracker)
    prove_all(team.night(reworded("run")))
    for _ in range(2):
        team.sync()
        assert hub.issues() == [tracker, issue] and hub.state(issue) == "open"
        assert triage("history", SIGNATURE, "--json").json["fixed_in"] is None
        team.night(reworded("run"))
