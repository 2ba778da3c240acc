"""Reshaping buckets, and taking that back."""

import shlex
from typing import Annotated

import typer

from runner.errors import InputError
from triage import issue_map
from triage.buckets import Bucket
from triage.buckets.board import Board, counts_in
from triage.buckets.describe import merge_cautions
from triage.buckets.facets import short_name
from triage.buckets.lookup import Lookup
from triage.buckets.query import is_filter
from triage.buckets.rule_report import report_rules
from triage.buckets.splitting import split_bucket, ways_to_split
from triage.cli import completion
from triage.cli.common import (
    BucketArgument,
    JsonOption,
    SnapshotOption,
    print_json,
    tell,
    workspace_of,
)
from triage.cli.filters import FILTER_HELP, BucketOrFilter, choose, current_runs, split_arguments
from triage.cli.preview import DryRunOption, YesOption, preview_and_save
from triage.cli.terminal import TextColumn, echo, print_table
from triage.github.known import known_issues
from triage.github.replies import dismiss_reply
from triage.issue_map import Edit, edits, journal
from triage.issue_map.muting import UNTIL_FORMS, parse_until
from triage.text import one_line, plural

app = typer.Typer()

TitleOption = Annotated[str, typer.Option(metavar="TEXT", help="The bucket's new title.")]
BucketsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="BUCKET",
        help="Ids, short ids, or words of titles.",
        autocompletion=completion.buckets,
    ),
]
BucketsOrFilter = Annotated[
    list[str],
    typer.Argument(
        metavar="BUCKET",
        help=f"Ids, short ids, or words of titles. {FILTER_HELP}",
        autocompletion=completion.buckets,
    ),
]


@app.command()
def merge(
    context: typer.Context,
    names: BucketsArgument,
    into: Annotated[
        str | None, typer.Option(metavar="BUCKET", help="The one to keep, if not the first.")
    ] = None,
    title: TitleOption = "",
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Merge buckets into the first, which gains their owners and issues.

    Example: triage merge onnx.LSTM onnx.GRU --title 'Recurrent ops'
    """
    lookup = Lookup(workspace_of(context), snapshot)
    found = [lookup.bucket(name) for name in ([into, *names] if into else names)]
    target, *others = {bucket.id: bucket for bucket in found}.values()
    if not others:
        raise InputError(f"name two different buckets to merge; this is only {target.id}")
    remarks = merge_cautions(target, others)
    edit = edits.merge(target, others, title)
    preview_and_save(
        lookup.workspace, lookup.board, edit, dry_run=dry_run, yes=yes, remarks=remarks
    )


@app.command()
def unmerge(
    context: typer.Context,
    bucket: BucketArgument,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Take a merged bucket apart, or, given the id of one part, take that part out.

    Example: triage unmerge 'Recurrent ops'
    """
    lookup = Lookup(workspace_of(context), snapshot)
    found = lookup.bucket(bucket)
    parts = [bucket] if bucket in found.aliases else found.aliases
    if not parts:
        raise InputError(f"nothing was merged into {found.id}")
    preview_and_save(lookup.workspace, lookup.board, edits.unmerge(parts), dry_run=dry_run, yes=yes)


@app.command()
def split(
    context: typer.Context,
    bucket: BucketArgument,
    facets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FACET]...",
            help="As --facet. `cause` gives each proved cause its own bucket.",
        ),
    ] = None,
    facet: Annotated[
        list[str] | None,
        typer.Option(
            "--facet",
            "--by",
            metavar="NAME[=VALUE]",
            help="Move the failures with this value. With no value, make a bucket for each, "
            "except that one group stays. Repeatable.",
        ),
    ] = None,
    regex: Annotated[
        str, typer.Option(metavar="PATTERN", help="Move the failures whose evidence has this.")
    ] = "",
    case: Annotated[
        list[str] | None,
        typer.Option("--case", "-k", metavar="GLOB", help="Move cases by name; repeatable."),
    ] = None,
    new_id: Annotated[str, typer.Option("--id", metavar="ID", help="The new bucket's id.")] = "",
    title: TitleOption = "",
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Move some of a bucket's failures to a new one. Given only the bucket, it lists the ways.

    Examples:
      triage split onnx.Resize --facet mode=cubic --id resize-cubic
      triage split onnx.Resize cause
    """
    lookup = Lookup(workspace_of(context), snapshot)
    board, found = lookup.last_failing(lookup.bucket(bucket))
    if not (board and found.failures):
        raise InputError(f"{found.id} has no failures to split; choose another --snapshot")
    taken = [*lookup.issue_map.entries, *(other.id for other in board.buckets)]
    facets = [*(facets or ()), *(facet or ())]
    if not (facets or regex or case):
        raise InputError(_ways(board, found))
    edit = split_bucket(
        found, taken, facets=facets, regex=regex, cases=case or (), new_id=new_id, title=title
    )
    if not board.moves_to(board.with_map(edit.preview(lookup.workspace))):
        raise InputError(f"no failure in {found.id} fits; `triage show {found.id}` describes them")
    preview_and_save(lookup.workspace, board, edit, dry_run=dry_run, yes=yes)


def _ways(board: Board, bucket: Bucket) -> str:
    ways = [way for way in ways_to_split(board, bucket) if not way.one_value]
    typed = [shlex.quote(one_line(short_name(way.facet))) for way in ways]
    width = min(max(map(len, typed), default=0), 48)
    lines = [f"  {t:{width}}  {one_line(w.remark)}" for t, w in zip(typed, ways, strict=True)]
    return "\n".join(
        ["say what to split by: --regex, --case, or a facet" + ":" * bool(lines), *lines]
    )


@app.command()
def note(
    context: typer.Context,
    bucket: BucketOrFilter,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="TEXT", help="The note; '' removes it.")
    ] = None,
    title: TitleOption = "",
    layer: Annotated[
        str | None,
        typer.Option("--layer", metavar="LAYER", help="Whose problem it is; '' to unset."),
    ] = None,
    priority: Annotated[
        str | None,
        typer.Option(metavar="high|normal|low", help="Its place in the inbox. Low needs no issue."),
    ] = None,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="The last comment on its issue needs no reply.")
    ] = False,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Write a bucket's note, set its priority, title or layer, or dismiss a comment on its issue.

    Example: triage note onnx.Resize 'Needs an antialias path too.'
    """
    if not (words or title or layer is not None or priority is not None or dismiss):
        raise InputError("give the note's text, --title, --layer, --priority or --dismiss")
    lookup = Lookup(workspace_of(context), snapshot)
    names, words = split_arguments(bucket, words or ()) if is_filter(bucket) else ([bucket], words)
    chosen = choose(lookup, names)
    found, *others = chosen.buckets
    if others and (words or title or dismiss):
        raise InputError(f"{len(others) + 1:,} buckets fit; only --priority and --layer take many")
    steps = [edits.set_note(found, " ".join(words))] if words else []
    steps += [edits.set_title(found, title)] if title else []
    for setter, value in ((edits.set_layer, layer), (edits.set_priority, priority)):
        if value is not None:
            steps.append(chosen.edit([setter(one, value) for one in chosen.buckets]))
    steps += [dismiss_reply(found, known_issues(lookup.workspace))] if dismiss else []
    remarks = [f"The note was: {found.note}"] if words and found.note else []
    chosen.show()
    yes = yes or not others  # Nothing moves or disappears, so one bucket needs no confirming.
    preview_and_save(
        lookup.workspace, lookup.board, Edit.of(steps), dry_run=dry_run, yes=yes, remarks=remarks
    )


