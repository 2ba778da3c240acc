import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.github_sync.team import broken
from triage.github import service
from triage.github.owners import merge_owners
from triage.issue_map import edits

logins = st.lists(st.sampled_from("abcd"), unique=True)


@pytest.fixture
def issue(team):
    team.night(broken("Expand", "a"))
    return team.file("Expand")


@given(logins, logins, logins)
def test_neither_side_undoes_the_other(base, local, remote):
    merged = merge_owners(base, local, remote)
    owners = set(merged.owners)
    if merged.conflict:
        assert owners == set(remote)
        assert set(local) - set(base) and set(remote) - set(base) and not set(local) & set(remote)
    else:
        for side in (set(local), set(remote)):
            assert side - set(base) <= owners
            assert not (set(base) - side) & owners
        assert set(local) & set(remote) <= owners <= {*local, *remote}


@pytest.mark.parametrize(
    ("base", "local", "remote", "expected"),
    [
        ("", "ada", "", "ada"),
        ("", "", "bob", "bob"),
        ("ada", "", "ada", ""),
        ("ada", "ada", "", ""),
        ("ada", "ada bob", "ada cy", "ada bob cy"),
        ("ada", "ada bob", "", "bob"),
        ("ada", "bob", "cy", "cy"),
        ("", "ada", "bob", "bob"),
    ],
)
def test_both_sides_end_with_the_same_owners(team, hub, issue, base, local, remote, expected):
    tracker = team.track()
    team.assign("Expand", *base.split())
    team.sync()
    team.fresh_checkout()
    team.assign("Expand", *local.split())
    hub.edit(issue, assignees=remote.split())
    team.sync()
    assert hub.assignees(issue) == sorted(team.bucket("Expand").owners) == expected.split()
    assert ("GitHub wins" in team.notes) == (local in ("ada", "bob") and remote in ("bob", "cy"))
    assert all(f"`{login}`" in hub.text(tracker) for login in expected.split())
    assert "@" not in hub.body(tracker) and hub.comments(issue) == []
    team.assert_settled()


def test_letter_case_is_no_difference(team, hub, issue):
    hub.edit(issue, assignees=["ada"])
    team.assign("Expand", "Ada")
    team.sync()
    assert not any("assignees" in request.path for request in hub.writes)
    assert team.bucket("Expand").owners == ("Ada",)


def test_a_map_that_missed_a_claim_does_not_undo_it(team, hub, issue):
    stale = team.workspace.issue_map.read_bytes()
    hub.edit(issue, assignees=["bob"])
    team.sync()
    team.workspace.issue_map.write_bytes(stale)
    team.fresh_checkout()
    team.sync()
    assert hub.assignees(issue) == ["bob"] and team.bucket("Expand").owners == ("bob",)
    assert "behind the last sync" in team.notes
    team.assign("Expand")
    team.sync()
    assert hub.assignees(issue) == []


def test_changes_made_between_plan_and_apply_survive(team, hub, issue):
    hub.edit(issue, assignees=["ada"], labels=["theirs"])
    team.assign("Expand", "ada", "bob")
    plan = team.plan()
    hub.edit(issue, assignees=["ada", "cy"])
    service.apply(team.workspace, team.client(), plan)
    assert not any({"assignees", "labels"} & set(r.body) for r in hub.writes if r.verb == "PATCH")
    team.sync()
    assert hub.assignees(issue) == sorted(team.bucket("Expand").owners) == ["ada", "bob", "cy"]
    assert [label["name"] for label in hub.get(issue)["labels"]] == ["theirs"]


def test_an_unassignable_login_is_reported_and_blocks_nothing(team, hub, issue):
    team.assign("Expand", "nobody-here", "bob")
    team.night(broken("Expand", "a", "b"))
    team.sync()
    assert "could not assign nobody-here" in team.notes
    assert hub.assignees(issue) == ["bob"] and "2 of 10" in hub.text(issue)
    team.assert_settled()
    assert "nobody-here" in team.notes
    assert team.bucket("Expand").owners == ("nobody-here", "bob")
    team.night(broken("Expand", "a"))
    team.sync()
    assert {"assignees": ["nobody-here"]} in [request.body for request in hub.writes]


def test_an_issue_has_at_most_ten_assignees(team, hub, issue):
    team.assign("Expand", *(f"u{n}" for n in range(10)), "bob")
    team.sync()
    assert len(hub.assignees(issue)) == 10
    assert "could not assign bob: an issue has at most 10" in team.notes
    team.assert_settled()


def test_an_issue_handed_to_another_bucket_keeps_its_assignee(team, hub, issue):
    team.assign("Expand", "ada")
    team.sync()
    team.night(broken("LSTM", "a"))
    edits.set_issues(team.bucket("Expand"), team.bucket("Expand").issues, "remove").save(
        team.workspace
    )
    team.link("LSTM", issue, managed=True)
    team.sync()
    assert hub.assignees(issue) == ["ada"] and team.bucket("LSTM").owners == ("ada",)
