"""What a bucket's managed issue needs: its region, its assignees, and closing or reopening."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from runner.sources.syntax import is_builtin, is_pytorch_suite
from triage.github.issue import IssueState
from triage.github.lifecycle import Standing, all_passing, fixed_before, is_older
from triage.github.plan import IssueUpdate, StateTurn
from triage.github.planning.assignees import plan_owners
from triage.github.planning.diagnostics import Diagnostics
from triage.github.planning.inputs import SyncInputs
from triage.github.planning.learned import failing_buckets, plan_lessons, plan_title, recorded
from triage.github.region import Region, neutralised, size
from triage.github.render.lessons import render_lessons
from triage.github.render.pieces import paragraphs
from triage.github.render.status import closing_comment, render_status, reopening_comment
from triage.github.state import BucketState, Course, digest
from triage.github.views import IssueStatus, RunView, StatusView


@dataclass(frozen=True)
class _Progress:
    """The part of an update that the snapshots decide."""

    text: str
    state: BucketState
    turn: StateTurn | None = None
    comment: str = ""
    title: str = ""


def plan_managed(
    inputs: SyncInputs, diagnostics: Diagnostics, issue: IssueState
) -> IssueUpdate | None:
    """Raises `RegionError` if its markers are damaged."""
    region = Region.find(issue.body or "")
    old = region.state_as(BucketState) or BucketState()
    found = inputs.standings_of(issue.ref)
    if _may_advance(inputs, diagnostics, issue, old, found):
        progress = _progress(inputs, diagnostics, issue, region, old, found)
    elif region.state:
        progress = _Progress(region.text, old)
    else:
        return None  # Without a region there is nowhere to record what the owners agreed on.
    buckets = tuple(b for b in inputs.buckets_of[issue.ref] if b.managed == issue.ref)
    rewritten = progress.text != region.text
    retry = rewritten or inputs.options.force
    owners = plan_owners(issue, buckets, progress.state, diagnostics.notes, retry=retry)
    state = owners.state
    if not (rewritten or progress.title or owners.changes or _timeless(state) != _timeless(old)):
        return None
    region.filled(progress.text, state)  # Better to learn now that it can't be written.
    return IssueUpdate(
        seen=issue,
        title=buckets[0].title or buckets[0].id,
        claim=owners.claim,
        unassign=owners.unassign,
        assign=owners.assign,
        turn=progress.turn,
        comment=progress.comment,
        text=progress.text,
        state=state,
        new_title=progress.title,
    )


def status_view(inputs: SyncInputs, found: Sequence[Standing], closes: bool) -> StatusView:
    settings = inputs.issue_map.sync
    view = StatusView(
        statuses=tuple(map(_status, found)),
        close_after=settings.close_after if settings.auto_close and closes else None,
        logs_url=inputs.options.logs_url,
    )
    return inputs.scrubber.everything_in(view)


def status_facts(view: StatusView) -> str:
    """A digest of what warrants a write. Once a failure is gone, new versions don't."""
    return digest(
        [
            (s.run.setup, s.cases)
            if s.count
            else (s.run.suite, s.run.config, s.stuck, s.absent, _closeness(s, view.close_after))
            for s in view.statuses
        ],
        *view.unchecked,
        *((s.elsewhere, s.unproved) for s in view.statuses if s.elsewhere or s.unproved),
        *(s.inconclusive for s in view.statuses if s.inconclusive),
    )


def _closeness(status: IssueStatus, close_after: int | None) -> object:
    return (status.streak, close_after) if status.streak and close_after else bool(status.streak)


def _status(standing: Standing) -> IssueStatus:
    sources = defaultdict(list)
    unproved = set(standing.unproved)
    listed = (failure for failure in standing.failures if failure.result.case not in unproved)
    for failure in sorted(listed, key=lambda failure: failure.result.case):
        source = failure.result.source
        of_suite = is_builtin(source) or is_pytorch_suite(source)
        sources[source.partition("/")[0] if of_suite else source].append(failure.result.case)
    return IssueStatus(
        run=RunView.of(standing.feed.current),
        total=len(standing.feed.current.results),
        sources={source: tuple(cases) for source, cases in sources.items()},
        former=standing.former,
        streak=standing.course.streak,
        stuck=standing.stuck,
        absent=standing.absent,
        fixed_in=standing.course.fixed_in or {},
        elsewhere=standing.elsewhere,
        unproved=len(unproved),
        inconclusive=standing.inconclusive,
    )