@app.command()
def mute(
    context: typer.Context,
    names: BucketsOrFilter,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Added to the note.")] = "",
    until: Annotated[
        list[str] | None,
        typer.Option(metavar="WHEN", help=f"{UNTIL_FORMS.capitalize()}. Repeatable."),
    ] = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Leave buckets out of the day's lists. Their failures still count in every total.

    Examples:
      triage mute onnx.Adagrad --reason 'Training ops are out of scope.'
      triage mute layer:torch-mlir owner:none --until release --until growth
    """
    lookup = Lookup(workspace_of(context), snapshot)
    chosen = choose(lookup, names)
    # A mute holds for every run, whichever one the buckets were looked up in.
    tonight = Lookup(lookup.workspace) if snapshot else lookup
    found, runs = chosen.buckets, current_runs(tonight) if until and tonight.board else []
    ends = [parse_until(until or (), list(counts_in(runs, bucket))) for bucket in found]
    if until and not all(ends):
        raise InputError(f"--until needs {UNTIL_FORMS}")
    muting = chosen.edit(
        [edits.set_muted(b, True, end) for b, end in zip(found, ends, strict=True)]
    )
    notes = [edits.set_note(b, f"{b.note}\n{reason}") for b in found if reason not in b.note]
    edit = Edit.of([muting, Edit.each(notes)], muting.description)
    remarks = [
        one_line(f"Mutes {plural(b.count, 'failure')}{f' {end}' if end else ''}: {b.title}")
        for b, end in zip(found, ends, strict=True)
    ]
    preview_and_save(
        lookup.workspace, lookup.board, edit, dry_run=dry_run, yes=yes, remarks=remarks
    )


@app.command()
def unmute(context: typer.Context, names: BucketsOrFilter, snapshot: SnapshotOption = None) -> None:
    """List muted buckets again, or take note that a mute has ended.

    Example: triage unmute onnx.Adagrad
    """
    lookup = Lookup(workspace_of(context), snapshot)
    chosen = choose(lookup, names, muted=True)
    edit = chosen.edit([edits.set_muted(bucket, False) for bucket in chosen.buckets])
    preview_and_save(lookup.workspace, None, edit, dry_run=False, yes=True)


@app.command()
def rules(
    context: typer.Context, snapshot: SnapshotOption = None, as_json: JsonOption = False
) -> None:
    """List the rules in issue_map.toml, and say which overlap or match nothing.

    Example: triage rules --snapshot nightly-1225
    """
    lookup = Lookup(workspace_of(context), snapshot)
    reports = report_rules(*current_runs(lookup))
    if as_json:
        print_json(reports)
        return
    if not reports:
        tell("No bucket in issue_map.toml has a `match`. `triage split` writes one.")
    print_table(
        [
            TextColumn("bucket", least=24),
            TextColumn("takes", right=True),
            TextColumn("match", least=30),
        ],
        ([report.bucket, report.takes, report.match] for report in reports),
    )
    if problems := [f"{report.bucket} {report.problem}" for report in reports if report.problem]:
        echo("\n", ("\n".join(problems), "yellow"))


@app.command()
def undo(
    context: typer.Context,
    show_list: Annotated[
        bool, typer.Option("--list", help="List what can be undone, newest first.")
    ] = False,
    skip: Annotated[
        bool, typer.Option("--skip", help="Leave the last edit as it is, to reach earlier ones.")
    ] = False,
) -> None:
    """Take back the last edit that triage made to issue_map.toml. Edits by hand stay.

    Example: triage undo
    """
    workspace = workspace_of(context)
    if show_list:
        for description in journal.undoable(workspace):
            echo(one_line(description))
    else:
        echo("Passed over: " if skip else "Undone: ", issue_map.undo(workspace, skip=skip))


@app.command()
def redo(context: typer.Context) -> None:
    """Make the last undone edit again.

    Example: triage redo
    """
    echo("Redone: ", issue_map.redo(workspace_of(context)))
