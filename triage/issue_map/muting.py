"""When a mute ends: on a date, with a new compiler release, or when the bucket grows."""

import datetime
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec import Struct

from runner.errors import InputError
from triage.snapshots import Snapshot
from triage.text.times import today

UNTIL_FORMS = "a date such as 2027-01-31, a span such as 10d or 2w, `release` or `growth`"

_SPAN = re.compile(r"(\d{1,4})(d|w)(?:ays?|eeks?)?", re.ASCII)


class MuteEnd(Struct, frozen=True, omit_defaults=True):
    """`muted_until` in the map. Whichever comes first ends the mute."""

    date: datetime.date | None = None
    release_after: str = ""
    grows_past: dict[str, int] | None = None  # Failures, by `suite/config`. Any other has 0.

    def __str__(self) -> str:
        ends = [
            str(self.date or ""),
            self.release_after and f"a release after {self.release_after}",
        ]
        return "until " + " or ".join(filter(None, [*ends, "it grows" * self.watches_growth]))

    @property
    def watches_growth(self) -> bool:
        return self.grows_past is not None

    def reached(self, runs: Iterable[tuple[Snapshot, int]] = ()) -> str:
        """What ended it, if anything. Each run comes with its count of the bucket's failures."""
        if self.date and today() >= self.date:
            return f"it was until {self.date}"
        for run, count in runs:
            if self.release_after and _is_later_release(run.iree_release, self.release_after):
                return f"it still fails with {run.iree_release}"
            if self.grows_past is not None and count > (
                was := self.grows_past.get(run.kind_name, 0)
            ):
                return f"it grew from {was:,} to {count:,} in {run.id}"
        return ""


def parse_until(typed: Sequence[str], runs: Sequence[tuple[Snapshot, int]]) -> MuteEnd | None:
    """From now, for a bucket with these counts in the current runs. None if nothing is typed."""
    text = re.sub(r"(?<=\d)\s+(?=[dw])", "", " ".join(typed).lower())
    words = set(re.split(r"[\s,]+", text)) - {"", "or"}
    if not words:
        return None
    return MuteEnd(
        min(map(_date, sorted(words - {"release", "growth"})), default=None),
        _release(runs) if "release" in words else "",
        {run.kind_name: count for run, count in runs if count} if "growth" in words else None,
    )


def _date(word: str) -> datetime.date:
    if span := _SPAN.fullmatch("1d" if word == "tomorrow" else word):
        date = today() + datetime.timedelta(days=int(span[1]) * (7 if span[2] == "w" else 1))
    else:
        try:
            date = datetime.date.fromisoformat(word)
        except ValueError:
            raise InputError(f"can't mute until {word[:80]!r}: give {UNTIL_FORMS}") from None
    if date <= today():
        raise InputError(f"a mute until {date} would be over already: it is {today()} in UTC")
    return date


def _release(runs: Sequence[tuple[Snapshot, int]]) -> str:
    having = [run for run, count in runs if count] or [run for run, _ in runs]
    newest = ""
    for release in (run.iree_release for run in having):
        newest = release if not newest or _is_later_release(release, newest) else newest
    if not newest:
        raise InputError("these runs don't record IREE's version, so mute until a date or growth")
    return newest


def _is_later_release(now: str, then: str) -> bool:
    """Tomorrow's nightly build of the same version is no new release."""
    if not now or now == then:
        return False
    from packaging.version import InvalidVersion, Version

    with suppress(InvalidVersion):
        new, old = (Version(version.partition("+")[0]) for version in (now, then))
        return new > old and not (new.is_prerelease and new.release == old.release)
    return True  # There is no telling, and a mute must not last for ever by mistake.