def _may_advance(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    issue: IssueState,
    old: BucketState,
    found: Sequence[Standing],
) -> bool:
    """Whether the snapshots at hand may replace what the issue says."""
    for standing in found:
        fixed, tools = fixed_before(standing, old.runs), standing.feed.current.info.tools
        if fixed and not issue.is_open and is_older(tools, fixed):
            diagnostics.notes.append(
                f"{issue.ref}: left closed, as {standing.feed.current.id!r} fails with an older "
                "compiler than the one that fixed it"
            )
            return False
    if inputs.options.force:
        return True
    if elsewhere := _elsewhere(inputs, old):
        if diagnostics.refused & elsewhere.keys():
            return False  # A tracker misses it too, and has said so.
        if not found:
            diagnostics.notes.append(
                f"{issue.ref}: left as it is: it follows {min(elsewhere)!r}, "
                "which has no snapshot here"
            )
            return False
    return all(_may_use(inputs, diagnostics, issue, s, old.runs.get(s.feed.key)) for s in found)


def _elsewhere(inputs: SyncInputs, old: BucketState) -> dict[str, Course]:
    """What it follows from runs on other machines, such as the one that it was filed from."""
    missing = () if inputs.options.force else old.runs.keys() - inputs.feeds.by_key.keys()
    return {key: old.runs[key] for key in sorted(missing)}


def _may_use(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    issue: IssueState,
    standing: Standing,
    old: Course | None,
) -> bool:
    feed = standing.feed
    if feed.key in diagnostics.refused:
        return False
    if old and feed.time < old.time:
        # An issue filed from a rerun just waits for the next whole run.
        if not old.partial:
            why = f"snapshot {feed.current.id!r} is older than the run that it shows"
            diagnostics.refuse(str(issue.ref), why)
        return False
    vetted = feed.key in inputs.tracked or (old and old.time == feed.time)
    if not vetted and (objection := feed.objection(None)):
        diagnostics.refused.add(feed.key)
        diagnostics.refuse(f"the issues of {feed.key!r}", objection)
        return False
    return True


def _progress(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    issue: IssueState,
    region: Region,
    old: BucketState,
    found: list[Standing],
) -> _Progress:
    failing = any(standing.failures for standing in found)
    turn = _turn(inputs, diagnostics, issue, old, found)
    stays_open = turn == "reopen" or (issue.is_open and not turn)
    was_closed = not failing and (old.was_closed or (not stays_open and all_passing(found)))
    if turn == "close":
        found = [standing.fixed_now() for standing in found]
    view = status_view(inputs, found, closes=stays_open and not was_closed)
    elsewhere = _elsewhere(inputs, old)
    view = replace(view, unchecked=tuple(key for key, run in elsewhere.items() if not run.streak))
    state = replace(
        old,
        facts=status_facts(view),
        runs=dict(sorted((_scrubbed_courses(found, view) | elsewhere).items())),
        was_closed=was_closed,
        turns=old.turns + bool(turn),
    )
    buckets = failing_buckets(inputs, issue.ref, found)
    room = region.room_for_text(replace(state, learned={})) * 2 // 3
    lessons = plan_lessons(inputs, diagnostics, issue.ref, region, old, buckets, room)
    title, state = plan_title(inputs, issue, region, state, buckets)
    state, text = replace(state, learned=recorded(lessons)), region.text
    if (state.facts, state.learned) != (old.facts, old.learned) or not region.untouched:
        learned = render_lessons(lessons)
        status = render_status(view, region.room_for_text(state) - size(learned))
        text = neutralised(paragraphs([learned, status]))
    comment = reopening_comment(view) if turn else ""
    if turn == "close":
        comment = closing_comment(status_view(inputs, found, True))
    return _Progress(text, state, turn, comment, title)


def _scrubbed_courses(found: Sequence[Standing], view: StatusView) -> dict[str, Course]:
    return {
        standing.feed.key: standing.course
        if standing.course.fixed_in is None
        else replace(standing.course, fixed_in=status.fixed_in)
        for standing, status in zip(found, view.statuses, strict=True)
    }


def _turn(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    issue: IssueState,
    old: BucketState,
    found: Sequence[Standing],
) -> StateTurn | None:
    settings = inputs.issue_map.sync
    if issue.label == "closed":
        newest = max((course.time for course in old.runs.values()), default=0.0)
        for standing in found:
            stored = old.runs.get(standing.feed.key)
            later = standing.feed.time > (stored.time if stored else newest)
            if later and fixed_before(standing, old.runs) is not None:
                return "reopen"
    elif issue.is_open and settings.auto_close and all_passing(found):
        if old.was_closed:
            diagnostics.notes.append(f"{issue.ref}: left open, as someone reopened it")
        elif all(s.course.streak >= settings.close_after and s.feed.current.whole for s in found):
            elsewhere = _elsewhere(inputs, old).items()
            if not (unproven := [k for k, run in elsewhere if run.streak < settings.close_after]):
                return "close"
            diagnostics.notes.append(
                f"{issue.ref}: left open, as it also failed in {unproven[0]!r}, which has no "
                "snapshot here; --force forgets that"
            )
    return None


def _timeless(state: BucketState) -> BucketState:
    return replace(state, runs={key: replace(run, time=0.0) for key, run in state.runs.items()})
