"""One snapshot as a triager sees it: its failures, in the buckets that the map gives them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter

from msgspec import Struct

from runner.results import Stage
from triage import issue_map
from triage.buckets.bucket import Bucket, Failure
from triage.buckets.contrast import Contrast, Working, contrast
from triage.buckets.grouping import classify_all, dormant, regroup
from triage.buckets.learning import all_informed, failures_of
from triage.buckets.sorter import Sorter
from triage.findings.lookup import Findings
from triage.issue_map import IssueMap
from triage.snapshots import Snapshot, find_snapshot
from triage.snapshots.funnel import Funnel, funnel
from triage.workspace import Workspace


class Move(Struct, frozen=True):
    """Failures that an edit takes from one bucket to another."""

    source: str
    target: str
    cases: list[str]


@dataclass(frozen=True)
class Board:
    snapshot: Snapshot
    issue_map: IssueMap
    failures: dict[str, Failure]  # By case.

    @classmethod
    def open(cls, workspace: Workspace, snapshot_id: str | None = None) -> "Board":
        decisions = issue_map.load(workspace)
        return cls.of(find_snapshot(workspace, snapshot_id), decisions)

    @classmethod
    def of(
        cls, snapshot: Snapshot, decisions: IssueMap, findings: Findings | None = None
    ) -> "Board":
        failures = failures_of(snapshot, findings)
        return cls(snapshot, decisions, {failure.result.case: failure for failure in failures})

    def with_map(self, decisions: IssueMap) -> "Board":
        """The same failures under other rules. Nothing is classified again."""
        return replace(self, issue_map=decisions)

    def grown(self, snapshot: Snapshot) -> "Board":
        """A later reading of a run in progress. Only its new failures are classified."""
        known = {
            case: f for case, f in self.failures.items() if f.result == snapshot.results.get(case)
        }
        added = classify_all(r for case, r in snapshot.results.items() if case not in known)
        failures = known | {failure.result.case: failure for failure in added}
        return Board(snapshot, self.issue_map, failures).relearned()

    def relearned(self) -> "Board":
        """The same failures with the findings that there are now. Nothing is classified again."""
        findings = Findings.beside(self.snapshot)
        failures = all_informed(self.failures.values(), self.snapshot, findings)
        return replace(self, failures=dict(zip(self.failures, failures, strict=True)))

    @cached_property
    def buckets(self) -> list[Bucket]:
        return regroup(self.failures.values(), self.issue_map, self.snapshot)

    @cached_property
    def known(self) -> list[Bucket]:
        """Its buckets, then those of the map that have no failures here."""
        return [*self.buckets, *dormant(self.buckets, self.issue_map)]

    @cached_property
    def bucket_of(self) -> dict[str, Bucket]:
        return {case: bucket for bucket in self.buckets for case in bucket.cases}

    @cached_property
    def funnel(self) -> Funnel:
        return funnel(self.snapshot.results.values())

    @cached_property
    def sorter(self) -> Sorter:
        return Sorter(self.issue_map)

    def working(self, stage: Stage) -> Working:
        if stage not in self._working:
            self._working[stage] = Working.at(stage, self.snapshot.results.values())
        return self._working[stage]

    def contrast(self, failures: Sequence[Failure], stage: Stage) -> Contrast:
        """What they have that the models which get through `stage` lack."""
        return contrast(failures, stage, self.working(stage))

    @cached_property
    def _working(self) -> dict[Stage, Working]:
        return {}

    def why(self, failure: Failure) -> str:
        """Why a failure is in its bucket."""
        return self.sorter.place(failure).why

    def moves_to(self, after: "Board") -> list[Move]:
        """What would change buckets, largest move first."""
        moved: dict[tuple[str, str], list[str]] = defaultdict(list)
        for case, bucket in self.bucket_of.items():
            if (target := after.bucket_of[case].id) != bucket.id:
                moved[bucket.id, target].append(case)
        moves = (Move(source, target, cases) for (source, target), cases in moved.items())
        return sorted(moves, key=lambda move: -len(move.cases))


def joined_buckets(boards: Sequence[Board]) -> list[Bucket]:
    """Those of several runs as one list. A case is in a bucket once for each run that has it."""
    failures = (failure for board in boards for failure in board.failures.values())
    joined = regroup(failures, boards[0].issue_map) if boards else []
    return [b.as_of(filter(itemgetter(1), counts_in(boards, b))) for b in joined]


def counts_in(boards: Sequence[Board], bucket: Bucket) -> Iterator[tuple[Snapshot, int]]:
    """Each run, with how many of the bucket's failures it has."""
    for board in boards:
        yield board.snapshot, next((b.count for b in board.buckets if b.id == bucket.id), 0)


def describe_run(snapshot: Snapshot) -> list[str]:
    """A snapshot's heading in parts: its id, compiler, target, and whether to trust its totals."""
    info, compiler = snapshot.info, snapshot.iree_release
    parts = [snapshot.id, compiler and f"IREE {compiler}", info.target]
    parts += [] if info.config in ("default", info.target) else [info.config]
    parts += [] if snapshot.whole else [snapshot_state(snapshot)]
    return [part for part in parts if part]


def snapshot_state(snapshot: Snapshot) -> str:
    if not snapshot.info.finished:
        return "unfinished"
    if snapshot.damage:
        return "damaged"
    if snapshot.info.unlisted:
        return "expected failures"
    return "partial" if snapshot.info.partial else "whole"
