"""The plan for a whole sync: read GitHub once, then decide from what was read."""

import dataclasses
import shlex
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from triage.github.client import Client
from triage.github.errors import RegionError
from triage.github.hearing import hear
from triage.github.issue import IssueState
from triage.github.issue_reader import IssuesRead, read_issues
from triage.github.known import known_issues, remember
from triage.github.lifecycle import all_passing
from triage.github.linked_issues import awaiting_compiler, closed_but_failing
from triage.github.plan import Plan, Relink
from triage.github.planning.diagnostics import Diagnostics
from triage.github.planning.filing import plan_auto_filings
from triage.github.planning.inputs import SyncInputs, managed_issues
from triage.github.planning.managed import plan_managed
from triage.github.planning.trackers import choose_feeds, plan_tracker
from triage.github.replies import unanswered
from triage.issue_map import IssueMap, IssueRef
from triage.workspace import Workspace


def read_github(
    workspace: Workspace, client: Client, issue_map: IssueMap, read_all: bool
) -> IssuesRead:
    trackers = list(dict.fromkeys(tracker.ref for tracker in issue_map.trackers))
    linked = {ref for bucket in issue_map.buckets for ref in bucket.issues}
    managed = managed_issues(issue_map)
    found = read_issues(
        client, known_issues(workspace), trackers, linked, managed, read_all=read_all
    )
    hear(client, found, managed, issue_map.sync.authors, read_all=read_all)
    remember(workspace, as_kept(found.by_present_name().values(), managed), only=True)
    return found


def as_kept(issues: Iterable[IssueState], managed: Container[IssueRef]) -> Iterator[IssueState]:
    return (issue if issue.ref in managed else replace(issue, body=None) for issue in issues)


def relinks_in(found: IssuesRead) -> list[Relink]:
    return [
        Relink(ref, found.originals[ref].ref, "duplicate")
        if ref in found.originals
        else Relink(ref, issue.ref, "moved")
        for ref, issue in found.issues.items()
        if ref in found.originals or issue.ref != ref
    ]


def make_plan(inputs: SyncInputs, client: Client, errors: Mapping[IssueRef, str]) -> Plan:
    """`inputs` has the map as it will be once the relinks are made. `errors` are from reading."""
    issue_map, seen, diagnostics = inputs.issue_map, inputs.seen, Diagnostics()
    plan = Plan(issues=inputs.issues, authors=issue_map.sync.authors)
    plan.notes, plan.problems = diagnostics.notes, diagnostics.problems
    plan.problems += [f"{ref}: {error}" for ref, error in errors.items()]
    plan.problems += [_deleted(inputs, ref) for ref, i in seen.items() if i.label == "deleted"]
    readable = {r: i for r, i in seen.items() if r not in errors and i.label != "deleted"}
    trackers = {tracker.ref: tracker for tracker in reversed(issue_map.trackers)}
    if len(trackers) < len(issue_map.trackers):
        plan.notes.append("an issue is in two [[tracker]] tables; only the first counts")
    fed_trackers = [
        fed
        for issue in _writable(diagnostics, readable, trackers)
        if (fed := choose_feeds(inputs, diagnostics, trackers[issue.ref], issue))
    ]
    tracked = {feed.key: feed for fed in fed_trackers for feed in fed.feeds}
    inputs = dataclasses.replace(inputs, tracked=tracked)
    plan.notes += _unused_snapshots(inputs)
    for issue in _writable(diagnostics, readable, inputs.managed):
        with _reporting_damage(diagnostics, issue):
            if issue.ref in trackers:
                raise RegionError("it can't be both a tracker and a bucket's managed issue")
            if update := plan_managed(inputs, diagnostics, issue):
                plan.updates.append(update)
    _add_remarks(plan, inputs, diagnostics.refused)
    plan.open_but_passing = open_but_passing(inputs, diagnostics.refused)
    plan.filings = plan_auto_filings(inputs, diagnostics, client)
    for fed in fed_trackers:
        with _reporting_damage(diagnostics, fed.issue):
            if fed.writable and (rewrite := plan_tracker(inputs, plan, fed)):
                plan.trackers.append(rewrite)
    return plan


