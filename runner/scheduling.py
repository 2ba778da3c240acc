"""Which case starts next: the slowest, or the most urgent, that fits in memory."""

import threading
from collections import deque
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from runner.case import Case
from runner.control import Cancel
from runner.sources.syntax import is_pytorch, is_pytorch_suite

_POLL_SECONDS = 0.05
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
    if is_pytorch_suite(case.source):
        return Cost(2.0, _EXPORT_MEMORY // 2)
    if is_pytorch(case.source):
        return Cost(60.0, _EXPORT_MEMORY)
    try:
        size = case.path.stat().st_size if case.path else 100 * 2**20
    except OSError:
        size = 0
    # A small file is all nodes, which cost far more than the weights that fill a large one.
    nodes = min(size, _SMALL_MODEL) * _SECONDS_PER_SMALL_MODEL_BYTE
    return Cost(0.5 + nodes + size * _SECONDS_PER_MODEL_BYTE, memory_for(size))


def starting_order(
    costs: Mapping[str, Cost], urgent: Sequence[str] = (), jobs: int = 1
) -> list[str]:
    """`urgent` in its order, then the slowest. No case starts so late that it outlasts the rest."""
    slowest = deque(sorted(costs, key=lambda name: (-costs[name].seconds, name)))
    left, order = sum(cost.seconds for cost in costs.values()), dict[str, None]()

    def start(name: str) -> None:
        nonlocal left
        left -= 0 if name in order else costs[name].seconds
        order[name] = None

    for name in filter(costs.__contains__, urgent):
        while slowest and (
            slowest[0] in order or (jobs > 1 and costs[slowest[0]].seconds * jobs > left > 0)
        ):
            start(slowest.popleft())
        start(name)
    return list(order | dict.fromkeys(slowest))


class MemoryBudget:
    """Keeps what running cases are expected to need within a budget.

    One that exceeds the budget by itself runs alone.
    """

    def __init__(self, budget: int) -> None:
        self.changed = threading.Condition()
        self.held: dict[Hashable, int] = {}
        self._budget = budget
        self._growing = 0

    def has_room(self, memory: int) -> bool:
        """For a newcomer, who goes after those that are waiting in `grow`."""
        return not self._growing and self._fits(memory)

    def grow(self, holder: Hashable, model_size: int, stop: Cancel) -> None:
        """Wait for room, if a model turns out larger once it is fetched or its weights found."""
        needed = memory_for(model_size)
        with self.changed:
            if needed <= self.held.get(holder, 0):
                return
            # Holding nothing meanwhile, so that two waiting cases can't block each other.
            self.release(holder)
            self._growing += 1
            try:
                while not self._fits(needed):
                    stop.check()
                    self.changed.wait(_POLL_SECONDS)
                self.held[holder] = needed
            finally:
                self._growing -= 1
                self.changed.notify_all()

    def release(self, holder: Hashable) -> None:
        with self.changed:
            self.held.pop(holder, None)
            self.changed.notify_all()

    def _fits(self, memory: int) -> bool:
        return not self.held or sum(self.held.values()) + memory <= self._budget


class Schedule:
    """Hands out cases to threads."""

    def __init__(
        self,
        cases: Sequence[Case],
        measured: Mapping[str, Cost],
        budget: int,
        urgent: Sequence[str] = (),
        jobs: int = 1,
    ) -> None:
        self.costs = {case.name: measured.get(case.name) or guess_cost(case) for case in cases}
        self._measured = measured
        by_name = {case.name: case for case in cases}
        self.order = [by_name[name] for name in starting_order(self.costs, urgent, jobs)]
        self._waiting = self.order[::-1]  # The next is last, where taking it is cheap.
        self._memory = MemoryBudget(budget)
        self._closed = Cancel()

    def take(self) -> Case | None:
        """The next case, once there is room for one. None when there are no more."""
        with self._memory.changed:
            while self._waiting and not self._closed.is_set():
                for index in reversed(range(len(self._waiting))):
                    name = self._waiting[index].name
                    if self._memory.has_room(self.costs[name].memory):
                        self._memory.held[name] = self.costs[name].memory
                        return self._waiting.pop(index)
                self._memory.changed.wait()
            return None

    def resize(self, case: Case, model_size: int) -> None:
        if case.name not in self._measured:
            self._memory.grow(case.name, model_size, self._closed)

    def release(self, case: Case) -> None:
        self._memory.release(case.name)

    def close(self) -> None:
        with self._memory.changed:
            self._closed.set()
            self._memory.changed.notify_all()
