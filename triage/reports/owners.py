"""A report's section for each owner."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from triage.buckets import Bucket
from triage.buckets.loads import loads
from triage.issue_map.schema import PRIORITIES
from triage.text.privacy import Scrubber


class OwnedBucket(Struct, frozen=True):
    id: str
    title: str
    count: int
    change: str  # Such as `new` or `+2`.
    priority: str
    issues: list[str]


class OwnerRow(Struct, frozen=True):
    owner: str
    failures: int
    unfiled: int
    buckets: list[OwnedBucket]  # By priority, then largest first.


def owner_rows(
    buckets: Iterable[Bucket], changes: Mapping[str, str], scrubber: Scrubber
) -> list[OwnerRow]:
    """Heaviest load first, without muted buckets. `changes` are by bucket id."""

    def row(b: Bucket) -> OwnedBucket:
        title, issues = scrubber.text(b.title), list(map(str, b.issues))
        return OwnedBucket(b.id, title, b.count, changes.get(b.id, ""), b.priority, issues)

    ranked = sorted(buckets, key=lambda bucket: PRIORITIES.index(bucket.priority))
    return [
        OwnerRow(load.owner, load.failures, load.unfiled, list(map(row, load.buckets)))
        for load in loads(ranked)
        if load.owner
    ]
