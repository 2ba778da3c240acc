"""Diffs, verdicts and timelines as `--json` prints them. Scripts depend on these keys."""

from triage.history.cases import CaseChange, PlacedResult
from triage.history.diff import BucketChange, Diff
from triage.history.figures.as_json import shift_json, trail_json
from triage.history.gate import GateVerdict
from triage.history.timeline import Point, Timeline

Json = dict[str, object]


def case_json(change: CaseChange) -> Json:
    return {
        "case": change.case,
        "change": change.change,
        "direction": change.direction,
        "note": change.note,
        "old": _outcome(change.old),
        "new": _outcome(change.new),
    }


def diff_json(diff: Diff) -> Json:
    return {
        **_overview(diff),
        "cases": [case_json(change) for change in diff.cases],
        "buckets": [_bucket(change) for change in diff.buckets],
        "shifts": [shift_json(shift) for shift in diff.shifts],
    }


def verdict_json(verdict: GateVerdict) -> Json:
    return {
        "passed": verdict.passed,
        **_overview(verdict.diff),
        "shortfall": verdict.shortfall or None,
        "blocking": [case_json(change) for change in verdict.blocking],
        "allowed": [case_json(change) for change in verdict.allowed],
        "slowdowns": [shift_json(shift) for shift in verdict.slowdowns],
        "shifts": [shift_json(shift) for shift in verdict.diff.shifts],
    }


def unjudged_json(snapshot_id: str) -> Json:
    """A verdict's keys, for the first snapshot of its kind."""
    nothing: Json = {"differences": [], "mass_failure": False, "outage": False, "counts": {}}
    return {
        "passed": True,
        "old": None,
        "new": snapshot_id,
        **nothing,
        "damaged": [],
        "shortfall": None,
        "blocking": [],
        "allowed": [],
        "slowdowns": [],
        "shifts": [],
    }


def timeline_json(timeline: Timeline) -> Json:
    info = timeline.points[-1].snapshot.info
    landmarks = {
        "first_seen": timeline.first_seen,
        "last_good": timeline.last_good,
        "first_bad": timeline.first_bad,
        "fixed_in": timeline.fixed_in,
    }
    return {
        timeline.kind: timeline.name,
        "title": timeline.title,
        "suite": info.suite,
        "config": info.config,
        **{name: point and _point(point, timeline) for name, point in landmarks.items()},
        "flips": timeline.flips,
        "timeline": [_point(point, timeline) for point in timeline.points],
        "figures": {trail.measure: trail_json(trail) for trail in timeline.figures.trails},
        "shifts": [shift_json(shift) for shift in timeline.figures.shifts],
    }


def _overview(diff: Diff) -> Json:
    return {
        "old": diff.old.id,
        "new": diff.new.id,
        "differences": [difference._asdict() for difference in diff.differences],
        "mass_failure": diff.loss.mass_failure,
        "outage": diff.loss.outage,
        "counts": diff.counts,
        "damaged": [snapshot.id for snapshot in (diff.old, diff.new) if snapshot.damage],
    }


def _outcome(outcome: PlacedResult | None) -> Json | None:
    if outcome is None:
        return None
    return {
        "status": outcome.result.status,
        "stage": outcome.result.stage,
        "bucket": outcome.bucket,
        "title": outcome.title,
        "message": outcome.signature.message if outcome.signature else outcome.result.reason,
    }


def _bucket(change: BucketChange) -> Json:
    return {
        "id": change.bucket.id,
        "title": change.bucket.title,
        "change": change.change,
        "old_count": change.old_count,
        "new_count": change.new_count,
        "joined": change.joined,
        "left": change.fates,
        "last_seen": change.last_seen,
        "fixed": change.fixed,
    }


def _point(point: Point, timeline: Timeline) -> Json:
    shared: Json = {
        "snapshot": point.snapshot.id,
        "time": point.snapshot.info.time,
        "tools": point.snapshot.info.tools,
        "whole": point.snapshot.whole,
        "damaged": bool(point.snapshot.damage),
        "mass_failure": point.outage == "mass failure",
        "outage": bool(point.outage),
        "state": point.state,
    }
    if timeline.kind == "bucket":
        return shared | {"count": point.count, "elsewhere": point.elsewhere}
    result = point.result
    return shared | {
        "status": result and result.status,
        "stage": result and result.stage,
        "bucket": point.bucket,
        "flaky": bool(result and result.flaky),
    }
