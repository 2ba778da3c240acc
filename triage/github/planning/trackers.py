"""Which runs a tracker may show, and whether it needs writing."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from runner.errors import InputError
from triage.github.errors import RegionError
from triage.github.issue import IssueState, MergedFix
from triage.github.linked_issues import awaiting_compiler, shown_owners
from triage.github.owners import canonical
from triage.github.plan import Plan, TrackerUpdate
from triage.github.planning.diagnostics import Diagnostics
from triage.github.planning.inputs import SyncInputs
from triage.github.planning.tracker_view import tracker_view, with_filed
from triage.github.region import Region, neutralised
from triage.github.render.tracker import render_tracker
from triage.github.state import Link, Shown, TrackerState, digest
from triage.github.tracked_runs import Feed
from triage.github.views import TrackerRow, TrackerView
from triage.issue_map import IssueRef
from triage.issue_map.github_schema import Tracker

MAX_RECORDED_LINKS = 600  # About 20,000 characters.


@dataclass(frozen=True)
class TrackerFeeds:
    tracker: Tracker
    issue: IssueState
    state: TrackerState
    feeds: list[Feed]  # They count for the bucket issues, even if the tracker can't be written.
    writable: bool


def choose_feeds(
    inputs: SyncInputs, diagnostics: Diagnostics, tracker: Tracker, issue: IssueState
) -> TrackerFeeds | None:
    """Settle a tracker's feeds, or report why it can't be synced."""
    state, damaged = TrackerState(), False
    try:
        state = Region.find(issue.body or "").state_as(TrackerState) or state
    except RegionError as error:
        diagnostics.problems.append(f"{issue.ref}: {error}")
        damaged = True
    try:
        feeds = inputs.feeds.of_tracker(tracker, state.runs)
    except InputError as error:
        diagnostics.problems.append(f"{issue.ref}: {error}")
        return None
    objections = {} if inputs.options.force else _objections(tracker, feeds, state.runs)
    if tracker.night and not inputs.options.force:
        # An outage is the night's news, so it is shown. It still feeds no bucket's issue.
        for feed, run in zip(feeds, inputs.feeds.night(feeds).runs, strict=True):
            shown = state.runs.get(feed.key)
            if run.past.outage and not (shown and feed.time < shown.time):
                objections.pop(feed.key, None)
                diagnostics.set_aside(feed.key)
    for key, why in objections.items():
        diagnostics.refused.add(key)
        diagnostics.refuse(str(issue.ref), why)
    return TrackerFeeds(tracker, issue, state, feeds, not (damaged or objections))


def plan_tracker(inputs: SyncInputs, plan: Plan, fed: TrackerFeeds) -> TrackerUpdate | None:
    """It shows what the rest of `plan` brings about. Raises `RegionError` if that can't fit."""
    runs = {feed.key: feed.shown for feed in fed.feeds}
    logs_url = inputs.options.logs_url or (fed.state.logs if runs == fed.state.runs else "")
    view = tracker_view(inputs, plan, fed.feeds, fed.tracker.layout, logs_url, fed.tracker.night)
    filed = {f.bucket.id: IssueRef(f.repo, 0) for f in plan.filings if f.bucket}
    update = TrackerUpdate(fed.issue, view, runs, "", inputs.options.force)
    body = tracker_body(update, fed.issue, filed, plan.foreseen_issues)
    return None if body is None else TrackerUpdate(fed.issue, view, runs, body, update.rewrite)


def tracker_body(
    update: TrackerUpdate,
    tracker: IssueState,
    filed: Mapping[str, IssueRef],
    issues: Mapping[IssueRef, IssueState],
) -> str | None:
    """The new body, or None if nothing has changed that warrants a write."""
    view = with_filed(update.view, filed)
    region = Region.find(tracker.body or "")
    old = region.state_as(TrackerState) or TrackerState()
    rows = {row.key: _row_facts(row, view, issues) for row in (*view.rows, *view.unshown)}
    state = TrackerState(
        filed=old.filed,
        facts=_facts(view, rows),
        past={row.key: rows[row.key] for row in view.rows if not row.count},
        runs=update.runs,
        logs=view.logs_url,
        known_at=int(min((issue.known_at for issue in issues.values()), default=0)),
        links=_links(issues),
        fixes=_fixes(view, issues),
    )
    # A row that merely ages out is no news, and neither is tonight's link to the logs.
    current = (
        region.untouched
        and old.facts == state.facts
        and state.past.keys() <= old.past.keys()
        and all(rows.get(key, facts) == facts for key, facts in old.past.items())
        and bool(old.logs or not state.logs)
        and all(
            run.time >= old.runs[key].time for key, run in state.runs.items() if key in old.runs
        )
    )
    if current and not update.rewrite:
        return None
    if region.room_for_text(state) < region.room_for_text(replace(state, links={}, fixes={})) / 2:
        # They only spare requests; what people read comes first.
        state = replace(state, links={}, fixes={})
    text = render_tracker(view, issues, region.room_for_text(state))
    return None if current and neutralised(text) == region.text else region.filled(text, state)


def _objections(tracker: Tracker, feeds: list[Feed], shown: Mapping[str, Shown]) -> dict[str, str]:
    objections = {f.key: why for f in feeds if (why := f.objection(shown.get(f.key)))}
    if not tracker.configs:
        suites = {
            key.rpartition("/")[0] for key in (shown if tracker.night else (f.key for f in feeds))
        }
        for key in sorted(shown.keys() - {feed.key for feed in feeds}):
            if key.rpartition("/")[0] in suites:
                objections[key] = f"it shows {key!r}, of which there is no snapshot here"
    return objections


def _row_facts(row: TrackerRow, view: TrackerView, issues: Mapping[IssueRef, IssueState]) -> str:
    links = [
        (ref.key, issues[ref].label, issues[ref].is_open and ref in view.passing)
        if ref in issues
        else ref.key
        for ref in row.issues
    ]
    fixes = awaiting_compiler(row.issues, row.managed, issues).values() if row.count else ()
    return digest(canonical(shown_owners(row, issues)), links, *fixes)


def _facts(view: TrackerView, rows: Mapping[str, str]) -> str:
    return digest(
        view.layout,
        [(column.run.setup, column.funnel) for column in view.columns],
        [(r.title, r.stage, r.cases, r.note, r.muted, rows[r.key]) for r in view.rows if r.count],
        view.models,
        *((row.key, row.causes) for row in view.rows if row.causes),
        *(row.key for row in view.rows if row.elsewhere or row.caution.startswith("proved")),
        *([view.notices, [(r.in_outage, r.marks) for r in view.rows if r.count]] * view.night),
    )


def _fixes(view: TrackerView, issues: Mapping[IssueRef, IssueState]) -> dict[str, MergedFix]:
    refs = sorted({ref for row in view.rows if row.count for ref in row.issues if ref in issues})
    return {str(ref).lower(): fix for ref in refs if (fix := issues[ref].fix)}


def _links(issues: Mapping[IssueRef, IssueState]) -> dict[str, dict[int, Link]]:
    links: dict[str, dict[int, Link]] = defaultdict(dict)
    for ref in sorted(issues)[:MAX_RECORDED_LINKS]:
        issue = issues[ref]
        links[ref.repo.lower()][ref.number] = Link(issue.label, issue.assignees, int(issue.updated))
    return dict(links)
