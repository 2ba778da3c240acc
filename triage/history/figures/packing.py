"""How a run's figures are packed in the index."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from itertools import chain

import msgspec
from msgspec import Struct

from triage.history.figures.measures import MEASURES, Figures, Measure, Setup
from triage.snapshots import Snapshot

_WIDTH = len(Setup._fields)


class _Packed(Struct, array_like=True):
    """Arrays that run side by side, over the cases that have any figure, in the order of slots."""

    slots: bytes
    setups: bytes
    values: dict[str, bytes]  # NaN where a case has none.


_decode = msgspec.msgpack.Decoder(_Packed).decode


def pack_figures(figures: Figures, slots: Mapping[str, int]) -> bytes:
    cases = sorted(figures.setups, key=slots.__getitem__)
    values = {
        name: array(_code(MEASURES[name]), [row.get(case, math.nan) for case in cases]).tobytes()
        for name, row in figures.values.items()
    }
    setups = array("H", chain.from_iterable(map(figures.setups.__getitem__, cases)))
    places = array("I", [slots[case] for case in cases])
    return msgspec.msgpack.encode(_Packed(places.tobytes(), setups.tobytes(), values))


def unpack_figures(packed: bytes, snapshot: Snapshot, names: Mapping[int, str]) -> Figures:
    """Of the cases whose slots are in `names`."""
    stored, figures = _decode(packed), Figures(snapshot.id, snapshot.info)
    places = [(n, names[slot]) for n, slot in _places(array("I", stored.slots), names)]
    for name, data in stored.values.items():
        row = array(_code(MEASURES[name]), data)
        figures.values[name] = {c: row[n] for n, c in places if not math.isnan(row[n])}
    setups = array("H", stored.setups)
    for n, case in places:
        figures.setups[case] = Setup._make(setups[n * _WIDTH : (n + 1) * _WIDTH])
    return figures


def _places(slots: "array[int]", wanted: Collection[int]) -> Iterable[tuple[int, int]]:
    found = ((bisect_left(slots, slot), slot) for slot in wanted)
    return ((n, slot) for n, slot in found if n < len(slots) and slots[n] == slot)


def _code(measure: Measure) -> str:
    return "d" if measure.steady else "f"
