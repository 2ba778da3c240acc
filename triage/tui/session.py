"""What the interface is looking at, kept in step with the files. It knows nothing of Textual."""

from runner.errors import TriageError
from triage import issue_map
from triage.buckets.board import Board
from triage.issue_map import Edit
from triage.workspace import Workspace


class Session:
    """Its methods may be slow. Call them off the interface's thread, one at a time."""

    def __init__(self, workspace: Workspace, snapshot_id: str | None = None) -> None:
        self.workspace = workspace
        self.problem = ""  # Why the map on disk is not the one in use.
        self._stamp = self._map_stamp()
        self.board = _grouped(Board.open(workspace, snapshot_id))

    @property
    def stale(self) -> bool:
        """Whether the map changed on disk since it was read. Cheap enough to poll."""
        return self._map_stamp() != self._stamp

    def reload(self) -> None:
        """A map that is broken, as it often is halfway through an edit, leaves the last one."""
        self._stamp = self._map_stamp()
        try:
            self.board = _grouped(self.board.with_map(issue_map.load(self.workspace)))
            self.problem = ""
        except TriageError as error:
            self.problem = str(error).replace(str(self.workspace.issue_map), "issue_map.toml")

    def save(self, edit: Edit) -> str:
        """Like the two below, returns what to tell the user."""
        return f"Saved: {edit.description}" if edit.save(self.workspace) else "Nothing changed."

    def undo(self) -> str:
        return f"Undone: {issue_map.undo(self.workspace)}"

    def redo(self) -> str:
        return f"Redone: {issue_map.redo(self.workspace)}"

    def _map_stamp(self) -> tuple[int, ...]:
        try:
            stat = self.workspace.issue_map.stat()
        except OSError:
            return ()
        return stat.st_ino, stat.st_size, stat.st_mtime_ns


def _grouped(board: Board) -> Board:
    """Grouping is lazy, and is where a regex times out: it must not wait for a repaint."""
    _ = board.buckets
    return board
