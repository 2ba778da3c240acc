"""Which run another is measured against: the last whole one before it outside an outage."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from runner.reach import MAX_DEPTH, depth
from runner.results import Result
from triage.snapshots import Snapshot
from triage.snapshots.catalog import is_rerun


class Passes(NamedTuple):
    """A run's cases as the bits of numbers, so that a year's intersections take no time."""

    present: int = 0
    failing: int = 0
    passing: int = 0
    reached: tuple[int, ...] = ()  # For each `depth` from 1, the cases that got at least that far.

    @classmethod
    def of(cls, results: Iterable[Result], slots: Mapping[str, int]) -> "Passes":
        rows = [bytearray(len(slots) // 8 + 1) for _ in range(MAX_DEPTH + 3)]
        present, failing, passing, *reached = rows
        by_status = {"fail": [failing], "pass": [passing], "skip": []}
        for result in results:
            byte, bit = divmod(slots[result.case], 8)
            for bits in (present, *by_status[result.status], *reached[: depth(result)]):
                bits[byte] |= 1 << bit
        numbers = [int.from_bytes(bits, "little") for bits in rows]
        return cls(numbers[0], numbers[1], numbers[2], tuple(numbers[3:]))


class Loss(NamedTuple):
    """What became of a baseline's passes in a later run."""

    passes: int = 0
    broken: int = 0  # They fail.
    lost: int = 0  # They fail, stop sooner or are gone.
    gained: int = 0  # Other cases pass, and go as far: they are new, renamed or fixed.

    @classmethod
    def of(cls, old: Passes, new: Passes, *, whole: bool) -> "Loss":
        # A pass that only compiled is not lost by failing on a device that it never had.
        unknown_reach = old.passing & ~old.reached[0] if old.reached else 0
        lost, gained = unknown_reach & ~new.passing, new.passing & ~old.passing
        for before, now in zip(old.reached, new.reached, strict=False):
            if before & old.passing:
                lost, gained = lost | before & old.passing & ~now, gained & now
        lost = lost if whole else lost & new.present
        return cls(*map(int.bit_count, (old.passing, lost & new.failing, lost, gained)))

    @classmethod
    def between(cls, old: Snapshot, new: Snapshot, *, shared_only: bool = False) -> "Loss":
        slots = {case: slot for slot, case in enumerate(old.results | new.results)}
        before, now = (Passes.of(snapshot.results.values(), slots) for snapshot in (old, new))
        return cls.of(before, now, whole=new.whole and not shared_only)

    @property
    def outage(self) -> bool:
        """One case is a regression, however few passed."""
        return self.lost > 1 and 2 * (self.lost - self.gained) > self.passes

    @property
    def mass_failure(self) -> bool:
        """An outage that is made of failures, for which the environment is the likely cause."""
        return self.outage and 2 * self.broken > self.passes

    @property
    def kind(self) -> str:
        return "mass failure" if self.mass_failure else "outage" if self.outage else ""

    @property
    def named(self) -> str:
        return _named(self.kind)

    def __str__(self) -> str:
        passes = f"{self.passes:,} {'pass' if self.passes == 1 else 'passes'}"
        if self.mass_failure:
            return f"{self.broken:,} of {passes} now fail"
        return f"{self.lost:,} of {passes} now fail, stop sooner or are gone"


@dataclass(frozen=True)
class Baseline:
    snapshot: Snapshot | None = None  # None for the first of a suite and configuration.
    passed_over: tuple[Snapshot, ...] = ()  # The outage since then, oldest first.
    kind: str = ""  # Of that outage's last run; see `Loss.kind`.

    @property
    def remark(self) -> str:
        """Why it is not the run just before; empty if it is."""
        if not (self.snapshot and self.passed_over):
            return ""
        first, last = self.passed_over[0].id, self.passed_over[-1].id
        what = _named(self.kind)
        if first == last:
            return f"{last} was {what}, so changes are since the run before it."
        return f"{first} to {last} were {what}, so changes are since {self.snapshot.id}."


@dataclass(frozen=True)
class Outage:
    """A stretch of runs in which a configuration's passes have collapsed."""

    runs: tuple[Snapshot, ...]  # Oldest first, up to the one that was asked about.
    reference: Snapshot  # What shows the loss: its baseline, or a run of another configuration.
    loss: Loss
    from_the_start: bool = False  # There is no earlier run, so it may have begun sooner.

    @classmethod
    def of_barren(
        cls, runs: Sequence[Snapshot], night: Iterable[Snapshot], from_the_start: bool
    ) -> "Outage | None":
        """Runs that pass nothing have no passes to lose, but the suite's other runs can tell."""
        now = runs[-1]
        # Copies, so that their results are not held for as long as the list of snapshots is.
        peers = (s for s in night if s.info.suite == now.info.suite and s.kind != now.kind)
        losses = ((Loss.between(replace(s), now, shared_only=True), s) for s in peers)
        loss, peer = max(losses, key=lambda pair: pair[0].lost, default=(Loss(), now))
        return cls(tuple(runs), peer, loss, from_the_start) if loss.lost > 1 else None

    @property
    def barren(self) -> bool:
        """Whether only another configuration shows it."""
        return self.reference.kind != self.runs[-1].kind


def same_selection_before(new: Snapshot, snapshots: Sequence[Snapshot]) -> Snapshot | None:
    """The last earlier partial run of its kind that was given the same `-k`, or has its cases."""
    for old in reversed(snapshots if new.info.partial else ()):
        earlier = old.kind == new.kind and (old.info.time, old.id) < (new.info.time, new.id)
        sound = earlier and old.info.partial and old.info.finished and not old.info.unlisted
        if sound and _selects_alike(old, new) and not old.damage:
            return old
    return None


def _selects_alike(old: Snapshot, new: Snapshot) -> bool:
    if (keywords := _keywords(new)) and keywords == _keywords(old):
        return True  # Even if the suite has gained or lost such a case, which a diff should show.
    return old.info.planned == new.info.planned and old.results.keys() == new.results.keys()


def _keywords(snapshot: Snapshot) -> set[str]:
    """None for a rerun, which has the command of another run, nor for a shard."""
    try:
        words = shlex.split(snapshot.info.command)
    except ValueError:
        return set()
    own = not (is_rerun(snapshot) or snapshot.info.shard)
    return {word for flag, word in pairwise(words) if own and flag == "-k"}


def covered_by(baseline: Snapshot, current: Snapshot) -> list[Result]:
    """The baseline's results to count against a run, which may be only some of the suite."""
    return [r for case, r in baseline.results.items() if current.whole or case in current.results]


def _named(kind: str) -> str:
    return f"{'an' if kind == 'outage' else 'a'} {kind}"
