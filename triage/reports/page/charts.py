"""The geometry of the page's charts, in percent, so that the browser can stretch them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from triage.history.figures.measures import MEASURES
from triage.history.figures.phrases import heights
from triage.history.figures.shifts import Shift
from triage.history.index import Trends
from triage.reports.summary import BucketRow
from triage.text.times import format_day

_LINES = 5
_SPARK_RUNS = 14


class Bar(NamedTuple):
    id: str
    passes: int
    failures: int
    outage: str


class ChartLine(NamedTuple):
    bucket: BucketRow
    points: list[tuple[float, float]]


class Charts(NamedTuple):
    first: str
    last: str
    bars: list[Bar]
    bar_top: int
    lines: list[ChartLine]
    line_top: int
    sparks: dict[str, list[int]]  # By bucket id.


def charts(trends: Trends, buckets: list[BucketRow]) -> Charts | None:
    """None until there are two runs to draw."""
    if len(trends.snapshots) < 2:
        return None
    ids = [snapshot.id for snapshot in trends.snapshots]
    bars = list(map(Bar, ids, trends.passes, trends.failures, trends.outages))
    # One night on which everything broke would flatten every line.
    runs = [i for i, bar in enumerate(bars) if not bar.outage or i == len(bars) - 1]
    counts = {b.id: trends.counts.get(b.id, [0] * len(bars)) for b in buckets}
    top = round_up(max((counts[b.id][i] for b in buckets[:_LINES] for i in runs), default=0))
    return Charts(
        first=format_day(trends.snapshots[0].info.time),
        last=format_day(trends.snapshots[-1].info.time),
        bars=bars,
        bar_top=round_up(max(bar.passes + bar.failures for bar in bars)),
        lines=[ChartLine(b, _points(counts[b.id], runs, top)) for b in buckets[:_LINES]],
        line_top=top,
        sparks={name: row[-_SPARK_RUNS:] for name, row in counts.items()},
    )


class ShiftChart(NamedTuple):
    case: str
    first: str
    last: str
    labels: list[str]  # For the top and the bottom of its axis.
    points: list[tuple[float, float]]
    began: float | None  # Where the shift is, if it is in view.


def shift_chart(shift: Shift) -> ShiftChart | None:
    if not shift.trail:
        return None
    runs, values = zip(*shift.trail.points, strict=True)
    across = [round(100 * (i + 0.5) / len(runs), 2) for i in range(len(runs))]
    levels = heights(shift.trail)
    return ShiftChart(
        shift.trail.case,
        runs[0],
        runs[-1],
        [MEASURES[shift.measure].show(end) for end in (max(values), min(values))],
        [
            (x, round(100 - 100 * y / (max(levels) or 1), 2))
            for x, y in zip(across, levels, strict=True)
        ],
        dict(zip(runs, across, strict=True)).get(shift.first_after),
    )


def round_up(highest: int) -> int:
    """A round top for an axis, whose half is a whole number too."""
    step: int = 2 * 10 ** max(len(str(highest)) - 2, 0)
    return max(math.ceil(highest / step), 1) * step


def _points(counts: Sequence[int], runs: list[int], top: int) -> list[tuple[float, float]]:
    return [
        (round(100 * (i + 0.5) / len(counts), 2), round(100 - 100 * counts[i] / top, 2))
        for i in runs
    ]
