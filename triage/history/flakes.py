"""Telling a flake from a regression, by what a case did in recent runs."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from classifiers.signature import Signature
from runner.results import Result

WINDOW = 20  # Runs that are looked back on.
LONGEST_SPELL = 2  # A failure that lasts for more runs in a row is real, whatever went before.
SPELLS_NEEDED = 2  # One failure that was mended and returns is a regression, not a flake.


class Mark(NamedTuple):
    """A case's outcome in one run."""

    signature: str | None  # None for a pass.
    flaky: bool = False  # Its retries disagreed. If it is a failure, none of them passed.
    erratic: bool = False  # A kind of failure that chance can cause, unlike a diagnostic.

    @classmethod
    def of(cls, result: Result, signature: Signature | None) -> "Mark":
        if signature is None:
            return cls(None, result.flaky)
        return cls(signature.id, result.flaky, signature.weak or result.stage in ("setup", "run"))


def excused(marks: Sequence[Mark]) -> bool:
    """Whether the failure in the last of `marks` is one that is known to come and go."""
    signature = marks[-1].signature
    *before, (_, length) = _spells(marks)
    if signature is None or length > LONGEST_SPELL:
        return False
    brief = sum(seen == signature and runs <= LONGEST_SPELL for seen, runs in before)
    # A pass after a retry does not say what the failure was, so it vouches only for likely ones.
    passed_on_retry = Mark(None, flaky=True) in marks
    return brief >= SPELLS_NEEDED or (passed_on_retry and marks[-1].erratic)


def is_unreliable(marks: Sequence[Mark]) -> bool:
    """Whether its retries have disagreed, or one of its failures would be excused next time."""
    failures = {mark for mark in marks if mark.signature}
    return any(mark.flaky for mark in marks) or any(
        excused([*marks, Mark(None), failure]) for failure in failures
    )


def subsided(marks: Sequence[Mark]) -> bool:
    """Whether the last of `marks` only ends a spell of a failure that comes and goes."""
    *before, now = marks
    if not before or before[-1].signature is None:
        return False
    if now.signature is not None and all(mark.signature != now.signature for mark in before):
        return False
    spells = [runs for seen, runs in _spells(before) if seen == before[-1].signature]
    brief = sum(runs <= LONGEST_SPELL for runs in spells)
    return spells[-1] <= LONGEST_SPELL and brief >= SPELLS_NEEDED


def unmasked(marks: Sequence[Mark]) -> bool:
    """Whether a case that was let off as a flake a run ago, having passed before, is broken."""
    if len(marks) < 3 or marks[-1].signature is None or not excused(marks[:-1]):
        return False
    return _spells(marks[:-1])[-2][0] is None and not excused(marks)


def _spells(marks: Sequence[Mark]) -> list[tuple[str | None, int]]:
    """Each stretch of one outcome, with its length."""
    return [(seen, len(list(runs))) for seen, runs in groupby(mark.signature for mark in marks)]
