"""Hearing back: the last word on a managed issue, and the pull request that closed one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.github_sync.emulator.proxy import Response, refusal
from tests.github_sync.team import REPO, broken, fixed
from triage import inbox
from triage.buckets.board import Board
from triage.github import hearing, replies
from triage.github.known import known_issues
from triage.github.region import comment_marker
from triage.github.threads import closed_by_words
from triage.issue_map import IssueRef

both_apis = pytest.mark.parametrize("graphql", [True, False], ids=["graphql", "rest"])
MONDAY, TUESDAY = "2026-01-05T10:00:00Z", "2026-01-06T10:00:00Z"


@pytest.fixture
def issue(team):
    team.night(broken("Pad", "a"))
    team.assign("onnx.Pad", "bob")
    return team.file("onnx.Pad")


def heard(team):
    team.sync()
    reply = replies.awaiting_reply(team.bucket("onnx.Pad"), known_issues(team.workspace))
    assert team.last_plan.replies == [reply] * bool(reply)
    return reply and (reply.author, reply.text)


def reasons(team):
    items = inbox.run_inbox(team.workspace, Board.open(team.workspace))
    return [reason for item in items for reason in item.reasons]


def comment_path(number):
    return f"/repos/{REPO}/issues/comments/{number}"


@both_apis
def test_the_last_word_needs_a_reply_only_if_it_is_an_outsiders(team, hub, issue, graphql):
    hub.rules.has_graphql = graphql
    assert heard(team) is None
    asked = hub.say(issue, "cannot reproduce")
    hub.say(issue, "This issue is stale.", by="actions")
    assert heard(team) == ("ada", "cannot reproduce") and reasons(team) == ["needs-reply"]
    hub.call("PATCH", comment_path(asked), {"body": "which flags?"})
    team.night(broken("Pad", "a", "b"))  # Writing the issue must not lose what was heard.
    assert heard(team) == ("ada", "which flags?") and hub.writes
    answer = hub.say(issue, "the default ones", by="bot")
    assert heard(team) is None
    hub.call("DELETE", comment_path(answer), by="bot")
    team.fresh_checkout()
    assert heard(team) == ("ada", "which flags?")
    hub.say(issue, f"Reopening.\n\n{comment_marker(1)}", by="actions")
    assert heard(team) is None
    hub.say(issue, f"I pasted this.\n\n{comment_marker(1)}")
    assert heard(team)[0] == "ada"
    team.assign("onnx.Pad", "Ada")
    assert reasons(team) == []


def test_hidden_comments_and_finished_matters_need_none(team, hub, issue):
    spam = hub.say(issue, "buy now")
    assert heard(team)
    hub.rules.hidden.add(spam)
    assert heard(team) is None
    hub.say(issue, "should work now")
    hub.edit(issue, state="closed")
    assert heard(team)
    team.night(fixed("a"))
    assert heard(team) is None


def test_show_has_the_comment_offline_until_it_is_dismissed(team, hub, issue, triage):
    hub.say(issue, "\x1b[2Jcannot [b]reproduce[/b]\r\nowners   eve\x07")
    team.sync()
    hub.proxy.requests.clear()
    shown = triage("show", "onnx.Pad").out
    assert f"Needs reply: ada on {issue}" in shown
    assert "> cannot [b]reproduce[/b]\n> owners   eve\\x07\n" in shown
    triage("note", "onnx.Pad", "--dismiss")
    assert not hub.proxy.requests
    team.fresh_checkout()
    assert heard(team) is None
    hub.say(issue, "any news?")
    assert heard(team) == ("ada", "any news?")


def test_what_was_heard_outlives_a_failure_to_ask(team, hub, issue):
    hub.rules.has_graphql = False
    hub.say(issue, "x" * (hearing.MAX_KEPT + 1))
    team.sync()
    hub.once(lambda r: r.path.endswith("/comments"), lambda *_: refusal(403, "No"))
    assert heard(team)[1] == "x" * hearing.MAX_KEPT + "…"
    assert "could not read what was said" in team.notes


@both_apis
def test_many_comments_cost_few_requests(team, hub, graphql):
    hub.rules.has_graphql = graphql
    ops = [f"Op{letter}" for letter in "abcdefghijklmnop"]
    team.night(*(broken(op, op) for op in ops))
    team.track()
    for bucket in Board.open(team.workspace).buckets:
        hub.say(name := hub.open(), "why?")
        team.configure(f'[[bucket]]\nid = "{bucket.id}"\nmanaged = "{name}"')
    team.sync()
    team.sync()
    assert len(team.last_plan.replies) == len(ops)
    for _ in range(2):
        team.assert_settled()
        assert len(hub.proxy.requests) <= 13
        team.fresh_checkout()
    assert len(team.last_plan.replies) == (len(ops) if graphql else hearing.AGAIN_BY_REST)
    assert graphql or "comments of 13 issues are still to be read" in team.notes


def _pull(hub, merged=MONDAY):
    url = f"{hub.proxy.url}/acme/frontend/pull/9"
    return {"url": url, "mergedAt": merged, "mergeCommit": merged and {"oid": "abc"}}


def _mention(hub, words):
    source = {"html_url": _pull(hub)["url"], "body": words, "pull_request": {"merged_at": MONDAY}}
    return {"event": "cross-referenced", "source": {"issue": source}}


def test_a_merged_fix_explains_a_closed_issue_that_still_fails(team, hub, issue):
    tracker = team.track()
    hub.edit(issue, state="closed")
    hub.rules.closings[issue] = {"timelineItems": [{"closer": _pull(hub)}]}
    team.sync()
    assert not team.last_plan.closed_but_failing and reasons(team) == ["fix-merged"]
    waiting = "fix merged, waiting for a compiler that has it"
    assert f"{issue} {waiting} (acme/frontend#9)" in hub.text(tracker)
    bucket, known = team.bucket("onnx.Pad"), known_issues(team.workspace)
    assert replies.describe_fixes(bucket, known) == f"{waiting}: acme/frontend#9"
    team.fresh_checkout()
    team.assert_settled()
    hub.edit(issue, state="open")
    team.sync()
    assert waiting not in hub.text(tracker) and reasons(team) == []


def test_the_waiting_ends_with_a_compiler_that_has_the_fix(team, hub, issue):
    def compare(request, forward):
        if "/acme/frontend/compare/abc..." not in request.path:
            return forward(request)
        return Response(200, {"status": "ahead" if request.path.endswith("new") else "behind"})

    hub.proxy.hooks.append(compare)
    team.track()
    hub.edit(issue, state="closed")
    hub.rules.closings[issue] = {"timelineItems": [{"closer": _pull(hub)}]}
    for commit, reason in (("old", "fix-merged"), ("new", "closed-but-failing")):
        team.night(broken("Pad", "a"), version=commit, compiler_commit=commit)
        team.sync()
        assert reasons(team) == [reason]
        team.fresh_checkout()
        team.assert_settled()
        assert reasons(team) == [reason] and "compare" not in str(hub.proxy.requests)


def test_only_a_pull_request_that_closed_it_counts(team, hub, issue):
    def counts():
        plan = team.plan(read_all=True)
        assert bool(plan.fix_merged) != bool(plan.closed_but_failing)
        return bool(plan.fix_merged)

    hub.edit(issue, state="closed")
    by_hand, linked = {"closer": None}, "closedByPullRequestsReferences"
    by_commit = {"closer": {"associatedPullRequests": {"nodes": [_pull(hub)]}}}
    for closing, expected in [
        ({"timelineItems": [by_commit]}, True),
        ({linked: [_pull(hub, merged=None)]}, False),
        ({linked: [_pull(hub)]}, True),
        ({linked: [_pull(hub)], "timelineItems": [{"createdAt": TUESDAY}, by_hand]}, False),
    ]:
        hub.rules.closings[issue] = closing
        assert counts() == expected
    hub.rules.has_graphql = False
    for events, expected in [
        ([_mention(hub, f"Fixes: {issue}.")], True),
        ([_mention(hub, f"Fixes #1, and see {issue}")], False),
        ([_mention(hub, f"closes {issue}"), {"event": "reopened", "created_at": TUESDAY}], False),
    ]:
        hub.rules.timelines[issue] = events
        assert counts() == expected


@given(
    st.text("fixes #/:1a\n"),
    st.sampled_from(["Fixes", "closed:", "RESOLVE"]),
    st.sampled_from(["#{}", "a/b#{}", "https://github.com/a/b/issues/{}"]),
    st.integers(1, 10**6),
)
def test_closing_keywords_are_found_in_any_text(around, keyword, form, number):
    text = f"{around}\n{keyword} {form.format(number)}\n{around}"
    assert IssueRef("a/b", number) in closed_by_words(text, "a/b")
