"""Evidence in, signature out."""

import hashlib
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from runner import signals
from runner.follow_ups import FollowUp

# The parsers take a tenth of a second to load, which a command with stored signatures is spared.
_HOMES = {"classify": "naming", "guess_stage": "stages"}
_HOMES |= dict.fromkeys(("current_id", "misreading_in", "misreadings", "witness"), "lineage")

if TYPE_CHECKING:
    from classifiers.lineage import current_id, misreading_in, misreadings, witness
    from classifiers.naming import classify
    from classifiers.stages import guess_stage
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        found = globals()[name] = getattr(import_module(f"classifiers.{_HOMES[name]}"), name)
        return found


__all__ = [
    "VERSION",
    "classify",
    "current_id",
    "follow_ups",
    "guess_stage",
    "misreading_in",
    "misreadings",
    "witness",
]


def _digest_of_sources() -> str:
    """Derived rather than typed, so that no edit can leave a cache of signatures stale."""
    folder = Path(__file__).parent
    sources = [
        folder / "rules.toml",
        *sorted(folder.glob("*.py")),
        *sorted(folder.glob("parsers/*.py")),
    ]
    sources.append(Path(signals.__file__))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


VERSION = _digest_of_sources()


def follow_ups() -> tuple[FollowUp, ...]:
    """The second attempts that a run should make when it meets a misleading error."""
    from classifiers.rules import rules

    return rules().follow_ups
