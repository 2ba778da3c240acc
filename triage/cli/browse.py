"""Listing snapshots, results and buckets."""

import re
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated

import msgspec
import typer

from classifiers.signature import LAYERS
from runner.errors import InputError
from runner.results import STAGES
from runner.toml_schema import did_you_mean
from triage.buckets import Bucket, describe
from triage.buckets.blocker_ranking import unblocked_by
from triage.buckets.board import Board, describe_run, snapshot_state
from triage.buckets.lookup import Lookup
from triage.buckets.proofs import CERTAINTY_MEANINGS
from triage.buckets.query import FIELDS, Term, asks_for_inbox, asks_for_muted, parse_query
from triage.buckets.rule_report import report_rules
from triage.cli.common import (
    JsonOption,
    SnapshotOption,
    print_json,
    snapshot_option,
    stage_option,
    tell,
    tell_of_other_runs,
    workspace_of,
)
from triage.cli.filters import current_runs, select
from triage.cli.preview import DryRunOption, YesOption, go_ahead
from triage.cli.terminal import TextColumn, echo, print_table, terminal_width, wrap
from triage.inbox import run_inbox
from triage.snapshots import find_snapshot, landing_run, list_snapshots
from triage.snapshots.catalog import snapshot_folder
from triage.snapshots.funnel import funnel
from triage.text import FIRST_STEPS, exact_name, one_line, one_of, plural, some
from triage.text.times import format_time
from triage.workspace import Workspace

app = typer.Typer()

_ROOMY = 130  # A terminal this wide shows layers, and the repositories of issues.

StageOption = Annotated[list[str] | None, stage_option("Only this stage; repeatable.")]


@app.command()
def snapshots(
    context: typer.Context,
    suite: Annotated[str | None, typer.Option(metavar="NAME", help="Only this suite.")] = None,
    config: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this configuration.")
    ] = None,
    only: Annotated[str | None, snapshot_option("Only this snapshot.", "--snapshot")] = None,
    as_json: JsonOption = False,
    delete: Annotated[
        list[str] | None, snapshot_option("Delete this one for good; repeatable.", "--delete")
    ] = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """List the snapshots, oldest first, or delete some.

    Examples:
      triage snapshots --suite vision
      triage snapshots --delete retry
    """
    workspace = workspace_of(context)
    if delete and (suite or config or only or as_json):
        context.fail("--delete takes only --dry-run and --yes")
    if delete:
        _delete(workspace, delete, dry_run=dry_run, yes=yes)
        return
    found = [
        (snapshot, funnel({result.case: result for result in snapshot.iter_results()}.values()))
        for snapshot in ([find_snapshot(workspace, only)] if only else list_snapshots(workspace))
        if suite in (None, snapshot.info.suite) and config in (None, snapshot.info.config)
    ]
    if as_json:
        print_json(
            [
                {"id": s.id, **msgspec.structs.asdict(s.info), "whole": s.whole, "funnel": counts}
                | {"damage": s.damage or None}
                | {
                    "cases": counts.total,
                    "pass": counts.passes,
                    "inconclusive": counts.inconclusive,
                }
                | {"fail": counts.failures, "skip": counts.skips}
                for s, counts in found
            ]
        )
        return
    if not found:
        tell("No snapshot fits." if suite or config else f"No snapshots yet.\n\n{FIRST_STEPS}")
    columns = [
        TextColumn("snapshot"),
        TextColumn("time", style="dim"),
        TextColumn("suite", least=8),
        TextColumn("config", least=6),
        TextColumn("IREE", least=7),
        *(TextColumn(name, right=True) for name in ("pass", "fail", "skip")),
        TextColumn(""),
    ]
    rows = (
        [
            *(s.id, format_time(s.info.time), s.info.suite),
            "" if s.info.config == "default" else s.info.config,
            s.iree_release,
            *(f"{counts.passes}{counts.caveat}", counts.failures, counts.skips or ""),
            "" if s.whole else snapshot_state(s),
        ]
        for s, counts in found
    )
    print_table(columns, rows)


def _delete(workspace: Workspace, names: Sequence[str], *, dry_run: bool, yes: bool) -> None:
    from triage.running.cleaning import delete_snapshot, lost_with

    folders = list(dict.fromkeys(snapshot_folder(workspace, name) for name in names))
    for line in [f"{folder.name}: {lost_with(folder)}" for folder in folders]:
        echo(one_line(line))
    if go_ahead("Delete? It can't be undone.", dry_run=dry_run, yes=yes, default=False):
        for folder in folders:
            delete_snapshot(folder)
            tell(f"Deleted {one_line(folder.name)}.")


