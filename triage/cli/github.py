"""Trackers, bucket issues, and keeping them current."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from msgspec.structs import replace

from runner.errors import InputError, TriageError
from triage import issue_map
from triage.buckets import Bucket
from triage.buckets.lookup import Lookup
from triage.cli.common import (
    JsonOption,
    SnapshotOption,
    print_json,
    snapshot_option,
    tell,
    workspace_of,
)
from triage.cli.filters import BucketOrFilter, ChosenBuckets, choose
from triage.cli.preview import YesOption, go_ahead
from triage.cli.terminal import at_a_terminal, echo
from triage.inbox import read_inbox
from triage.issue_map import IssueRef, edits, journal
from triage.issue_map.names import parse_repo
from triage.snapshots import Snapshot, latest_whole, list_snapshots
from triage.text import one_line, plural
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.github.service import Client, Plan

app = typer.Typer()

ApplyOption = Annotated[bool, typer.Option("--apply", help="Do it, rather than show the plan.")]
LogsOption = Annotated[str, typer.Option(metavar="URL", help="Where this run's logs are.")]

_DIFF_STYLES = {"+++": "bold", "---": "bold", "@@": "cyan", "+": "green", "-": "red"}


@app.command()
def track(
    context: typer.Context,
    issue: Annotated[
        str, typer.Argument(metavar="OWNER/REPO#N", help="With --create, only OWNER/REPO.")
    ],
    suite: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its suite, if not the latest snapshot's.")
    ] = None,
    night: Annotated[
        bool, typer.Option("--night", help="Show every suite, as `triage overview` does.")
    ] = False,
    config: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Show only these, side by side.")
    ] = None,
    layout: Annotated[
        str | None, typer.Option(metavar="NAME", help="table (the default), checklist or models.")
    ] = None,
    create: Annotated[bool, typer.Option("--create", help="Open a new issue for it.")] = False,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="With --create.")] = None,
    remove: Annotated[
        bool, typer.Option("--remove", help="Stop syncing it. The issue stays as it is.")
    ] = False,
) -> None:
    """Register a tracking issue for `triage sync` to keep current, or change its settings.

    Example: triage track acme/compiler#812 --config cpu --config rocm
    """
    from triage.github import map_edits, tracking

    workspace = workspace_of(context)
    if remove and (create or suite or night or config or layout):
        raise InputError("--remove takes no other option")
    if suite and night:
        raise InputError("give --suite or --night, not both")
    if title is not None and not (create and title.strip()):
        raise InputError("--title names the issue that --create opens, and can't be blank")
    ref = tracking.unnumbered(parse_repo(issue)) if create else _existing_issue(issue)
    if remove:
        if not map_edits.remove_tracker(ref).save(workspace):
            raise InputError(f"{ref} is not a tracker")
        return tell(f"No longer tracking {ref}.")
    tracker, warnings = tracking.new_tracker(workspace, ref, suite, config or (), layout, night)
    for warning in warnings:
        tell(f"warning: {one_line(warning)}")
    if create:
        ref = tracking.create_tracker_issue(workspace, _client(), tracker, title)
        tracker = replace(tracker, issue=str(ref))
        print(ref)
    map_edits.add_tracker(tracker).save(workspace)
    fed = f" with suite {one_line(tracker.suite)}" if tracker.suite else ""
    fed = " with the whole night" if tracker.night else fed
    return tell(f"Tracking {ref}{fed}. `triage sync` shows what would be written.")


@app.command()
def file(
    context: typer.Context,
    bucket: BucketOrFilter,
    terms: Annotated[
        list[str] | None, typer.Argument(metavar="[FILTER]...", help="More of the filter.")
    ] = None,
    apply: ApplyOption = False,
    repo: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO", help="Where, if not by the routes.")
    ] = None,
    reproducer: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A small reproducer: a file or a folder.")
    ] = None,
    title: Annotated[
        str | None, typer.Option(metavar="TEXT", help="In place of the draft's title.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Besides the route's; repeatable.")
    ] = None,
    edit: Annotated[
        bool, typer.Option("--edit", help="Edit it in $EDITOR. Edits are kept until it is filed.")
    ] = False,
    skip_duplicates: Annotated[
        bool, typer.Option("--skip-duplicates", help="File nothing that has a likely duplicate.")
    ] = False,
    logs_url: LogsOption = "",
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
    yes: YesOption = False,
) -> None:
    """Draft a bucket's issue and list likely duplicates. With --apply, file and link it.

    Examples:
      triage file onnx.Resize --repo llvm/torch-mlir --apply
      triage file layer:torch-mlir owner:me --skip-duplicates
    """
    from triage.github import revising, service
    from triage.github.reproducing import read_reproducer

    workspace = workspace_of(context)
    lookup = Lookup(workspace, snapshot)
    chosen = _unfiled(lookup, choose(lookup, [bucket, *(terms or ())]), bool(terms))
    if chosen.buckets[1:] and (title or reproducer):
        raise InputError(
            f"--title and --reproducer are for one bucket; {len(chosen.buckets):,} fit"
        )
    failing = [_failing_bucket(lookup, snapshot, found) for found in chosen.buckets]
    small = read_reproducer(reproducer) if reproducer else None
    client = _client() if apply else service.connect(tell)
    if chosen.filter and not as_json:
        chosen.show()
    plan = service.Plan(authors=lookup.issue_map.sync.authors)
    for run, found in failing:
        one = service.plan_filing(
            workspace,
            client,
            run,
            found,
            repo=repo,
            reproducer=small,
            logs_url=logs_url,
            title=title,
            labels=label or (),
        )
        if apply and any(not filing.repo for filing in one.filings):
            raise InputError(one.notes[0])
        plan.filings += one.filings
        plan.notes += [note for note in one.notes if note not in plan.notes]
    if client is None:
        plan.notes.append("there is no GitHub token, so duplicates were not looked for")
    if skip_duplicates:
        service.skip_duplicates(plan)
    elif apply:
        _offer_duplicates(workspace, plan, ask=not as_json)
    if edit:
        plan.filings = [f if f.existing else revising.edit(workspace, f) for f in plan.filings]
    if flaw := next((filing.flaw for filing in plan.filings if filing.flaw), None):
        raise InputError(flaw)
    if not (chosen.filter and apply and plan.filings):
        return _finish(workspace, client if apply else None, plan, as_json, as_diff=False)
    issues = plural(len(plan.filings), "issue")
    go_ahead(f"File {issues}?", dry_run=False, yes=yes or as_json, default=False)
    with journal.as_one_step(f"link the {issues} filed for {chosen.filter}"):
        return _finish(workspace, client, plan, as_json, as_diff=False)


@app.command()
def sync(
    context: typer.Context,
    apply: ApplyOption = False,
    logs_url: LogsOption = "",
    force: Annotated[
        bool, typer.Option("--force", help="Sync even a snapshot that looks wrong or old.")
    ] = False,
    read_all: Annotated[
        bool, typer.Option("--read-all", help="Read every linked issue, to find all transfers.")
    ] = False,
    plan_only: Annotated[
        bool, typer.Option("--plan", help="Show the plan for linked issues even with no tracker.")
    ] = False,
    snapshot: Annotated[
        str | None, snapshot_option("Use it in place of the newest whole one.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show what would change on GitHub. With --apply, update trackers, issues and owners.

    With no token or no tracker, prints the tracker's Markdown and contacts nothing.

    Example: triage sync --apply --logs-url https://ci.example.com/runs/7
    """
    from triage.github import describe, service

    workspace = workspace_of(context)
    options = service.SyncOptions(snapshot, logs_url, force, read_all)
    decisions = issue_map.load(workspace)
    linked = any(bucket.issues for bucket in decisions.buckets)
    if apply and plan_only:
        raise InputError("give --plan or --apply, not both")
    client: Client | None
    if apply or plan_only:
        if not (decisions.trackers or linked):
            raise InputError("nothing to sync: add a tracker with `triage track OWNER/REPO#N`")
        client = _client()
    elif not (decisions.trackers and (client := service.connect(tell))):
        markdown = service.preview_markdown(workspace, options)
        if as_json:
            print_json(describe.as_json(service.Plan()) | {"markdown": markdown})
        else:
            print(markdown, flush=True)
        return tell(_why_offline(bool(decisions.trackers), linked))
    plan = service.plan_sync(workspace, client, options)
    for line in describe.duplicates(plan) if apply else ():
        tell(line)
    return _finish(workspace, client if apply else None, plan, as_json)


