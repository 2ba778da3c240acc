"""Merging a bucket's owners with an issue's assignees, against what they last agreed on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from triage.github.state import BucketState

MAX_ASSIGNEES = 10


@dataclass(frozen=True)
class Merged:
    owners: tuple[str, ...]
    conflict: bool = False


def merge_owners(base: Sequence[str], local: Sequence[str], remote: Sequence[str]) -> Merged:
    """Each side's additions and removals hold, unless both chose people with none in common."""
    added_here, added_there = without(local, base), without(remote, base)
    if added_here and added_there and without(local, remote) == tuple(local):
        return Merged(tuple(remote), conflict=True)
    removed = without(base, local) + without(base, remote)
    return Merged(without((*local, *without(remote, local)), removed))


def without(logins: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
    """Logins ignore letter case."""
    excluded = {login.lower() for login in others}
    return tuple(login for login in logins if login.lower() not in excluded)


def canonical(logins: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({login.lower() for login in logins}))


def with_refused(
    state: BucketState, not_added: Sequence[str], not_removed: Sequence[str]
) -> BucketState:
    """A change that GitHub refused was not agreed on, so it must not look undone next time."""
    owners = canonical((*without(state.owners, not_added), *not_removed))
    return replace(state, owners=owners, refused=canonical((*not_added, *not_removed)))