@app.command()
def results(
    context: typer.Context,
    patterns: Annotated[
        list[str] | None,
        typer.Option("-k", metavar="GLOB", help="Only cases with such a name; repeatable."),
    ] = None,
    status: Annotated[
        list[str] | None,
        typer.Option("--status", metavar="pass|fail|skip", help="Only these; repeatable."),
    ] = None,
    stage: StageOption = None,
    bucket: Annotated[
        str | None, typer.Option("--bucket", metavar="BUCKET", help="Only this bucket's cases.")
    ] = None,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what happened to each case.

    Example: triage results --status fail -k 'test_resize*'
    """
    statuses = [one_of(typed, ("pass", "fail", "skip"), "status") for typed in status or ()]
    stages = _stages(stage)
    lookup = Lookup(workspace_of(context), snapshot, latest=True)
    board = lookup.require_board()
    wanted = lookup.bucket(bucket).id if bucket is not None else None
    runs = (run for run in (board, *lookup.night) if any(b.id == wanted for b in run.buckets))
    if wanted and (having := next(runs, board)) is not board:
        tell(f"None in {one_line(board.snapshot.id)}; these are in {one_line(having.snapshot.id)}.")
        board = having
    found = [
        (result, holder)
        for case, result in board.snapshot.results.items()
        for holder in [board.bucket_of.get(case)]
        if (not statuses or result.status in statuses)
        and (not stages or result.stage in stages)
        and (not patterns or any(case == glob or fnmatchcase(case, glob) for glob in patterns))
        and (wanted is None or (holder and holder.id == wanted))
    ]
    if as_json:
        print_json([describe.result_json(board, result) for result, _ in found])
        return
    if not found:
        tell(f"No such results in {board.snapshot.id}.")
    print_table(
        [
            TextColumn("case", least=24),
            TextColumn("status"),
            TextColumn("stage"),
            TextColumn("bucket", least=24),
        ],
        (
            [exact_name(r.case), r.status, r.stage or "", b.title if b else r.reason]
            for r, b in found
        ),
    )


@app.command()
def buckets(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILTER",
            help="Words of a title or a case name; FACET=VALUE; or stage:, layer:, op:, case:, "
            "owner:, issue:, cause:, priority: or is: with a value. A leading ! negates one.",
        ),
    ] = None,
    stage: StageOption = None,
    layer: Annotated[
        str | None, typer.Option("--layer", metavar="LAYER", help="Only this layer.")
    ] = None,
    owner: Annotated[
        str | None, typer.Option(metavar="LOGIN", help="Only this owner's; or `me`, or `none`.")
    ] = None,
    sort: Annotated[
        str,
        typer.Option(
            metavar="count|unblocks",
            help="unblocks: by the models that its fix alone turns green, after `investigate`.",
        ),
    ] = "count",
    show_muted: Annotated[
        bool, typer.Option("--all", help="List muted buckets too. JSON always has them.")
    ] = False,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the buckets of failures, largest first.

    Example: triage buckets stage:compile owner:none
    """
    terms = parse_query(" ".join(words or ()))
    options = {
        "stage": _stages(stage),
        "layer": (one_of(layer, LAYERS, "layer"),) if layer else (),
        "owner": (owner,) if owner else (),
    }
    terms += [Term(field, values) for field, values in options.items() if values]
    lookup = Lookup(workspace_of(context), snapshot, latest=True)
    board = lookup.require_board()
    items = run_inbox(lookup.workspace, board) if asks_for_inbox(terms) else []
    found = select(lookup, board.buckets, terms, {item.bucket.id: item.reasons for item in items})
    unblocks = unblocked_by(board)
    if one_of(sort, ("count", "unblocks"), "order") == "unblocks":
        if board.failures and not unblocks:
            raise InputError("no causes are known yet; run `triage investigate` first")
        found.sort(key=lambda bucket: -unblocks.get(bucket.id, -1))
    if as_json:
        print_json([describe.bucket_json(b) | {"unblocks": unblocks.get(b.id)} for b in found])
    else:
        show_muted = show_muted or asks_for_muted(terms)
        print_buckets(board, found, show_muted=show_muted, unblocks=unblocks)
        if snapshot is None:
            tell_of_other_runs(workspace_of(context), board.snapshot.id)
            _tell_of_fuller_run(workspace_of(context), board)
    for typed in () if found else re.findall(r"\b([a-z]+):", " ".join(words or ())):
        if typed not in FIELDS and (hint := did_you_mean(typed, FIELDS)):
            tell(f"warning: {typed!r} is no field, so it was searched for as text{hint}")
    if any(report.problem for report in report_rules(board)):
        _warn_of_rules(Lookup(workspace_of(context), snapshot))


def _warn_of_rules(lookup: Lookup) -> None:
    """A rule that is idle in one run, or in part of one, may be needed by the rest of the night."""
    runs = current_runs(lookup)
    reports = (r for r in report_rules(*runs) if r.matches or runs[0].snapshot.whole)
    if troubled := [f"{report.bucket} {report.problem}" for report in reports if report.problem]:
        tell(one_line(f"warning: rule {some(troubled, 3)}; see `triage rules`"))


def _tell_of_fuller_run(workspace: Workspace, board: Board) -> None:
    if (fuller := landing_run(list_snapshots(workspace)).id) != board.snapshot.id:
        tell(one_line(f"These are only the cases that ran last. --snapshot {fuller} has the rest."))


def print_buckets(
    board: Board,
    found: Sequence[Bucket],
    *,
    show_muted: bool = False,
    unblocks: Mapping[str, int] | None = None,
) -> None:
    echo((" · ".join(describe_run(board.snapshot)), "bold"))
    skipped = f" ({board.funnel.skips} skipped)" if board.funnel.skips else ""
    echo(f"{board.funnel}{skipped}\n")
    shown = [bucket for bucket in found if show_muted or not bucket.muted]
    _print_bucket_table(shown, unblocks or {})
    if not found:
        none = "No failures among the results left." if board.snapshot.damage else "No failures."
        echo("No bucket fits the filter." if board.buckets else none)
        return
    failures = plural(sum(bucket.count for bucket in shown), "failure")
    remarks = [f"{failures} in {plural(len(shown), 'bucket')}."]
    if hidden := [bucket.count for bucket in found if bucket.muted and not show_muted]:
        remarks.append(f"{sum(hidden):,} more in {plural(len(hidden), 'muted bucket')} (--all).")
    if unblocks:
        remarks.append("alone: the models that need no other fix, as far as was tested.")
    certainties = {bucket.certainty for bucket in shown}
    remarks += [f"{k}: {meaning}." for k, meaning in CERTAINTY_MEANINGS.items() if k in certainties]
    if any(bucket.weak for bucket in shown):
        remarks.append(f"{describe.WEAK_MARK} marks a {describe.WEAK_MEANING}.")
    for line in ["", *wrap(" ".join(remarks))]:
        echo((line, "dim"))


def _print_bucket_table(shown: Sequence[Bucket], unblocks: Mapping[str, int]) -> None:
    width = terminal_width()
    roomy = (width or _ROOMY) >= _ROOMY
    cells: list[tuple[TextColumn, Callable[[Bucket], object]]] = [
        (TextColumn("n", right=True), lambda b: b.count),
        (TextColumn("alone", right=True), lambda b: unblocks.get(b.id, "")),
        (TextColumn("cause"), lambda b: b.certainty),
        (TextColumn("stage"), describe.marked_stage),
        (TextColumn("layer"), lambda b: b.layer if roomy else ""),
        (TextColumn("owner", least=8), lambda b: ",".join(b.owners)),
        (TextColumn("issue", least=12), _all_issues if roomy else describe.short_issues),
        (TextColumn("id", style="dim"), lambda b: b.short_id if width else b.id),
    ]
    # Uncut, a long title would push the columns after it out of line.
    cells.insert(
        5 if width else len(cells), (TextColumn("bucket", least=36), describe.marked_title)
    )
    print_table([column for column, _ in cells], ([cell(b) for _, cell in cells] for b in shown))


def _all_issues(bucket: Bucket) -> str:
    return ",".join(map(str, bucket.issues))


def _stages(typed: list[str] | None) -> tuple[str, ...]:
    return tuple(one_of(name, STAGES, "stage") for text in typed or () for name in text.split(","))
