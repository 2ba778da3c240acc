"""A fault at every request in turn, in a sync that does everything that a sync can do."""

import shutil

import pytest

from tests.github_sync.emulator.proxy import HANG_UP, refusal
from tests.github_sync.team import broken, fixed
from triage.github.region import Region, without_markers
from triage.github.state import BucketState


class Killed(BaseException):
    pass


def die(_seconds):
    raise Killed


class Morning:
    """One sync is due to file, close, reopen, assign both ways, relink and write a tracker."""

    def __init__(self, team, tmp_path):
        self.team, self.hub = team, team.hub
        self._history, direct = [], self.hub.proxy.direct
        self.hub.proxy.direct = lambda request: self._history.append(request) or direct(request)
        try:
            self._prepare(team, self.hub)
        finally:
            del self.hub.proxy.direct
        self._moved = dict(self.hub.rules.moved)
        self._saved = shutil.copytree(team.workspace.root, tmp_path / "saved")

    def _prepare(self, team, hub):
        team.configure('[[route]]\nrepo = "acme/compiler"\nlabels = ["bug"]')
        team.configure("[sync]\nauto_close = true\nclose_after = 1\nfile_above = 1\nmax_filed = 1")
        team.night(broken("Expand", "a"), broken("LSTM", "b"))
        team.track(body="People's words")
        fixed_next, comes_back, elsewhere = team.file("Expand"), team.file("LSTM"), hub.open()
        team.link("LSTM", elsewhere)
        team.assign("LSTM", "ada")
        team.night(broken("Expand", "a"), fixed("b"))
        team.sync()
        assert hub.state(comes_back) == "closed"
        team.night(fixed("a"), broken("LSTM", "b"), broken("GRU", *"cde"), broken("Pad", *"fg"))
        team.assign("LSTM", "bob", "nobody-here")
        team.assign("GRU", "ada")
        hub.edit(fixed_next, assignees=["cy"])
        hub.transfer(elsewhere, "acme/frontend")

    def again(self):
        self.hub.restart()
        for request in self._history:
            if request.writes:
                self.hub.proxy.direct(request)
        self.hub.rules.moved.update(self._moved)
        shutil.rmtree(self.team.workspace.root)
        shutil.copytree(self._saved, self.team.workspace.root)

    def end_state(self):
        issues = {}
        for name in self.hub.issues():
            issue = self.hub.get(name)
            state = Region.find(issue["body"] or "").state
            issues[name] = (
                without_markers(issue["body"] or ""),
                state if isinstance(state, BucketState) else state and state.facts,
                issue["state"],
                [user["login"] for user in issue["assignees"]],
                [label["name"] for label in issue["labels"]],
                self.hub.comments(name) if issue["comments"] else [],
            )
        return issues, self.team.workspace.issue_map.read_text()

    def fail_at(self, number, answer, landed):
        def fault(request, forward):
            if landed:
                forward(request)
            return answer

        self.hub.once(lambda _: len(self.hub.proxy.requests) == number + 1, fault)


@pytest.fixture
def morning(team, hub, tmp_path):
    prepared = Morning(team, tmp_path)
    prepared.again()
    done = " ".join(team.sync().done)
    steps = ("replaced", "filed", "closed", "reopened", "took", "unassigned", "assigned", "tracker")
    assert all(step in done for step in steps), done
    prepared.requests, prepared.expected = list(hub.proxy.requests), prepared.end_state()
    team.assert_settled()
    return prepared


@pytest.mark.parametrize("landed", [True, False])
def test_killed_at_any_request_and_run_again(team, morning, landed):
    for number, request in enumerate(morning.requests):
        if not (landed or request.writes):
            continue  # Whether a read landed makes no difference.
        morning.again()
        morning.fail_at(number, HANG_UP, landed)
        team.pace = {"between_writes": 0, "sleep": die}  # It dies on noticing the fault.
        with pytest.raises(Killed):
            team.sync()
        team.pace = {}
        if number % 2:
            team.fresh_checkout()
        team.sync()
        assert morning.end_state() == morning.expected, f"{number}: {request.verb} {request.target}"


def test_a_502_after_any_request_landed(team, morning):
    for number, request in enumerate(morning.requests):
        morning.again()
        morning.fail_at(number, refusal(502, "Bad Gateway"), landed=True)
        team.heard.clear()
        team.sync()
        assert team.heard == ["GitHub answered 502; waiting 3 s"]
        assert morning.end_state() == morning.expected, f"{number}: {request.verb} {request.target}"
