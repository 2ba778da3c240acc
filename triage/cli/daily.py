"""The morning's questions: what needs doing, who has how much, and whether it still fails."""

from typing import Annotated

import typer

from triage.buckets import describe
from triage.buckets.board import joined_buckets, snapshot_state
from triage.buckets.lookup import Lookup
from triage.buckets.query import parse_query
from triage.cli.common import JsonOption, SnapshotOption, print_json, tell, workspace_of
from triage.cli.filters import select
from triage.cli.lab import JobsOption, ModelsOption, find_failures, open_board, open_lab
from triage.cli.terminal import TextColumn, echo, print_table, terminal_width
from triage.github.replies import FIX_MERGED
from triage.inbox import REASONS, InboxItem, read_inbox
from triage.outages import loads_outside, read_outages
from triage.text import one_line, one_of, plural

app = typer.Typer()

_ROOMY = 110  # A terminal this wide shows every reason.
_KINDS = (*REASONS, "outage")
_SPELLED = {"needs-reply": "needs reply"}  # In tables and in JSON.


@app.command()
def inbox(
    context: typer.Context,
    only: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REASON",
            help=f"Only these: {', '.join(REASONS)}, outage. Or a filter, such as owner:me.",
        ),
    ] = None,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the buckets that need attention, most urgent first.

    Examples:
      triage inbox new came-back
      triage inbox owner:me
    """
    filters = [word for word in only or () if any(term.field for term in parse_query(word))]
    wanted = _reasons_in([word for word in only or () if word not in filters])
    lookup = Lookup(workspace_of(context), snapshot)
    items = read_inbox(lookup)
    flags = {item.bucket.id: item.reasons for item in items}
    fitting = select(lookup, [i.bucket for i in items], parse_query(" ".join(filters)), flags)
    kept = {bucket.id for bucket in fitting}
    found = [
        item
        for item in items
        if item.bucket.id in kept and (not wanted or wanted & {*item.reasons, item.heading})
    ]
    if as_json:
        print_json(list(map(_item_json, found)))
        return
    _print_inbox([item for item in found if item.heading != "outage" or "outage" in wanted])
    if not any(item.needs_someone or wanted for item in found):
        place = "this night" if lookup.night else one_line(lookup.require_board().snapshot.id)
        tell(f"Nothing in {place} " + (f"fits {' '.join(only)}." if only else "needs attention."))
    if not (lookup.night or (run := lookup.require_board()).snapshot.whole):
        tell(one_line(f"This is {run.snapshot.id}, which is {snapshot_state(run.snapshot)}."))
    if left_out := sum(item.bucket.count - item.own for item in found):
        hint = "; `triage inbox outage` lists the buckets that have no others"
        alone = "outage" not in wanted and any(item.heading == "outage" for item in found)
        tell(f"Not counted: {plural(left_out, 'failure')} of an outage{hint * alone}.")


def _reasons_in(words: list[str]) -> set[str]:
    """One may be typed as it is shown, with spaces and no quotes."""
    text = " ".join(words).lower()
    for kind in _KINDS:
        text = text.replace(kind.replace("-", " "), kind)
    return {one_of(word, _KINDS, "reason") for word in text.split()}


def _item_json(item: InboxItem) -> dict[str, object]:
    return describe.bucket_json(item.bucket) | {
        "count": item.own,
        "in_outage": item.bucket.count - item.own,
        "only_in_outage": item.in_outage,
        "reasons": [_SPELLED.get(reason, reason) for reason in item.reasons],
        "needs_someone": item.needs_someone,
        "change": item.change,
        "since": item.since,
        "age_days": item.age,
        "unblocks": item.unblocks,
        "may_unblock": item.may_unblock,
    }


def _why(item: InboxItem, short: bool, narrow: bool) -> str:
    spelled = _SPELLED | {"fix-merged": "fix merged" if short else FIX_MERGED}
    kinds = dict.fromkeys([*[item.heading] * (not item.needs_someone), *item.reasons])
    first, *more = (spelled.get(kind, kind) for kind in kinds)
    return f"{first} +{len(more)}" if narrow and more else ", ".join([first, *more])


def _print_inbox(items: list[InboxItem]) -> None:
    short, narrow = terminal_width() is not None, (terminal_width() or _ROOMY) < _ROOMY
    investigated = any(item.is_examined for item in items)
    print_table(
        [
            TextColumn("n", right=True),
            TextColumn("unblocks", right=True),
            TextColumn("age", right=True),
            TextColumn("priority"),
            TextColumn("why"),
            TextColumn("cause"),
            TextColumn("id"),
            TextColumn("bucket", least=30),
        ],
        (
            [
                f"!{item.bucket.count}" if item.in_outage else item.own,
                item.unblocks_text * investigated,
                item.age_text,
                item.bucket.priority * (item.bucket.priority != "normal"),
                _why(item, short, narrow),
                item.bucket.certainty,
                item.bucket.short_id if short else item.bucket.id,
                describe.marked_title(item.bucket),
            ]
            for item in items
        ),
    )


@app.command()
def owners(
    context: typer.Context, snapshot: SnapshotOption = None, as_json: JsonOption = False
) -> None:
    """List the owners with their buckets and failures, heaviest load first.

    Example: triage owners
    """
    lookup = Lookup(workspace_of(context), snapshot)
    runs = read_outages(lookup)
    found = loads_outside(joined_buckets(lookup.night) or lookup.require_board().buckets, runs)
    if as_json:
        print_json(
            [
                {"owner": load.owner or None, "buckets": [bucket.id for bucket in load.buckets]}
                | {"failures": load.failures, "unfiled": load.unfiled, "in_outage": load.in_outage}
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
    if (left_out := sum(len(cases) for _, cases in runs)) and not as_json:
        tell(f"Not counted: {plural(left_out, 'failure')} of an outage.")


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
