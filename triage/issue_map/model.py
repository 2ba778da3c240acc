"""People's decisions, checked, with merges and renamed signatures resolved."""

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from classifiers.signature import LAYERS, Layer
from runner.errors import InputError
from runner.files import read_text
from runner.toml_schema import did_you_mean, parse_toml
from triage.issue_map.lineages import Lineages
from triage.issue_map.muting import MuteEnd
from triage.issue_map.names import IssueRef, distinct, parse_issues, written_logins
from triage.issue_map.rules import Rule, compile_rule
from triage.issue_map.schema import FORMAT_VERSION, PRIORITIES, Entry, MapFile, Priority
from triage.snapshots import SnapshotInfo
from triage.text import one_of
from triage.workspace import ISSUE_MAP, Workspace

MAX_MAP_BYTES = 16 * 2**20


class Decisions(Struct, frozen=True):
    """What the map says of one bucket, counting the entries that were merged into it."""

    id: str
    title: str = ""
    owners: tuple[str, ...] = ()
    issues: tuple[IssueRef, ...] = ()  # The managed one included.
    managed: IssueRef | None = None
    note: str = ""
    muted: bool = False  # Even if its end has come, which depends on the run.
    muted_until: MuteEnd | None = None
    priority: Priority = "normal"
    layer: Layer | None = None
    claims: int = 0
    dismissed: int = 0
    entries: tuple[str, ...] = ()  # The ids of the entries that it is made of, its own first.


