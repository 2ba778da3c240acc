"""Issue bodies as version 1 wrote them. They are never regenerated."""

import json
import re

import msgspec
import pytest

from tests.github_sync.team import REPO, broken, fixed
from tests.support import ROOT
from triage.github.region import Region

MEMBERS = ("test_cumsum_1d", "test_cumsum_2d_axis_0")
THAT_NIGHT = 359  # Days after the tests' first, when the run that they show was made.


def stored(name):
    return (ROOT / f"tests/stored/v1/issues/{name}.md").read_text(encoding="utf-8")


def holds(read, written):
    """Whether everything that was written was read. Defaults may be spelled out or left out."""
    if isinstance(written, dict):
        return all(
            holds(read[key], item) if key in read else not item for key, item in written.items()
        )
    return read == written


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("name", ["tracker", "bucket"])
def test_it_opens_whole(name, line_end):
    region = Region.find(stored(name).replace("\n", line_end))
    written = json.loads(re.search(r"<!-- triage:state v1 (.*) -->", stored(name))[1])
    assert written["kind"] == name and region.untouched
    assert holds(json.loads(msgspec.json.encode(region.state)), written)


def test_a_tracker_goes_on_from_the_run_that_it_shows(team, hub):
    tracker = team.track(body=stored("tracker"))
    steady = fixed(*(f"steady_{n}" for n in range(30)))
    team.night(broken("LSTM", "a"), steady=steady, suite="demo", day=THAT_NIGHT)
    assert "older than the run" in team.sync(problems=1).problems[0]
    team.night(broken("LSTM", "a"), steady=steady, suite="demo", day=THAT_NIGHT + 1)
    team.sync()
    assert hub.body(tracker).startswith("Our words.\n\n") and "30 of 31 pass" in hub.text(tracker)


@pytest.mark.parametrize(("passing", "state"), [(MEMBERS, "closed"), (MEMBERS[:1], "open")])
def test_a_managed_issue_remembers_its_members_and_its_streak(team, hub, passing, state):
    issue = hub.open(body=stored("bucket"), repo=REPO)
    team.configure(
        "[sync]\nauto_close = true\nclose_after = 2\n"
        '[[bucket]]\nid = "cumsum"\nmatch = { op = "torch.aten.cumsum" }\n'
        f'issues = ["{issue}"]\nmanaged = "{issue}"'
    )
    team.night(fixed(*passing), suite="demo", day=THAT_NIGHT + 1)
    team.sync()
    assert hub.state(issue) == state
    assert Region.find(hub.body(issue)).before == Region.find(stored("bucket")).before
