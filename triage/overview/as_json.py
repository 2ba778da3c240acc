"""The night for scripts. These keys are kept for ever."""

from triage.history.baseline import Outage
from triage.history.figures.as_json import shift_json
from triage.overview.buckets import NightBucket
from triage.overview.night import Night
from triage.overview.runs import NightRun
from triage.text.times import format_day


def night_json(night: Night) -> dict[str, object]:
    return {
        "runs": [_run(run) for run in night.runs],
        "buckets": [_bucket(bucket) for bucket in night.buckets],
        "left_out": [snapshot.id for snapshot in night.left_out],
    }


def _run(run: NightRun) -> dict[str, object]:
    counts, past = run.board.funnel, run.past
    baseline = past.since_baseline.previous
    return {
        "suite": run.suite,
        "config": run.config,
        "snapshot": run.snapshot.id,
        "time": run.snapshot.info.time,
        "cases": counts.total,
        "pass": counts.passes,
        "inconclusive": counts.inconclusive,
        "fail": counts.failures,
        "skip": counts.skips,
        "baseline": baseline.id if baseline else None,
        "change": run.change,
        "trend": run.trend,
        "outage": _outage(past.outage, len(past.in_outage)) if past.outage else None,
        "missing": past.missing,
        "damaged": past.unfinished.id if past.unfinished and past.unfinished.damage else None,
        "unfinished": past.unfinished.id if past.unfinished else None,
        "shifts": [shift_json(shift) for shift in past.shifts],
    }


def _outage(outage: Outage, failures: int) -> dict[str, object]:
    return {
        "since": format_day(outage.runs[0].info.time),
        "or_before": outage.from_the_start,
        "first": outage.runs[0].id,
        "runs": len(outage.runs),
        "reference": outage.reference.id,
        "lost": outage.loss.lost,
        "failures": failures,
    }


def _bucket(found: NightBucket) -> dict[str, object]:
    bucket, shares = found.bucket, found.shares
    return {
        "id": bucket.id,
        "title": bucket.title,
        "count": bucket.count,
        "in_outage": found.in_outage,
        "change": found.change,
        "arrival": found.arrival,
        "configs": {config: share.count for config, share in shares.items()},
        "states": {config: share.state for config, share in shares.items()},
        "where": found.where or None,
        "snapshots": {run.snapshot.id: part.count for run, part in found.parts},
        "stage": bucket.stage,
        "layer": bucket.layer,
        "certainty": bucket.certainty or None,
        "owners": bucket.owners,
        "issues": [str(ref) for ref in bucket.issues],
        "muted": bucket.muted,
    }
