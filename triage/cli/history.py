"""`triage diff`, `history` and `check`."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated

import typer

from triage.cli import completion
from triage.cli.common import (
    JsonOption,
    SnapshotOption,
    print_json,
    snapshot_option,
    tell,
    workspace_of,
)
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

_PROGRESS_EVERY = 50


@app.command()
def diff(
    context: typer.Context,
    old: Annotated[
        str | None,
        typer.Argument(
            metavar="OLD",
            help="A snapshot's id or folder. Default: the whole one before NEW.",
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
        typer.Option("--full", help="Name every case. With --json, add buckets and tool versions."),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what changed between two snapshots, by case and by bucket.

    Examples:
      triage diff
      triage diff nightly-1224 nightly-1225 --json
    """
    from triage.history.as_json import case_json, diff_json
    from triage.history.choosing import diff_pair, sound_predecessor
    from triage.history.diff_text import diff_lines, mass_failure_notice

    if new and snapshot:
        context.fail("give NEW or --snapshot, not both")
    workspace = workspace_of(context)
    index = _open_index(workspace)
    before, after = diff_pair(workspace, index.snapshots, old, new or snapshot, suite, config)
    found = index.diff(before, after)
    if not as_json:
        _print(diff_lines(found, full=full))
    else:
        print_json(diff_json(found) if full else [case_json(change) for change in found.cases])
        if found.mass_failure:
            tell(mass_failure_notice(found))
    if old is None and (sound := sound_predecessor(index, after)) and sound.id != before.id:
        tell(
            f"\n{before.id} was a mass failure. To look past it: triage diff {sound.id} {after.id}"
        )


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
    if as_json:
        print_json(timeline_json(timeline))
    else:
        _print(timeline_lines(timeline, full=full))


@app.command()
def check(
    context: typer.Context,
    baseline: Annotated[
        str,
        typer.Option(
            metavar="SNAPSHOT",
            help="A snapshot's id or folder, or `previous` for the last whole one of the same "
            "suite and configuration that was not a mass failure.",
            autocompletion=completion.snapshots,
        ),
    ],
    snapshot: SnapshotOption = None,
    allow_missing: Annotated[
        bool,
        typer.Option(
            "--allow-missing", help="Accept that some cases are absent, as after -k or in a shard."
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Exit with status 1 if a case regressed, failed at an earlier stage, or stopped running.

    Known failures pass. Flakes and newly passing cases are reported.

    Examples:
      triage check --baseline release-3.14
      triage check --baseline previous
    """
    from triage.history.as_json import unjudged_json, verdict_json
    from triage.history.choosing import find_baseline, narrowed
    from triage.history.diff_text import verdict_lines
    from triage.history.gate import judge
    from triage.snapshots import named_snapshot

    workspace = workspace_of(context)
    index = _open_index(workspace)
    new = (
        named_snapshot(workspace, snapshot)
        if snapshot
        else narrowed(workspace, index.snapshots)[-1]
    )
    old = find_baseline(workspace, index, baseline, new)
    if old is None:
        tell(f"{new.id} is the first of its suite and configuration: nothing to check it against.")
        if as_json:
            print_json(unjudged_json(new.id))
        return
    verdict = judge(index.diff(old, new), allow_missing=allow_missing)
    if as_json:
        print_json(verdict_json(verdict))
    else:
        _print(verdict_lines(verdict))
    if not verdict.passed:
        if new.info.partial and not allow_missing and any(not c.new for c in verdict.blocking):
            tell(f"{new.id} is partial. To judge only the cases that it ran, add --allow-missing.")
        raise typer.Exit(1)


def _open_index(workspace: Workspace) -> "Index":
    from triage.history.index import open_index

    def progress(done: int, total: int) -> None:
        if total >= _PROGRESS_EVERY and done % _PROGRESS_EVERY == 0:
            tell(f"indexing snapshots: {done:,} of {total:,}")

    return open_index(workspace, progress=progress)


def _print(lines: Iterable[str]) -> None:
    print("\n".join(lines), flush=True)
