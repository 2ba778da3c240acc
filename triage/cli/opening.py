"""What `triage` does with no command."""

import sys

from triage import issue_map
from triage.snapshots import list_snapshots, night_of
from triage.snapshots.snapshot import INFO_FILE
from triage.text import FIRST_STEPS, printable
from triage.workspace import Workspace


def open_snapshot(workspace: Workspace, snapshot_id: str | None = None) -> None:
    """The TUI on a terminal; else the overview, or the funnel and the buckets of a single run."""
    if snapshot_id is None and not any(workspace.snapshots.glob(f"*/{INFO_FILE}")):
        issue_map.load(workspace)
        print(f"No snapshots in {printable(str(workspace.root))} yet.\n\n{FIRST_STEPS}")
    elif sys.stdin.isatty() and sys.stdout.isatty():
        from triage.tui import launch

        launch(workspace, snapshot_id)
    elif snapshot_id is None and len(night_of(list_snapshots(workspace))) > 1:
        from triage.cli.overview import print_night
        from triage.overview.night import Night

        print_night(Night.open(workspace))
    else:
        from triage.buckets.lookup import Lookup
        from triage.cli.browse import print_buckets

        board = Lookup(workspace, snapshot_id).require_board()
        print_buckets(board, board.buckets)