def _unfiled(lookup: Lookup, chosen: ChosenBuckets, several_words: bool) -> ChosenBuckets:
    """A filter files nothing that has an issue, or that only an outage has."""
    if not chosen.filter:
        if several_words:
            raise InputError("give one bucket, or a filter; put quotes round the words of a title")
        return chosen
    outage = {item.bucket.id for item in read_inbox(lookup) if item.in_outage}
    left = [b for b in chosen.buckets if not (b.issues or b.id in outage)]
    if skipped := len(chosen.buckets) - len(left):
        tell(f"Passing over {plural(skipped, 'bucket')} with an issue, or only in an outage.")
    return chosen._replace(buckets=left)


def _failing_bucket(lookup: Lookup, snapshot: str | None, found: Bucket) -> tuple[Snapshot, Bucket]:
    """It may be from another suite or configuration, but not one that has stopped failing."""
    board, bucket = lookup.last_failing(found)
    run = (board or lookup.require_board()).snapshot
    newest = latest_whole(list_snapshots(lookup.workspace), run.info.suite, run.info.config)
    if not (snapshot or bucket.managed) and newest and newest.info.time > run.info.time:
        raise InputError(
            f"{bucket.id} has no failures in {newest.id!r}; --snapshot {run.id} files it anyway"
        )
    return run, bucket


