"""Undo and redo, which leave alone whatever was edited by hand or pulled in since."""

import hashlib
import logging
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

import msgspec
from msgspec import Struct

from runner.errors import InputError, TriageError
from runner.files import read_disposable, write_atomic
from triage.issue_map.changes import ConflictError, MapChange, apply_changes, changes_between
from triage.issue_map.draft import Draft
from triage.issue_map.model import parse
from triage.issue_map.storage import locked
from triage.workspace import Workspace

JOURNAL_VERSION = 1
MAX_STEPS = 100

_log = logging.getLogger(__name__)


class UndoStep(Struct, frozen=True):
    """How to take one edit back: to the letter if the text is still `digest`, else by meaning."""

    description: str
    digest: str
    start: int
    end: int
    replacement: str
    changes: list[MapChange]

    @classmethod
    def back_from(cls, new: str, old: str, description: str) -> "UndoStep":
        start = len(os.path.commonprefix([old, new]))  # noqa: RUF071 - these are not paths.
        tail = len(os.path.commonprefix([old[start:][::-1], new[start:][::-1]]))  # noqa: RUF071
        changes = list(changes_between(tomllib.loads(new), tomllib.loads(old)))
        replacement = old[start : len(old) - tail]
        return cls(description, _digest(new), start, len(new) - tail, replacement, changes)

    def take(self, text: str) -> str:
        if _digest(text) == self.digest:
            return text[: self.start] + self.replacement + text[self.end :]
        draft = Draft(text)
        apply_changes(self.changes, draft, tomllib.loads(text))
        return str(draft)


class Journal(Struct):
    version: int = JOURNAL_VERSION
    undo: list[UndoStep] = []
    redo: list[UndoStep] = []


class _Series(Struct):
    description: str
    digest: str = ""  # Of the map after its last edit.


_series: ContextVar[_Series | None] = ContextVar("series", default=None)


@contextmanager
def as_one_step(description: str) -> Iterator[None]:
    """Edits that must each be saved at once, and that one undo takes back."""
    token = _series.set(_Series(description))
    try:
        yield
    finally:
        _series.reset(token)


def record(workspace: Workspace, description: str, old: str, new: str) -> None:
    """Note an edit that was just written. The caller holds the map's lock."""
    steps, series = _read(workspace).undo, _series.get()
    if series and steps and steps[-1].digest == series.digest == _digest(old):
        old, description = steps.pop().take(old), series.description
    if series:
        series.digest = _digest(new)
    steps.append(UndoStep.back_from(new, old, description))
    _write(workspace, Journal(undo=steps[-MAX_STEPS:]))


def undoable(workspace: Workspace) -> list[str]:
    """The edits that can be taken back, newest first."""
    return [step.description for step in reversed(_read(workspace).undo)]


def undo(workspace: Workspace, *, skip: bool = False) -> str:
    """Take back the last edit and describe it. With `skip`, only forget it."""
    return _step(workspace, "undo", skip)


def redo(workspace: Workspace) -> str:
    return _step(workspace, "redo", False)


def _step(workspace: Workspace, verb: str, skip: bool) -> str:
    with locked(workspace) as stored:
        journal = _read(workspace)
        source, target = journal.undo, journal.redo
        if verb == "redo":
            source, target = target, source
        old = stored.text
        if not source or _digest(old) != source[-1].digest:
            parse(old, workspace.issue_map)
        if not source:
            raise TriageError(f"nothing to {verb}")
        step = source.pop()
        if not skip:
            try:
                new = step.take(old)
                parse(new, workspace.issue_map)
            except (ConflictError, InputError) as error:
                way_out = "; `triage undo --skip` passes over it" if verb == "undo" else ""
                raise TriageError(
                    f"can't {verb} “{step.description}” without losing a later edit: "
                    f"{error}{way_out}"
                ) from error
            stored.replace(new)
            target.append(UndoStep.back_from(new, old, step.description))
        _write(workspace, journal)
        return step.description


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _path(workspace: Workspace) -> Path:
    return workspace.state / "undo.json"


def _read(workspace: Workspace) -> Journal:
    """The journal is disposable: a missing, damaged or newer one is an empty one."""
    journal = read_disposable(_path(workspace), Journal)
    return journal if journal and journal.version == JOURNAL_VERSION else Journal()


def _write(workspace: Workspace, journal: Journal) -> None:
    try:
        write_atomic(_path(workspace), msgspec.json.encode(journal), durable=False)
    except OSError as error:
        _log.warning("the edit was saved, but can't be undone: %s", error)
