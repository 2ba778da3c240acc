"""Planning a bucket's new issue, whether someone asked for it or the bucket has grown large."""

import shlex
from collections.abc import Sequence

from msgspec.structs import replace

from runner.sources.syntax import is_builtin, is_local, is_pytorch_suite
from triage.buckets import Bucket
from triage.buckets.proofs import proved_part
from triage.github.client import Client
from triage.github.errors import GitHubError, RegionError
from triage.github.issue_search import find_duplicates, find_filed
from triage.github.lifecycle import standings
from triage.github.plan import Filing, LikelyDuplicate
from triage.github.planning.diagnostics import Diagnostics
from triage.github.planning.draft_view import advice_of, draft_view
from triage.github.planning.inputs import SyncInputs
from triage.github.planning.learned import KEEP_MODELS_OUT
from triage.github.planning.managed import status_facts, status_view
from triage.github.planning.titles import basis_of, symptom_of
from triage.github.region import Region, neutralised
from triage.github.render.draft import draft_title, render_draft
from triage.github.render.lessons import told_by
from triage.github.render.status import render_status
from triage.github.state import BucketState, case_tag, digest, unpack
from triage.github.tracked_runs import Feed
from triage.github.views import DraftView, IssueFiles
from triage.issue_map import IssueMap
from triage.issue_map.github_schema import matching_routes, suggested_owners
from triage.issue_map.names import distinct
from triage.repro.inline_files import carries_case
from triage.repro.issue_commands import OUR_TOOL
from triage.text import one_line, plural, some

MAX_SEARCHED_REPOS = 6
MAX_HELD_BACK = 10  # Each costs searches, of which GitHub allows 30 a minute.


def repo_for(issue_map: IssueMap, bucket: Bucket) -> str | None:
    """By the routes, else beside the first tracker."""
    routes = matching_routes(issue_map.routes, bucket.layer, bucket.ops)
    repos = [*(route.repo for route in routes), *(t.ref.repo for t in issue_map.trackers)]
    return next(filter(None, repos), None)


def filing_for(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    client: Client | None,
    feeds: Sequence[Feed],
    bucket: Bucket,
    repo: str,
    reproducer: IssueFiles | None = None,
    unasked: float = 0.0,
) -> Filing:
    """`bucket` is from the first feed. With no client, only the draft is made."""
    issue_map, key = inputs.issue_map, digest(bucket.id)
    view = draft_view(feeds[0].current, bucket, reproducer, issue_map.sync.include_models)
    draft = inputs.scrubber.everything_in(view)
    found = standings(
        sorted(feeds, key=lambda feed: feed.key), [bucket.id], {}, inputs.streak_limit
    )
    status = status_view(inputs, found, closes=True)
    courses = {standing.feed.key: standing.course for standing in found}
    title = draft_title(draft)
    state = BucketState(key, unasked, status_facts(status), runs=courses, bucket=key)
    basis = basis_of(proved_part(bucket))
    state = replace(state, title=digest(title), basis=basis, told=told_by(draft))
    region = Region(neutralised(render_draft(draft)) + "\n\n", "")
    body = region.filled(render_status(status, region.room_for_text(state)), state)
    routes = matching_routes(issue_map.routes, bucket.layer, bucket.ops)
    # Labels belong to one repository, and mean nothing in another.
    labels = next(
        (r.labels for r in routes if (r.repo or repo).lower() == repo.lower() and r.labels), ()
    )
    carried = carries_case(draft.commands) or (
        not reproducer and (draft.reproducer or draft.lit_test)
    )
    if carried and not (is_builtin(draft.source) or is_pytorch_suite(draft.source)):
        diagnostics.notes.append(
            f"the new issue holds the IR of {draft.case}, with any weights and inputs; "
            + KEEP_MODELS_OUT
        )
    if not unasked:
        advice = "" if draft.cause or draft.advice else advice_of(bucket)
        advice = advice and f"advice for this failure: {advice}"
        cautions = [_not_for_a_compiler(bucket), _still_a_symptom(bucket)]
        diagnostics.notes += filter(None, [*cautions, _what_maintainers_lack(draft), advice])
    existing = None
    unsearched: list[str] = []
    duplicates: tuple[LikelyDuplicate, ...] = ()
    if client:
        repo = client.current_name(repo)
        existing = find_filed(client, repo, key, issue_map.sync.authors)
        if not existing:
            repos = _configured_repos(issue_map, repo)
            op = inputs.scrubber.text(bucket.op) if bucket.op else None
            words = inputs.scrubber.text(symptom_of(proved_part(bucket)))
            duplicates = find_duplicates(client, repos, words, op, unsearched, weak=bucket.weak)
    diagnostics.notes += unsearched
    suggested = () if bucket.owners else suggested_owners(routes, bucket.layer, bucket.ops)
    searched = bool(client) and not unsearched
    return Filing(repo, title, body, key, existing, bucket, labels, suggested, duplicates, searched)


