"""The edits that people make to buckets. Each is built here, then previewed or saved."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, Protocol

import msgspec

from classifiers.signature import LAYERS
from runner.errors import InputError
from triage.issue_map.draft import Draft, Section
from triage.issue_map.editing import Edit
from triage.issue_map.model import IssueMap
from triage.issue_map.muting import MuteEnd
from triage.issue_map.names import IssueRef, distinct, parse_logins
from triage.issue_map.schema import PRIORITIES
from triage.snapshots import Snapshot
from triage.text import one_of, some

Mode = Literal["replace", "add", "remove"]


class Named(Protocol):
    """A `Bucket`, or the `Decisions` of one that has no failures now."""

    @property
    def id(self) -> str: ...
    @property
    def title(self) -> str: ...


def set_owners(bucket: Named, typed: Iterable[str], mode: Mode = "replace") -> Edit:
    logins = parse_logins(typed)
    folded = {login.casefold() for login in logins}

    def change(draft: Draft, issue_map: IssueMap) -> None:
        old = issue_map.decisions(bucket.id).owners
        if mode == "remove":
            owners = tuple(login for login in old if login.casefold() not in folded)
        else:
            owners = distinct(old + logins) if mode == "add" else logins
        if owners != old:
            _set(draft, issue_map, bucket, "owners", list(owners))

    names = ", ".join(logins)
    if mode == "remove":
        return Edit(f"unassign {names} from {bucket.id}", change)
    return Edit(f"assign {bucket.id} to {names or 'nobody'}", change)


def set_issues(
    bucket: Named, refs: Iterable[IssueRef], mode: Mode = "add", *, managed: bool = False
) -> Edit:
    """With `managed`, sync may write to the first of `refs`."""
    given = distinct(refs)

    def change(draft: Draft, issue_map: IssueMap) -> None:
        old = issue_map.decisions(bucket.id)
        if mode == "remove":
            issues = tuple(ref for ref in old.issues if ref not in given)
        else:
            issues = distinct(old.issues + given) if mode == "add" else given
        handed = given[0] if managed else old.managed if old.managed in issues else None
        if issues != old.issues:
            _set(draft, issue_map, bucket, "issues", [str(ref) for ref in issues])
        if (handed, issues) != (old.managed, old.issues):
            _set(draft, issue_map, bucket, "managed", str(handed or ""))
        if old.dismissed and handed != old.managed:
            _set(draft, issue_map, bucket, "dismissed", 0)

    names = ", ".join(map(str, given))
    if mode == "remove":
        return Edit(f"unlink {names} from {bucket.id}", change)
    return Edit(f"link {bucket.id} to {names or 'no issue'}", change)


def set_note(bucket: Named, note: str) -> Edit:
    verb = "write a note on" if note.strip() else "remove the note from"
    return _setting(f"{verb} {bucket.id}", bucket, "note", note.strip())


def revise_note(bucket: Named, seen: str, note: str) -> Edit:
    """Replace the note that was `seen`. Lines that someone has added since then stay."""

    def change(draft: Draft, issue_map: IssueMap) -> None:
        known = {*seen.split("\n"), *note.split("\n")}
        added = [x for x in issue_map.decisions(bucket.id).note.split("\n") if x not in known]
        set_note(bucket, "\n".join([note, *added])).change(draft, issue_map)

    return Edit(set_note(bucket, note).description, change)


def set_title(bucket: Named, title: str) -> Edit:
    return _setting(f"retitle {bucket.id}", bucket, "title", " ".join(title.split()))


def set_muted(bucket: Named, muted: bool, until: MuteEnd | None = None) -> Edit:
    def change(draft: Draft, issue_map: IssueMap) -> None:
        old = issue_map.decisions(bucket.id)
        if (old.muted, old.muted_until) != (muted, until):
            section = _section(draft, issue_map, bucket)
            section.set("muted", (muted and not until) or None)
            section.set("muted_until", msgspec.to_builtins(until))

    return Edit(f"{'mute' if muted else 'unmute'} {bucket.id} {until or ''}".strip(), change)


def set_priority(bucket: Named, typed: str) -> Edit:
    priority = one_of(typed or "normal", PRIORITIES, "priority")

    def change(draft: Draft, issue_map: IssueMap) -> None:
        if issue_map.decisions(bucket.id).priority != priority:
            _set(draft, issue_map, bucket, "priority", priority * (priority != "normal"))

    return Edit(f"give {bucket.id} {priority} priority", change)


def set_layer(bucket: Named, typed: str) -> Edit:
    layer = one_of(typed, LAYERS, "layer") if typed else ""
    return _setting(f"set the layer of {bucket.id} to {layer or 'its own'}", bucket, "layer", layer)


def set_claims(bucket: Named, count: int) -> Edit:
    return _setting(f"count a claim on {bucket.id}", bucket, "claims", count)


def set_dismissed(bucket: Named, comment: int) -> Edit:
    return _setting(f"dismiss the comment on {bucket.id}", bucket, "dismissed", comment)


def merge(target: Named, others: Sequence[Named], title: str = "") -> Edit:
    """The others' entries stay in the file, so their ids still work and `unmerge` loses nothing."""

    def change(draft: Draft, issue_map: IssueMap) -> None:
        into = issue_map.resolve(target.id)
        section = _section(draft, issue_map, target)
        if title:
            section.set("title", title)
        for other in {issue_map.resolve(other.id): other for other in others}.values():
            if issue_map.resolve(other.id) == into:
                raise InputError(f"{other.id} and {target.id} are one bucket already")
            _section(draft, issue_map, other).set("merged_into", into)

    return Edit(f"merge {some([other.id for other in others])} into {target.id}", change)


