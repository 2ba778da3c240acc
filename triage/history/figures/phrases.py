"""Shifts in words and in small plots, the same in every front end."""

import math
from collections.abc import Iterator, Sequence

from triage.history.figures.measures import MEASURES
from triage.history.figures.shifts import CaseMove, FigureHistory, Shift, Trail
from triage.text import clip, one_line, plural, some

_BARS = "▁▂▃▄▅▆▇"
_LEAST_SPAN = 0.2  # Of a noisy figure's plot, so that its noise does not look like steps.
_LONGEST = 120
_IN_BRIEF = {"machine": "another CPU", "model": "another model", "settings": "other settings"}
_ALONGSIDE = {
    "machine": "it was compiled for another CPU, so the compiler is not to blame",
    "model": "the model changed, so the compiler is not to blame",
    "settings": "flags or settings changed too",
    "nothing": "the tools and flags did not change",
}


def change(ratio: float) -> str:
    if ratio == math.inf:
        return "from none"
    if ratio >= 2:
        return f"{ratio:,.1f}×"
    return f"{ratio - 1:+.0%}" if abs(ratio - 1) >= 0.1 else f"{100 * (ratio - 1):+.2g}%"


def headline(shift: Shift) -> str:
    """`inference time +25% in 3 cases`. The change is the median one."""
    where = "across the suite, in" if shift.suite_wide else "in"
    cases = plural(len(shift.moves), "case")
    return f"{MEASURES[shift.measure].label} {change(shift.ratio)} {where} {cases}"


def brief(shift: Shift) -> str:
    remark = _IN_BRIEF.get(shift.alongside, "")
    if shift.suite_wide and shift.alongside == "nothing":
        remark = "probably the machine"
    return headline(shift) + f" ({remark})" * bool(remark)


def example_plot(shift: Shift, width: int = 60) -> str:
    if not shift.trail:
        return ""
    return one_line(f"{plot(shift.trail, width)}, for {clip(shift.trail.case, _LONGEST)}")


def circumstances(shift: Shift) -> str:
    """When a step began, and what else changed. A steady figure's runs are those of its diff."""
    remark = _ALONGSIDE.get(shift.alongside, "")
    if shift.suite_wide and shift.alongside in ("nothing", "unknown"):
        guess = "probably" if shift.alongside == "nothing" else "perhaps"
        remark = f"{remark or 'no versions are recorded'}, so {guess} the machine (a guess)"
    if MEASURES[shift.measure].steady:
        return remark
    return "; ".join(filter(None, (f"since {shift.first_after}", remark, _setup(shift))))


def _setup(shift: Shift) -> str:
    return some([clip(difference, _LONGEST) for difference in shift.differences], 4)


def describe_move(measure: str, move: CaseMove) -> str:
    before, after = _told_apart(measure, move.before, move.after)
    return f"{before} → {after} ({change(move.ratio)})"


def _told_apart(name: str, one: float, other: float) -> tuple[str, str]:
    """Any change in a steady size is real, however small."""
    measure = MEASURES[name]
    if measure.steady and one != other and measure.show(one) == measure.show(other):
        return f"{one:,.0f} {measure.unit}", f"{other:,.0f} {measure.unit}"
    return measure.show(one), measure.show(other)


def heights(trail: Trail) -> list[float]:
    """From 0 for its lowest figure up to 1. Times go by ratio, so an odd run flattens them less."""
    steady = MEASURES[trail.measure].steady
    levels = [value if steady else math.log(value) for _, value in trail.points]
    low = min(levels)
    span = max(max(levels) - low, 0 if steady else _LEAST_SPAN)
    return [(level - low) / span if span else 0 for level in levels]


def plot(trail: Trail, width: int = 60) -> str:
    """A bar for each run, from the lowest figure to the highest, and then that range."""
    trail = Trail(trail.measure, trail.case, trail.points[-max(width, 1) :])
    values = [value for _, value in trail.points]
    bars = "".join(_BARS[round(height * (len(_BARS) - 1))] for height in heights(trail))
    low, high = _told_apart(trail.measure, min(values), max(values))
    return f"{bars}  min {low}, max {high}"


def shift_lines(shift: Shift, limit: int) -> Iterator[str]:
    """Nothing foreign starts a line, where GitHub Actions would take `::` for a command."""
    yield one_line(f"  {': '.join(filter(None, (headline(shift), circumstances(shift))))}")
    if drawn := example_plot(shift):
        yield f"    {drawn}"
    for move in shift.moves[:limit]:
        yield one_line(f"    - {move.case}: {describe_move(shift.measure, move)}")
    if shift.moves[limit:]:
        yield f"    and {len(shift.moves) - limit:,} more, which `triage diff --full` lists"


def sections(shifts: Sequence[Shift]) -> list[tuple[str, list[Shift]]]:
    headings = ("Slower or larger", True), ("Faster or smaller", False)
    found = ((heading, [s for s in shifts if s.worse == worse]) for heading, worse in headings)
    return [(heading, chosen) for heading, chosen in found if chosen]


def shift_sections(shifts: Sequence[Shift], limit: int) -> Iterator[str]:
    for heading, chosen in sections(shifts):
        yield from ("", heading)
        for shift in chosen:
            yield from shift_lines(shift, limit)


def history_fields(history: FigureHistory, width: int, most: int) -> list[tuple[str, str]]:
    """For each measure: its latest figure, a plot, and its last `most` shifts."""
    fields = []
    for trail in history.trails:
        measure = MEASURES[trail.measure]
        latest = measure.show(trail.points[-1][1])
        varied = len({value for _, value in trail.points}) > 1
        lines = [f"{latest}  {plot(trail, width)}" if varied else latest]
        shifts = [shift for shift in history.shifts if shift.measure == trail.measure]
        lines += [f"… {plural(len(shifts) - most, 'earlier change')}"] * bool(shifts[most:])
        lines += map(_in_history, shifts[-most:])
        fields.append((measure.label, "\n".join(map(one_line, lines))))
    return fields


def _in_history(shift: Shift) -> str:
    moved = describe_move(shift.measure, shift.moves[0])
    moved += ", with the whole suite," * shift.suite_wide
    if MEASURES[shift.measure].steady:
        said = f"in {shift.first_after}", circumstances(shift), _setup(shift)
        return f"{moved} {'; '.join(filter(None, said))}"
    return f"{moved} {circumstances(shift)}"