class IssueMap:
    """Building one checks it, so whoever holds one has a sound map."""

    def __init__(
        self,
        file: MapFile | None = None,
        path: Path = Path(ISSUE_MAP),
        lineages: Lineages | None = None,
    ) -> None:
        file = file or MapFile()
        self._lineages = lineages or Lineages()
        self.path = path
        self.trackers, self.routes, self.sync = file.tracker, file.route, file.sync
        self.rejected, self.accepted, self.told = file.rejected, file.accepted, file.told
        self.entries = self._by_id(file.bucket)
        self._witnesses = {
            name: witness
            for entry in self.entries.values()
            for name, witness in {**entry.witnesses, entry.id: entry.witness}.items()
            if witness
        }
        self._homes: dict[str, str] = {}  # A current signature id, to the entry that it names.
        self.merged_into = self._merges()
        self.rules = [rule for entry in self.entries.values() for rule in self._rules_of(entry)]
        self._decisions = self._fold()

    @cached_property
    def buckets(self) -> tuple[Decisions, ...]:
        """In the file's order. An entry that was merged into another is part of that one."""
        return tuple(self._decisions.values())

    def entry_for(self, name: str) -> str:
        """The id of the entry that stands for a signature, which may be the signature's old id."""
        return self._homes.get(name, name)

    def resolve(self, bucket_id: str) -> str:
        """The id that a bucket goes by now, after merges and changes of signature."""
        name = bucket_id if bucket_id in self.entries else self.entry_for(bucket_id)
        while name in self.merged_into:
            name = self.merged_into[name]
        return name

    def keeps_members(self, entry_id: str) -> bool:
        """Whether people have decided something of a bucket, which a cause must not take away."""
        return entry_id in self._decided and not self.entries[entry_id].by_cause

    @cached_property
    def _decided(self) -> set[str]:
        decided = {*self.merged_into, *self.merged_into.values()}
        for entry in self.entries.values():
            marks = entry.note, entry.muted, entry.muted_until, entry.priority, entry.layer
            if any((entry.owners, entry.issues, entry.managed, *marks)):
                decided.add(entry.id)
            if entry.split_from:
                decided.add(self.entry_for(entry.split_from.strip()))
        return decided & self.entries.keys()

    def decisions(self, bucket_id: str) -> Decisions:
        """Empty for a bucket that the map doesn't mention."""
        name = self.resolve(bucket_id)
        return self._decisions.get(name) or Decisions(name)

    def title(self, bucket_id: str, signature_title: str) -> str:
        """The one that people gave it; else a rule's id, as its signatures may differ."""
        if (entry := self.entries.get(bucket_id)) is None:
            return signature_title
        return " ".join(entry.title.split()) or (bucket_id if entry.match else signature_title)

    def accepts(self, baseline: SnapshotInfo, later: SnapshotInfo) -> bool:
        """Whether people accepted a drop between two runs. It holds if their run is deleted."""
        return any(
            (accepted.suite, accepted.config) == (later.suite, later.config)
            # Imports that know only their day may share a time with their baseline.
            and (baseline.time < accepted.since < later.time or accepted.since == later.time)
            for accepted in self.accepted
        )

    def follow(self, signature_id: str) -> str:
        """What this release calls a signature whose id was stored."""
        return self._lineages.current_id(signature_id, self._witnesses.get(signature_id))

    @cached_property
    def misread(self) -> dict[str, str]:
        """Signatures that people decided on, by the line that their release took for the cause."""
        listed = {name for entry in self.entries.values() for name in entry.witnesses}
        return {
            line: self.follow(name)
            for name, witness in self._witnesses.items()
            if (name in listed or name in self._decided)
            and (line := self._lineages.misreading_in(witness))
        }

    def _place(self, entry: Entry) -> str:
        return f"{self.path}: bucket {entry.id!r}"

    def _by_id(self, entries: Iterable[Entry]) -> dict[str, Entry]:
        by_id: dict[str, Entry] = {}
        for number, written in enumerate(entries, 1):
            entry = replace(written, id=written.id.strip())
            if not entry.id or not entry.id.isprintable():
                raise InputError(f"{self.path}: bucket #{number}: {entry.id!r} can't be an id")
            if entry.id in by_id:
                raise InputError(f"{self._place(entry)} is there twice; join the two entries")
            by_id[entry.id] = entry
        return by_id

    def _merges(self) -> dict[str, str]:
        merges = {}
        current = {name: self.follow(name) for name in self.entries}
        # Where a release joins two signatures, their entries join too, under the surviving id.
        for name in sorted(current, key=lambda name: current[name] != name):
            if (home := self._homes.setdefault(current[name], name)) != name:
                merges[name] = home
        for entry in self.entries.values():
            target = entry.merged_into.strip()
            if not target:
                continue
            if target not in self.entries:
                raise InputError(
                    f"{self._place(entry)}: merged_into names {target!r}, which has no "
                    f"[[bucket]]{did_you_mean(target, self.entries)}"
                )
            if current[target] == current[entry.id] and merges.get(target) == entry.id:
                del merges[target]  # People had joined them already, the other way round.
            merges[entry.id] = target
        for start in merges:
            chain = [start]
            while chain[-1] in merges:
                chain.append(merges[chain[-1]])
                if chain[-1] in chain[:-1]:
                    raise InputError(f"{self.path}: merges form a loop: {' → '.join(chain)}")
        return merges

    def _rules_of(self, entry: Entry) -> list[Rule]:
        if entry.split_from and not entry.match:
            raise InputError(f"{self._place(entry)}: split_from needs a `match` to say what moves")
        if entry.split_from == entry.id:
            raise InputError(f"{self._place(entry)} can't be split from itself")
        return [compile_rule(entry.id, m, self._place(entry), self.follow) for m in entry.match]

    def _fold(self) -> dict[str, Decisions]:
        folded = {n: self._read(e) for n, e in self.entries.items() if n not in self.merged_into}
        for name in self.merged_into:
            target = self.resolve(name)
            folded[target] = _join(folded[target], self._read(self.entries[name]))
        return folded

    def _read(self, entry: Entry) -> Decisions:
        try:
            managed = IssueRef.parse(entry.managed) if entry.managed else None
            issues = [*parse_issues(entry.issues), *([managed] if managed else [])]
            owners = written_logins(entry.owners)
            layer = one_of(entry.layer, LAYERS, "layer") if entry.layer else None
            priority = one_of(entry.priority or "normal", PRIORITIES, "priority")
            until = MuteEnd(end) if isinstance(end := entry.muted_until, date) else end
            if until == MuteEnd():
                raise InputError("muted_until needs a date, release_after or grows_past")
        except (InputError, ValueError) as error:
            raise InputError(f"{self._place(entry)}: {error}") from error
        return Decisions(
            id=entry.id,
            title=" ".join(entry.title.split()),
            owners=owners,
            issues=distinct(issues),
            managed=managed,
            note=entry.note.strip(),
            muted=entry.muted or until is not None,
            muted_until=until,
            priority=priority,
            layer=layer,
            claims=entry.claims,
            dismissed=entry.dismissed,
            entries=(entry.id,),
        )


def _join(target: Decisions, merged: Decisions) -> Decisions:
    """Nobody's ticket or name is lost in a merge, but a muted part doesn't mute the whole."""
    return replace(
        target,
        owners=distinct(target.owners + merged.owners),
        issues=distinct(target.issues + merged.issues),
        managed=target.managed or merged.managed,
        note="\n".join(distinct(filter(None, (target.note, merged.note)))),
        layer=target.layer or merged.layer,
        priority="high" if merged.priority == "high" else target.priority,
        claims=max(target.claims, merged.claims),
        dismissed=target.dismissed if target.managed else merged.dismissed,
        entries=target.entries + merged.entries,
    )


def parse(text: str, path: Path = Path(ISSUE_MAP)) -> IssueMap:
    return IssueMap(parse_toml(text, path, MapFile, FORMAT_VERSION), path)


def load(workspace: Workspace) -> IssueMap:
    """The workspace's map, which is empty if there is no file yet."""
    path = workspace.issue_map
    text = read_text(path, MAX_MAP_BYTES) if path.exists() else ""
    lineages = Lineages(workspace.state / "lineages")
    found = IssueMap(parse_toml(text, path, MapFile, FORMAT_VERSION), path, lineages)
    _ = found.misread  # Whoever sorts failures will ask, and so it is kept too.
    lineages.save()
    return found
