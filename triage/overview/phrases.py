"""The night in words, the same in every front end."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from triage.buckets.board import snapshot_state
from triage.history.figures.phrases import brief
from triage.overview.buckets import NightBucket, Share
from triage.overview.night import Night
from triage.overview.runs import NightRun, config_label
from triage.text import plural
from triage.text.times import format_day

ONLY_IN_OUTAGE = "Only in an outage"

SHARE_MARKS = {
    "!": "in an outage",
    "?": "its models stop sooner there, or did not run",
    "(n)": "the same error, which a proof lists in another bucket",
}


class RunCell(NamedTuple):
    """A run in the matrix, but for its trend."""

    passes: str
    change: str
    age: str
    state: str


class NightNotice(NamedTuple):
    kind: str  # As `run_state` has it.
    text: str

    def __str__(self) -> str:
        return f"{self.kind.capitalize()}: {self.text}"


def night_title(night: Night) -> str:
    return f"Night of {format_day(night.time)}"


def night_score(night: Night) -> str:
    funnels = [run.board.funnel for run in night.runs]
    score = f"{sum(f.passes for f in funnels):,} of {sum(f.total for f in funnels):,} pass"
    inconclusive = sum(f.inconclusive for f in funnels)
    return f"{score} ({inconclusive:,} inconclusive)" if inconclusive else score


def bucket_totals(buckets: Iterable[NightBucket]) -> str:
    listed = list(buckets)
    own = [bucket.own for bucket in listed if bucket.own]
    text = f"{plural(sum(own), 'failure')} in {plural(len(own), 'bucket')}"
    in_outage = sum(bucket.in_outage for bucket in listed)
    return f"{text}, and {in_outage:,} in outages (!)" if in_outage else text


def run_cell(run: NightRun) -> RunCell:
    counts = run.board.funnel
    change = f"{run.change:+,}" if run.change else ""
    age = _age(run.snapshot.info.time)
    return RunCell(f"{counts.passes:,}/{counts.total:,}", change, age, run_state(run))


def run_state(run: NightRun) -> str:
    return "missing" if run.past.missing else "outage" if run.past.outage else ""


def night_notices(night: Night) -> list[NightNotice]:
    """What to know before trusting the numbers, gravest first."""
    found = [NightNotice("outage", describe_outage(run)) for run in night.runs if run.past.outage]
    for run in night.runs:
        name, day = run.name, format_day(run.snapshot.info.time)
        later = run.past.unfinished
        if run.past.missing:
            why = f"; {later.id} is {snapshot_state(later)}" if later else ""
            found.append(NightNotice("missing", f"{name} has had no whole run since {day}{why}."))
        elif later:
            label = "damaged" if later.damage else "unfinished"
            found.append(NightNotice(label, f"{later.id}, so {name} is as of {day}."))
    for s in night.left_out:
        text = (
            f"{s.info.suite} on {config_label(s)} has no whole run; {s.id} is {snapshot_state(s)}."
        )
        found.append(NightNotice("left out", text))
    return found


def slowdown_notices(night: Night) -> list[NightNotice]:
    """One for each run, so that a machine on which everything slowed is one piece of news."""
    return [
        NightNotice("slower", f"{run.name}: {'; '.join(map(brief, run.slower))}.")
        for run in night.runs
        if run.slower
    ]


def describe_outage(run: NightRun) -> str:
    outage = run.past.outage
    assert outage
    name, since = run.name, format_day(outage.runs[0].info.time)
    since += f"{' or before' * outage.from_the_start} ({plural(len(outage.runs), 'run')})"
    if outage.barren:
        other = f"{config_label(outage.reference)} passes {outage.loss.lost:,}"
        return f"{name} has passed nothing since {since}; {other}."
    return f"{name} since {since}: {outage.loss}."


def bucket_change(bucket: NightBucket) -> str:
    if arrival := bucket.arrival:
        return "new" if arrival == "new" else "back"
    return f"{bucket.change:+,}" if bucket.change else ""


def share_text(share: Share) -> str:
    if share.state == "failing":
        return f"{'!' * bool(share.in_outage)}{share.count:,}"
    return {"elsewhere": f"({share.elsewhere:,})", "clear": "0", "unknown": "?"}.get(
        share.state, ""
    )


def share_fields(bucket: NightBucket) -> list[tuple[str, str]]:
    """For each configuration, what its mark stands for."""

    def words(config: str, share: Share) -> str:
        lines = [
            f"{part.bucket.count:,} in {part.run.suite}"
            + f", {part.in_outage:,} of them in its outage" * bool(part.in_outage)
            for part in bucket.parts
            if part.run.config == config
        ]
        return "\n".join(lines) or {
            "elsewhere": f"{share.elsewhere:,} with {SHARE_MARKS['(n)']}",
            "clear": "none; its models get past this",
            "unknown": f"can't tell: {SHARE_MARKS['?']}",
        }.get(share.state, "")

    return [(bucket.labels[c], words(c, share)) for c, share in bucket.shares.items()]


def share_legend(texts: Iterable[str]) -> list[str]:
    """Of the marks in some `share_text`s."""
    used = {text[:1] for text in texts}
    return [f"{mark} {text}" for mark, text in SHARE_MARKS.items() if mark[0] in used]


def _age(time: datetime) -> str:
    hours = max(int((datetime.now(UTC) - time).total_seconds()) // 3600, 0)
    return f"{hours // 24}d" if hours >= 48 else f"{hours}h"
