"""The morning's questions: what needs doing, who has how much, and whether it still fails."""

from typing import Annotated

import typer

from triage.buckets import describe
from triage.buckets.board import joined_buckets
from triage.buckets.lookup import Lookup
from triage.cli.common import JsonOption, SnapshotOption, print_json, tell, workspace_of
from triage.cli.lab import JobsOption, ModelsOption, find_failures, open_board, open_lab
from triage.cli.terminal import TextColumn, echo, print_table, terminal_width
from triage.snapshots import list_snapshots, night_of
from triage.text import one_line, one_of

app = typer.Typer()


@app.command()
def inbox(
    context: typer.Context,
    only: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REASON",
            help="Only these: new, came-back, needs-reply, closed-but-failing, open-but-passing, "
            "unowned, unfiled, fix-merged.",
        ),
    ] = None,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the buckets that need attention, most urgent first. It contacts nothing.

    Example: triage inbox new came-back
    """
    from triage import inbox as core

    wanted = {one_of(typed, core.REASONS, "reason") for typed in only or core.REASONS}
    workspace = workspace_of(context)
    if snapshot is None and night_of(list_snapshots(workspace))[1:]:
        from triage.overview.night import Night

        items, place = core.night_inbox(workspace, Night.open(workspace)), "this night"
    else:
        board = Lookup(workspace, snapshot).require_board()
        items, place = core.run_inbox(workspace, board), board.snapshot.id
    found = [item for item in items if not wanted.isdisjoint(item.reasons)]
    if as_json:
        print_json(
            [
                describe.bucket_json(bucket)
                | {"reasons": reasons, "change": change, "only_in_outage": in_outage}
                for bucket, reasons, change, in_outage in found
            ]
        )
    elif found:
        short = terminal_width() is not None
        print_table(
            [
                TextColumn("n", right=True),
                TextColumn("why"),
                TextColumn("cause"),
                TextColumn("id"),
                TextColumn("bucket", least=30),
            ],
            (
                [
                    b.count,
                    ", ".join([*["outage"] * in_outage, *reasons]),
                    b.certainty,
                    b.short_id if short else b.id,
                    describe.marked_title(b),
                ]
                for b, reasons, _, in_outage in found
            ),
        )
    else:
        state = f"is {' or '.join(sorted(wanted))}" if only else "needs attention"
        tell(f"Nothing in {one_line(place)} {state}.")


@app.command()
def owners(
    context: typer.Context, snapshot: SnapshotOption = None, as_json: JsonOption = False
) -> None:
    """List the owners with their buckets and failures, heaviest load first.

    Example: triage owners
    """
    from triage.inbox import loads

    lookup = Lookup(workspace_of(context), snapshot)
    found = loads(joined_buckets(lookup.night) or lookup.require_board().buckets)
    if as_json:
        print_json(
            [
                {"owner": load.owner or None, "buckets": [bucket.id for bucket in load.buckets]}
                | {"failures": load.failures, "unfiled": load.unfiled}
                for load in found
            ]
        )
    elif found:
        numbers = [TextColumn(title, right=True) for title in ("failures", "buckets", "unfiled")]
        print_table(
            [TextColumn("owner"), *numbers],
            ([x.owner or "(nobody)", x.failures, len(x.buckets), x.unfiled] for x in found),
        )
    else:
        tell("No failures to own.")


@app.command()
def rerun(
    context: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="CASE|BUCKET")],
    name: Annotated[
        str | None, typer.Option(metavar="ID", help="The new snapshot's name. Default: the time.")
    ] = None,
    models: ModelsOption = None,
    jobs: JobsOption = None,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Run cases again, with no cache and today's tools, into a partial snapshot.

    Example: triage rerun onnx.Resize test_abs
    """
    from triage.investigate.rerun import rerun as run_again

    workspace = workspace_of(context)
    board = open_board(workspace, snapshot, names, any_status=True)
    cases = board.snapshot.results
    chosen = {
        case: cases[case]
        for typed in names
        for case in (
            [typed] if typed in cases else [f.result.case for f in find_failures(board, typed)[1]]
        )
    }
    with open_lab(workspace, board, models, jobs, no_cache=True) as lab:
        done = run_again(lab, list(chosen.values()), name)
    rows = done.outcomes.items()
    if as_json:
        made = {"snapshot": done.snapshot.id}
        print_json([{"case": c, "outcome": o, "got_past": c in done.past} | made for c, o in rows])
    else:
        print_table([TextColumn("case", least=24), TextColumn("outcome")], rows)
        echo(f"\n{done}.")
