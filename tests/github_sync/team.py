"""A team's workspace and its GitHub, with the shortest ways to act in each."""

import shutil
from dataclasses import dataclass, field

from tests.github_sync.emulator.proxy import Request
from tests.github_sync.emulator.strictness import Strictness
from tests.support import failing, legalize_error, passing, write_snapshot
from triage import issue_map
from triage.buckets.lookup import Lookup
from triage.github import service
from triage.github.region import Region
from triage.github.transport import Pace
from triage.issue_map import IssueRef, edits
from triage.snapshots import find_snapshot

REPO = "acme/compiler"
STEADY = [passing(f"steady_{n}") for n in range(8)]  # So that a regression is no mass failure.


def broken(op, *cases, **fields):
    return [failing(case, legalize_error(op), **fields) for case in cases]


def fixed(*cases):
    return [passing(case) for case in cases]


class Hub:
    """GitHub as the people on it see it. Their requests are not logged, and meet no faults."""

    def __init__(self, emulator, proxy):
        self._emulator, self.proxy = emulator, proxy
        self.restart()

    def restart(self):
        self.proxy.point_at(self._emulator.restart())
        self.rules = Strictness(self.proxy.url)
        self.proxy.hooks.append(self.rules)

    def call(self, verb, path, body=None, by="ada"):
        response = self.proxy.direct(Request(verb, path, f"token-of-{by}", body))
        assert response.status < 300, response.data
        return response.data

    def open(self, title="An issue", body=None, repo=REPO, by="ada", **fields):
        made = self.call(
            "POST", f"/repos/{repo}/issues", {"title": title, "body": body, **fields}, by
        )
        return f"{repo}#{made['number']}"

    def get(self, name, part=""):
        return self.call("GET", _path(name) + part)

    def edit(self, name, **fields):
        self.call("PATCH", _path(name), fields)

    def say(self, name, text, by="ada"):
        return self.call("POST", _path(name) + "/comments", {"body": text}, by)["id"]

    def body(self, name):
        return self.get(name)["body"]

    def text(self, name):
        return Region.find(self.body(name)).text

    def state(self, name):
        return self.get(name)["state"]

    def assignees(self, name):
        return sorted(user["login"] for user in self.get(name)["assignees"])

    def comments(self, name):
        return [comment["body"] for comment in self.get(name, "/comments")]

    def issues(self, repo=REPO):
        found = self.call("GET", f"/repos/{repo}/issues?state=all&per_page=100")
        return [f"{repo}#{number}" for number in sorted(issue["number"] for issue in found)]

    def transfer(self, name, repo):
        old = self.get(name)
        self.rules.moved[name] = self.open(old["title"], old["body"], repo, by="bot")
        return self.rules.moved[name]

    def once(self, matches, act):
        """`act(request, forward)` answers the next request that `matches`."""

        def hook(request, forward):
            if not matches(request):
                return forward(request)
            self.proxy.hooks.remove(hook)
            return act(request, forward)

        self.proxy.hooks.append(hook)

    @property
    def writes(self):
        return [request for request in self.proxy.requests if request.writes]


@dataclass
class Clock:
    """Time that passes only by sleeping."""

    now: float = 0.0
    sleeps: list = field(default_factory=list)

    def sleep(self, seconds):
        self.sleeps.append(seconds)
        self.now += seconds


class Team:
    """`hub.proxy.requests` holds the requests of the last `plan`, `sync` or `file` only."""

    def __init__(self, workspace, hub):
        self.workspace, self.hub = workspace, hub
        self.clock, self.heard, self.pace, self.day = Clock(), [], {}, 0

    def night(self, *results, version="3.14.0", steady=STEADY, **info):
        self.day += 1
        info = {"day": self.day, "tools": {"iree-compiler": version}, **info}
        everything = [*steady, *(result for some in results for result in some)]
        return write_snapshot(self.workspace, f"night-{self.day}", everything, **info)

    def configure(self, text):
        with self.workspace.issue_map.open("a") as file:
            file.write(f"\n{text}\n")

    def track(self, settings="", body=None, repo=REPO):
        name = self.hub.open("Tracker", body, repo)
        self.configure(f'[[tracker]]\nissue = "{name}"\n{settings}')
        return name

    def bucket(self, text):
        return Lookup(self.workspace).bucket(text)

    def link(self, text, *names, managed=False):
        edits.set_issues(self.bucket(text), map(IssueRef.parse, names), managed=managed).save(
            self.workspace
        )

    def assign(self, text, *logins):
        edits.set_owners(self.bucket(text), logins).save(self.workspace)

    def links(self, text):
        return [str(ref) for ref in self.bucket(text).issues]

    def fresh_checkout(self, *, history=True):
        shutil.rmtree(self.workspace.state, ignore_errors=True)
        if not history:
            shutil.rmtree(self.workspace.snapshots)

    def client(self):
        self.hub.proxy.requests.clear()
        pace = Pace(**{"sleep": self.clock.sleep, "clock": lambda: self.clock.now, **self.pace})
        client = service.connect(self.heard.append, pace)
        assert client.transport.url.startswith("http://127.0.0.1:")
        return client

    def plan(self, **options):
        return service.plan_sync(self.workspace, self.client(), service.SyncOptions(**options))

    def sync(self, problems=0, **options):
        client = self.client()
        self.last_plan = service.plan_sync(self.workspace, client, service.SyncOptions(**options))
        return self._applied(client, problems)

    def draft(self, text, client=None, **options):
        snapshot, bucket = find_snapshot(self.workspace), self.bucket(text)
        options = {"repo": None if issue_map.load(self.workspace).routes else REPO, **options}
        return service.plan_filing(
            self.workspace, client or self.client(), snapshot, bucket, **options
        )

    def file(self, text, problems=0, **options):
        client = self.client()
        self.last_plan = self.draft(text, client, **options)
        outcome = self._applied(client, problems)
        return str(outcome.filed[0]) if outcome.filed else None

    def assert_settled(self):
        self.sync()
        assert self.last_plan.empty
        assert not self.hub.writes

    @property
    def notes(self):
        return "\n".join(self.last_plan.notes + self.outcome.notes)

    def _applied(self, client, problems):
        self.outcome = service.apply(self.workspace, client, self.last_plan)
        assert problems is None or len(self.outcome.problems) == problems, self.outcome.problems
        return self.outcome


def _path(name):
    return "/repos/" + name.replace("#", "/issues/")
