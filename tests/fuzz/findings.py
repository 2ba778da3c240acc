"""Running a parser under watch, and keeping the first input that shows each fault."""

import gc
import hashlib
import signal
import time
import traceback
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from tests.support import ROOT

KEPT = ROOT / ".fuzz"
OURS = tuple(f"{ROOT / package}/" for package in ("triage", "classifiers", "runner"))
HANG_SECONDS = 3
# Python's own parsers slow down on huge input too. What reaches them is limited in size.
THEIRS = "the standard library"
_THEIR_FILES = ("/shlex.py", "/tomllib/_parser.py")


class _Hang(BaseException):
    """No `except Exception` in a parser can swallow it."""


class Cost(NamedTuple):
    seconds: float  # Of CPU.
    place: str  # Our line that took most of it.


def place_of(frames):
    """The innermost of `frames`, given innermost first, that is in our source."""
    ours = ((f.f_code.co_filename, n) for f, n in frames if f.f_code.co_filename.startswith(OURS))
    return next((f"{Path(file).relative_to(ROOT)}:{line}" for file, line in ours), "")


def timed(function, *arguments, limit=HANG_SECONDS):
    """Stops it after `limit` seconds, even inside a regex."""
    places, start = Counter(), time.thread_time()

    def sample(_, frame):
        if time.thread_time() - start > limit:
            raise _Hang
        theirs = frame.f_code.co_filename.endswith(_THEIR_FILES)
        places[THEIRS if theirs else place_of(traceback.walk_stack(frame))] += 1

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.02, 0.02)
    gc.disable()  # A full collection would be taken for growth.
    try:
        function(*arguments)
    except _Hang:
        pass
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        seconds = time.thread_time() - start
        gc.enable()
    return Cost(seconds, max(places, key=places.get, default=""))


class Findings:
    folder: Path  # Where their inputs go.

    def __init__(self, name, target):
        self.name, self.target = name, target
        self.places = {THEIRS}

    def run(self, text, limit=HANG_SECONDS):
        """What it cost. A traceback is a finding, and costs nothing."""
        try:
            return timed(self.target.run, text, limit=limit)
        except Exception as error:
            place = place_of(reversed(list(traceback.walk_tb(error.__traceback__))))
            self.add(place, repr(error)[:120], text)
            return Cost(0, place)

    def add(self, place, what, text):
        if place not in self.places:
            self.places.add(place)
            file = self.folder / f"{self.name}.{hashlib.sha256(place.encode()).hexdigest()[:6]}"
            file.write_bytes(text.encode())
            print(f"FOUND {place}: {what} ({file.relative_to(ROOT)})", flush=True)
