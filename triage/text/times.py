"""Times as people see them. All are in UTC, as snapshots travel between machines and issues."""

import math
import re
from datetime import UTC, date, datetime

from runner.errors import InputError

_SECONDS_PER = {"": 1, "s": 1, "m": 60, "h": 3600}


def format_time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def format_day(time: datetime) -> str:
    return f"{time.astimezone(UTC):%Y-%m-%d}"


def time_in_id(time: datetime) -> str:
    """For a snapshot that was given no name."""
    return f"{time.astimezone(UTC):%Y-%m-%d-%H%M%S}"


def parse_time(text: str, option: str) -> float:
    match = re.fullmatch(r"\s*(\d+(?:\.\d*)?|\.\d+)\s*(?:([smh])(?:ec|in)?)?\s*", text.lower())
    if not match or not 0 < float(match[1]) < math.inf:
        raise InputError(f"{option} {text!r} is not a time; write it like 90s, 5m or 1h")
    return float(match[1]) * _SECONDS_PER[match[2] or ""]


def format_milliseconds(time: float) -> str:
    """To three digits, in the unit that suits it."""
    scale, unit = (1e-3, "s") if time >= 999.5 else (1, "ms") if time >= 0.9995 else (1e3, "µs")
    value = time * scale
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def today() -> date:
    return datetime.now(UTC).date()


def days_since(time: datetime) -> int:
    return max((today() - time.astimezone(UTC).date()).days, 0)
