"""Second attempts that a run makes by itself when a first error misleads, or says too little."""

from msgspec import Struct

CRASH_SITE = "=== follow-up: where it crashed ==="  # What is below it ends the evidence.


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


def split_crash_site(evidence: str) -> tuple[str, str]:
    """What the tool said by itself, and where it was then found to crash."""
    said, found, site = evidence.partition(f"{CRASH_SITE}\n")
    return (said.removesuffix("\n"), site) if found else (evidence, "")
