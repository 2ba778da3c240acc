"""Shifts as `--json` prints them. Scripts depend on these keys."""

from triage.history.figures.measures import MEASURES
from triage.history.figures.shifts import Shift, Trail


def shift_json(shift: Shift) -> dict[str, object]:
    return {
        "measure": shift.measure,
        "unit": MEASURES[shift.measure].unit,
        "worse": shift.worse,
        "slowdown": shift.is_slowdown,
        "suite_wide": shift.suite_wide,
        "last_before": shift.last_before,
        "first_after": shift.first_after,
        "alongside": shift.alongside,
        "differences": shift.differences,
        "cases": [
            {"case": case, "before": _figure(before), "after": _figure(after)}
            for case, before, after in shift.moves
        ],
    }


def trail_json(trail: Trail) -> list[dict[str, object]]:
    return [{"snapshot": name, "value": _figure(value)} for name, value in trail.points]


def _figure(value: float) -> float:
    """The index keeps times to about seven digits."""
    return int(value) if value == int(value) else float(f"{value:.6g}")
