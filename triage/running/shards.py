"""Splitting a suite the same way on every machine."""

import heapq
import re
import statistics
from collections.abc import Mapping, Sequence

from runner.errors import InputError
from runner.hashing import hash_parts
from triage.snapshots.snapshot import Shard

MAX_SHARDS = 10_000


def split(
    names: Sequence[str], wanted: str, seconds: Mapping[str, float], partial: bool
) -> tuple[Shard, set[str]]:
    """Shard `I/N` and its cases. The slowest case goes to the least loaded shard, and so on."""
    match = re.fullmatch(r"\s*(\d+)\s*/\s*(\d+)\s*", wanted)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise InputError(f"--shard {wanted}: write it as I/N, with I from 1 to N")
    index, count = int(match[1]), int(match[2])
    # Whole milliseconds, so that no machine's rounding can change the split.
    known = {name: round(seconds[name] * 1000) + 1 for name in names if name in seconds}
    usual = statistics.median_low(known.values()) if known else 1
    loads = [(0, number) for number in range(1, count + 1)]
    placed = {}
    for name in sorted(names, key=lambda name: (-known.get(name, usual), name)):
        load, placed[name] = loads[0]
        heapq.heapreplace(loads, (load + known.get(name, usual), placed[name]))
    shard = Shard(index, count, len(names), hash_parts(sorted(placed.items()))[:16], partial)
    return shard, {name for name, number in placed.items() if number == index}
