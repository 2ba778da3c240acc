"""Which slowdowns fail a check. None does unless it is asked to."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from runner.errors import InputError
from triage.history.figures.lasting import LEAST_EARLIER
from triage.history.figures.measures import MEASURES, Figures
from triage.history.figures.shifts import Shift
from triage.snapshots import Snapshot
from triage.text import one_of

_ALL = "all"
_PERCENT = re.compile(r"\+?(\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}) *%", re.ASCII)


def parse_limits(typed: Iterable[str]) -> dict[str, float]:
    """By measure, the share that it may grow by, from `all`, `dispatches` or `size=2%`."""
    limits: dict[str, float] = {}
    for word in (word for text in typed for word in text.split(",")):
        name, equals, amount = word.partition("=")
        name = one_of(name, [_ALL, *MEASURES], "measure")
        if not (percent := _PERCENT.fullmatch(amount.strip() if equals else "0%")):
            raise InputError(
                f"--slowdowns {word!r}: write a limit as a percentage, as in {name}=5%"
            )
        share = float(percent[1]) / 100
        # A measure's own limit wins over that for all, in either order.
        limits = dict.fromkeys(MEASURES, share) | limits if name == _ALL else limits | {name: share}
    return limits


def limit_warnings(
    limits: Mapping[str, float], old: Snapshot, new: Snapshot, too_soon: Sequence[str]
) -> Iterator[str]:
    """A gate that has nothing to go on must not pass in silence."""
    if not limits:
        return
    before, after = Figures.read(old).values, Figures.read(new).values
    if lacking := [name for name in limits if name not in after]:
        yield f"{new.id} has no fresh figure for {', '.join(lacking)}"
    if lacking := [n for n in limits if MEASURES[n].steady and n in after and n not in before]:
        yield f"{old.id} has no figure for {', '.join(lacking)} to compare with"
    if early := [name for name in limits if name in too_soon]:
        runs = LEAST_EARLIER + 2
        yield f"a step in {', '.join(early)} can't show until {runs} runs have measured it"


def over_limits(shifts: Sequence[Shift], limits: Mapping[str, float]) -> list[Shift]:
    """Each with only the cases that are over."""
    found = []
    for shift in (s for s in shifts if s.is_slowdown and s.measure in limits):
        most = 1 + limits[shift.measure] + 1e-12  # Exactly at the limit is within it.
        if moves := [move for move in shift.moves if move.ratio > most]:
            found.append(replace(shift, moves=moves))
    return found
