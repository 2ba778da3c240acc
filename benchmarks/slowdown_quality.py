"""Do alarms about inference time last, and are planted steps found?

    .venv/bin/python benchmarks/slowdown_quality.py HISTORY [--from-night N]

HISTORY is anything that `triage import` takes, such as an archive of nightly reports with timings.
Each night is judged from itself and earlier nights only, by the function that `diff` uses.

An alarm is one case on one night. It lasts if, on each of the next three nights that time the case,
it is over 5% slower than the level that the alarm says it had before. An alarm too near the end for
that is left out. A planted step makes one case 25% slower from one night on. It is planted in every
case and night that has three earlier timings and a next night, one at a time, and is found if that
night or the next raises an alarm for the case. One that the real history raises anyway is left out.

The naive rule is "5% slower than the night before". Exits 1 if under 80% of the alarms last, or
under 80% of the steps are found. `--from-night` scores only the nights from the Nth on.
The rows in brackets are for reading those two by, and have no target.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from statistics import median

from runner.errors import TriageError
from triage.history.figures.lasting import WINDOW
from triage.history.figures.measures import MEASURES, Figures
from triage.history.figures.shifts import lasting_shifts
from triage.importers import ImportOptions, import_paths
from triage.snapshots import list_snapshots
from triage.workspace import Workspace

MEASURE = MEASURES["inference-time"]
TARGET, STEP, SLOWER, LATER, EARLIER = 0.8, 1.25, 1.05, 3, 3

Alarm = tuple[int, str, float]  # A night, a case, and its level before.
Rule = Callable[
    [list[Figures]], dict[str, float]
]  # The last night's alarms, with the level before.


def ours(nights: list[Figures]) -> dict[str, float]:
    shifts = lasting_shifts(MEASURE, nights[-WINDOW:])
    return {move.case: move.before for shift in shifts if shift.worse for move in shift.moves}


def naive(nights: list[Figures]) -> dict[str, float]:
    before, now = (nights[-2].of(MEASURE) if nights[1:] else {}), nights[-1].of(MEASURE)
    return {case: was for case, was in before.items() if now.get(case, 0) > SLOWER * was}


def histories(path: Path) -> Iterator[list[Figures]]:
    """The timed nights of each suite and configuration."""
    with tempfile.TemporaryDirectory() as scratch:
        workspace = Workspace(Path(scratch))
        import_paths(workspace, [path.absolute()], ImportOptions())
        snapshots = sorted(list_snapshots(workspace), key=lambda s: s.kind)
        for _, runs in groupby(snapshots, lambda s: s.kind):
            read = (Figures.read(replace(s)) for s in runs if s.whole)
            yield [night for night in read if night.of(MEASURE)]


def lasting(nights: list[Figures], alarms: list[Alarm], level=min) -> list[bool]:
    found = []
    for night, case, before in alarms:
        later = [n.of(MEASURE)[case] for n in nights[night + 1 :] if case in n.of(MEASURE)][:LATER]
        found += [level(later) > SLOWER * before] if len(later) == LATER else []
    return found


def planted(nights: list[Figures], start: int, case: str) -> list[Figures]:
    def slowed(night: Figures) -> Figures:
        times = {c: t * STEP if c == case else t for c, t in night.of(MEASURE).items()}
        return replace(night, values={MEASURE.name: times})

    return [*nights[:start], *map(slowed, nights[start : start + 2 + 2 * LATER])]


def score(rule: Rule, nights: list[Figures], first: int) -> dict[str, list[bool]]:
    alarms = [rule(nights[: night + 1]) for night in range(len(nights))]
    real = [(n, *alarm) for n in range(first, len(nights)) for alarm in alarms[n].items()]
    found, found_late, true_ones = [], [], []
    for start in range(first, len(nights) - 1):
        for case in nights[start].of(MEASURE).keys() & nights[start + 1].of(MEASURE).keys():
            known = sum(case in night.of(MEASURE) for night in nights[:start]) >= EARLIER
            if known and case not in alarms[start] | alarms[start + 1]:
                story = planted(nights, start, case)
                ends = range(start, min(start + 3, len(story)))
                raised = ((n, case, rule(story[: n + 1]).get(case)) for n in ends)
                hit = next((a for a in raised if a[2] and case not in alarms[a[0]]), None)
                found.append(hit is not None and hit[0] < start + 2)
                found_late.append(hit is not None)
                true_ones += lasting(story, [hit]) if found[-1] else []
    return {
        "alarms that last": lasting(nights, real),
        "planted steps found": found,
        "(alarms that last, by the median)": lasting(nights, real, median),
        "(planted steps found by a third night)": found_late,
        "(planted steps' alarms that last)": true_ones,
    }


def share(outcomes: list[bool]) -> str:
    rate = f" ({sum(outcomes) / len(outcomes):.0%})" if outcomes else ""
    return f"{sum(outcomes):,} of {len(outcomes):,}{rate}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("history", type=Path)
    parser.add_argument("--from-night", type=int, default=1)
    given = parser.parse_args()
    try:
        series = [nights for nights in histories(given.history) if nights]
    except TriageError as error:
        sys.exit(str(error))
    met = bool(series)
    for nights in series:
        info, first = nights[0].info, max(given.from_night - 1, 0)
        print(f"{info.suite}, {info.config}: nights {first + 1} to {len(nights)}")
        scores = [score(rule, nights, first) for rule in (ours, naive)]
        print(f"  {'':40}{'ours':24}5% slower than the night before")
        for name in scores[0]:
            print(f"  {name:40}{share(scores[0][name]):24}{share(scores[1][name])}")
        real, found, *_ = scores[0].values()
        met &= bool(found) and all(sum(one) >= TARGET * len(one) for one in (real, found))
    print(f"Targets of {TARGET:.0%}: {'met' if met else 'MISSED'}" if series else "No timings.")
    return int(not met)


if __name__ == "__main__":
    sys.exit(main())