def _offer_duplicates(workspace: Workspace, plan: "Plan", ask: bool) -> None:
    """A person at a terminal may link one instead. A script only hears of them."""
    from triage.github.describe import duplicate_line

    ask = ask and at_a_terminal()
    for filing in list(plan.filings):
        for like in filing.duplicates:
            tell(duplicate_line(like))
        if not (ask and filing.bucket):
            continue
        for ref in (like.issue.ref for like in filing.duplicates):
            if typer.confirm(f"Link {ref} instead of filing?", default=None):
                edits.set_issues(filing.bucket, [ref]).save(workspace)
                plan.filings.remove(filing)
                tell(f"Linked {filing.bucket.id} to {ref}. `triage undo` takes it back.")
                if not plan.filings:
                    raise typer.Exit
                break


def _existing_issue(text: str) -> IssueRef:
    try:
        return IssueRef.parse(text)
    except InputError as error:
        raise InputError(f"{error}; or give OWNER/REPO and --create") from None


def _client() -> "Client":
    from triage.github import access, service

    if (client := service.connect(tell)) is None:
        raise TriageError(access.NO_TOKEN)
    return client


def _why_offline(tracked: bool, linked: bool) -> str:
    from triage.github.access import NO_TOKEN

    if tracked:
        return f"This is only a preview, as there is {NO_TOKEN}."
    also = " `triage sync --plan` shows what would change in the linked issues." * linked
    return f"This is only a preview: `triage track OWNER/REPO#N` gives it an issue.{also}"


def _finish(
    workspace: Workspace, client: "Client | None", plan: "Plan", as_json: bool, as_diff: bool = True
) -> None:
    """Show the plan or, with a client, apply it."""
    from triage.github import describe, service

    outcome = None
    if client:
        outcome = service.apply(workspace, client, plan, tell if as_json else echo)
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            describe.add_to_job_summary(Path(summary), plan, outcome)
    if as_json:
        print_json(describe.as_json(plan, outcome))
    elif outcome:
        idle = [] if outcome.done or outcome.problems else ["Nothing to change."]
        for line in (*idle, *describe.remarks(plan), *outcome.notes):
            echo(line)
    else:
        styles = _DIFF_STYLES.items() if as_diff else ()
        for line in describe.describe(plan, as_diff=as_diff).split("\n"):
            echo((line, next((style for start, style in styles if line.startswith(start)), "")))
    sys.stdout.flush()  # In a CI log, what follows would land in the middle of a line.
    if not (outcome or as_json or plan.empty):
        tell("Nothing was written. Add --apply to do this.")
    for problem in (problems := (outcome or plan).problems):
        tell(f"error: {one_line(problem)}")
    if problems:
        raise typer.Exit(1)
