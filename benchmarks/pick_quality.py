"""Does `triage pick` find regressions, and does a run report them sooner?

    .venv/bin/python benchmarks/pick_quality.py history REPORTS
    .venv/bin/python benchmarks/pick_quality.py releases WORKSPACE [--iree 3.0.0 3.14.0]

`history` takes anything that `triage import` does. Each night with a lasting regression is picked
for from the nights before it. A regression lasts if a case passed twice, then failed twice.

`releases` runs `onnx:node` with each release that WORKSPACE lacks, which takes ten minutes each. It
then replays each step from one release to the next, knowing only the first of the two. A step
backwards makes every fix a real regression too. Nothing is run again for a replay: a case takes
the time that it took in the baseline.

Exits 1 if a target is missed.
"""

import argparse
import heapq
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from runner.scheduling import Cost, starting_order
from triage.buckets.uses import uses_of
from triage.history.gate import is_regression
from triage.history.index import open_index
from triage.picking.allowance import Allowance, pick
from triage.picking.ranking import rank
from triage.picking.roster import Roster
from triage.workspace import Workspace

TRIAGE = Path(sys.executable).with_name("triage")
SHARE, CAUGHT, SOONER = 5, 0.5, 1 / 3
JOBS, PLANTED, DRAWS = 2, 200, 200


def report(what: str, value: float, target: str, met: bool) -> bool:
    print(f"{what}: {value:.3f}; target {target}: {'met' if met else 'MISSED'}")
    return met


def lasting_regressions(nights):
    """Of the third of four nights."""
    story = ("pass", "pass", "fail", "fail")
    results = [night.results for night in nights]
    return {
        case
        for case in results[2]
        if all(case in r and r[case].status == s for r, s in zip(results, story, strict=True))
    }


def history(reports: Path) -> bool:
    caught, by_chance = [], []
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([TRIAGE, "-C", folder, "import", reports], check=True, capture_output=True)
        index = open_index(Workspace(Path(folder)))
        for kind in sorted({snapshot.kind for snapshot in index.snapshots}):
            runs = [s for s in index.snapshots if s.kind == kind and s.whole]
            for n in range(2, len(runs) - 1):
                if broken := lasting_regressions(runs[n - 2 : n + 2]):
                    roster = Roster.of(index, kind[0], index.baseline(runs[n]).snapshot)
                    picks = pick(roster.cases, Allowance(percent=SHARE), roster.seconds, 1)
                    caught.append(any(one.case in broken for one in picks))
                    by_chance.append(1 - (1 - SHARE / 100) ** len(broken))
                    print(f"{runs[n].id}: {len(broken)} cases, {'caught' * caught[-1] or 'missed'}")
    if not caught:
        sys.exit(f"{reports}: no night has a lasting regression")
    print(f"{sum(caught)} of {len(caught)} nights; at random, {mean(by_chance):.0%}")
    return report(f"nights that {SHARE}% catch", mean(caught), "≥ 0.5", mean(caught) >= CAUGHT)


def finishing_times(order, seconds):
    free, ends = [0.0] * JOBS, {}
    for case in order:
        ends[case] = free[0] + seconds[case]
        heapq.heapreplace(free, ends[case])
    return ends