@contextmanager
def _reporting_damage(diagnostics: Diagnostics, issue: IssueState) -> Iterator[None]:
    try:
        yield
    except RegionError as error:
        diagnostics.problems.append(f"{issue.ref}: {error}")


def _writable(
    diagnostics: Diagnostics, readable: dict[IssueRef, IssueState], refs: Iterable[IssueRef]
) -> Iterable[IssueState]:
    for issue in (readable[ref] for ref in sorted(refs) if ref in readable):
        if issue.is_pull_request:
            diagnostics.problems.append(f"{issue.ref}: sync doesn't write to a pull request")
        else:
            yield issue


def _deleted(inputs: SyncInputs, ref: IssueRef) -> str:
    buckets = inputs.buckets_of.get(ref)
    how = f"unlink {buckets[0].id} {ref}" if buckets else f"track {ref} --remove"
    return f"{ref}: it was deleted; `triage {how}` forgets it"


def _unused_snapshots(inputs: SyncInputs) -> Iterator[str]:
    for feed in inputs.tracked.values():
        if unfinished := [s.id for s in feed.later if not s.info.finished and not s.info.partial]:
            yield f"snapshot {unfinished[-1]!r} is unfinished, so {feed.current.id!r} is used"
        if damaged := [s for s in feed.later if s.damage]:
            yield f"snapshot {damaged[-1].id!r} is damaged, so {feed.current.id!r} is used"
    chosen = inputs.options.snapshot
    if chosen and chosen not in {feed.current.id for feed in inputs.tracked.values()}:
        yield f"snapshot {chosen!r} feeds no tracker"
    elif not chosen and (why := _why_latest_is_unused(inputs)):
        yield why


def _why_latest_is_unused(inputs: SyncInputs) -> str | None:
    """Whoever has just run something expects to see it."""
    latest, feeds = inputs.feeds.latest, inputs.tracked.values()
    if (
        not latest
        or latest.damage
        or not feeds
        or any(feed.current.id == latest.id for feed in feeds)
    ):
        return None
    info, name = latest.info, f"the latest snapshot, {latest.id!r},"
    if not any(feed.suite == info.suite for feed in feeds):
        how = shlex.join(["--suite", info.suite])
        return f"{name} feeds no tracker; `triage track OWNER/REPO#N {how}` gives it one"
    if info.partial:
        return f"{name} is only part of its suite, so it is not used"
    if not any((feed.suite, feed.config) == (info.suite, info.config) for feed in feeds):
        why = "of a configuration that no tracker names" if info.finished else "unfinished"
        return f"{name} is {why}, so it is not used"
    return None


def _add_remarks(plan: Plan, inputs: SyncInputs, refused: Container[str]) -> None:
    """What each bucket's issues will say of it once the plan is carried out."""
    feeds, issues = inputs.tracked or inputs.feeds.by_key, plan.foreseen_issues
    trusted = [feed for key, feed in feeds.items() if key not in refused]
    closed: set[IssueRef] = set()
    replies = {}
    for bucket in (bucket for bucket in inputs.issue_map.buckets if not bucket.muted):
        if failing := any(bucket.id in feed.buckets() for feed in trusted):
            closed.update(closed_but_failing(bucket.issues, bucket.managed, issues))
            plan.fix_merged |= awaiting_compiler(bucket.issues, bucket.managed, issues)
        if reply := unanswered(bucket, issues, failing=failing):
            replies[reply.issue] = reply
    plan.closed_but_failing, plan.replies = sorted(closed), list(replies.values())


def open_but_passing(inputs: SyncInputs, refused: Container[str] = ()) -> list[IssueRef]:
    """One about to be closed is included, in case closing it fails."""
    found = {ref: inputs.standings_of(ref) for ref, i in inputs.issues.items() if i.label == "open"}
    return sorted(
        ref
        for ref, standings in found.items()
        if all_passing(standings) and not any(s.feed.key in refused for s in standings)
    )
