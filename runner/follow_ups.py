"""Second attempts that a run makes by itself when a first error is known to mislead."""

from msgspec import Struct


class FollowUp(Struct, frozen=True):
    """When a failed compile or lowering prints `pattern`, repeat it with `flags`.

    The lines of that output which match `keep` join the evidence, below `heading`.
    """

    name: str
    pattern: str
    flags: tuple[str, ...]
    keep: str = ""

    @property
    def heading(self) -> str:
        return f"=== follow-up: {self.name} ==="
