"""Which snapshots, and which case or bucket, a person means."""

import logging

from runner.errors import InputError
from runner.toml_schema import did_you_mean
from triage.buckets import Bucket, find_bucket
from triage.buckets.grouping import NoSuchBucketError
from triage.history.baseline import same_selection_before
from triage.history.index import Index
from triage.history.series import Series
from triage.history.timeline import Timeline, bucket_timeline, case_timeline
from triage.issue_map import Edit, edits
from triage.snapshots import (
    Snapshot,
    find_snapshot,
    latest_whole,
    most_telling_first,
    named_snapshot,
    night_of,
)
from triage.text import one_line, some
from triage.workspace import Workspace

PREVIOUS = "@previous"  # No id starts like this.
_PLAIN_PREVIOUS = "previous"

_log = logging.getLogger(__name__)


def narrowed(
    workspace: Workspace,
    snapshots: list[Snapshot],
    suite: str | None = None,
    config: str | None = None,
) -> list[Snapshot]:
    """Those of a suite and a configuration, where given. Never empty."""
    chosen = snapshots or [find_snapshot(workspace)]  # It says how to make the first one.
    for field, wanted in (("suite", suite), ("config", config)):
        present = sorted({getattr(snapshot.info, field) for snapshot in chosen})
        if wanted is not None and wanted not in present:
            raise InputError(f"no snapshot has the {field} {wanted!r}, only {', '.join(present)}")
        chosen = [s for s in chosen if wanted in (None, getattr(s.info, field))]
    return chosen


def diff_pair(
    workspace: Workspace,
    index: Index,
    old_name: str | None,
    new_name: str | None,
    suite: str | None = None,
    config: str | None = None,
) -> tuple[Snapshot, Snapshot]:
    """Unless they are named, the new side is the newest whole run, and the old its baseline."""
    old = named_snapshot(workspace, old_name) if old_name else None
    if new_name:
        new = named_snapshot(workspace, new_name)
    else:
        if old:
            suite, config = suite or old.info.suite, config or old.info.config
        snapshots = narrowed(workspace, index.snapshots, suite, config)
        if pair := _repeated_selection(index, snapshots, old):
            return pair
        new = _newest_whole(snapshots)
        if old and old.folder == new.folder:
            raise InputError(
                f"{new.id} is the newest of its suite and configuration; name a second snapshot, "
                f"or compare it with the one before: triage diff --snapshot {new.id}"
            )
    if old := old or index.baseline(new).snapshot:
        return old, new
    raise InputError(
        f"nothing to compare {new.id} with: no earlier whole snapshot has the suite "
        f"{new.info.suite!r} and the configuration {new.info.config!r}. "
        "`triage diff OLD NEW` compares any two"
    )


def _repeated_selection(
    index: Index, snapshots: list[Snapshot], old: Snapshot | None
) -> tuple[Snapshot, Snapshot] | None:
    """The latest and an earlier run of the same cases, unless a whole run can be compared."""
    latest = snapshots[-1]
    if (twin := same_selection_before(latest, [old] if old else snapshots)) is None:
        return None
    whole = latest_whole(snapshots, *latest.kind)
    if whole and (old or index.baseline(whole).snapshot):
        _log.warning("to compare the last two partial runs: triage diff %s %s", twin.id, latest.id)
        return None
    return twin, latest


def _newest_whole(snapshots: list[Snapshot]) -> Snapshot:
    latest = snapshots[-1]
    newest = next((snapshot for snapshot in reversed(snapshots) if snapshot.whole), None)
    if newest is None:
        names = f"{snapshots[-2].id} {latest.id}" if len(snapshots) > 1 else "OLD NEW"
        raise InputError(f"no snapshot is whole, so name the two to compare: triage diff {names}")
    if newest is not latest:
        hint = f"; to see it: triage diff --snapshot {latest.id}" * latest.info.picked
        _log.warning("passing over %s, which is %s%s", latest.id, _not_whole(latest), hint)
    return newest


