"""The `triage` command: its global options."""

from pathlib import Path
from typing import Annotated

import typer

from triage.cli.common import snapshot_option, workspace_of
from triage.cli.opening import open_snapshot
from triage.cli.sections import Commands

app = typer.Typer(
    name="triage",
    cls=Commands,
    help="From a red run of ONNX models to owned, reproducible, up-to-date issues.\n\n"
    "With no command, opens the overview, or the latest snapshot if there is one suite and "
    "configuration. Start with `triage demo`.",
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"triage {version('onnx-triage')}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    folder: Annotated[
        Path | None, typer.Option("-C", metavar="DIR", help="Use this workspace.")
    ] = None,
    snapshot: Annotated[
        str | None, snapshot_option("With no command: the snapshot to open.")
    ] = None,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    context.obj = folder
    if context.invoked_subcommand is None:
        open_snapshot(workspace_of(context), snapshot)
    elif snapshot is not None:
        context.fail(f"put --snapshot after `{context.invoked_subcommand}`")
