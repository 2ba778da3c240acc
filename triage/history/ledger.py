"""Shifts and trails over the runs of one suite and configuration, from the index."""

import hashlib
import sqlite3
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from runner.control import Observer
from triage.history.figures.lasting import LEAST_EARLIER, WINDOW
from triage.history.figures.measures import MEASURES, NOISY, STEADY, Figures, Measure
from triage.history.figures.packing import unpack_figures
from triage.history.figures.shifts import (
    FigureHistory,
    Shift,
    Trail,
    in_order,
    lasting_shifts,
    steady_shifts,
)
from triage.history.indexer import read_slots, run_key
from triage.snapshots import Snapshot

LOOK_BACK = 120  # Runs in which to find a window of figures, as timing may be done once a week.
HISTORY_RUNS = 60
_TRAIL_RUNS, _BEFORE_STEP = 30, 8

_decode_shifts = msgspec.msgpack.Decoder(list[Shift]).decode


class _Entry(NamedTuple):
    snapshot: Snapshot
    run: int
    stamp: str
    measures: list[str]


class Ledger:
    """Valid while its connection is. `snapshots` are indexed, and oldest first."""

    def __init__(
        self, db: sqlite3.Connection, snapshots: Sequence[Snapshot], observer: Observer
    ) -> None:
        self._db, self._observer = db, observer
        self._suite = snapshots[-1].info.suite
        query = "SELECT name, id, stamp, measures FROM runs JOIN measured ON run = id"
        known = {name: rest for name, *rest in db.execute(query)}
        found = ((snapshot, known.get(run_key(snapshot))) for snapshot in snapshots)
        self._entries = [_entry(snapshot, *row) for snapshot, row in found if row]
        self._places = {entry.snapshot.folder: n for n, entry in enumerate(self._entries)}
        self._whole: dict[int, Figures] = {}

    def shifts(self, old: Snapshot, new: Snapshot, *, in_sequence: bool) -> list[Shift]:
        """Steps in times need `old` to be an earlier run of the same kind."""
        if (end := self._places.get(new.folder)) is None:
            return []
        found = []
        if any(measure.name in self._entries[end].measures for measure in STEADY):
            start = self._places.get(old.folder)
            before = Figures.read(old) if start is None else self._figures(start)
            found += steady_shifts(before, self._figures(end))
        if in_sequence:
            found += self._standing(old, end)
        return in_order(self._with_trails(found, end))

    def history(self, case: str, *, full: bool) -> FigureHistory:
        places = range(len(self._entries))[0 if full else -HISTORY_RUNS :]
        runs = self._of_cases([case], places)
        trails = [trail for name in MEASURES if (trail := _trail(name, case, runs)).points]
        compiled = [run for run in runs if any(case in run.of(measure) for measure in STEADY)]
        shifts = [shift for pair in pairwise(compiled) for shift in steady_shifts(*pair)]
        timed = [n for n, run in zip(places, runs, strict=True) if any(map(run.of, NOISY))]
        for shift in (shift for found in self._confirmed_in(timed) for shift in found):
            if moves := [move for move in shift.moves if move.case == case]:
                shifts.append(replace(shift, moves=moves))
        ranks = {entry.snapshot.id: n for n, entry in enumerate(self._entries)}
        return FigureHistory(trails, sorted(shifts, key=lambda shift: ranks[shift.first_after]))

    def too_soon(self, new: Snapshot) -> list[str]:
        """The measures that `new` has, but in which it is too early for it to confirm a step."""
        if (end := self._places.get(new.folder)) is None:
            return []
        return [m.name for m in NOISY if 0 < len(self._window(m, end)) < LEAST_EARLIER + 2]

    def _standing(self, old: Snapshot, end: int) -> list[Shift]:
        """The steps confirmed since `old`, but for those that were undone since."""
        times = {entry.snapshot.id: entry.snapshot.info.time for entry in self._entries}
        since = [n for n in range(end + 1) if self._entries[n].snapshot.info.time > old.info.time]
        # A step that `old` had already is news only in the run that confirms it. A partial run,
        # such as a pull request's, would take the blame, so it leaves that to the next whole one.
        teller = None if old.whole and not self._entries[end].snapshot.whole else end
        confirmed = zip(since, self._confirmed_in(since), strict=True)
        standing: list[Shift] = []
        for place, shift in ((place, shift) for place, found in confirmed for shift in found):
            if place != teller and times[shift.first_after] <= old.info.time:
                continue
            for n, earlier in enumerate(standing):
                if earlier.measure == shift.measure and earlier.worse != shift.worse:
                    standing[n], shift = _net(earlier, shift)
            standing.append(shift)
        return [shift for shift in standing if shift.moves]

    def _confirmed_in(self, places: Sequence[int]) -> Iterable[list[Shift]]:
        """Each run's are worked out once, and again only if a run that they rest on changes."""
        for done, place in enumerate(places):
            windows = {measure: self._window(measure, place) for measure in NOISY}
            rested_on = (self._entries[n] for n in sorted(set().union(*windows.values())))
            basis = "".join(entry.stamp for entry in rested_on)
            key = [self._entries[place].run, hashlib.sha256(basis.encode()).digest()]
            query = "SELECT shifts FROM steps WHERE run = ? AND basis = ?"
            if row := self._db.execute(query, key).fetchone():
                yield _decode_shifts(row[0])
                continue
            if any(len(window) >= LEAST_EARLIER + 2 for window in windows.values()):
                self._observer.advanced(done, len(places), "looking for steps in times")
            found = [
                shift
                for measure, window in windows.items()
                if len(window) >= LEAST_EARLIER + 2
                for shift in lasting_shifts(measure, [self._figures(n) for n in window])
            ]
            with self._db:
                packed = msgspec.msgpack.encode(found)
                self._db.execute("REPLACE INTO steps VALUES (?, ?, ?)", [*key, packed])
            yield found

    def _window(self, measure: Measure, end: int) -> list[int]:
        if measure.name not in self._entries[end].measures:
            return []
        places = range(max(end - LOOK_BACK, 0), end + 1)
        return [n for n in places if measure.name in self._entries[n].measures][-WINDOW:]

    def _with_trails(self, shifts: list[Shift], end: int) -> list[Shift]:
        """Each ends at `end`, or sooner if its step would otherwise be off the plot."""
        ranks = {entry.snapshot.id: n for n, entry in enumerate(self._entries)}
        stops = (min(ranks[s.first_after] + _TRAIL_RUNS - _BEFORE_STEP, end + 1) for s in shifts)
        spans = [range(stop)[-_TRAIL_RUNS:] for stop in stops]
        places, cases = sorted(set().union(*spans)), [shift.example.case for shift in shifts]
        runs = dict(zip(places, self._of_cases(cases, places), strict=True))
        trails = (
            _trail(shift.measure, shift.example.case, [runs[n] for n in span])
            for shift, span in zip(shifts, spans, strict=True)
        )
        return [
            replace(shift, trail=trail) if _is_worth_a_plot(trail) else shift
            for shift, trail in zip(shifts, trails, strict=True)
        ]

    def _figures(self, place: int) -> Figures:
        if place not in self._whole:
            if len(self._whole) > 2 * WINDOW:
                del self._whole[min(self._whole)]
            self._whole[place] = self._unpack(place, self._names)
        return self._whole[place]

    def _of_cases(self, cases: Iterable[str], places: Iterable[int]) -> list[Figures]:
        query = "SELECT slot, name FROM cases WHERE suite = ? AND name = ?"
        names = dict(row for c in cases for row in self._db.execute(query, [self._suite, c]))
        return [self._unpack(place, names) for place in places]

    def _unpack(self, place: int, names: dict[int, str]) -> Figures:
        entry = self._entries[place]
        rows = self._db.execute("SELECT figures FROM figures WHERE run = ?", [entry.run]).fetchall()
        return unpack_figures(rows[0][0], entry.snapshot, names)

    @cached_property
    def _names(self) -> dict[int, str]:
        return {slot: case for case, slot in read_slots(self._db, self._suite).items()}


def _entry(snapshot: Snapshot, run: int, stamp: str, measures: str) -> _Entry:
    info = snapshot.info
    setup = snapshot.id, stamp, info.tools, info.flags, info.target, info.route, info.jobs
    return _Entry(snapshot, run, ascii(setup), measures.split())


def _trail(measure: str, case: str, runs: Sequence[Figures]) -> Trail:
    values = ((run.snapshot_id, run.of(MEASURES[measure]).get(case)) for run in runs)
    return Trail(measure, case, [(name, value) for name, value in values if value is not None])


def _is_worth_a_plot(trail: Trail) -> bool:
    """Two points would only repeat the move, and one from another configuration is flat."""
    return len(trail.points) > 2 and len({value for _, value in trail.points}) > 1


def _net(earlier: Shift, later: Shift) -> tuple[Shift, Shift]:
    """Two opposite shifts, without the cases that the later took back to about where they were."""
    was = {move.case: move for move in earlier.moves}
    undone = {
        move.case
        for move in later.moves
        if move.case in was and abs(move.after / was[move.case].before - 1) < 0.1
    }
    first, second = (
        replace(shift, moves=[move for move in shift.moves if move.case not in undone])
        for shift in (earlier, later)
    )
    return first, second