def unmerge(entry_ids: Sequence[str]) -> Edit:
    def change(draft: Draft, issue_map: IssueMap) -> None:
        for section in _sections(draft, entry_ids):
            section.set("merged_into", None)

    return Edit(f"unmerge {some(list(entry_ids))}", change)


def split(parent: Named, parts: Sequence[tuple[Named, Mapping[str, object]]]) -> Edit:
    """Each part is a new bucket, and the `match` that picks its failures from `parent`."""

    def change(draft: Draft, issue_map: IssueMap) -> None:
        _section(draft, issue_map, parent)
        for part, match in parts:
            if part.id in issue_map.entries:
                raise InputError(f"there is a bucket {part.id!r} already; choose another --id")
            source = issue_map.resolve(parent.id)
            values = {"id": part.id, "title": part.title, "split_from": source, "match": match}
            draft.append("bucket", values)

    return Edit(f"split {some([part.id for part, _ in parts])} from {parent.id}", change)


def reject(bucket: Named, *, into: Named | None = None, layer: str = "") -> Edit:
    """Remember that a suggested merge or layer is wrong."""

    def change(draft: Draft, issue_map: IssueMap) -> None:
        # The entries' witnesses keep the rejection true when signatures are renamed.
        for named in filter(None, (bucket, into)):
            _section(draft, issue_map, named)
        what = {"into": into.id} if into else {"layer": layer}
        draft.append("rejected", {"bucket": bucket.id, **what})

    what = f"merging {bucket.id} into {into.id}" if into else f"layer {layer} for {bucket.id}"
    return Edit(f"reject {what}", change)


def accept(snapshot: Snapshot) -> Edit:
    """End an outage: later runs are measured against this one."""
    info = snapshot.info
    values = {"suite": info.suite, "config": info.config, "since": info.time.isoformat()}

    def change(draft: Draft, issue_map: IssueMap) -> None:
        draft.append("accepted", values)

    return Edit(f"accept {snapshot.id} as the new normal", change)


def _setting(description: str, bucket: Named, key: str, value: object) -> Edit:
    def change(draft: Draft, issue_map: IssueMap) -> None:
        if (getattr(issue_map.decisions(bucket.id), key) or None) != (value or None):
            _set(draft, issue_map, bucket, key, value)

    return Edit(description, change)


def _set(draft: Draft, issue_map: IssueMap, bucket: Named, key: str, value: object) -> None:
    """Give a whole bucket one value, which the entries merged into it must not add to."""
    _section(draft, issue_map, bucket).set(key, value or None)
    if key != "title":
        for merged in _sections(draft, issue_map.decisions(bucket.id).entries[1:]):
            merged.set(key, None)


def _sections(draft: Draft, entry_ids: Sequence[str]) -> list[Section]:
    # Parsing only the tables that mention an id keeps an edit quick in a large map.
    likely = (
        section
        for section in draft.tables("bucket")
        if "\\" in section.body or any(name in section.body for name in entry_ids)
    )
    return [section for section in likely if section.values()["id"].strip() in entry_ids]


def _section(draft: Draft, issue_map: IssueMap, bucket: Named) -> Section:
    """The bucket's own entry, added if need be, with witnesses for the signatures it names."""
    name = issue_map.resolve(bucket.id)
    found = _sections(draft, [name])
    section = found[0] if found else draft.append("bucket", {"id": name, "title": bucket.title})
    witness_of: Callable[[str], str] = getattr(bucket, "witness", lambda _: "")
    entry = issue_map.entries.get(name)
    if getattr(bucket, "by_cause", False) and not issue_map.keeps_members(name):
        section.set("by_cause", True)  # Or deciding on what is left would call the others back.
    if not (entry and entry.witness):
        section.set("witness", witness_of(issue_map.follow(name)) or None)
    if entry and not entry.witnesses:
        named = (signature for match in entry.match for signature in match.signatures)
        witnesses = {s: w for s in named if s != name and (w := witness_of(issue_map.follow(s)))}
        section.set("witnesses", witnesses or None)
    return section
