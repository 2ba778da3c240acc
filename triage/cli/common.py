"""Options and output that every command shares."""

import sys
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from triage.workspace import Workspace

INTERRUPTED = 130  # The exit status after Ctrl-C.

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
SnapshotOption = Annotated[
    str | None,
    typer.Option("--snapshot", metavar="ID", help="The snapshot to read, if not the latest."),
]


def workspace_of(context: typer.Context) -> Workspace:
    """The workspace that `-C` picked, or the nearest one."""
    chosen: Path | None = context.find_root().obj
    return Workspace.find(chosen)


def print_json(data: object) -> None:
    print(msgspec.json.format(msgspec.json.encode(data)).decode())


def tell(message: str) -> None:
    """Progress and remarks go to stderr, so that stdout holds only data."""
    print(message, file=sys.stderr, flush=True)
