"""Bringing a managed issue's assignees and its bucket's owners together."""

from dataclasses import dataclass

from msgspec.structs import replace

from triage.github.issue import IssueState
from triage.github.owners import canonical, merge_owners, with_refused, without
from triage.github.plan import Claim
from triage.github.state import BucketState, digest
from triage.issue_map import Decisions
from triage.issue_map.names import distinct


@dataclass(frozen=True)
class OwnerChanges:
    state: BucketState
    claim: Claim | None
    assign: tuple[str, ...] = ()
    unassign: tuple[str, ...] = ()

    @property
    def changes(self) -> bool:
        return bool(self.claim or self.assign or self.unassign)


def plan_owners(
    issue: IssueState,
    buckets: tuple[Decisions, ...],
    old: BucketState,
    notes: list[str],
    *,
    retry: bool,
) -> OwnerChanges:
    """Logins that GitHub refused before are tried again only with `retry`."""
    local, remote = distinct(login for b in buckets for login in b.owners), issue.assignees
    # What another bucket agreed on says nothing of whom this one has removed.
    same = old.bucket in {digest(name) for bucket in buckets for name in bucket.entries}
    claims = max(bucket.claims for bucket in buckets)
    # A map that has missed a claim would seem to have removed that owner.
    behind = same and claims < old.claims
    merged = merge_owners(old.owners if same else (), local, remote)
    owners = remote if behind else merged.owners
    added, removed = without(owners, local), without(local, owners)
    if (behind or merged.conflict) and (added or removed):
        why = "this issue map is behind the last sync" if behind else "the owners conflict"
        notes.append(
            f"{issue.ref}: {why}, so GitHub wins: {', '.join(remote) or 'nobody'} "
            f"in place of {', '.join(local) or 'nobody'}"
        )
    count = max(claims, old.claims) + bool((added or removed) and not behind)
    claim = Claim(buckets, added, removed, count) if added or removed or behind else None
    state = replace(
        old, bucket=digest(buckets[0].id), owners=canonical(owners), refused=(), claims=count
    )
    assign, unassign = without(owners, remote), without(remote, owners)
    if (assign or unassign) and not retry and not without(assign + unassign, old.refused):
        notes.append(
            f"{issue.ref}: GitHub would not assign or unassign {', '.join(assign + unassign)}"
        )
        return OwnerChanges(with_refused(state, assign, unassign), claim)
    return OwnerChanges(state, claim, assign, unassign)
