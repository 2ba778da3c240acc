"""What a managed issue gains after it was filed: findings, a note, and a better title."""

from collections.abc import Sequence

from msgspec.structs import replace

from runner.follow_ups import CRASH_SITE
from runner.sources.syntax import is_builtin, is_pytorch_suite
from triage.buckets import Bucket
from triage.buckets.proofs import proved_part
from triage.buckets.verdicts import reproduced
from triage.github.issue import IssueState
from triage.github.lifecycle import Standing
from triage.github.planning.diagnostics import Diagnostics
from triage.github.planning.draft_view import draft_view
from triage.github.planning.inputs import SyncInputs
from triage.github.planning.titles import basis_of, is_peoples, plain_title, title_of
from triage.github.region import Region, neutralised, plain_ends, size
from triage.github.render.draft import safe_title
from triage.github.render.lessons import (
    CRASH,
    HEADING,
    KINDS,
    NOTE,
    REPRODUCER,
    Lesson,
    lessons_in,
    note_lesson,
)
from triage.github.state import BucketState, Kept, digest
from triage.issue_map import IssueRef
from triage.snapshots import Snapshot
from triage.text.markdown import name

KEEP_MODELS_OUT = "`include_models = false` under [sync] keeps models out of issues"

# Their text varies with the files that a machine has, or from run to run, so the first one stays.
_UNSTEADY = (REPRODUCER, CRASH)

_Failing = Sequence[tuple[Snapshot, Bucket]]


def failing_buckets(inputs: SyncInputs, ref: IssueRef, found: Sequence[Standing]) -> _Failing:
    """The issue's own buckets in each run, those with a proved cause first."""
    ids = [bucket.id for bucket in inputs.buckets_of[ref] if bucket.managed == ref]
    feeds = [standing.feed for standing in found if standing.failures]
    pairs = [(f.current, f.buckets()[name]) for name in ids for f in feeds if name in f.buckets()]
    return sorted(pairs, key=lambda pair: not proved_part(pair[1]).cause)


def plan_lessons(
    inputs: SyncInputs,
    diagnostics: Diagnostics,
    ref: IssueRef,
    region: Region,
    old: BucketState,
    failing: _Failing,
    room: int,
) -> list[Lesson]:
    """Findings need not be in git, so one that this machine lacks stays as the issue has it."""
    settings, before = inputs.issue_map.sync, _kept_in(region, old)
    lessons = {} if inputs.options.force else dict(before)
    lessons.pop(NOTE, None)  # That is in the map, which everyone has.
    if not settings.include_models:
        lessons.pop(REPRODUCER, None)
    found: dict[str, Lesson] = {}
    for snapshot, bucket in (pair for pair in failing if _has_findings(pair[1])):
        view = draft_view(snapshot, bucket, None, settings.include_models)
        for lesson in lessons_in(inputs.scrubber.everything_in(view)):
            found.setdefault(lesson.kind, lesson)
    if note := next((b.note for b in inputs.buckets_of[ref] if b.managed == ref and b.note), ""):
        found[NOTE] = note_lesson(inputs.scrubber.text(note))
    theirs = plain_ends(f"{region.before}\n{region.after}")
    for kind, lesson in found.items():
        if lesson.key in old.told or (lesson.quotes and all(q in theirs for q in lesson.quotes)):
            lessons.pop(kind, None)
        elif not (kind in _UNSTEADY and kind in lessons and lessons[kind].key == lesson.key):
            lessons[kind] = lesson._replace(text=neutralised(lesson.text))
    shown = []
    for lesson in (lessons[kind] for kind in KINDS if kind in lessons):
        if size(lesson.text) <= room:
            shown.append(lesson)
            room -= size(lesson.text)
            if lesson.kind == REPRODUCER and lesson != before.get(REPRODUCER):
                diagnostics.notes += _publishing(ref, failing)
    return shown


def recorded(lessons: Sequence[Lesson]) -> dict[str, Kept]:
    return {x.kind: Kept(x.key, digest(x.text), x.text.count("\n") + 1) for x in lessons}


def plan_title(
    inputs: SyncInputs, issue: IssueState, region: Region, state: BucketState, failing: _Failing
) -> tuple[str, BucketState]:
    """The new title, if any, and the state that goes with it."""
    if not (failing and state.filed):
        return "", state  # An issue that was handed over has its author's title.
    bucket = proved_part(failing[0][1])
    title = safe_title(inputs.scrubber.text(title_of(bucket)))
    if title == issue.title or not _is_ours(inputs, issue, region, state, bucket):
        return "", state
    if state.named == digest(bucket.title):
        return "", state  # Its filer chose it, and nobody has retitled the bucket since.
    if basis_of(bucket) < state.basis and not (is_peoples(bucket) or inputs.options.force):
        return "", state  # The proof is on another machine, or a new member awaits its own.
    return title, replace(state, title=digest(title), named="", basis=basis_of(bucket))


def _is_ours(
    inputs: SyncInputs, issue: IssueState, region: Region, state: BucketState, bucket: Bucket
) -> bool:
    """Whether its title is triage's, and is due to be replaced if another is better."""
    if state.title:
        return state.title == digest(issue.title)
    # The first release recorded no title. It used the bucket's, and quoted that in the text.
    if issue.title == safe_title(inputs.scrubber.text(plain_title(bucket))):
        return False  # Nothing has been learned: a mere change of style is not worth a write.
    known = [bucket.title, *(failure.signature.title for failure in bucket.failures)]
    known += [part[0].cause.title for part in bucket.causes.values() if part[0].cause]
    quoted = f" stage with {name(issue.title, 300)}." in region.before
    return quoted or issue.title in map(safe_title, map(inputs.scrubber.text, set(known)))


def _has_findings(bucket: Bucket) -> bool:
    return bool(bucket.chosen_layer) or any(
        (failure.learned and failure.learned.known) or CRASH_SITE in failure.result.evidence
        for failure in bucket.failures
    )


def _kept_in(region: Region, state: BucketState) -> dict[str, Lesson]:
    """Each is as many lines as the state says, with a blank one between."""
    lines, lessons, at = region.text.split("\n"), {}, 2
    for kind, kept in state.learned.items() if region.untouched and lines[0] == HEADING else ():
        lessons[kind] = Lesson(kind, kept.key, "\n".join(lines[at : at + kept.lines]))
        at += kept.lines + 1
    return lessons


def _publishing(ref: IssueRef, failing: _Failing) -> list[str]:
    cut_from = (found[0].result for _, bucket in failing if (found := reproduced(bucket.failures)))
    return [
        f"{ref}: gains IR that was cut from {result.case}, with any weights and inputs; "
        + KEEP_MODELS_OUT
        for result in cut_from
        if not (is_builtin(result.source) or is_pytorch_suite(result.source))
    ][:1]
