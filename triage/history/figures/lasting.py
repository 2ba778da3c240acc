"""Telling a lasting step in a time, or in a peak of memory, from noise.

Nightly machines differ, and each is slow in its own way, so the run before is a poor guide. A case
is compared with *like runs*: earlier ones in which the other cases behaved as they do now.
All values here are logarithms, so a difference is a ratio.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist, median
from typing import NamedTuple

WINDOW = 24  # The runs that a verdict looks at.
LEAST_EARLIER = 3  # Figures before a step.
LEAST_STEP = math.log(1.12)

_CROWD = 6  # Fewer cases than this say nothing of the machine.
_SAMPLE = 100  # Of cases, to compare two runs by.
_LIKE_RUNS = 5
_RECENT = 10  # Of the runs that the whole suite is measured against.
_MOST_DELAY = 3  # Figures back in which a step may have begun.
_FALSE_STEPS = 0.02  # In a run, were noise normal. So the more cases, the higher the bar.
_SIGMA_PER_MAD = 1.48
# How a run's noise and a case's own weigh. Chosen on the first half of one real history.
_RUN_WEIGHT, _CASE_WEIGHT = 1.2, 0.3

Levels = Mapping[str, float]  # One run, by case.


class Found(NamedTuple):
    case: str
    start: int  # The first run at the new level.
    before: float
    after: float
    with_the_rest: bool  # The typical case stepped too, and this one not much further.


class _Likeness(NamedTuple):
    offset: float  # How much higher the typical case is.
    scatter: float  # How far cases stray from that.

    @property
    def distance(self) -> float:
        return self.scatter + abs(self.offset) / 2


class _Excess(NamedTuple):
    """A case in one run, against its like runs."""

    own: float  # Beyond what the typical case did.
    least: float  # Likewise, against the newest of them or the least favourable.
    needed: float  # To stand out from the noise.
    usual: float  # Its level in them.

    def stands_out(self, sign: int) -> bool:
        return sign * self.own > self.needed


def steps_confirmed(rows: Sequence[Levels]) -> list[Found]:
    """The steps that the last run is the second to show. `rows` is oldest first."""
    if len(rows) < LEAST_EARLIER + 2:
        return []
    skipped = max(len(rows) - WINDOW, 0)
    found = _Window(rows[skipped:]).steps()
    return [step._replace(start=step.start + skipped) for step in found]


class _Window:
    def __init__(self, rows: Sequence[Levels]) -> None:
        self._rows, self._now = rows, len(rows) - 1
        # Noise has to clear the bar twice, so each time it may do so with the root of the chance.
        self._sigmas = -NormalDist().inv_cdf(math.sqrt(_FALSE_STEPS / max(len(rows[-1]), 20)))
        self._samples = [sorted(row)[:: len(row) // _SAMPLE + 1] for row in rows]
        self._likenesses: dict[tuple[int, int], _Likeness | None] = {}
        self._like: dict[tuple[int, ...], dict[int, _Likeness]] = {}

    def steps(self) -> Iterator[Found]:
        common = self._common_step()
        for case, value in self._rows[-1].items():
            runs = [n for n in range(self._now) if case in self._rows[n]]
            if len(runs) <= LEAST_EARLIER:
                continue
            if own := self._own_step(case, runs):
                start, usual = own
                # A machine that slows down does so more for some cases than for others.
                along = bool(common) and 0 < (value - usual) / common < 2
                yield Found(case, start, usual, value, along and start == self._now - 1)
            elif common and runs[-1] == self._now - 1:
                moves = [self._move(case, run, runs[:-1]) for run in (runs[-1], self._now)]
                if all(move * common > 0 and abs(move) > LEAST_STEP for move in moves):
                    yield Found(case, runs[-1], value - moves[-1], value, True)

    def _common_step(self) -> float:
        """How far the typical case has stepped; 0 if it has not."""
        start = self._now - 1
        now, then = self._common_move(self._now, start), self._common_move(start, start)
        return now if now * then > 0 >= now * self._common_move(start - 1, start - 1) else 0

    def _common_move(self, run: int, end: int) -> float:
        """Against the runs before `end`; 0 if it is within what they did."""
        offsets = [pair.offset for pair in self._same_shape(run, range(end)).values()][-_RECENT:]
        if not offsets:
            return 0
        typical = median(offsets)
        *earlier, last = (math.copysign(1, typical) * offset for offset in offsets)
        least = min(last, sorted(earlier)[len(earlier) >= _LIKE_RUNS])  # One of many may be odd.
        return typical if least > LEAST_STEP and abs(typical) > 3 * _sigma(offsets) else 0

    def _move(self, case: str, run: int, earlier: list[int]) -> float:
        like = list(self._same_shape(run, earlier) or earlier)[-_LIKE_RUNS:]
        return self._rows[run][case] - median(self._rows[n][case] for n in like)

    def _own_step(self, case: str, runs: list[int]) -> tuple[int, float] | None:
        """Where it began, and the level before."""
        for count in range(len(runs) - 1, max(len(runs) - _MOST_DELAY, LEAST_EARLIER) - 1, -1):
            start, earlier = runs[count], runs[:count]
            now = self._excess(case, self._now, earlier)
            sign = 1 if now.own > 0 else -1
            if not self._shows_step(case, self._now, now, sign):
                return None
            then = self._excess(case, start, earlier)
            if self._shows_step(case, start, then, sign):
                old_news = self._excess(case, earlier[-1], earlier[:-1]).stands_out(sign)
                return None if old_news else (start, now.usual)
            if then.needed < abs(now.own):  # Otherwise that run was too odd to show it either way.
                return None
        return None

    def _shows_step(self, case: str, run: int, excess: _Excess, sign: int) -> bool:
        """A case that stood still while the rest moved has not stepped."""
        moved = sign * (self._rows[run][case] - excess.usual) > LEAST_STEP
        return moved and excess.stands_out(sign) and sign * excess.least > abs(excess.own) / 2

    def _excess(self, case: str, run: int, earlier: list[int]) -> _Excess:
        like = self._like_runs(run, earlier)
        gaps = [self._gap(case, run, n) for n in like]
        own, usual = median(gaps), median([self._rows[n][case] for n in like])
        # A scatter has the noise of two runs in it, and the median of the gaps has less.
        scale = self._sigmas * math.sqrt((1 + 1 / len(like)) / 2)
        noise = median([pair.scatter for pair in like.values()])
        if abs(own) > max(LEAST_STEP, scale * noise):  # Only then is this worth its cost.
            strays = self._strays(case, earlier)
            # A case that is far noisier than the rest, or that has no rest, goes by its own.
            noise = max(math.hypot(_RUN_WEIGHT * noise, _CASE_WEIGHT * strays), strays - noise)
        else:
            noise *= _RUN_WEIGHT
        hardest = sorted(gaps, key=own.__mul__)[len(gaps) > 3]  # One of many may be odd.
        least = min(gaps[-1], hardest, key=own.__mul__)
        return _Excess(own, least, max(LEAST_STEP, scale * noise), usual)

    def _strays(self, case: str, runs: list[int]) -> float:
        """How far this case is apt to be, in a run, from the newest like run."""
        gaps = [
            abs(self._gap(case, run, max(self._like_runs(run, runs[:count]))))
            for count, run in enumerate(runs)
            if count
        ]
        return _SIGMA_PER_MAD * median(gaps) if gaps else 0

    def _gap(self, case: str, run: int, earlier: int) -> float:
        pair = self._likeness(run, earlier)
        return self._rows[run][case] - self._rows[earlier][case] - (pair.offset if pair else 0)

    def _like_runs(self, run: int, earlier: list[int]) -> dict[int, _Likeness]:
        if (key := (run, *earlier)) not in self._like:
            pairs = self._pairs(run, earlier) or dict.fromkeys(earlier, _Likeness(0, 0))
            reach = _within_reach(min(pair.distance for pair in pairs.values()))
            near = [item for item in pairs.items() if item[1].distance <= reach]
            self._like[key] = dict(near[-_LIKE_RUNS:])
        return self._like[key]

    def _same_shape(self, run: int, earlier: Iterable[int]) -> dict[int, _Likeness]:
        """The runs whose cases stood to each other as in this one, at whatever level."""
        if len(pairs := self._pairs(run, earlier)) < LEAST_EARLIER:
            return {}
        reach = _within_reach(sorted(pair.scatter for pair in pairs.values())[1])
        return {n: pair for n, pair in pairs.items() if pair.scatter <= reach}

    def _pairs(self, run: int, earlier: Iterable[int]) -> dict[int, _Likeness]:
        return {n: pair for n in earlier if (pair := self._likeness(run, n))}

    def _likeness(self, run: int, earlier: int) -> _Likeness | None:
        """None if they share too few cases."""
        if (run, earlier) not in self._likenesses:
            new, old = self._rows[run], self._rows[earlier]
            sample = self._samples[run if len(new) <= len(old) else earlier]
            gaps = sorted(new[case] - old[case] for case in sample if case in new and case in old)
            self._likenesses[run, earlier] = _densest_half(gaps) if len(gaps) >= _CROWD else None
        return self._likenesses[run, earlier]


def _within_reach(nearest: float) -> float:
    """How unlike a run may be, and still count as alike."""
    return 1.5 * nearest + 0.02


def _densest_half(gaps: list[float]) -> _Likeness:
    """Unlike a median, it stays put when nearly half of the cases step together."""
    span = len(gaps) // 2
    low = min(range(len(gaps) - span), key=lambda n: gaps[n + span] - gaps[n])
    half = gaps[low : low + span + 1]
    return _Likeness(median(half), _SIGMA_PER_MAD * (half[-1] - half[0]) / 2)


def _sigma(values: Sequence[float]) -> float:
    middle = median(values)
    return _SIGMA_PER_MAD * median(abs(value - middle) for value in values)
