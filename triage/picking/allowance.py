"""How much may be picked, and the cases that fill it."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median

from runner.case import Case
from runner.errors import InputError
from runner.scheduling import guess_cost
from runner.sources.name_lists import PICKED_FROM
from triage.picking.candidates import Candidate
from triage.picking.exposures import sensitivity
from triage.picking.ranking import Pick, rank
from triage.text import exact_name, one_line, plural
from triage.text.times import parse_time

_UNTIMED_SECONDS = 30.0
_LEAST_SECONDS = 0.1

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Allowance:
    percent: float = 0.0  # Of the cases.
    seconds: float = 0.0  # By the clock, with nothing cached.

    @classmethod
    def share(cls, text: str, option: str) -> "Allowance":
        """With no `%`, 0.05 could be meant either way."""
        match = re.fullmatch(r"\s*(\d+(?:[.,]\d*)?|\.\d+)\s*%\s*", text)
        if not match or not 0 < (percent := float(match[1].replace(",", "."))) <= 100:
            raise InputError(f"{option} {text!r} is not a share; write it like 5%, up to 100%")
        return cls(percent=percent)

    @classmethod
    def either(cls, text: str, option: str) -> "Allowance":
        return cls.share(text, option) if "%" in text else cls(seconds=parse_time(text, option))


def expected_seconds(cases: Sequence[Candidate], at_hand: Sequence[Case] = ()) -> dict[str, float]:
    """What each took in the baseline; else a guess from its model, or what the others took."""
    timed = {case.name: case.last.seconds for case in cases if case.last and case.last.seconds}
    guesses = {case.name: guess_cost(case).seconds for case in at_hand if case.name not in timed}
    usual = median(timed.values()) if timed else _UNTIMED_SECONDS
    return {
        case.name: max(timed.get(case.name) or guesses.get(case.name, usual), _LEAST_SECONDS)
        for case in cases
    }


def pick(
    cases: Sequence[Candidate], allowance: Allowance, seconds: Mapping[str, float], jobs: int
) -> list[Pick]:
    """Best first, and never none. `jobs` cases run at once."""
    if not (useful := [case for case in cases if sensitivity(case)]):
        raise InputError("there is nothing to pick: every case was skipped in the baseline")
    if allowance.percent:
        count = int(round(len(cases) * allowance.percent / 100, 6))  # 32.3% of 1,000 is 323.
        return list(islice(rank(useful, {}), max(count, 1)))
    if not (short := [case for case in useful if seconds[case.name] <= allowance.seconds]):
        quickest = min(seconds[case.name] for case in useful)
        raise InputError(f"no case fits that budget: the quickest should take {quickest:.1f} s")
    picks: list[Pick] = []
    left = allowance.seconds * jobs
    flaky = {case.name for case in short if case.flaky}
    crowded = sum(seconds[case.name] for case in short) > left
    least = min(seconds[case.name] for case in short)
    for one in rank(short, seconds):
        if left < least:
            break
        if seconds[one.case] <= left and not (crowded and picks and one.case in flaky):
            picks.append(one)
            left -= seconds[one.case]
    untimed = {case.name for case in short if not (case.last and case.last.seconds)}
    if guessed := sum(one.case in untimed for one in picks):
        _log.warning("the time of %s is a guess, for want of a timed run", plural(guessed, "case"))
    return picks


def as_list(picks: Sequence[Pick], suite: str) -> str:
    """For `--tests-file`. Its first line makes a run of it a partial one of that suite."""
    width = min(max(len(one.case) for one in picks), 48)
    lines = [PICKED_FROM + one_line(suite)]
    for one in picks:
        name, why = exact_name(one.case), f"# {one_line(one.why)}"
        # A name that looks commented or quoted is only found on a line of its own.
        lines += [why, name] if re.search("[#,'\"]", name) else [f"{name:{width}}  {why}"]
    return "\n".join(lines) + "\n"
