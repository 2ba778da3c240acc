"""What the night is, and what is in it. Every front end asks here."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from triage import issue_map
from triage.buckets import Bucket, dormant
from triage.buckets.board import Board, joined_buckets
from triage.history.since_baseline import Arrival
from triage.overview.buckets import NightBucket, Part
from triage.overview.runs import NightRun, config_labels, read_pasts
from triage.snapshots import Snapshot, find_snapshot, night_of

if TYPE_CHECKING:
    from runner.control import Observer
    from triage.history.index import Index
    from triage.workspace import Workspace


@dataclass(frozen=True)
class Night:
    runs: Sequence[NightRun]  # By suite, then configuration.
    left_out: Sequence[Snapshot] = ()  # See `never_whole`.

    @classmethod
    def open(
        cls,
        workspace: "Workspace",
        snapshot_id: str | None = None,
        observer: "Observer | None" = None,
    ) -> "Night":
        """The latest, or that of the named snapshot."""
        from triage.history.index import open_index

        index = open_index(workspace, issue_map.load(workspace), observer=observer)
        # With no snapshot at all, this says how to make one.
        asked = (
            find_snapshot(workspace, snapshot_id) if snapshot_id or not index.snapshots else None
        )
        return cls.of(night_of(index.snapshots, asked), index)

    @classmethod
    def of(cls, snapshots: Sequence[Snapshot], index: "Index") -> "Night":
        boards = [Board.of(snapshot, index.issue_map, index.findings) for snapshot in snapshots]
        runs = list(map(NightRun, boards, read_pasts(boards, index)))
        return cls(runs, never_whole(index.snapshots))

    @cached_property
    def suites(self) -> list[str]:
        return sorted({run.suite for run in self.runs})

    @cached_property
    def configs(self) -> list[str]:
        return sorted({run.config for run in self.runs})

    @cached_property
    def labels(self) -> dict[str, str]:
        """What to call each configuration."""
        return config_labels(self.runs)

    @property
    def time(self) -> datetime:
        """That of its newest run."""
        return max(run.snapshot.info.time for run in self.runs)

    def run(self, suite: str, config: str) -> NightRun | None:
        return self._by_kind.get((suite, config))

    @cached_property
    def buckets(self) -> list[NightBucket]:
        """Largest first, by the failures outside outages."""
        parts = defaultdict(list)
        for run in self.runs:
            for bucket in run.board.buckets:
                parts[bucket.id].append(Part(run, bucket))
        joined = joined_buckets([run.board for run in self.runs])
        found = (
            NightBucket(bucket, tuple(parts[bucket.id]), self.runs, self.labels)
            for bucket in joined
        )
        return sorted(found, key=lambda bucket: -bucket.own)

    @cached_property
    def by_id(self) -> dict[str, NightBucket]:
        return {found.bucket.id: found for found in self.buckets}

    @cached_property
    def known(self) -> list[Bucket]:
        """Its buckets, then those of the map that have no failures in any run."""
        failing = [found.bucket for found in self.buckets]
        return [*failing, *dormant(failing, self.runs[0].board.issue_map)]

    @cached_property
    def outside_outages(self) -> list[Bucket]:
        """Its buckets with only the failures that would be there anyway. None is empty."""
        own = (
            (
                found.bucket,
                [
                    f
                    for run, there in found.parts
                    for f in there.failures
                    if f.result.case not in run.past.in_outage
                ],
            )
            for found in self.buckets
        )
        return [replace(bucket, failures=tuple(failures)) for bucket, failures in own if failures]

    def arrival(self, bucket: Bucket) -> Arrival | None:
        return self.by_id[bucket.id].arrival if bucket.failures else None

    @cached_property
    def models(self) -> list[tuple[str, str]]:
        """Each one's suite and name, once."""
        return sorted({(run.suite, case) for run in self.runs for case in run.snapshot.results})

    @cached_property
    def _by_kind(self) -> dict[tuple[str, str], NightRun]:
        return {run.snapshot.kind: run for run in self.runs}


def never_whole(snapshots: Sequence[Snapshot]) -> list[Snapshot]:
    """The newest run of each suite and configuration that no night has, for want of a whole one."""
    whole = {snapshot.kind for snapshot in night_of(list(snapshots))}
    runs = (s for s in snapshots if s.info.unlisted is None)
    return list({s.kind: s for s in runs if s.kind not in whole}.values())
