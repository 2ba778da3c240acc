"""A timeline as lines for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from triage.history.figures.phrases import history_fields
from triage.history.setup_differences import differences
from triage.history.timeline import Point, Timeline
from triage.text import one_line, plural
from triage.text.times import format_day

_STRETCHES_SHOWN = 30
_SHIFTS_SHOWN = 5
_PLOT_WIDTH = 60


def timeline_lines(timeline: Timeline, *, full: bool = False) -> Iterator[str]:
    """Runs in a row with one outcome share a line, unless `full`."""
    info = timeline.points[-1].snapshot.info
    name = timeline.name if timeline.kind == "case" else f"{timeline.title}  ({timeline.name})"
    yield one_line(name)
    yield one_line(f"  {info.suite}, {info.config}: {plural(len(timeline.points), 'snapshot')}")
    yield ""
    yield from map(one_line, _landmarks(timeline))
    yield ""
    yield from map(one_line, _stretches(timeline, full))
    figures = timeline.figures
    fields = history_fields(figures, _PLOT_WIDTH, len(figures.shifts) if full else _SHIFTS_SHOWN)
    yield from [""] * bool(fields)
    for label, text in fields:
        for number, line in enumerate(text.split("\n")):
            yield f"  {'' if number else label:<18}{line}"


def _landmarks(timeline: Timeline) -> Iterator[str]:
    good, bad, fixed = timeline.last_good, timeline.first_bad, timeline.fixed_in
    yield f"  first seen  {_when(timeline.first_seen)}"
    yield f"  last good   {_when(good)}"
    yield f"  first bad   {_when(bad)}"
    if good and bad:
        between = differences(good.snapshot.info, bad.snapshot.info)
        yield from (f"                {difference}" for difference in between)
    if fixed:
        yield f"  {'fixed in' if timeline.kind == 'case' else 'gone in':<12}{_when(fixed)}"
    yield f"  flips       {timeline.flips:,}"


def _when(point: Point | None) -> str:
    if point is None:
        return "none on record"
    remark = f"  ({point.outage})" if point.outage else ""
    day = format_day(point.snapshot.info.time)
    words = (point.snapshot.id, "" if day in point.snapshot.id else day, _compiler(point))
    return "  ".join(filter(None, words)) + remark


def _compiler(point: Point) -> str:
    tools = point.snapshot.info.tools
    name = next((name for name in ("iree-compiler", "torch-mlir", *tools) if name in tools), None)
    return f"{name} {tools[name]}" if name else ""


def _stretches(timeline: Timeline, full: bool) -> Iterator[str]:
    def key(point: Point) -> tuple[str, str]:
        return point.snapshot.id if full else "", _outcome(point, timeline)

    stretches = [(text, list(points)) for (_, text), points in groupby(timeline.points, key)]
    if not full and len(stretches) > _STRETCHES_SHOWN:
        hidden = plural(len(stretches) - _STRETCHES_SHOWN, "earlier line")
        yield f"  … {hidden}; --full shows every snapshot"
        stretches = stretches[-_STRETCHES_SHOWN:]
    rows = [(_span(points), _compiler(points[0]), text) for text, points in stretches]
    widths = [max(len(row[column]) for row in rows) for column in range(2)]
    for span, compiler, text in rows:
        cells = (span.ljust(widths[0]), compiler.ljust(widths[1]), text)
        yield "  " + "  ".join(filter(None, cells))


def _span(points: list[Point]) -> str:
    first, last = points[0].snapshot.id, points[-1].snapshot.id
    return first if len(points) == 1 else f"{first} … {last} ({len(points):,})"


def _outcome(point: Point, timeline: Timeline) -> str:
    result, info = point.result, point.snapshot.info
    if timeline.kind == "bucket":
        absent = "none" if point.state == "good" else "none, but not all its cases got past it"
        text = plural(point.count, "case") if point.count else absent
        moved = "all" if point.elsewhere == point.count else f"{point.elsewhere:,}"
        text += f", {moved} listed in other buckets" * bool(point.elsewhere)
    elif result is None:
        text = "not run"
    elif result.status == "fail":
        text = f"fail [{result.stage or 'unknown stage'}] {point.title}"
    else:
        text = f"{result.status} ({result.reason})" if result.reason else result.status
    remarks = {
        "flaky": result is not None and result.flaky,
        point.outage: bool(point.outage),
        "partial": info.partial,
        "unfinished": not info.finished,
        "damaged": bool(point.snapshot.damage),
    }
    return text + "".join(f"  ({remark})" for remark, applies in remarks.items() if applies)
