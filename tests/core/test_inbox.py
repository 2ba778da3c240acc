"""The inbox's order, mutes that end, and decisions on all that a filter takes."""

import json
from datetime import date, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import InputError
from tests.core.samples import CRASH, GRU, LSTM, RESIZE
from tests.history.nights import EXPAND, write_night
from tests.investigate.proofs import cause, prove
from tests.overview.runs import write_run, write_runs
from triage import issue_map
from triage.issue_map import muting
from triage.text.times import today


@pytest.fixture
def listed(run):
    return lambda *args: json.loads(run("inbox", "--json", *args).stdout)


def test_filters_empty_the_inbox_and_each_is_one_undo(workspace, night, run, listed, monkeypatch):
    monkeypatch.setenv("TRIAGE_USER", "ada")
    preview = run("assign", "layer:torch-mlir", "me", "--dry-run").stdout
    assert "onnx.GRU" in preview and "3 buckets" in preview and not workspace.issue_map.exists()
    run("assign", "layer:torch-mlir", "owner:none", "me")
    assigned = workspace.issue_map.read_text()
    assert [item["id"] for item in listed("owner:me")] == [RESIZE, LSTM, GRU]
    run("link", "owner:me", "!op:GRU", "a/b#1")
    run("note", "is:unfiled", "owner:me", "--priority", "low")
    assert [item["id"] for item in listed()] == [CRASH]
    run("mute", "is:unowned", "--reason", "Later.")
    assert "Nothing in night needs attention" in run("inbox").stderr
    with pytest.raises(InputError, match="no bucket fits 'stage:run', but for muted ones"):
        run("assign", "stage:run", "ada")
    with pytest.raises(InputError, match="about one bucket; 3 fit"):
        run("link", "owner:ada", "a/b#2", "--managed")
    for _ in range(3):
        run("undo")
    assert workspace.issue_map.read_text() == assigned


def test_a_login_one_letter_off_is_questioned(night, run):
    run("assign", "Resize", "grace")
    assert "did you mean 'grace'?" in run("buckets", "owner:garce").stderr
    assert "did you mean 'grace'?" in run("assign", "LSTM", "gracee").stderr
    assert not run("assign", "GRU", "Grace", "linus").stderr


def test_priority_then_size_then_age(workspace, run, listed):
    for day, letters in enumerate(["..R..", "E.RD.", "E.RDD"]):
        write_run(workspace, "cpu", day, letters + "." * 7)
    age = (today() - date(2026, 1, 1)).days
    assert [(i["count"], i["age_days"]) for i in listed()] == [(2, age - 1), (1, age), (1, age - 1)]
    run("note", EXPAND, "--priority", "High")
    assert listed()[0]["title"] == EXPAND


def test_a_new_bucket_needs_nobody_once_it_is_in_hand(workspace, run, listed):
    write_runs(workspace, "cpu", "....", "E...")
    run("assign", "is:new", "ada")
    run("link", "is:new", "a/b#1")
    assert [(item["reasons"], item["needs_someone"]) for item in listed()] == [(["new"], False)]
    assert "needs attention" in run("inbox").stderr


@pytest.mark.parametrize("others", [0, 1])
def test_an_outage_neither_counts_nor_ends_a_mute(workspace, run, listed, others):
    if others:
        write_runs(workspace, "cpu", "........")
    write_runs(workspace, "rocm", "ER......")
    run("mute", "Resize", "--until", "growth")
    write_run(workspace, "rocm", 1, "ERREEDDD")
    found = [(i["count"], i["in_outage"], i["needs_someone"]) for i in listed()]
    assert found == [(1, 2, True), (0, 3, False)]
    assert "device lost" not in run("inbox").stdout
    assert "device lost" in run("inbox", "outage").stdout
    [load] = json.loads(run("owners", "--json").stdout)
    assert (load["failures"], load["in_outage"], load["unfiled"]) == (1, 2, 1)


@pytest.mark.parametrize(
    ("until", "letters", "version", "ended"),
    [
        ("growth", "E.", "4.0.0", None),
        ("growth", "EE", "3.1.0rc1", "it grew from 1 to 2 in n1"),
        ("release", "EE", "3.1.0rc2", None),
        ("release", "E.", "3.0.0", None),
        ("Release, growth", "E.", "3.1.0", "it still fails with 3.1.0"),
    ],
)
def test_a_mute_ends(workspace, run, listed, until, letters, version, ended):
    write_night(workspace, 0, {"a": "E", "b": "."}, tools={"iree-compiler": "3.1.0rc1"})
    run("mute", "Expand", "--until", until)
    write_night(
        workspace, 1, dict(zip("ab", letters, strict=True)), tools={"iree-compiler": version}
    )
    (bucket,) = json.loads(run("buckets", "--json").stdout)
    assert (bucket["muted"], bucket["mute_ended"]) == (not ended, ended)
    assert bool(listed("mute-ended")) == bool(ended)
    run("mute", "Expand", "--until", until)
    assert listed() == []


def test_a_mute_ends_on_its_day(workspace, night, run, listed, monkeypatch):
    run("mute", "GRU", "--until", "2 weeks")
    last = today() + timedelta(days=14)
    assert f"until {last}" in run("show", "GRU").stdout and len(listed()) == 3
    monkeypatch.setattr(muting, "today", lambda: last)
    assert [item["id"] for item in listed("mute-ended")] == [GRU]
    with pytest.raises(InputError, match="would be over already"):
        run("mute", "GRU", "--until", str(last))
    run("unmute", "GRU")
    assert listed("mute-ended") == []


@pytest.mark.parametrize("written", ["2999-01-31", '"2999-01-31"', "{ Date = 2999-01-31 }"])
def test_a_date_may_be_written_by_hand(written):
    (bucket,) = issue_map.parse(f'[[bucket]]\nid = "a"\nmuted_until = {written}').buckets
    assert bucket.muted and bucket.muted_until.date == date(2999, 1, 31)


@given(st.text("0129-dw ,/٣") | st.text())
def test_any_end_is_refused_or_still_to_come(text):
    try:
        end = muting.parse_until([text], ())
    except InputError:
        return
    assert end is None or not end.reached()


def test_what_a_fix_would_unblock_comes_before_size(night, run, listed):
    resize, lstm = cause("Resize"), cause("LSTM")
    for case in night.results:
        if case.startswith("resize"):
            prove(night, case, *[resize] if "nearest" in case else [resize, lstm])
    prove(night, "lstm_a", lstm), prove(night, "lstm_b", lstm, ending="open")
    found = [(item["count"], item["unblocks"], item["may_unblock"]) for item in listed()]
    assert found == [(2, 1, 2), (6, 1, 1), (1, 0, 1), (1, 0, 1)]
    assert "≤2" in run("inbox").stdout
