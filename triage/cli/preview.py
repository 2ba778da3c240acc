"""Showing what an edit of the map would do, then asking, then saving it."""

from collections.abc import Sequence
from typing import Annotated

import typer

from runner.errors import TriageError
from triage.buckets.board import Board, Move
from triage.cli.common import tell
from triage.cli.terminal import at_a_terminal, echo, terminal_width, wrap
from triage.issue_map import Edit
from triage.text import one_line, plural, some
from triage.workspace import Workspace

DryRunOption = Annotated[
    bool, typer.Option("--dry-run", "-n", help="Show what would happen, and change nothing.")
]
YesOption = Annotated[
    bool, typer.Option("--yes", "-y", help="Don't ask. Nothing is ever asked in a script.")
]

_CASES_SHOWN = 12


def preview_and_save(
    workspace: Workspace,
    board: Board | None,
    edit: Edit,
    *,
    dry_run: bool,
    yes: bool,
    remarks: Sequence[str] = (),
) -> None:
    after = edit.preview(workspace)
    if board:
        changed = board.with_map(after)
        moves = board.moves_to(changed)
        for move in moves:
            _print_move(move, board, changed)
        if not moves:
            echo(f"No failure moves in {board.snapshot.id}.")
    for remark in remarks:
        echo(remark)
    if not go_ahead("Save it?", dry_run=dry_run, yes=yes):
        return
    if edit.save(workspace):
        tell(f"Saved: {one_line(edit.description)}. `triage undo` takes it back.")
    else:
        tell("It is so already: nothing was changed.")


def _print_move(move: Move, before: Board, after: Board) -> None:
    source, target = before.bucket_of[move.cases[0]], after.bucket_of[move.cases[0]]
    verb = "moves" if len(move.cases) == 1 else "move"
    echo((f"{len(move.cases):,} of {plural(source.count, 'failure')} {verb}", "bold"))
    for word, bucket in (("from", source), ("to  ", target)):
        echo(f"  {word} ", one_line(bucket.title), (f"  {bucket.id}", "dim"))
    if source.owners != target.owners:
        owners = (", ".join(bucket.owners) or "nobody" for bucket in (source, target))
        echo("  owners: " + " → ".join(owners))
    limit = _CASES_SHOWN if terminal_width() else len(move.cases)
    for line in wrap(some(list(map(one_line, move.cases)), limit), indent=4):
        echo((f"    {line}", "dim"))


def go_ahead(question: str, *, dry_run: bool, yes: bool, default: bool = True) -> bool:
    """False for a dry run. Only a person at a terminal is asked, and their no is an error."""
    if dry_run:
        tell("Dry run: nothing was changed.")
        return False
    if not yes and at_a_terminal() and not typer.confirm(question, default=default):
        raise TriageError("cancelled: nothing was changed")
    return True
