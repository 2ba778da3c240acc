"""Who has how much to fix."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from triage.buckets.bucket import Bucket


@dataclass(frozen=True)
class Load:
    owner: str  # Empty for nobody.
    buckets: tuple[Bucket, ...]

    @property
    def failures(self) -> int:
        return sum(bucket.count for bucket in self.buckets)

    @property
    def unfiled(self) -> int:
        return sum(not bucket.issues for bucket in self.buckets)


def loads(buckets: Iterable[Bucket]) -> list[Load]:
    """Heaviest first. A bucket counts in full for each of its owners; a muted one for nobody."""
    held: dict[str, list[Bucket]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for bucket in buckets:
        for login in () if bucket.muted else bucket.owners or ("",):
            held[spellings.setdefault(login.casefold(), login)].append(bucket)
    found = (Load(owner, tuple(buckets)) for owner, buckets in held.items())
    return sorted(found, key=lambda load: (-load.failures, load.owner.casefold()))