def _not_whole(snapshot: Snapshot) -> str:
    return "damaged" if snapshot.damage else "partial or unfinished"


def means_previous(index: Index, name: str, new: Snapshot) -> bool:
    """Whether `name` asks for the run before `new`. Another snapshot may be called `previous`."""
    captured = any(s.id == name and s.folder != new.folder for s in index.snapshots)
    return name == PREVIOUS or (name == _PLAIN_PREVIOUS and not captured)


def as_baseline(snapshot: Snapshot) -> Snapshot:
    """A case whose result it has lost would seem new, and so could not regress."""
    if snapshot.damage:
        raise InputError(f"{snapshot.id} is damaged, so it can't be a baseline")
    return snapshot


def find_baseline(workspace: Workspace, index: Index, name: str, new: Snapshot) -> Snapshot | None:
    """None when `previous` is asked of the first snapshot of its kind."""
    if means_previous(index, name, new):
        usual = index.baseline(new).snapshot
        if usual is None and (lost := index.damaged_before(new)):
            raise InputError(f"{lost[-1].id} is damaged, and {new.id} has no other baseline")
        return usual
    baseline = as_baseline(named_snapshot(workspace, name))
    if name == _PLAIN_PREVIOUS and (usual := index.baseline(new).snapshot) != baseline:
        _log.warning(
            "`previous` is taken for the snapshot of that name, not for the run before %s (%s); "
            "say `snapshots/previous` for the one, or `%s` for the other",
            *(new.id, usual.id if usual else "there is none", PREVIOUS),
        )
    if not baseline.results and baseline.info.unlisted != "pass":
        raise InputError(f"the baseline {baseline.id} has no results, so anything would pass")
    if baseline.folder == new.folder:
        _log.warning("%s is being checked against itself; --snapshot picks another", new.id)
    elif not baseline.info.finished:
        _log.warning("the baseline %s is unfinished: cases that it lacks can't fail", baseline.id)
    return baseline


def acceptance(index: Index, snapshot: Snapshot) -> Edit | None:
    """The edit that makes an outage's run the new normal. None if it is in no outage."""
    if not snapshot.whole:
        raise InputError(f"{snapshot.id} is {_not_whole(snapshot)}, so it can't be the new normal")
    in_outage = index.backstory(snapshot, night_of(index.snapshots, snapshot)).outage
    return edits.accept(snapshot) if in_outage else None


def find_timeline(index: Index, text: str, candidates: list[Snapshot]) -> Timeline:
    """Of a case or bucket, even one long gone, in the latest suite and configuration to have it."""
    ends: dict[tuple[str, str], Snapshot] = {}
    for snapshot in reversed(candidates):
        ends.setdefault((snapshot.info.suite, snapshot.info.config), snapshot)
    in_order = most_telling_first(list(ends.values()))
    names: list[str] = []

    def exactly(series: Series) -> Timeline | None:
        bucket = index.issue_map.resolve(text)
        return case_timeline(series, text) or bucket_timeline(series, bucket)

    def loosely(series: Series) -> Timeline | None:
        titles = series.divided() | series.titles()
        names.extend([*series.slots, *titles])
        return _loosely(series, text, titles)

    for question in (exactly, loosely):
        for upto in in_order:
            if timeline := index.about(upto, question):
                return timeline
    raise InputError(f"no case or bucket {text!r} in these snapshots{did_you_mean(text, names)}")


def _loosely(series: Series, text: str, titles: dict[str, str]) -> Timeline | None:
    """A case in any letter case or without its folders, or a bucket as other commands take it."""
    typed = text.strip().casefold()
    alike = [case for case in series.slots if f"/{case.casefold()}".endswith(f"/{typed}")]
    if len(alike) > 1:
        raise InputError(f"{text!r} fits {len(alike)} cases: {one_line(some(alike))}")
    if alike:
        return case_timeline(series, alike[0])
    try:
        bucket = find_bucket([Bucket(name, title) for name, title in titles.items()], text)
    except NoSuchBucketError:
        return None
    return bucket_timeline(series, bucket.id)
