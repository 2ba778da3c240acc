"""How one run of the night stands: its change, its outage, and whether it is tonight's at all."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, timedelta
from itertools import pairwise
from typing import TYPE_CHECKING

from triage.buckets.board import Board
from triage.buckets.regrouping import Regrouping
from triage.history.baseline import Outage
from triage.history.figures.shifts import Shift
from triage.history.since_baseline import SinceBaseline, compared_with
from triage.snapshots import Snapshot

if TYPE_CHECKING:
    from triage.history.index import Index

_TREND_RUNS = 14
_DAY = timedelta(days=1)
_SLACK = timedelta(hours=6)  # Runs of one night start at different hours.


@dataclass(frozen=True)
class RunPast:
    """What history says of a run. It is empty until history has been read."""

    since_baseline: SinceBaseline = field(default_factory=SinceBaseline)
    outage: Outage | None = None
    # The failures that the outage's reference lacks. The rest would be here without it.
    in_outage: frozenset[str] = frozenset()
    missing: bool = False  # A newer run is overdue.
    unfinished: Snapshot | None = None  # A newer run that was meant to be whole.
    shifts: Sequence[Shift] = ()


@dataclass(frozen=True)
class NightRun:
    board: Board
    past: RunPast = field(default_factory=RunPast)

    @property
    def snapshot(self) -> Snapshot:
        return self.board.snapshot

    @property
    def suite(self) -> str:
        return self.snapshot.info.suite

    @property
    def config(self) -> str:
        return self.snapshot.info.config

    @property
    def name(self) -> str:
        return f"{self.suite} on {config_label(self.snapshot)}"

    @property
    def change(self) -> int | None:
        """In passes, since the baseline. None if there is none."""
        before = self.past.since_baseline.funnel
        return self.board.funnel.passes - before.passes if before else None

    @property
    def slower(self) -> list[Shift]:
        """A machine that slows down is news too, but another CPU or model is none."""
        worse = (shift for shift in self.past.shifts if shift.worse)
        return [shift for shift in worse if shift.is_slowdown or shift.suite_wide]

    @property
    def trend(self) -> list[int]:
        """The passes of the last whole runs, oldest first."""
        trends = self.past.since_baseline.trends
        return trends.passes if trends else []


def config_label(snapshot: Snapshot) -> str:
    """Beside `rocm`, a run's target says more than `default` does."""
    info = snapshot.info
    return info.target if info.config == "default" and info.target else info.config


def config_labels(runs: Sequence[NightRun]) -> dict[str, str]:
    """By configuration, in order. One keeps its name unless all its runs, and no others, agree."""
    pairs = {(run.config, config_label(run.snapshot)) for run in runs}
    return {
        config: label if sum(config == c or label == other for c, other in pairs) == 1 else config
        for config, label in sorted(pairs)
    }


def read_pasts(boards: Sequence[Board], index: "Index") -> list[RunPast]:
    """One for each of a night's boards."""
    return [_read_past(board, boards, index) for board in boards]


def _read_past(board: Board, night: Sequence[Board], index: "Index") -> RunPast:
    now, beside = board.snapshot, [other.snapshot for other in night]
    story = index.backstory(now, beside, _TREND_RUNS)
    since = compared_with(story.baseline, board, index)
    since = replace(since, trends=story.trends, last_seen=story.last_seen)
    usual = since.earlier
    if (outage := story.outage) and outage.barren:
        peer = next(other for other in night if other.snapshot.id == outage.reference.id)
        usual = Regrouping.between(peer.buckets, board.buckets, board.issue_map).earlier
    failures = board.bucket_of.items() if outage else ()
    unfinished = [
        s
        for s in index.snapshots
        # An import is partial for want of a file, and a run of our own by choice.
        if s.kind == now.kind
        and s.info.time > now.info.time
        and (bool(s.info.imported_from) if s.info.partial else not s.whole)
    ]
    return RunPast(
        since,
        outage,
        frozenset(case for case, bucket in failures if usual.get(case) != bucket.id),
        _is_overdue(story.trends.snapshots or [now], max(beside, key=lambda s: s.info.time)),
        unfinished[-1] if unfinished else None,
        story.shifts,
    )


def _is_overdue(runs: Sequence[Snapshot], newest: Snapshot) -> bool:
    """By the night's own time, as results are often read long after they were made."""
    gaps = sorted(later.info.time - run.info.time for run, later in pairwise(runs))
    # A short gap, as the long ones are the runs that went missing before.
    usual = max(gaps[(len(gaps) - 1) // 4], _DAY) if gaps else _DAY
    last, now = (s.info.time.astimezone(UTC) for s in (runs[-1], newest))
    return last.date() != now.date() and now - last >= usual - _SLACK
