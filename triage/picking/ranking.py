"""Cases in the order of what each adds, for its cost, to those before it."""

import heapq
import zlib
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from operator import mul
from typing import NamedTuple

from triage.picking.candidates import Candidate
from triage.picking.exposures import Exposure, exposures, sensitivity

# The chance that a case shows a fault to which it is exposed. Under 1, so that a likely fault gets
# a second and a third case.
_SHOWS = 0.7
_REASONS = 2


class Pick(NamedTuple):
    case: str
    why: str


def rank(cases: Sequence[Candidate], costs: Mapping[str, float]) -> Iterator[Pick]:
    """Greedy weighted coverage: best first, flaky last. A case not in `costs` costs 1."""
    coverage = _Coverage(exposures(cases), [sensitivity(case) for case in cases])

    def loss(n: int) -> tuple[bool, float]:
        return cases[n].flaky, -coverage.worth(n) / costs.get(cases[n].name, 1)

    heap = sorted((loss(n), _tie_break(case), n) for n, case in enumerate(cases))
    while heap:
        # Worth only falls, so an entry that is still first when brought up to date is the best.
        known, tie_break, n = heap[0]
        if (fresh := loss(n)) != known:
            heapq.heapreplace(heap, (fresh, tie_break, n))
            continue
        heapq.heappop(heap)
        yield Pick(cases[n].name, "; ".join([*coverage.reasons(n), *_caveats(cases[n])]))
        coverage.take(n)


class _Coverage:
    """For each fault, the chance that no case so far has shown it.

    A case that can't show all of a fault, as a known failure can't, stands in only for others that
    can't.
    """

    def __init__(self, exposed: Iterable[list[Exposure]], chances: list[float]) -> None:
        numbers: dict[object, int] = {}
        self._whys: dict[int, str] = {}
        self._faults: list[array[int]] = []
        self._weights: list[array[float]] = []
        for some in exposed:
            faults = [numbers.setdefault(one.fault, len(numbers)) for one in some]
            self._whys.update(zip(faults, (one.why for one in some), strict=True))
            self._faults.append(array("I", faults))
            self._weights.append(array("d", [one.weight for one in some]))
        self._chances = chances
        self._unseen, self._unseen_even_in_part = [1.0] * len(numbers), [1.0] * len(numbers)

    def worth(self, n: int) -> float:
        return self._chances[n] * sum(self._gains(n))

    def reasons(self, n: int) -> list[str]:
        found: list[str] = []
        for _, fault in sorted(zip(self._gains(n), self._faults[n], strict=True), reverse=True):
            why = self._whys[fault]
            if why and not any(f"{why} ".startswith(f"{said} ") for said in found):
                found.append(why)
            if len(found) == _REASONS:
                break
        return found

    def take(self, n: int) -> None:
        for fault in self._faults[n]:
            self._unseen_even_in_part[fault] *= 1 - _SHOWS
            if self._chances[n] == 1:
                self._unseen[fault] *= 1 - _SHOWS

    def _gains(self, n: int) -> Iterator[float]:
        unseen = self._unseen if self._chances[n] == 1 else self._unseen_even_in_part
        return map(mul, self._weights[n], map(unseen.__getitem__, self._faults[n]))


def _tie_break(case: Candidate) -> tuple[int, int, str]:
    """The quicker, then by a hash, as names in their own order are variants of one model."""
    seconds = round(case.last.seconds) if case.last else 0
    return seconds, zlib.crc32(case.name.encode(errors="replace")), case.name


def _caveats(case: Candidate) -> Iterator[str]:
    if case.flaky:
        yield "is flaky"
    elif case.last and case.last.status == "fail":
        yield f"already fails{f' at {case.last.stage}' if case.last.stage else ''}"
