"""The index's SQLite file, which is shared between processes and replaced when it can't be used."""

import sqlite3
import threading
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

import msgspec
from filelock import FileLock

import classifiers
from triage.history import checksum
from triage.workspace import Workspace

FILE_NAME = "history.sqlite"
FORMAT_VERSION = 4

_SCHEMA = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value TEXT NOT NULL);
-- A case's slot is its place in the `outcomes` array of every run of its suite.
CREATE TABLE cases (suite TEXT, name TEXT, slot INTEGER NOT NULL, PRIMARY KEY (suite, name))
    WITHOUT ROWID;
-- Each distinct result, once for all the nights that had it.
CREATE TABLE outcomes (id INTEGER PRIMARY KEY, digest BLOB UNIQUE NOT NULL, brief BLOB NOT NULL);
CREATE TABLE failures (outcome INTEGER PRIMARY KEY, failure BLOB NOT NULL);
CREATE TABLE runs (
    id INTEGER PRIMARY KEY, name BLOB UNIQUE NOT NULL, stamp TEXT NOT NULL,
    counted INTEGER NOT NULL, passes BLOB NOT NULL, outcomes BLOB NOT NULL
);
-- A run's sizes and times, which measures it has, and the steps that it confirms in them.
CREATE TABLE figures (run INTEGER PRIMARY KEY, figures BLOB NOT NULL);
CREATE TABLE measured (run INTEGER PRIMARY KEY, measures TEXT NOT NULL);
CREATE TABLE steps (run INTEGER PRIMARY KEY, basis BLOB NOT NULL, shifts BLOB NOT NULL);
-- Only these two depend on people's rules.
CREATE TABLE placements (
    outcome INTEGER PRIMARY KEY, name TEXT NOT NULL, bucket TEXT NOT NULL, title TEXT NOT NULL,
    signature TEXT NOT NULL, cause TEXT NOT NULL, origin TEXT NOT NULL, origin_title TEXT NOT NULL
);
CREATE TABLE counts (run INTEGER, bucket TEXT, count INTEGER NOT NULL, PRIMARY KEY (run, bucket))
    WITHOUT ROWID;
CREATE INDEX placements_by_bucket ON placements (bucket, title);
CREATE INDEX proved ON placements (name) WHERE cause != '';
CREATE INDEX counts_by_bucket ON counts (bucket, run, count);
"""

# Damage that slips past the checksum shows as a bad page, or as a value that makes no sense.
_DAMAGE = (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError, LookupError, UnicodeDecodeError)

T = TypeVar("T")


class Database:
    """Jobs run one at a time, across threads and processes."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._path = workspace.state / FILE_NAME
        self._turn = threading.Lock()
        self._memory: sqlite3.Connection | None = None

    def use(self, job: Callable[[sqlite3.Connection], T]) -> T:
        """After damage `job` is given an empty database, so it must fill in what it needs."""
        with self._turn:
            if self._memory is None:
                try:
                    return self._on_disk(job)
                except (OSError, sqlite3.OperationalError):  # Read-only, or the disk is full.
                    self._memory = self._copy_to_memory()
            try:
                return job(_prepared(self._memory))
            except _DAMAGE:
                self._memory = _in_memory()
                return job(_prepared(self._memory))

    def _on_disk(self, job: Callable[[sqlite3.Connection], T]) -> T:
        # SQLite's own locks would not cover deleting the file, nor outlast one transaction.
        with FileLock(self.workspace.ensure_state() / "history.lock"):
            if checksum.is_intact(self._path):
                with suppress(*_DAMAGE):
                    return self._with_file(job)
            for suffix in ("-journal", ""):
                self._path.with_name(FILE_NAME + suffix).unlink(missing_ok=True)
            return self._with_file(job)

    def _with_file(self, job: Callable[[sqlite3.Connection], T]) -> T:
        with closing(sqlite3.connect(self._path)) as db:
            try:
                return job(_prepared(db))
            finally:  # After Ctrl-C too, so that the work done is kept.
                checksum.record(self._path, changed=db.total_changes > 0)

    def _copy_to_memory(self) -> sqlite3.Connection:
        memory = _in_memory()
        address = f"{self._path.absolute().as_uri()}?mode=ro"
        if checksum.is_intact(self._path):
            with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as disk:
                disk.backup(memory)
        return memory


def _in_memory() -> sqlite3.Connection:
    return sqlite3.connect(":memory:", check_same_thread=False)


def _prepared(db: sqlite3.Connection) -> sqlite3.Connection:
    made_by = f"{FORMAT_VERSION}/{classifiers.VERSION}"
    db.execute("PRAGMA synchronous = OFF")  # What a power cut damages is made again.
    if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
        db.executescript(_SCHEMA)
        with db:
            db.execute("INSERT INTO meta VALUES ('made by', ?)", [made_by])
    if db.execute("SELECT value FROM meta WHERE name = 'made by'").fetchone() != (made_by,):
        raise sqlite3.DatabaseError("made by another version")
    return db
