"""What each owner has been told. It is in the map, so that a job in a fresh checkout knows it."""

import msgspec

from triage.issue_map.draft import Draft
from triage.issue_map.editing import Edit
from triage.issue_map.model import IssueMap
from triage.issue_map.schema import Told, ToldBucket


def last_told(issue_map: IssueMap, owner: str) -> dict[str, tuple[Told, ToldBucket]]:
    """By bucket: the last digest that had it, and what that said. Merged buckets add up."""
    latest = {
        name: (told, said)
        for told in issue_map.told
        if told.owner.casefold() == owner.casefold()
        for name, said in told.buckets.items()
    }
    found: dict[str, tuple[Told, ToldBucket]] = {}
    for name, (told, said) in latest.items():
        other, part = found.get(home := issue_map.resolve(name), (told, ToldBucket()))
        newer = max(told, other, key=lambda one: sorted(one.runs.values(), reverse=True))
        found[home] = newer, ToldBucket(said.count + part.count, said.said + part.said)
    return found


def record_told(new: Told) -> Edit:
    """Its buckets leave the owner's earlier digests, as do those that are no longer theirs."""
    owner = new.owner.casefold()

    def change(draft: Draft, issue_map: IssueMap) -> None:
        def still_needed(name: str) -> bool:
            now = issue_map.decisions(name)
            return now.id not in new.buckets and owner in map(str.casefold, now.owners)

        for told, section in zip(issue_map.told, draft.tables("told"), strict=True):
            kept = {name: said for name, said in told.buckets.items() if still_needed(name)}
            if told.owner.casefold() != owner or (kept and kept == told.buckets):
                continue
            if kept:
                section.set("buckets", msgspec.to_builtins(kept))
            else:
                draft.remove(section)
        draft.append("told", msgspec.to_builtins(new))

    return Edit(f"record what {new.owner} was told", change)
