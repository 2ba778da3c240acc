"""What reports are made from. Each part is worked out only if the format asks for it."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from runner.results import Result
from triage.buckets import Bucket
from triage.buckets.board import Board
from triage.history.choosing import as_baseline
from triage.history.diff import Diff
from triage.history.figures.shifts import Shift
from triage.history.index import Index, Trends, open_index
from triage.outages import outside_outage
from triage.overview.night import Night
from triage.snapshots import Snapshot, named_snapshot, night_of
from triage.text.privacy import Scrubber
from triage.workspace import Workspace

TREND_RUNS = 60


@dataclass(frozen=True)
class Report:
    workspace: Workspace
    board: Board
    chosen_baseline: Snapshot | None = None
    of_night: bool = False  # No snapshot was named, so a page may cover every run.

    @classmethod
    def open(
        cls, workspace: Workspace, snapshot_id: str | None = None, baseline_id: str | None = None
    ) -> "Report":
        baseline = (
            None if baseline_id is None else as_baseline(named_snapshot(workspace, baseline_id))
        )
        return cls(
            workspace, Board.open(workspace, snapshot_id), baseline, not (snapshot_id or baseline)
        )

    @property
    def snapshot(self) -> Snapshot:
        return self.board.snapshot

    @property
    def results(self) -> list[Result]:
        return list(self.snapshot.results.values())

    @cached_property
    def diff(self) -> Diff | None:
        """Against the chosen baseline, else the one that every command takes."""
        old = self.chosen_baseline or self._index.baseline(self.snapshot).snapshot
        return self._index.with_shifts(self._index.diff(old, self.snapshot)) if old else None

    @cached_property
    def shifts(self) -> list[Shift]:
        """The diff's, fit to publish."""
        return [
            replace(shift, differences=list(map(self.scrubber.text, shift.differences)))
            for shift in (self.diff.shifts if self.diff else ())
        ]

    @cached_property
    def owned(self) -> list[Bucket]:
        """The buckets that have owners, without an outage's failures."""
        if not any(bucket.owners for bucket in self.board.buckets):
            return []
        return [bucket for bucket in outside_outage(self.board, self._index) if bucket.owners]

    @cached_property
    def trends(self) -> Trends:
        return self._index.trends(self.snapshot, TREND_RUNS)

    @cached_property
    def night(self) -> Night | None:
        """None if it would be a single run."""
        runs = night_of(self._index.snapshots) if self.of_night else []
        return Night.of(runs, self._index) if runs[1:] else None

    def of_each_run(self) -> list["Report"]:
        """The night's in order, then the latest if it is not whole."""
        runs = [Report(self.workspace, run.board) for run in self.night.runs] if self.night else []
        return runs if any(run.snapshot.id == self.snapshot.id for run in runs) else [*runs, self]

    @cached_property
    def scrubber(self) -> Scrubber:
        """Reports get published, and logs may hold a token."""
        return Scrubber.here(self.workspace.root)

    @cached_property
    def _index(self) -> Index:
        return open_index(self.workspace, self.board.issue_map)
