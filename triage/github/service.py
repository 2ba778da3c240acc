"""What the command line and the TUI ask of GitHub. Nothing here prints."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from runner.errors import InputError
from triage import issue_map as issue_maps
from triage.buckets import Bucket
from triage.github import access, map_edits, revising
from triage.github.applying import SyncResult, apply
from triage.github.client import Client
from triage.github.describe import duplicate_line
from triage.github.errors import GitHubError
from triage.github.known import known_issues, remember
from triage.github.plan import Plan
from triage.github.planning import sync
from triage.github.planning.diagnostics import Diagnostics
from triage.github.planning.filing import filing_for, repo_for
from triage.github.planning.fixes import check_fixes
from triage.github.planning.inputs import SyncInputs, SyncOptions
from triage.github.planning.tracker_view import tracker_view
from triage.github.region import MAX_BODY
from triage.github.render.tracker import render_tracker
from triage.github.tracked_runs import Feeds
from triage.github.views import IssueFiles
from triage.issue_map import IssueMap
from triage.issue_map.names import distinct, parse_repo
from triage.snapshots import Snapshot, find_snapshot
from triage.text.privacy import Scrubber
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.github.transport import Pace

__all__ = [
    "Client",
    "Plan",
    "SyncOptions",
    "SyncResult",
    "apply",
    "connect",
    "plan_filing",
    "plan_sync",
    "preview_markdown",
    "skip_duplicates",
]

MAX_URL = 1000


def connect(
    notify: Callable[[str], None] | None = None, pace: "Pace | None" = None
) -> Client | None:
    """None if there is no token. Contacts nothing yet. `notify` hears of every long wait."""
    if (token := access.find_token()) is None:
        return None
    from triage.github.transport import Pace, Transport

    return Client(Transport(access.api_url(), token, pace or Pace(), notify or (lambda _: None)))


def preview_markdown(workspace: Workspace, options: SyncOptions | None = None) -> str:
    """Each tracker's region, or one for the latest snapshot, with last known states. Offline."""
    options = _checked(workspace, options)
    latest = find_snapshot(workspace, options.snapshot)
    inputs = _inputs(workspace, issue_maps.load(workspace), options)
    pages = [(inputs.feeds.of_tracker(t), t.layout, t.night) for t in inputs.issue_map.trackers]
    whole = {feed.suite for feed in inputs.feeds.by_key.values() if feed.current.whole}
    if not pages and not options.snapshot and len(whole) > 1:
        pages = [(inputs.feeds.of_night(), "table", True)]
    elif not pages:
        suite = [f for f in inputs.feeds.by_key.values() if f.suite == latest.info.suite]
        pages = [(inputs.feeds.without_experiments(suite), "table", False)]
    tracked = {feed.key: feed for feeds, *_ in pages for feed in feeds}
    inputs = replace(inputs, seen=known_issues(workspace), tracked=tracked)
    plan = Plan(open_but_passing=sync.open_but_passing(inputs))
    views = (
        tracker_view(inputs, plan, feeds, layout, options.logs_url, night)
        for feeds, layout, night in pages
    )
    return "\n\n---\n\n".join(render_tracker(v, inputs.issues, MAX_BODY - 3000) for v in views)


def plan_sync(workspace: Workspace, client: Client, options: SyncOptions | None = None) -> Plan:
    """Reads GitHub, and keeps what it saw for `known.known_issues`."""
    options = _checked(workspace, options)
    issue_map = issue_maps.load(workspace)
    client.transport.start_job()
    found = sync.read_github(workspace, client, issue_map, options.read_all)
    if relinks := sync.relinks_in(found):
        issue_map = map_edits.relink(relinks).preview(workspace)
    inputs = replace(_inputs(workspace, issue_map, options, client), seen=found.by_present_name())
    if checked := check_fixes(inputs, client):
        remember(workspace, sync.as_kept(checked, inputs.managed))
        inputs = replace(inputs, seen={**inputs.seen, **{issue.ref: issue for issue in checked}})
    plan = sync.make_plan(inputs, client, found.errors)
    return replace(plan, relinks=relinks, notes=[*found.notes, *plan.notes])