class Replay:
    """What a run would do that knew only of `old`."""

    def __init__(self, workspace, old):
        self.old = old
        roster = Roster.of(open_index(workspace, snapshots=[old]), old.info.suite, old)
        self.seconds = seconds = roster.seconds
        costs = {case: Cost(time, 0) for case, time in seconds.items()}
        urgent = [one.case for one in rank(roster.cases, seconds)]
        self.ranked = finishing_times(starting_order(costs, urgent, JOBS), seconds)
        self.slowest_first = finishing_times(starting_order(costs), seconds)
        self.tenth = sum(seconds.values()) / 10
        allowance = Allowance(seconds=self.tenth / JOBS)
        self.picked = {one.case for one in pick(roster.cases, allowance, seconds, JOBS)}
        self.drawn = [self.random_tenth(seed) for seed in range(DRAWS)]

    def random_tenth(self, seed):
        cases, left, taken = sorted(self.seconds), self.tenth, set()
        random.Random(seed).shuffle(cases)
        while (left := left - self.seconds[cases[-1]]) > 0:
            taken.add(cases.pop())
        return taken

    def score(self, cases):
        """Whether a tenth finds one of them, the same at random, and the time to the first."""
        sooner = min(map(self.ranked.get, cases)) / min(map(self.slowest_first.get, cases))
        chance = mean(not drawn.isdisjoint(cases) for drawn in self.drawn)
        return not self.picked.isdisjoint(cases), chance, sooner

    def planted(self):
        """By kind of fault, the passing cases that each would break."""
        kinds = defaultdict(lambda: defaultdict(set))
        for case, result in self.old.results.items():
            if result.status == "pass":
                kinds["one case"][case].add(case)
                for op, nodes in uses_of(result).items():
                    kinds["an op"][op].add(case)
                    for condition in frozenset().union(*nodes):
                        kinds["a use of an op"][op, condition].add(case)
                    for dtype in result.model.dtypes:
                        kinds["an op with a type"][op, dtype].add(case)
        return {
            kind: [faults[key] for key in random.Random(0).choices(sorted(faults), k=PLANTED)]
            for kind, faults in sorted(kinds.items())
        }


def release_runs(workspace, releases):
    def found():
        whole = [s for s in open_index(workspace).snapshots if s.whole]
        return {s.iree_release: s for s in whole if s.kind == ("onnx:node", "default")}

    for release in (release for release in releases if release not in found()):
        subprocess.check_call([TRIAGE, "-C", workspace.root, "run", "onnx:node", "--iree", release])
    return [found()[release] for release in releases]


def releases(folder: Path, names: list[str]) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    workspace, rows = Workspace(folder.absolute()), defaultdict(list)
    runs = release_runs(workspace, names)
    for n, old in enumerate(runs):
        replay = Replay(workspace, old)
        for way, others in (("forwards", runs[n + 1 : n + 2]), ("backwards", runs[:n][-1:])):
            for new in others:
                diff, buckets = open_index(workspace, snapshots=[]).diff(old, new), defaultdict(set)
                for change in filter(is_regression, diff.cases):
                    buckets[change.new.bucket].add(change.case)
                    rows[f"{way}: regressed cases"].append(replay.score({change.case}))
                rows[f"{way}: their buckets"] += map(replay.score, buckets.values())
                fresh = (
                    set(c.joined) & replay.seconds.keys() for c in diff.buckets if c.change == "new"
                )
                rows[f"{way}: all new buckets"] += map(replay.score, filter(None, fresh))
                if buckets:
                    rows["whole steps"].append(replay.score(set().union(*buckets.values())))
    for kind, faults in replay.planted().items():
        rows[f"planted: {kind}"] += map(replay.score, faults)
    print(f"{'':32}{'count':>6}{'a tenth finds':>15}{'at random':>11}{'time to the first':>19}")
    for name, scores in sorted(rows.items()):
        if scores:
            found, chance, sooner = zip(*scores, strict=True)
            figures = f"{mean(found):15.0%}{mean(chance):11.0%}{median(sooner):18.2f}×"
            print(f"{name:32}{len(scores):6}{figures}")
    print(
        f"a whole run takes {max(replay.ranked.values()) / max(replay.slowest_first.values()):.3f}×"
    )
    met = []
    for what, word in (("real", "their buckets"), ("planted", "planted")):
        if not (ratios := [s[2] for name in rows if word in name for s in rows[name]]):
            sys.exit(f"these releases give no {what} regression to measure")
        ratio = median(ratios)
        met.append(report(f"median time to a {what} regression", ratio, "≤ 1/3", ratio <= SOONER))
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("history", "releases"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--iree", nargs="+", default=["3.0.0", "3.14.0"])
    args = parser.parse_args()
    if args.what == "history":
        sys.exit(not history(args.path.absolute()))
    sys.exit(not releases(args.path, args.iree))


if __name__ == "__main__":
    main()
