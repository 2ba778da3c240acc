"""A bucket and a case over the runs of their suite."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

from textual.geometry import Size

from triage.text import one_line, plural, sparkline
from triage.text.times import format_day
from triage.tui.lines import BLANK, Line, fields, fitted, wrapped
from triage.tui.pages.subject import PageSubject

if TYPE_CHECKING:
    from triage.history.figures.shifts import Shift
    from triage.history.timeline import Point, Timeline

_SIGNS = {"good": ("✓", "good"), "bad": ("✗", "bad"), "unknown": ("·", "quiet")}
_STRETCHES = 12
_SHIFTS = 3
_LABELS = 56  # The columns of a measure's row that are not its plot.


def history_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    bucket, result = subject.bucket, subject.result
    answer = subject.view_data.timelines(bucket.id if bucket else "", result.case if result else "")
    if not answer.value:
        text = "Reading history…" if answer.busy else answer.problem or "It has no history."
        yield from wrapped(text, size.width, "quiet")
    for number, timeline in enumerate(answer.value or ()):
        yield from [BLANK] * bool(number)
        yield from _timeline(timeline, size.width)


def shift_page(shift: "Shift", case: str, size: Size) -> Iterator[Line]:
    from triage.history.figures import phrases

    move = next((move for move in shift.moves if move.case == case), shift.example)
    yield from wrapped(one_line(move.case), size.width, "strong", most=2)
    pairs = [
        (shift.measure.replace("-", " "), phrases.describe_move(shift.measure, move)),
        ("group", phrases.headline(shift)),
        ("plot", phrases.example_plot(shift, size.width - _LABELS)),
        ("note", phrases.circumstances(shift)),
    ]
    yield from fields(pairs, size.width)


def _timeline(timeline: "Timeline", width: int) -> Iterator[Line]:
    from triage.history.figures.phrases import history_fields
    from triage.history.setup_differences import differences

    runs = plural(len(timeline.points), "run")
    yield fitted([(timeline.title, "heading"), (f"  {runs}", "quiet")], width)
    points = timeline.points[-width:]
    if timeline.kind == "bucket":
        yield [(sparkline([p.count for p in points if p.snapshot.whole]), "op")]
    else:
        yield [_SIGNS[point.state] for point in points]
    good, bad = timeline.last_good, timeline.first_bad
    between = differences(good.snapshot.info, bad.snapshot.info) if good and bad else []
    pairs = [
        ("first bad", _when(bad)),
        ("last good", _when(good) or "none on record"),
        ("between", "\n".join(map(str, between))),
        ("fixed in", _when(timeline.fixed_in)),
        ("first seen", _when(timeline.first_seen) if timeline.first_seen is not bad else ""),
        ("flips", str(timeline.flips) if timeline.flips > 1 else ""),
        ("lately", "\n".join(_stretches(timeline))),
    ]
    yield from fields([*pairs, *history_fields(timeline.figures, width - _LABELS, _SHIFTS)], width)


def _when(point: "Point | None") -> str:
    if point is None:
        return ""
    info, compiler = point.snapshot.info, point.snapshot.iree_release
    name, day = point.snapshot.id, format_day(info.time)
    parts = [name, "" if day in name else day, compiler and f"IREE {compiler}"]
    return " · ".join(filter(None, parts)) + f" ({point.outage})" * bool(point.outage)


def _stretches(timeline: "Timeline") -> Iterator[str]:
    """Newest first. Runs in a row with one outcome share a line."""

    def outcome(point: "Point") -> str:
        if timeline.kind == "bucket":
            return plural(point.count, "case") + " (partial run)" * (not point.snapshot.whole)
        return point.title or (point.result.status if point.result else "not run")

    stretches = [(text, list(points)) for text, points in groupby(timeline.points, outcome)]
    for text, points in reversed(stretches[-_STRETCHES:]) if len(stretches) > 1 else ():
        more = f" and {len(points) - 1:,} after" if len(points) > 1 else ""
        yield f"{points[0].snapshot.id}{more}: {text}"