def plan_auto_filings(inputs: SyncInputs, diagnostics: Diagnostics, client: Client) -> list[Filing]:
    """The allowance is for each run of the suite, so that repeating a sync files no more."""
    settings = inputs.issue_map.sync
    feeds = [
        f for f in inputs.tracked.values() if f.current.whole and f.key not in diagnostics.refused
    ]
    if settings.file_above is None or not feeds:
        return []
    run = max(feed.time for feed in feeds)
    states = filter(None, map(inputs.stored_state, inputs.managed))
    allowance = settings.max_filed - sum(state.unasked == run for state in states)
    waiting, passed_over = [], 0
    for feed, bucket in _large_and_unfiled(feeds, settings.file_above):
        if why := _not_for_a_compiler(bucket) or _filed_already(inputs, feed, bucket):
            diagnostics.notes.append(f"not filing {one_line(bucket.title)}: {why}")
        else:
            waiting.append((feed, bucket))
    filings: list[Filing] = []
    while waiting and len(filings) < allowance and passed_over < MAX_HELD_BACK:
        feed, bucket = waiting.pop(0)
        ordered = [feed, *(other for other in feeds if other is not feed)]
        if filing := _auto_filing(inputs, diagnostics, client, ordered, bucket, run):
            filings.append(filing)
        else:
            passed_over += 1
    if waiting:
        diagnostics.notes.append(
            f"{plural(len(waiting), 'more bucket')} above the threshold will wait: "
            f"at most {settings.max_filed} are filed for each run"
        )
    return filings


def _not_for_a_compiler(bucket: Bucket) -> str:
    cause = proved_part(bucket).cause
    if not cause or cause.compilers_fault:
        return ""
    return (
        "the proved cause is no compiler's fault, so this is not for a compiler's repository; "
        f"see `triage show {bucket.short_id}`"
    )


def _still_a_symptom(bucket: Bucket) -> str:
    if proved_part(bucket).cause or bucket.certainty == "unknown":
        return ""
    if bucket.causes:
        return f"`triage split {bucket.short_id} cause` gives each proved cause its own issue"
    return f"this is only a symptom: `triage investigate {bucket.short_id}` looks for its causes"


def _filed_already(inputs: SyncInputs, feed: Feed, bucket: Bucket) -> str:
    """Why not, if it is large only by cases that another bucket's issue is about, or likely is."""
    own, covered = set(bucket.cases), set[str]()
    refs: list[str] = []
    for name, cases in (*feed.held_elsewhere.items(), *feed.guessed.items()):
        other = inputs.issue_map.decisions(name)
        shared = cases & own if other.issues else set()
        course = inputs.stored_courses(other.managed).get(feed.key) if shared else None
        if course and bucket.causes and not course.too_many:
            # An issue for what was left of a signature is not about the causes that had gone.
            members = set().union(*map(unpack, course.members.values()))
            shared = {case for case in shared if case_tag(case) in members}
        covered |= shared
        refs += map(str, other.issues[:1] if shared else ())
    if len(own - covered) > (inputs.issue_map.sync.file_above or 0):
        return ""
    how = "`triage link` it" if bucket.causes else "`triage investigate` tells"
    return f"{some(list(distinct(refs)))} may cover it; {how}, or `triage file` anyway"


def _what_maintainers_lack(draft: DraftView) -> str:
    if draft.reproducer or carries_case(draft.commands):
        return ""
    reduce = f"`triage reduce {shlex.quote(draft.case)}`"
    if draft.source and is_local(draft.source):
        return f"maintainers won't have the model: say where to get {draft.source}, or try {reduce}"
    if any(command.startswith(OUR_TOOL) for command in draft.commands):
        return f"the commands need triage; {reduce} gives a reproducer that needs only stock tools"
    return ""


def _large_and_unfiled(feeds: Sequence[Feed], threshold: int) -> list[tuple[Feed, Bucket]]:
    largest: dict[str, tuple[Feed, Bucket]] = {}
    pairs = ((feed, bucket) for feed in feeds for bucket in feed.buckets().values())
    for feed, bucket in sorted(pairs, key=lambda pair: (-pair[1].count, pair[1].id)):
        if bucket.count > threshold and not bucket.issues and not bucket.muted:
            largest.setdefault(bucket.id, (feed, bucket))
    return list(largest.values())


def _auto_filing(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    client: Client,
    feeds: Sequence[Feed],
    bucket: Bucket,
    run: float,
) -> Filing | None:
    repo = repo_for(inputs.issue_map, bucket)
    assert repo, "a tracked feed has a tracker"
    try:
        filing = filing_for(inputs, diagnostics, client, feeds, bucket, repo, unasked=run)
    except (GitHubError, RegionError) as error:
        diagnostics.problems.append(f"{repo}: can't file {one_line(bucket.title)}: {error}")
        return None
    for like in filing.duplicates:
        if like.same_title and like.issue.is_open and like.issue.ref not in inputs.buckets_of:
            diagnostics.notes.append(
                f"not filing {one_line(bucket.title)}: {like.issue.ref} looks the same; "
                "`triage link` it, or `triage file` anyway"
            )
            return None
    return filing


def _configured_repos(issue_map: IssueMap, first: str) -> tuple[str, ...]:
    routed = (route.repo for route in issue_map.routes if route.repo)
    tracked = (tracker.ref.repo for tracker in issue_map.trackers)
    linked = (ref.repo for bucket in issue_map.buckets for ref in bucket.issues)
    return distinct([first, *routed, *tracked, *linked])[:MAX_SEARCHED_REPOS]
