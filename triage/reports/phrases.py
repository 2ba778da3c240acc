"""Words and numbers that the Markdown report and the page share."""

from typing import NamedTuple

from triage.history.baseline import Loss
from triage.reports.owners import OwnerRow
from triage.reports.summary import Changes, GoneBucket, Summary
from triage.text import plural


class FunnelStep(NamedTuple):
    name: str
    cases: int
    share: float
    delta: int | None  # None when there is nothing to compare it with.


def funnel_steps(summary: Summary) -> list[FunnelStep]:
    """In the order that the harness ran its stages, as far as the counts show it."""
    now = summary.funnel
    *stages, last = now.steps()
    stages.sort(key=lambda stage: -stage[1])
    before: dict[str, int] = {}
    if summary.changes and summary.snapshot.state == "whole":
        old = summary.changes.funnel
        before = dict([("cases", old.total), *old.passed.items(), *old.steps()])
    return [
        FunnelStep(
            name, count, count / (now.total or 1), count - before[name] if name in before else None
        )
        for name, count in [("cases", now.total), *stages, last]
    ]


def inconclusive_passes(summary: Summary) -> str:
    if not (count := summary.funnel.inconclusive):
        return ""
    are = "is" if count == 1 else "are"
    return f"Of the passes, {count:,} {are} inconclusive: wrong outputs would have passed too."


def signed(delta: int | None) -> str:
    return f"{delta:+,}" if delta else ""


def owner_load(owner: OwnerRow) -> str:
    load = f"{plural(owner.failures, 'failure')} in {plural(len(owner.buckets), 'bucket')}"
    return load + f", {owner.unfiled:,} with no issue" * bool(owner.unfiled)


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def fates(bucket: GoneBucket) -> str:
    return ", ".join(f"{n:,} {fate.replace('-', ' ')}" for fate, n in bucket.fates.items())


def change_counts(changes: Changes) -> str:
    counts = (f"{n:,} {change.replace('-', ' ')}" for change, n in changes.counts.items())
    return ", ".join(counts) or ("No verdict changed" if changes.shifts else "No case changed")


def fix_order_key(summary: Summary) -> str:
    proved = sum(bool(row.causes) for row in summary.results)
    return (
        f"Causes are proved for {proved:,} of {plural(summary.funnel.failures, 'failure')}. "
        "Green: the models that pass once the fixes so far are made. Alone: those that need only "
        "this one. Blocks: all that need it."
    )


def cautions(summary: Summary) -> list[str]:
    """What a reader must know before trusting the numbers."""
    found = []
    if (changes := summary.changes) and changes.mass_failure:
        found.append(
            f"Mass failure: {changes.broken:,} of {plural(changes.funnel.passes, 'case')} that "
            "passed now fail. That is probably a fault of the environment, not of the compiler."
        )
    elif changes and changes.outage:
        found.append(f"Outage: {Loss(changes.funnel.passes, changes.broken, changes.lost)}.")
    if summary.snapshot.state == "unfinished":
        found.append("This run did not finish, so its totals are too low.")
    if summary.snapshot.state == "damaged":
        found.append("This snapshot is damaged: some results are lost, and may have been failures.")
    if summary.snapshot.state == "partial":
        found.append("This run covers only part of its suite.")
    if unrun := sum(r.status == "pass" and "run" not in r.passed for r in summary.results):
        found.append(f"{plural(unrun, 'case')} passed with no record of being executed.")
    return found
