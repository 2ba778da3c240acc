"""Finding work that grows faster than the input, which mutation seldom does: its inputs are short.

A pump is a seed with one piece repeated. The pieces are those that slow a regex that the parser
runs, put where that regex looks; and the seeds' own words, lines and paragraphs.
"""

import random
import re
import sys
import time
from collections import Counter, defaultdict
from typing import NamedTuple

from tests.fuzz.findings import OURS, place_of
from tests.fuzz.patterns import slow_pumps, subjects

_SIZES = (1_000, 4_000, 16_000, 64_000, 256_000)
_LIMIT_SECONDS = 1
_PIECES = (r"\w+|\W", r"\S+ ?", r".*\n", r"(?:.+\n){2,3}", r"(?:.+\n)+\n?")
_NUMBER = "\0"  # In a piece, it stands for a count, so that no two copies are alike.


class Pump(NamedTuple):
    before: str
    piece: str
    after: str

    def text(self, times):
        copies = (self.piece.replace(_NUMBER, str(number)) for number in range(times))
        return self.before + "".join(copies) + self.after


def check_growth(findings, seconds):
    """Every regex, then pieces of the seeds for `seconds`. Gives the number of pumps."""
    seeds = sorted(findings.target.seeds(), key=len)
    pumps = list(dict.fromkeys(_regex_pumps(findings, seeds)))
    for pump in pumps:
        _compare_times(findings, pump)
    chance, end, tried = random.Random(), time.process_time() + seconds, len(pumps)
    while time.process_time() < end:
        pump = _seed_pump(chance.choice(seeds), chance)
        _compare_times(findings, pump)
        _compare_steps(findings, pump)
        tried += 1
    return tried


def _regex_pumps(findings, seeds):
    places = defaultdict(dict)  # The first where it matched, and the first where it did not.
    for seed in seeds:
        with subjects() as seen:
            findings.run(seed)
        for (pattern, method), texts in seen.items():
            for text in dict.fromkeys(texts):
                found = pattern.search(text)
                line = (found and found[0].strip()) or text.strip().partition("\n")[0]
                if line and (at := seed.rfind(line)) >= 0:
                    places[pattern, method].setdefault(bool(found), (seed, at, at + len(line)))
    for (pattern, method), spots in places.items():
        for before, piece, after in slow_pumps(pattern, method):
            for seed, start, end in spots.values():
                yield Pump(seed[:start] + before, piece, after + seed[end:])
                yield Pump(f"{seed[:end]} {before}", piece, after + seed[end:])


def _seed_pump(seed, chance):
    found = list(re.finditer(chance.choice(_PIECES), seed)) or [re.match(r"(?s).*", seed)]
    start, end = chance.choice(found).span()
    piece = seed[start:end]
    if chance.random() < 0.6 and (words := list(re.finditer(r"\w+", piece))):
        at = chance.choice(words).end()
        piece = piece[:at] + _NUMBER + piece[at:]
    return Pump(seed[:start], piece, seed[start:])


def _compare_times(findings, pump):
    """Four times the input may take up to eight times the CPU."""
    base, last = findings.run(pump.text(1)).seconds, None
    for size in _SIZES:
        text = pump.text(size // len(pump.piece) + 1)
        cost = findings.run(text, _LIMIT_SECONDS)
        seconds = max(cost.seconds - base, 0.002)
        ratio = seconds / (last or seconds)
        if cost.seconds > _LIMIT_SECONDS or (seconds > 0.1 and ratio > 8):
            stopped = cost.seconds > _LIMIT_SECONDS and (not last or last < 0.1)
            suspect = (stopped or ratio > 8) and cost.place not in findings.places
            if suspect and _keeps_growing(findings, pump, size):
                what = f"{size:,} characters of {pump.piece[:30]!r} take {seconds:.1f} s"
                findings.add(cost.place, f"{what}, {ratio:.0f} times a quarter of them", text)
            return
        if last and seconds > 0.015 and ratio < 5.5:
            return
        last = seconds


def _keeps_growing(findings, pump, size):
    """A parser may take another path above some size. That is a step, after which it is linear."""
    times = size // len(pump.piece) + 2  # Not the text just tried, which `re` may have cached.
    once, twice = (findings.run(pump.text(n * times), n * n * _LIMIT_SECONDS) for n in (1, 2))
    return twice.seconds > 3 * once.seconds


def _compare_steps(findings, pump):
    """A quick loop inside a slow one shows in the time only at huge sizes, but can be counted."""
    for times in (12, 250):
        few, many = (_steps(findings, pump.text(count)) for count in (times, 2 * times))
        grown = [p for p, count in many.items() if count > max(3.3 * few[p], times**2)]
        if not (grown := [place for place in grown if place not in findings.places]):
            return
    what = f"runs {many[grown[0]]:,} times for {2 * times} of {pump.piece[:30]!r}"
    findings.add(grown[0], f"{what}, and {few[grown[0]]:,} for half", pump.text(2 * times))
    findings.places.update(grown)


def _steps(findings, text):
    """How often each of our lines runs."""
    counts, places = Counter(), {}

    def trace(frame, event, _):
        if event == "call":
            return trace if frame.f_code.co_filename.startswith(OURS) else None
        if (key := (id(frame.f_code), frame.f_lineno)) not in places:
            places[key] = place_of([(frame, frame.f_lineno)])
        counts[places[key]] += 1
        return trace

    sys.settrace(trace)
    try:
        findings.run(text)
    finally:
        sys.settrace(None)
    return counts
