"""Requests that an unchanged sync of 200 linked buckets makes, among 5,000 unrelated issues.

The target is no write and at most 20 requests. The baseline is the same sync reading each issue
by number. Each managed issue has a comment that needs a reply.
Everything runs against the tests' emulator on loopback, so it needs Node.js.
Exits 1 if the target is missed.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from tests.github_sync.busy_repository import populate
from tests.github_sync.emulator import Emulator
from tests.github_sync.emulator.proxy import Proxy
from tests.github_sync.team import REPO, Hub, Team
from triage.workspace import Workspace

LINKED, UNRELATED, TARGET = 200, 5000, 20


def measure(team: Team, managed: bool) -> bool:
    met = []

    def cost(what: str, *, judged: bool = True, fresh: bool = False, **options: bool) -> int:
        if fresh:
            team.fresh_checkout()
        team.sync(**options)
        requests, writes = len(team.hub.proxy.requests), len(team.hub.writes)
        ratio = f"{requests / baseline:.2f}× the baseline" if baseline else ""
        if judged:
            met.append(requests <= TARGET and not writes)
            ratio += ": met" if met[-1] else ": MISSED"
        print(f"  {what:<62}{requests:>4} requests {writes:>4} writes  {ratio}", flush=True)
        return requests

    print(f"{LINKED} {'managed' if managed else 'read-only'} issues, target {TARGET} requests")
    linked, baseline = set(populate(team, LINKED, UNRELATED, managed)), 0
    for name in linked if managed else ():
        team.hub.say(name, "Which flags?")
    cost("the very first sync", judged=False)
    time.sleep(1.1)
    baseline = cost("baseline: unchanged, each issue read by number", judged=False, read_all=True)
    cost("unchanged")
    cost("unchanged, fresh checkout", fresh=True)
    others = [name for n in range(2, UNRELATED) if (name := f"{REPO}#{n}") not in linked]
    for start, stop in ((0, 500), (500, 2000)):
        for name in others[start:stop]:
            team.hub.call("PATCH", f"/repos/{name.replace('#', '/issues/')}", {}, by="bot")
        time.sleep(1.1)
        cost(f"{stop - start:,} unrelated issues updated since the last sync")
        cost(f"fresh checkout, {stop:,} updated since the tracker was written", fresh=True)
    return all(met)


def main() -> None:
    emulator, proxy = Emulator(), Proxy()
    os.environ.update(GITHUB_API_URL=proxy.url, GITHUB_TOKEN="token-of-bot", no_proxy="127.0.0.1")
    met = True
    try:
        for managed in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                met &= measure(Team(Workspace(Path(folder)), Hub(emulator, proxy)), managed)
    finally:
        proxy.close()
        emulator.close()
    sys.exit(not met)


if __name__ == "__main__":
    main()
