"""`triage diff`, `history` and `check`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from runner.errors import TriageError
from triage.cli import completion
from triage.cli.common import (
    JsonOption,
    SnapshotOption,
    print_json,
    snapshot_option,
    tell,
    tell_of_other_runs,
    workspace_of,
)
from triage.cli.progress import Indexing
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.history.index import Index

app = typer.Typer()

SuiteOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Look only at this suite's snapshots.")
]
ConfigOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Look only at this configuration's snapshots.")
]


@app.command()
def diff(
    context: typer.Context,
    old: Annotated[
        str | None,
        typer.Argument(
            metavar="OLD",
            help="A snapshot's id or folder. Default: NEW's baseline.",
            autocompletion=completion.snapshots,
        ),
    ] = None,
    new: Annotated[
        str | None,
        typer.Argument(
            metavar="NEW",
            help="Default: the newest whole snapshot, of OLD's kind if given.",
            autocompletion=completion.snapshots,
        ),
    ] = None,
    snapshot: Annotated[str | None, snapshot_option("Give NEW without giving OLD.")] = None,
    suite: SuiteOption = None,
    config: ConfigOption = None,
    full: Annotated[
        bool,
        typer.Option(
            "--full", help="Name every case. With --json, add buckets, shifts and versions."
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two snapshots, by case and by bucket, and what got slower.

    Examples:
      triage diff
      triage diff nightly-1224 nightly-1225 --json
    """
    from triage.history.as_json import case_json, diff_json
    from triage.history.choosing import diff_pair
    from triage.history.diff_text import diff_lines, outage_notice

    if new and snapshot:
        context.fail("give NEW or --snapshot, not both")
    workspace = workspace_of(context)
    index = _open_index(workspace)
    before, after = diff_pair(workspace, index, old, new or snapshot, suite, config)
    found = index.diff(before, after)
    if full or not as_json:
        found = index.with_shifts(found)
    if not as_json:
        _print(diff_lines(found, full=full))
    else:
        print_json(diff_json(found) if full else [case_json(change) for change in found.cases])
        if found.loss.outage:
            tell(outage_notice(found.loss))
    if not (old or new or snapshot or suite or config):
        tell_of_other_runs(workspace, after.id)
    if old is None and (baseline := index.baseline(after)).passed_over:
        last = baseline.passed_over[-1].id
        tell(f"\n{baseline.remark} To compare with {last}: triage diff {last} {after.id}")


@app.command()
def history(
    context: typer.Context,
    subject: Annotated[
        str,
        typer.Argument(
            metavar="CASE|BUCKET",
            help="A case's name, or a bucket's id or title.",
            autocompletion=completion.buckets_and_cases,
        ),
    ],
    snapshot: Annotated[
        str | None, snapshot_option("End at this snapshot, not at the latest.")
    ] = None,
    suite: SuiteOption = None,
    config: ConfigOption = None,
    full: Annotated[bool, typer.Option("--full", help="Give each snapshot its own line.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Show a case's or a bucket's timeline: first seen, last good, first bad, flips.

    A case's sizes and times are plotted too.

    Examples:
      triage history test_dequantizelinear_uint16
      triage history "failed to legalize onnx.Resize" --config rocm
    """
    from triage.history.as_json import timeline_json
    from triage.history.choosing import find_timeline, narrowed
    from triage.history.timeline_text import timeline_lines
    from triage.snapshots import find_snapshot

    workspace = workspace_of(context)
    index = _open_index(workspace)
    ends = [find_snapshot(workspace, snapshot)] if snapshot else index.snapshots
    timeline = find_timeline(index, subject, narrowed(workspace, ends, suite, config))
    timeline = index.with_figures(timeline, full=full)
    if as_json:
        print_json(timeline_json(timeline))
    else:
        _print(timeline_lines(timeline, full=full))


@app.command()
def check(
    context: typer.Context,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="SNAPSHOT",
            help="A snapshot's id or folder, or `previous` for the last whole one of the same "
            "suite and configuration outside an outage. `@previous` means that even if a snapshot "
            "is named `previous`.",
            autocompletion=completion.snapshots,
        ),
    ] = None,
    snapshot: SnapshotOption = None,
    allow_missing: Annotated[
        bool,
        typer.Option(
            "--allow-missing", help="Accept that some cases are absent, as after -k or in a shard."
        ),
    ] = False,
    accept: Annotated[
        bool,
        typer.Option("--accept", help="End an outage: take this run's drop for the new normal."),
    ] = False,
    slowdowns: Annotated[
        list[str] | None,
        typer.Option(
            metavar="MEASURE[=N%]",
            help="Fail too if this grew, by over N% if given; repeatable. One of all, dispatches, "
            "transient-memory, size, inference-time, compile-time, compile-memory and run-memory.",
        ),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Exit with status 1 if a case regressed, failed at an earlier stage, or stopped running.

    Known failures pass. Flakes, slowdowns and newly passing cases are reported.

    Examples:
      triage check --baseline release-3.14
      triage check --baseline previous
      triage check --baseline previous --slowdowns dispatches --slowdowns size=2%
      triage check --accept
    """
    from triage.history.as_json import unjudged_json, verdict_json
    from triage.history.choosing import (
        PREVIOUS,
        acceptance,
        find_baseline,
        means_previous,
        narrowed,
    )
    from triage.history.diff_text import verdict_lines
    from triage.history.figures.limits import limit_warnings, parse_limits
    from triage.history.gate import judge
    from triage.snapshots import named_snapshot

    if baseline is None and not accept:
        context.fail("Missing option '--baseline'.")
    limits = parse_limits(slowdowns or ())
    workspace = workspace_of(context)
    index = _open_index(workspace)
    new = (
        named_snapshot(workspace, snapshot)
        if snapshot
        else narrowed(workspace, index.snapshots)[-1]
    )
    if not snapshot:
        tell_of_other_runs(workspace, new.id)
    if accept:
        if edit := acceptance(index, new):
            edit.save(workspace)
            index = _open_index(workspace)
        else:
            tell(f"{new.id} is in no outage, so there is nothing to accept.")
            if baseline is None:
                if as_json:
                    print_json(unjudged_json(new.id))
                return
    old = find_baseline(workspace, index, baseline or PREVIOUS, new)
    automatic = old is not None and means_previous(index, baseline or PREVIOUS, new)
    if automatic and (remark := index.baseline(new).remark):
        tell(remark)
    if old is None and new.damage:
        raise TriageError(f"{new.id} is damaged, so it can't pass")
    if old is None or (automatic and new.whole and index.issue_map.accepts(old.info, new.info)):
        accepted = "accepted as the new normal: later runs are checked against it"
        first = "the first of its suite and configuration: nothing to check it against"
        tell(f"{new.id} is {accepted if old else first}.")
        if as_json:
            print_json(unjudged_json(new.id))
        return
    found = index.with_shifts(index.diff(old, new))
    for warning in limit_warnings(limits, old, new, found.too_soon):
        tell(f"warning: {warning}")
    verdict = judge(found, allow_missing=allow_missing, limits=limits)
    if as_json:
        print_json(verdict_json(verdict))
    else:
        _print(verdict_lines(verdict))
    if not verdict.passed:
        if new.info.partial and judge(found, allow_missing=True).blocking != verdict.blocking:
            tell(f"{new.id} is partial. To judge only the cases that it ran, add --allow-missing.")
        raise typer.Exit(1)


def _open_index(workspace: Workspace) -> "Index":
    from triage.history.index import open_index

    return open_index(workspace, observer=Indexing())


def _print(lines: Iterable[str]) -> None:
    print("\n".join(lines), flush=True)
