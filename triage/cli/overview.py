"""`triage overview`."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from triage.buckets import describe
from triage.cli.common import JsonOption, print_json, snapshot_option, workspace_of
from triage.cli.progress import Indexing
from triage.cli.terminal import TextColumn, echo, print_table, terminal_width, wrap
from triage.text import one_line, plural, width_of

if TYPE_CHECKING:
    from triage.overview.buckets import NightBucket
    from triage.overview.night import Night

app = typer.Typer()

_ROOMY = 110  # A terminal this wide shows stages, and says in words where a bucket fails.
_BUCKETS_SHOWN, _OUTAGE_BUCKETS_SHOWN = 20, 3
_STYLES = {"": "", "strong": "bold", "quiet": "dim", "good": "green", "bad": "red", "op": "blue"}


@app.command()
def overview(
    context: typer.Context,
    full: Annotated[
        bool, typer.Option("--full", help="On a terminal too: every bucket that is not muted.")
    ] = False,
    snapshot: Annotated[
        str | None, snapshot_option("Show the night of this snapshot, not the latest.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show the whole night: every suite on every configuration, outages, and all the buckets.

    Example: triage overview
    """
    from triage.overview.as_json import night_json
    from triage.overview.night import Night

    night = Night.open(workspace_of(context), snapshot, Indexing())
    if as_json:
        print_json(night_json(night))
    else:
        print_night(night, full=full)


def print_night(night: "Night", *, full: bool = False) -> None:
    from triage.overview import phrases

    if night.runs:
        echo((phrases.night_title(night), "bold"), f" · {phrases.night_score(night)}\n")
        _print_matrix(night)
    for notice in (notices := phrases.night_notices(night)):
        for number, line in enumerate(wrap(one_line(str(notice)), 2)):
            echo(("  " if number else "! ", "bold red"), line)
    if not night.runs:
        echo("No run is whole yet. `triage buckets` lists the failures of the latest.")
        return
    if notices:
        echo()
    _print_slowdowns(night)
    listed = [found for found in night.buckets if not found.bucket.muted]
    shown = listed
    if not full and terminal_width():
        shown = [found for found in listed if found.own][:_BUCKETS_SHOWN]
        shown += [found for found in listed if not found.own][:_OUTAGE_BUCKETS_SHOWN]
    _print_buckets(night, shown)
    remarks = [f"{phrases.bucket_totals(listed)}."]
    if len(shown) < len(listed):
        remarks.append(f"{plural(len(listed) - len(shown), 'smaller bucket')} not shown (--full).")
    if muted := [found.bucket.count for found in night.buckets if found.bucket.muted]:
        remarks.append(f"{sum(muted):,} more in {plural(len(muted), 'muted bucket')}.")
    marks = phrases.share_legend(phrases.share_text(s) for f in shown for s in f.shares.values())
    if any(found.bucket.weak for found in shown):
        marks.append(f"{describe.WEAK_MARK} {describe.WEAK_MEANING}")
    lines = [*wrap(" ".join(remarks)), *marks] if night.buckets else ["No failures."]
    for line in [*[""] * bool(shown), *lines]:
        echo((line, "dim"))


def _print_slowdowns(night: "Night") -> None:
    from triage.history.figures.phrases import brief, example_plot

    for run in (run for run in night.runs if run.slower):
        more = f"triage diff --snapshot {run.snapshot.id}"
        echo((one_line(f"Slower or larger in {run.name}"), "bold"), (f"  {more}", "dim"))
        for shift in run.slower:
            echo(f"  {brief(shift)}")
            if drawn := example_plot(shift):
                echo((f"    {drawn}", "dim"))
        echo()


def _print_matrix(night: "Night") -> None:
    """In several blocks, if the configurations don't fit side by side."""
    from triage.overview.matrix import matrix_columns

    names = ["suite", *map(one_line, night.suites)]
    margin = max(map(width_of, names))
    room = (terminal_width() or 10_000) - margin
    columns = matrix_columns(night, room)
    while columns:
        block = [columns.pop(0)]
        while columns and sum(column.width for column in (*block, columns[0])) <= room:
            block.append(columns.pop(0))
        for y, name in enumerate(names):
            cells = [(text, _STYLES[tone]) for column in block for text, tone in column.rows[y]]
            while cells and not cells[-1][0].strip():
                cells.pop()
            echo((name + " " * (margin - width_of(name)), "" if y else "bold"), *cells)
        echo()


def _print_buckets(night: "Night", shown: Sequence["NightBucket"]) -> None:
    from triage.overview.phrases import bucket_change, share_text

    def on(config: str) -> Callable[["NightBucket"], str]:
        return lambda found: share_text(found.shares[config])

    width = terminal_width()
    roomy = (width or _ROOMY) >= _ROOMY
    cells: list[tuple[TextColumn, Callable[[NightBucket], object]]] = [
        *(
            (TextColumn(one_line(night.labels[c]), right=True, least=8), on(c))
            for c in night.configs
        ),
        (TextColumn("Δ", right=True), bucket_change),
        (TextColumn("where", least=10), lambda f: f.where if roomy else ""),
        (TextColumn("cause"), lambda f: f.bucket.certainty),
        (TextColumn("stage"), lambda f: describe.marked_stage(f.bucket) if roomy else ""),
        (TextColumn("owner", least=8), lambda f: ",".join(f.bucket.owners)),
        (TextColumn("issue"), lambda f: describe.short_issues(f.bucket)),
        (TextColumn("id", style="dim"), lambda f: f.bucket.short_id if width else f.bucket.id),
    ]
    # Uncut, a long title would push the columns after it out of line.
    title = TextColumn("bucket", least=30), lambda f: describe.marked_title(f.bucket)
    cells.insert(-3 if width else len(cells), title)
    print_table([column for column, _ in cells], ([cell(f) for _, cell in cells] for f in shown))
