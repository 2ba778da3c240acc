"""What the person importing knows about a run that its files don't say."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from runner.errors import InputError
from runner.results import Stage

# Snapshots made by `triage run` use these names, and a diff compares versions by name.
_TOOL_NAMES = {
    "iree": ("iree-compiler", "iree-runtime"),
    "iree-compile": ("iree-compiler",),
    "iree-base-compiler": ("iree-compiler",),
    "iree-base-runtime": ("iree-runtime",),
}


@dataclass(frozen=True)
class ImportOptions:
    name: str | None = None
    suite: str | None = None
    config: str | None = None
    time: datetime | None = None
    tools: dict[str, str] = field(default_factory=dict)
    stage: Stage | None = None  # Of every failure in plain logs.
    partial: bool = False


def parse_date(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        raise InputError(
            f"--date {text!r}: write it as 2025-08-28 or 2025-08-28T02:30+02:00"
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def parse_tools(pairs: Iterable[str]) -> dict[str, str]:
    """Versions by tool, from `NAME=VERSION` or pip's `NAME==VERSION`."""
    tools = {}
    for pair in pairs:
        found = re.fullmatch(r"\s*([\w.-]+)\s*==?\s*([^=\s].*)", pair)
        if not found:
            raise InputError(f"--tool {pair!r}: write it as NAME=VERSION, such as iree=3.14.0")
        name = found[1].lower().replace("_", "-")
        tools.update(dict.fromkeys(_TOOL_NAMES.get(name, (name,)), found[2].strip()))
    return tools
