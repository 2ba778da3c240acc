"""Bringing the index up to date with the snapshots and with people's rules."""

import hashlib
import logging
import os
import sqlite3
from collections import Counter
from collections.abc import Sequence, Set

import msgspec

import classifiers
from runner.control import Observer
from runner.results import Result
from triage.buckets import Sorter
from triage.buckets.learning import informed
from triage.buckets.regrouping import BucketPlace
from triage.findings.lookup import Findings
from triage.history import records
from triage.history.baseline import Passes
from triage.history.figures.measures import Figures
from triage.history.figures.packing import pack_figures
from triage.issue_map import IssueMap
from triage.snapshots import Backend, Snapshot
from triage.snapshots.snapshot import RESULTS_FILE

_log = logging.getLogger(__name__)


def run_key(snapshot: Snapshot) -> bytes:
    return os.fsencode(snapshot.id)


class Indexer:
    """Each snapshot is a transaction, so an update that is stopped goes on from there."""

    def __init__(self, db: sqlite3.Connection, issue_map: IssueMap, findings: Findings) -> None:
        self._db = db
        self._findings = findings
        self._issue_map = issue_map
        self._ids: dict[bytes, int] = {}
        self._slots: dict[str, dict[str, int]] = {}

    def forget_deleted(self, present: Set[bytes]) -> None:
        known = {name for (name,) in self._db.execute("SELECT name FROM runs")}
        with self._db:
            for name in known - present:
                self._forget(name)

    def update(self, snapshots: Sequence[Snapshot], observer: Observer) -> None:
        stamps = dict(self._db.execute("SELECT name, stamp FROM runs"))
        # Stamped before it is read: a run that adds a line meanwhile will be read again.
        stale = [(s, stamp) for s in snapshots if stamps.get(run_key(s)) != (stamp := _stamp(s))]
        for done, (snapshot, stamp) in enumerate(stale):
            observer.advanced(done, len(stale), "indexing snapshots")
            try:
                with self._db:
                    self._add(snapshot, stamp)
            except OSError as error:
                _log.warning("%s: left out of history: %s", snapshot.folder, error.strerror)
                self._ids.clear()  # What they named was rolled back.
                self._slots.clear()
        with self._db:
            self._drop_stale_groups()
            self._count(snapshots)

    def _forget(self, name: bytes) -> None:
        for table in ("counts", "figures", "measured", "steps"):
            query = f"DELETE FROM {table} WHERE run IN (SELECT id FROM runs WHERE name = ?)"
            self._db.execute(query, [name])
        self._db.execute("DELETE FROM runs WHERE name = ?", [name])

    def _add(self, snapshot: Snapshot, stamp: str) -> None:
        backend = snapshot.backend
        found, figures = {}, Figures(snapshot.id, snapshot.info)
        for result in snapshot.iter_results():
            found[result.case] = self._outcome_id(result, backend), _reach(result)
            figures.add(result)
        slots = self._slots_with(snapshot.info.suite, list(found))
        passes = records.pack_passes(Passes.of((reach for _, reach in found.values()), slots))
        outcomes = {slots[case]: outcome for case, (outcome, _) in found.items()}
        self._forget(run_key(snapshot))
        run = self._db.execute(
            "INSERT INTO runs VALUES (NULL, ?, ?, FALSE, ?, ?)",
            [run_key(snapshot), stamp, passes, records.pack_outcomes(outcomes, len(slots))],
        ).lastrowid
        if figures.values:
            self._db.execute(
                "INSERT INTO figures VALUES (?, ?)", [run, pack_figures(figures, slots)]
            )
            self._db.execute("INSERT INTO measured VALUES (?, ?)", [run, " ".join(figures.values)])

    def _slots_with(self, suite: str, cases: list[str]) -> dict[str, int]:
        if suite not in self._slots:
            self._slots[suite] = read_slots(self._db, suite)
        slots = self._slots[suite]
        for case in cases:
            if case not in slots:
                slots[case] = len(slots)
                self._db.execute("INSERT INTO cases VALUES (?, ?, ?)", [suite, case, slots[case]])
        return slots

    def _outcome_id(self, result: Result, backend: Backend) -> int:
        essence = records.essence(result)
        digest = hashlib.sha256(msgspec.json.encode((essence, backend))).digest()[:16]
        if digest not in self._ids:
            row = self._db.execute("SELECT id FROM outcomes WHERE digest = ?", [digest]).fetchone()
            self._ids[digest] = row[0] if row else self._add_outcome(digest, result, backend)
        return self._ids[digest]

    def _add_outcome(self, digest: bytes, result: Result, backend: Backend) -> int:
        signature = classifiers.classify(result) if result.status == "fail" else None
        brief = records.pack_brief(result, signature)
        added = self._db.execute("INSERT INTO outcomes VALUES (NULL, ?, ?)", [digest, brief])
        assert added.lastrowid is not None
        if signature:
            failure = records.pack_failure(records.essence(result), signature, backend)
            self._db.execute("INSERT INTO failures VALUES (?, ?)", [added.lastrowid, failure])
        return added.lastrowid

    def _drop_stale_groups(self) -> None:
        watched = any(rule.ops or rule.facets for rule in self._issue_map.rules)
        rules = _rules_digest(self._issue_map) + self._findings.digest(
            watched, self._issue_map.keeps_members
        )
        if self._db.execute("SELECT value FROM meta WHERE name = 'rules'").fetchone() != (rules,):
            self._db.execute("DELETE FROM placements")
            self._db.execute("DELETE FROM counts")
            self._db.execute("UPDATE runs SET counted = FALSE")
            self._db.execute("REPLACE INTO meta VALUES ('rules', ?)", [rules])

    def _count(self, snapshots: Sequence[Snapshot]) -> None:
        uncounted = dict(self._db.execute("SELECT name, id FROM runs WHERE NOT counted"))
        runs = [uncounted[key] for key in map(run_key, snapshots) if key in uncounted]
        if not runs:
            return
        sorter = Sorter(self._issue_map)
        buckets: dict[int, str | None] = {records.ABSENT: None}
        for run in runs:
            (packed,) = self._db.execute("SELECT outcomes FROM runs WHERE id = ?", [run]).fetchone()
            outcomes = records.unpack_outcomes(packed)
            buckets.update({n: self._place(n, sorter) for n in set(outcomes) if n not in buckets})
            counts = Counter(filter(None, map(buckets.__getitem__, outcomes)))
            self._db.executemany(
                "INSERT INTO counts VALUES (?, ?, ?)", [(run, *item) for item in counts.items()]
            )
            self._db.execute("UPDATE runs SET counted = TRUE WHERE id = ?", [run])

    def _place(self, outcome: int, sorter: Sorter) -> str | None:
        row = self._db.execute(
            "SELECT bucket, failure FROM failures LEFT JOIN placements USING (outcome) "
            "WHERE outcome = ?",
            [outcome],
        ).fetchone()
        if row is None or row[0] is not None:
            return str(row[0]) if row else None
        failure = informed(*records.unpack_failure(row[1]), self._findings)
        placed = sorter.place(failure)
        place = BucketPlace.of(failure, placed.bucket_id, placed.own_title, sorter)
        values = [outcome, failure.result.case, *place, place.origin and failure.signature.title]
        self._db.execute("INSERT INTO placements VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
        return placed.bucket_id


def _reach(result: Result) -> Result:
    return Result(result.case, result.status, passed=result.passed)


def read_slots(db: sqlite3.Connection, suite: str) -> dict[str, int]:
    return dict(db.execute("SELECT name, slot FROM cases WHERE suite = ?", [suite]))


def _stamp(snapshot: Snapshot) -> str:
    """Changes when a snapshot grows, is edited, or is replaced by another of the same name."""
    try:
        status = (snapshot.folder / RESULTS_FILE).stat()
        written = f"{status.st_size} {status.st_mtime_ns}"
    except OSError:
        written = "nothing"
    written += snapshot.damage
    return f"{written} {snapshot.info.time} {snapshot.info.fingerprint} {snapshot.info.suite}"


def _rules_digest(issue_map: IssueMap) -> str:
    """Covers what decides a failure's bucket, so that a new owner or title regroups nothing."""
    matches = [
        (entry.id, entry.match, entry.split_from, entry.witnesses)
        for entry in issue_map.entries.values()
        if entry.match
    ]
    renamed = {name: now for name in issue_map.entries if (now := issue_map.follow(name)) != name}
    decides = (matches, issue_map.merged_into, renamed, issue_map.misread)
    return hashlib.sha256(ascii(decides).encode()).hexdigest()
