"""Which case starts next: the slowest that fits in memory."""

import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from runner.case import Case
from runner.sources.syntax import is_pytorch

_BASE_MEMORY = 300 * 2**20
_EXPORT_MEMORY = 2 * 2**30
# Weights are held as protobuf, as hexadecimal text and as compiler attributes at once.
_MEMORY_PER_MODEL_BYTE = 8
_SMALL_MODEL = 32_000
_SECONDS_PER_SMALL_MODEL_BYTE = 1 / 15_000
_SECONDS_PER_MODEL_BYTE = 1 / 5e6


class Cost(NamedTuple):
    seconds: float
    memory: int


def memory_for(model_size: int) -> int:
    return _BASE_MEMORY + _MEMORY_PER_MODEL_BYTE * model_size


def guess_cost(case: Case) -> Cost:
    """For a case that has not run before."""
    if is_pytorch(case.source):
        return Cost(60.0, _EXPORT_MEMORY)
    try:
        size = case.path.stat().st_size if case.path else 100 * 2**20
    except OSError:
        size = 0
    # A small file is all nodes, which cost far more than the weights that fill a large one.
    nodes = min(size, _SMALL_MODEL) * _SECONDS_PER_SMALL_MODEL_BYTE
    return Cost(0.5 + nodes + size * _SECONDS_PER_MODEL_BYTE, memory_for(size))


class Schedule:
    """Hands out cases to threads, keeping their expected memory within a budget.

    A case that exceeds the budget by itself runs alone.
    """

    def __init__(self, cases: Sequence[Case], measured: Mapping[str, Cost], budget: int) -> None:
        self.costs = {case.name: measured.get(case.name) or guess_cost(case) for case in cases}
        self._measured = measured
        # The slowest is last, where taking it is cheap.
        by_name = sorted(cases, key=lambda case: case.name, reverse=True)
        self._waiting = sorted(by_name, key=lambda case: self.costs[case.name].seconds)
        self._budget = budget
        self._held: dict[str, int] = {}
        self._growing = 0
        self._changed = threading.Condition()
        self._closed = False

    def take(self) -> Case | None:
        """The next case, once there is room for one. None when there are no more."""
        with self._changed:
            while self._waiting and not self._closed:
                for index in () if self._growing else reversed(range(len(self._waiting))):
                    case = self._waiting[index]
                    if self._fits(memory := self.costs[case.name].memory):
                        self._held[case.name] = memory
                        return self._waiting.pop(index)
                self._changed.wait()
            return None

    def resize(self, case: Case, model_size: int) -> None:
        """Wait for room, if a model turns out larger once it is fetched or its weights found."""
        needed = memory_for(model_size)
        with self._changed:
            if case.name in self._measured or needed <= self._held[case.name]:
                return
            # Holding nothing meanwhile, so that two waiting cases can't block each other.
            del self._held[case.name]
            self._growing += 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._closed or self._fits(needed))
            self._growing -= 1
            self._held[case.name] = needed
            self._changed.notify_all()

    def release(self, case: Case) -> None:
        with self._changed:
            del self._held[case.name]
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _fits(self, memory: int) -> bool:
        return not self._held or sum(self._held.values()) + memory <= self._budget
