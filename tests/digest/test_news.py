"""What is news to an owner, and that it is so only once."""

import json
import shutil
import time

import pytest
from msgspec.structs import replace

from tests.history.nights import EXPAND
from tests.investigate.proofs import cause, prove
from tests.overview.runs import write_run
from tests.support import failing, write_snapshot
from triage import issue_map
from triage.github.issue import Comment, Heard, IssueState, MergedFix
from triage.github.known import remember
from triage.issue_map import IssueRef

ISSUE = IssueState(IssueRef("a/b", 1), "open", updated=time.time())


@pytest.fixture
def night(workspace):
    days = iter(range(99))
    return lambda letters: write_run(workspace, "cpu", next(days), letters.ljust(12, "."))


@pytest.fixture
def told(run):
    """Ada's news, which it uses up."""

    def news():
        digests = json.loads(run("digest", "--mark-read", "--json", "--owner", "@Ada").stdout)
        assert run("digest", "--owner", "ada").stdout == ""
        return [(n["kind"], n["text"]) for d in digests for b in d["buckets"] for n in b["news"]]

    return news


@pytest.fixture
def owned(night, run, told):
    night("EER")
    run("assign", "Expand", "ada")
    run("link", "Expand", "a/b#1", "--managed")
    assert told() == [("new", "New to you, and failing since 2026-01-01: a, b")]


def test_with_only_partial_runs_the_newest_stands_in(workspace, run, told):
    write_snapshot(workspace, "one", [failing("a", EXPAND)], partial=True)
    run("assign", "Expand", "ada")
    assert told()[0][0] == "new"
    write_snapshot(workspace, "two", [failing(c, EXPAND) for c in "ab"], partial=True, day=9)
    assert [kind for kind, _ in told()] == ["grown"]


def test_the_inbox_and_a_case_say_what_was_heard_in_plain_words(workspace, owned, run):
    word = Comment(id=1, author="zed", time=1, body="cannot reproduce")
    fix = MergedFix("a/b#2", 1)
    remember(workspace, [replace(ISSUE, label="closed", heard=Heard(1, 1, 1, word), fix=fix)])
    [item] = json.loads(run("inbox", "needs", "reply", "--json").stdout)
    assert item["reasons"][0] == "needs reply"
    for shown in (run("inbox", "is:needs-reply").stdout, run("show", "a").stdout):
        assert "needs reply" in shown and "fix merged, waiting for a compiler that has it" in shown


def test_reading_uses_nothing_up(workspace, night, run):
    night("EER")
    run("assign", "Expand", "ada", "grace")
    run("link", "Expand", "a/b#1")
    before, first = workspace.issue_map.read_text(), run("digest")
    assert (
        f"## ada: 1 bucket with news\n\n- `{EXPAND}` (d87690): 2 failures, a/b#1\n" in first.stdout
    )
    assert "## grace" in first.stdout and "Resize" not in first.stdout
    assert "1 linked issue never read" in first.stderr
    assert (run("digest").stdout, workspace.issue_map.read_text()) == (first.stdout, before)
    run("digest", "--mark-read", "--owner", "ada")
    assert "link" in run("undo").stdout and "link" in run("redo").stdout
    assert [one["owner"] for one in json.loads(run("digest", "--json").stdout)] == ["grace"]


def test_growth_is_since_the_last_digest(workspace, owned, night, told):
    night("EER.E"), night("EER.E")
    assert told() == [("grown", "Grew by 1 failure: e")]
    night("E.R..E")
    assert told() == [("grown", "Grew by 1 failure: f")]
    night("EEEEEEEEEEEE"), night("DDDDDDDDDDDD")
    assert told() == []
    night("E.R..E")
    assert told() == []
    night("..R"), night("E.R")
    assert told() == [("new", "Failing again: a")]
    assert len(issue_map.load(workspace).told) == 1


def test_a_fresh_checkout_with_no_history_goes_by_counts(workspace, owned, night, told):
    for letters, news in (("EER", []), ("EERE", [("grown", "Grew by 1 failure, among a, b, d")])):
        shutil.rmtree(workspace.snapshots), shutil.rmtree(workspace.state)
        night(letters)
        assert told() == news


def test_moving_between_buckets_is_no_news(workspace, night, run, told):
    first = night("RRE")
    prove(first, "a", cause("Resize"))
    run("assign", "is:proved", "ada")
    run("link", "is:proved", "a/b#1")
    assert len(told()) == 1
    prove(night("RRE"), "b", cause("Resize"))
    run("merge", "fails to lower", "Expand")
    assert json.loads(run("owners", "--json").stdout)[0]["failures"] == 3 and told() == []


def test_replies_fixes_and_stale_issues_are_said_once(workspace, owned, night, told):
    word = Comment(7, "linus", "cannot\nreproduce", time.time())
    asked = replace(ISSUE, heard=Heard(0, 0, 1, word))
    remember(workspace, [asked])
    assert told() == [("reply", "Needs a reply: linus wrote on a/b#1: cannot reproduce")]
    shutil.rmtree(workspace.state)
    night("EER.E")
    assert [kind for kind, _ in told()] == ["grown"]
    remember(workspace, [replace(asked, updated=86400.0)])
    assert told() == [("stale", "Nothing has happened on a/b#1 since 1970-01-02.")]
    remember(workspace, [replace(ISSUE, label="closed")])
    assert told() == [("stale", "Still failing, though a/b#1 is closed.")]
    remember(workspace, [replace(ISSUE, label="closed", fix=MergedFix("a/b#9", 0))])
    ((kind, text),) = told()
    assert kind == "fix" and text.endswith("a/b#9. To confirm: triage verify d87690")
    remember(workspace, [ISSUE])
    night("..R")
    assert [kind for kind, _ in told()] == ["fix"]


def test_a_mute_holds_news_back_until_it_ends(night, run, told):
    night("E")
    run("assign", "Expand", "ada")
    run("mute", "Expand", "--until", "growth")
    assert told() == []
    night("EE")
    assert [text[:13] for _, text in told()] == ["New to you, a", "Its mute ende", "No issue afte"]
    run("mute", "Expand", "--until", "growth")
    night("EEE")
    assert [text[:13] for _, text in told()] == ["Grew by 1 fai", "Its mute ende"]
