"""What the shell offers for an argument. A workspace that can't be read offers nothing."""

import shlex
from collections.abc import Callable
from contextlib import suppress

import typer

from runner.errors import TriageError
from runner.files import typed_path
from triage.buckets.board import Board
from triage.buckets.lookup import Lookup
from triage.snapshots import list_snapshots
from triage.workspace import Workspace


def snapshots(context: typer.Context) -> list[str]:
    with suppress(TriageError, OSError):
        return [snapshot.id for snapshot in list_snapshots(_workspace(context))]
    return []


def buckets(context: typer.Context) -> list[str]:
    return _from_board(context, lambda board: [bucket.id for bucket in board.known])


def buckets_and_cases(context: typer.Context) -> list[str]:
    return _from_board(context, lambda b: [*(x.id for x in b.known), *b.snapshot.results])


def _from_board(context: typer.Context, names: Callable[[Board], list[str]]) -> list[str]:
    with suppress(TriageError, OSError):
        lookup = Lookup(_workspace(context), context.params.get("snapshot"))
        found = (name for board in (lookup.require_board(), *lookup.night) for name in names(board))
        # Bash puts what it is given on the command line unquoted.
        return [name for name in dict.fromkeys(found) if shlex.quote(name) == name]
    return []


def _workspace(context: typer.Context) -> Workspace:
    folder = context.find_root().params.get("folder")
    return Workspace.find(typed_path(folder) if folder else None)
