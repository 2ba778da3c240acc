"""What the interface is looking at, kept in step with the files. It knows nothing of Textual."""

import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from runner.errors import TriageError
from triage import issue_map
from triage.buckets.board import Board
from triage.findings.records import FINDINGS_FILE
from triage.github.issue import IssueState
from triage.github.known import known_issues, known_issues_path
from triage.issue_map import Edit, IssueMap, IssueRef
from triage.snapshots import Snapshot, find_snapshot, landing_run, list_snapshots, night_of
from triage.snapshots.snapshot import INFO_FILE, RESULTS_FILE
from triage.tui.night_boards import SNAPSHOT_FILES, NightBoards, WorkspaceStamp, stamp_of
from triage.workspace import ISSUE_MAP, Workspace

_REST = 4  # A growing file is left alone for this many times as long as it took to read.


@dataclass(frozen=True)
class SessionState:
    board: Board
    snapshots: list[Snapshot]  # All of the workspace's, oldest first.
    issues: Mapping[IssueRef, IssueState]
    grouping: int  # Changes when history may have: with the runs and the rules, not the owners.
    revision: int  # Changes whenever anything does.
    night: tuple[Board, ...] = ()  # Empty until the overview is wanted.
    night_grouping: int = 0  # As `grouping`.

    @cached_property
    def has_overview(self) -> bool:
        return len(night_of(self.snapshots)) > 1


