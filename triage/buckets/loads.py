"""Who has how much to fix."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from triage.buckets.bucket import Bucket


@dataclass(frozen=True)
class Load:
    owner: str  # Empty for nobody.
    buckets: tuple[Bucket, ...]
    in_outage: int = 0  # Failures of those buckets, which are nobody's to fix.

    @property
    def failures(self) -> int:
        return sum(bucket.count for bucket in self.buckets) - self.in_outage

    @property
    def unfiled(self) -> int:
        return sum(not bucket.issues for bucket in self.buckets)


def loads(buckets: Iterable[Bucket], in_outage: Mapping[str, int] | None = None) -> list[Load]:
    """Heaviest first. A bucket counts in full for each of its owners; a muted one for nobody.

    `in_outage` says by bucket id how many failures to leave out. One with no others is left out.
    """
    lost = in_outage or {}
    held: dict[str, list[Bucket]] = defaultdict(list)
    spellings: dict[str, str] = {}
    for bucket in buckets:
        if bucket.muted or lost.get(bucket.id) == bucket.count:
            continue
        for login in bucket.owners or ("",):
            held[spellings.setdefault(login.casefold(), login)].append(bucket)
    found = (
        Load(owner, tuple(own), sum(lost.get(bucket.id, 0) for bucket in own))
        for owner, own in held.items()
    )
    return sorted(found, key=lambda load: (-load.failures, load.owner.casefold()))
