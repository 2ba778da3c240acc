"""Which failures are only an outage's, and so are nobody's to fix."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from triage.buckets import Bucket
from triage.buckets.board import Board
from triage.buckets.loads import Load, loads
from triage.history.since_baseline import SinceBaseline, compared_with, read_since_baseline
from triage.snapshots import night_of

if TYPE_CHECKING:
    from triage.buckets.lookup import Lookup
    from triage.history.index import Index

RunOutage = tuple[Board, Collection[str]]  # With the cases that fail only by one.


def outage_failures(board: Board, past: SinceBaseline, index: "Index") -> frozenset[str]:
    """The cases that fail only by an outage. Its night is read only if there may be one."""
    if not board.snapshot.whole or (board.funnel.passes and not past.loss.outage):
        return frozenset()
    from triage.overview.night import Night

    beside = night_of(index.snapshots, board.snapshot)
    night = Night.of([s for s in beside if s.info.suite == board.snapshot.info.suite], index)
    run = night.run(*board.snapshot.kind)
    return run.past.in_outage if run else frozenset()


def outside_outage(board: Board, index: "Index") -> list[Bucket]:
    """One run's buckets with only the failures that would be there anyway. None is empty."""
    past = compared_with(index.baseline(board.snapshot), board, index)
    lost = outage_failures(board, past, index)
    own = ((b, tuple(f for f in b.failures if f.result.case not in lost)) for b in board.buckets)
    return [replace(bucket, failures=failures) for bucket, failures in own if failures]


def read_outages(lookup: "Lookup") -> list[RunOutage]:
    """Of the night, or of its one run."""
    from triage.history.index import open_index
    from triage.overview.runs import read_pasts

    index = open_index(lookup.workspace, lookup.issue_map)
    if boards := lookup.night:
        pasts = zip(boards, read_pasts(boards, index), strict=True)
        return [(board, past.in_outage) for board, past in pasts]
    *_, since = read_since_baseline(board := lookup.require_board(), index)
    return [(board, outage_failures(board, since, index))]


def loads_outside(buckets: Iterable[Bucket], runs: Sequence[RunOutage]) -> list[Load]:
    """As in the inbox, an outage's failures neither count nor end a mute."""
    lost = [Counter(board.bucket_of[case].id for case in cases) for board, cases in runs]
    own = [
        (board.snapshot, Counter({b.id: b.count for b in board.buckets}) - gone)
        for (board, _), gone in zip(runs, lost, strict=True)
    ]
    judged = (b.as_of((run, counts[b.id]) for run, counts in own if counts[b.id]) for b in buckets)
    return loads(judged, sum(lost, Counter[str]()))