class Session:
    """Its methods may be slow. Call them off the interface's thread, one at a time."""

    def __init__(self, workspace: Workspace, snapshot_id: str | None = None) -> None:
        """Checks the map and finds the snapshot. `refresh` reads its results."""
        self.workspace = workspace
        self.state: SessionState | None = None
        self.problem = ""  # Why the map on disk is not the one in use.
        self._seen: dict[Path, WorkspaceStamp] = {}
        self._list_seen: dict[Path, WorkspaceStamp] = {}
        self._grouped_by: object = None
        self._night, self._night_grouped_by = NightBoards(), object()
        self._rest_until = 0.0
        self._changed(workspace.issue_map, known_issues_path(workspace))
        self._map = issue_map.load(workspace)
        self._snapshots = self._list()
        landing = landing_run(self._snapshots) if self._snapshots else None
        self.snapshot = find_snapshot(workspace, snapshot_id) if snapshot_id else landing
        self.wants_night = not snapshot_id and len(night_of(self._snapshots)) > 1

    @property
    def stale(self) -> bool:
        """Whether `refresh` has something to read. Cheap enough to poll."""
        resting = time.monotonic() < self._rest_until
        watched = {**self._seen, **self._list_seen, **self._night.seen}.items()
        return any(
            stamp_of(path) != stamp for path, stamp in watched if not (resting and _grows(path))
        )

    def refresh(self) -> str:
        """Like the methods below, returns what to tell the user."""
        workspace, old = self.workspace, self.state
        news = self._refresh_list()
        if self._changed(workspace.issue_map):
            self._map = self._reload_map()
        self._changed(known_issues_path(workspace))
        if self.snapshot is None:
            self.state, self._night = None, NightBoards()
            return news
        board = self._board_of(self.snapshot, old.board if old else None)
        try:
            board, night = self._with_night(board, self._map)
        except TriageError as error:  # A regex timed out.
            self._blame_map(error)
            board, night = self._with_night(board, old.board.issue_map if old else IssueMap())
        self._map, self.snapshot = board.issue_map, board.snapshot
        grouped_by, before = self._grouping_of(board), self._grouped_by
        self._grouped_by = grouped_by
        revision = old.revision + 1 if old else time.monotonic_ns()
        grouping = old.grouping if old and grouped_by == before else revision
        grouped_by = self._history_of(self._map), [(b.snapshot.id, _counts(b)) for b in night]
        before, self._night_grouped_by = self._night_grouped_by, grouped_by
        nights = old.night_grouping if old and grouped_by == before else revision
        self.state = SessionState(
            board, self._snapshots, known_issues(workspace), grouping, revision, night, nights
        )
        return news

    def read_night(self) -> str:
        self.wants_night = True
        return self.refresh()

    def switch_to(self, snapshot_id: str) -> str:
        self.snapshot = find_snapshot(self.workspace, snapshot_id)
        return self.refresh()

    def save(self, edit: Edit) -> str:
        return f"Saved: {edit.description}" if edit.save(self.workspace) else "Nothing changed."

    def undo(self) -> str:
        return f"Undone: {issue_map.undo(self.workspace)}"

    def redo(self) -> str:
        return f"Redone: {issue_map.redo(self.workspace)}"

    def _with_night(self, board: Board, decisions: IssueMap) -> tuple[Board, tuple[Board, ...]]:
        board = _grouped(board, decisions)
        runs = self._night.read(night_of(self._snapshots), board) if self.wants_night else ()
        self._night.boards = tuple(_grouped(run, decisions) for run in runs)
        return board, self._night.boards

    def _reload_map(self) -> IssueMap:
        """A map that is broken, as it often is halfway through an edit, leaves the last one."""
        try:
            decisions = issue_map.load(self.workspace)
        except TriageError as error:
            self._blame_map(error)
            return self._map
        self.problem = ""
        return decisions

    def _blame_map(self, error: TriageError) -> None:
        self.problem = str(error).replace(str(self.workspace.issue_map), ISSUE_MAP)

    def _list(self) -> list[Snapshot]:
        folder = self.workspace.snapshots
        seen = {folder: stamp_of(folder)}
        snapshots = list_snapshots(self.workspace)
        # A run makes its folder before its description, and rewrites that when it ends.
        settled = {snapshot.id for snapshot in snapshots if snapshot.info.finished}
        with suppress(OSError):
            names = [entry.name for entry in os.scandir(folder) if entry.is_dir()]
            unsettled = [folder / name / INFO_FILE for name in names if name not in settled]
            seen |= {path: stamp_of(path) for path in unsettled}
            if any(self._list_seen.get(path) != seen[path] for path in unsettled):
                snapshots = list_snapshots(self.workspace)  # One may have changed just now.
        # The runs that stand for the night, and the baselines beside them, may yet be damaged.
        night = night_of(snapshots)
        ids = {snapshot.id for snapshot in night}
        night += night_of([snapshot for snapshot in snapshots if snapshot.id not in ids])
        watched = (snapshot.folder / RESULTS_FILE for snapshot in night)
        self._list_seen = seen | {path: stamp_of(path) for path in watched}
        return snapshots

    def _refresh_list(self) -> str:
        if all(stamp_of(path) == stamp for path, stamp in self._list_seen.items()):
            return ""
        known = {snapshot.id for snapshot in self._snapshots}
        self._snapshots = self._list()
        current = self.snapshot
        if current is None or not (current.folder / INFO_FILE).exists():
            self.snapshot = landing_run(self._snapshots) if self._snapshots else None
            return f"Snapshot {current.id} was deleted." if current else ""
        added = [s.id for s in self._snapshots if s.id not in known and not s.info.partial]
        return f"There is a new snapshot, {added[-1]}. S opens it." if added else ""

    def _board_of(self, snapshot: Snapshot, old: Board | None) -> Board:
        folder = snapshot.folder
        if old is None or old.snapshot.folder != folder:
            self._seen = {p: s for p, s in self._seen.items() if p.name not in SNAPSHOT_FILES}
            self._changed(*(folder / name for name in SNAPSHOT_FILES))
            return self._night.current(folder) or Board.of(Snapshot.open(folder), self._map)
        learned = self._changed(folder / FINDINGS_FILE)
        grown = self._changed(folder / INFO_FILE, folder / RESULTS_FILE)
        if not (grown or learned):
            return old
        started = time.monotonic()
        board = old.grown(Snapshot.open(folder)) if grown else old.relearned()
        self._rest_until = started + (time.monotonic() - started) * (1 + _REST)
        return board

    def _grouping_of(self, board: Board) -> object:
        folder, info = board.snapshot.folder, board.snapshot.info
        contents: object = self._seen.get(folder / RESULTS_FILE), _counts(board)
        if not info.finished and info.planned:
            # Reading history again for every case would take a core from the run.
            contents = board.funnel.total * 100 // info.planned
        return folder, contents, self._history_of(board.issue_map)

    def _history_of(self, decisions: IssueMap) -> object:
        return (
            [(snapshot.id, snapshot.info.finished) for snapshot in self._snapshots],
            # These are the runs in which damage is noticed. Asking every run is slow.
            {path: stamp for path, stamp in self._list_seen.items() if path.name == RESULTS_FILE},
            [(e.id, e.match, e.split_from) for e in decisions.entries.values() if e.match],
            decisions.merged_into,
            decisions.accepted,
        )

    def _changed(self, *paths: Path) -> bool:
        """Since the last time of asking. Ask before reading, so that no change is missed."""
        stamps = {path: stamp_of(path) for path in paths}
        before, self._seen = self._seen, self._seen | stamps
        return any(before.get(path) != stamp for path, stamp in stamps.items())


def _counts(board: Board) -> dict[str, int]:
    return {bucket.id: bucket.count for bucket in board.buckets}


def _grows(path: Path) -> bool:
    return path.name in (RESULTS_FILE, FINDINGS_FILE)


def _grouped(board: Board, decisions: IssueMap) -> Board:
    """Grouping is lazy, and is where a regex times out: it must not wait for a repaint."""
    board = board if board.issue_map is decisions else replace(board, issue_map=decisions)
    _ = board.known, board.bucket_of, board.funnel
    return board