def plan_filing(
    workspace: Workspace,
    client: Client | None,
    snapshot: Snapshot,
    bucket: Bucket,
    *,
    repo: str | None = None,
    reproducer: IssueFiles | None = None,
    logs_url: str = "",
    title: str | None = None,
    labels: Sequence[str] = (),
) -> Plan:
    """With no client the plan has the draft, but no duplicates, and can't be applied."""
    title = None if title is None else revising.parse_title(title)
    labels = revising.parse_labels(labels)
    options = _checked(workspace, SyncOptions(snapshot.id, logs_url))
    inputs = _inputs(workspace, issue_maps.load(workspace), options, client)
    diagnostics = Diagnostics()
    plan = Plan(notes=diagnostics.notes, authors=inputs.issue_map.sync.authors)
    if managed := inputs.issue_map.decisions(bucket.id).managed:
        plan.notes.append(f"{bucket.id} has its issue already: {managed}")
        return plan
    if not bucket.failures:
        raise InputError(f"{bucket.id} has no failures in snapshot {snapshot.id!r}")
    repo = parse_repo(repo) if repo is not None else repo_for(inputs.issue_map, bucket)
    if not repo:
        plan.notes.append(f"no [[route]] gives a repository for layer {bucket.layer}; use --repo")
    elif client:
        client.transport.start_job()
    plan.notes += [f"{bucket.id} is linked to {ref} already" for ref in bucket.issues]
    feeds = [feed for feed in inputs.feeds.by_key.values() if feed.current.id == snapshot.id]
    try:
        reader = client if repo else None
        filing = filing_for(inputs, diagnostics, reader, feeds, bucket, repo or "", reproducer)
    except GitHubError as error:
        raise GitHubError(f"{repo}: {error}", error.status) from error
    if (edited := revising.with_edits(workspace, filing)) is not filing:
        plan.notes.append("this is the draft as it was edited; empty it in the editor to undo that")
    if (title or labels) and not edited.flaw:
        old = revising.DraftText.of(edited)
        new = revising.DraftText(title or old.title, distinct([*old.labels, *labels]), old.text)
        edited = revising.revised(edited, new)
    plan.filings = [edited]
    return plan


def skip_duplicates(plan: Plan) -> None:
    """Leaves out each new issue that may have one."""
    doubtful = [f for f in plan.filings if f.duplicates or not (f.searched or f.existing)]
    plan.filings = [filing for filing in plan.filings if filing not in doubtful]
    for filing in doubtful:
        if not filing.duplicates:
            plan.problems.append(f"not filing {filing.title}: duplicates could not be looked for")
            continue
        plan.notes.append(f"not filing {filing.title}: `triage link` a duplicate, or file anyway")
        plan.notes += map(duplicate_line, filing.duplicates)


def _checked(workspace: Workspace, options: SyncOptions | None) -> SyncOptions:
    options = options or SyncOptions()
    url = options.logs_url.strip()
    if url and (len(url) > MAX_URL or not re.fullmatch(r"[a-zA-Z][\w+.-]*://\S+", url)):
        raise InputError("--logs-url must be an address, such as https://ci.example.com/runs/7")
    snapshot = find_snapshot(workspace, options.snapshot)  # Also fails if there is none at all.
    return replace(options, logs_url=url, snapshot=snapshot.id if options.snapshot else None)


def _inputs(
    workspace: Workspace, issue_map: IssueMap, options: SyncOptions, client: Client | None = None
) -> SyncInputs:
    scrubber = Scrubber.here(workspace.root, *([client.transport.token] if client else []))
    chosen = find_snapshot(workspace, options.snapshot) if options.snapshot else None
    return SyncInputs(issue_map, Feeds(workspace, issue_map, scrubber, chosen), scrubber, options)
