"""Finding a bucket that may be failing now, only in the map, or only in another snapshot."""

import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from runner.errors import InputError
from runner.toml_schema import did_you_mean
from triage import issue_map
from triage.buckets.board import Board, joined_buckets
from triage.buckets.bucket import Bucket
from triage.buckets.grouping import NoSuchBucketError, dormant, find_bucket, former_buckets
from triage.buckets.reruns import LaterResult, later_results
from triage.buckets.words import near_names
from triage.snapshots import (
    Snapshot,
    excerpts_since,
    find_snapshot,
    landing_run,
    list_snapshots,
    most_telling_first,
    night_of,
)
from triage.snapshots.catalog import is_rerun, latest_but_reruns
from triage.workspace import Workspace

# Each is classified to be searched, and a mistyped name must not take minutes to be refused.
RECENT_SNAPSHOTS = 14


class Lookup:
    """Looks in the chosen snapshot and the map. With none chosen, in the night and recent runs."""

    def __init__(
        self, workspace: Workspace, snapshot_id: str | None = None, *, latest: bool = False
    ) -> None:
        """It starts from the `landing_run` or, with `latest`, from the latest, however partial."""
        self.workspace = workspace
        self.issue_map = issue_map.load(workspace)
        self._snapshot_id = snapshot_id
        self._snapshots = [] if snapshot_id else list_snapshots(workspace)
        self._latest = latest
        self._boards: dict[str, Board] = {}

    @cached_property
    def board(self) -> Board | None:
        """None in a workspace that has only a map."""
        if self._snapshot_id:
            return Board.of(find_snapshot(self.workspace, self._snapshot_id), self.issue_map)
        if not self._snapshots:
            return None
        return self._board_of(self._snapshots[-1] if self._latest else landing_run(self._snapshots))

    @cached_property
    def night(self) -> list[Board]:
        """Empty if a snapshot was chosen, or if the night is a single run."""
        runs = night_of(self._snapshots)
        return [self._board_of(snapshot) for snapshot in runs] if runs[1:] else []

    @cached_property
    def current(self) -> list[Board]:
        """The chosen run; or the first to look in and the night's, the most telling first."""
        if not (self.board and self._snapshots):
            return [self.board] if self.board else []
        first = self.board.snapshot, landing_run(self._snapshots)
        runs = {s.id: s for s in (*first, *night_of(self._snapshots))}
        return [self._board_of(snapshot) for snapshot in most_telling_first(list(runs.values()))]

    def later(self, board: Board) -> dict[str, LaterResult]:
        """By case, how it has fared in the partial runs since."""
        snapshots = self._snapshots or list_snapshots(self.workspace)
        return later_results(board, excerpts_since(snapshots, board.snapshot))

    def last_run(self) -> Board:
        """For an experiment on every failure, which a rerun must not narrow down."""
        snapshots = self._snapshots
        return self._board_of(latest_but_reruns(snapshots)) if snapshots else self.require_board()

    def require_board(self) -> Board:
        return self.board or Board.open(self.workspace)  # Which says how to get a snapshot.

    def bucket(self, text: str) -> Bucket:
        """Enough to edit a bucket's entry. It may have no failures, or those of several runs."""
        board = self.board
        try:
            if board and self.night:
                return self._in_night(board, text)
            return find_bucket(board.known if board else dormant([], self.issue_map), text)
        except NoSuchBucketError:
            for run in (board, *self.night):
                if run and (holder := run.bucket_of.get(text)):
                    raise InputError(f"{text!r} is a case; its bucket is {holder.id}") from None
            for other in self._newest_first():
                with suppress(NoSuchBucketError):
                    return find_bucket(other.buckets, text)
            self._refuse_cause_behind(text)
            self.require_board()
            raise

    def _refuse_cause_behind(self, text: str) -> None:
        """The list of fixes names causes that stop no model first, and so have no bucket."""
        typed = text.strip().casefold()
        words = re.compile(rf"(?<!\w){re.escape(typed)}(?!\w)")
        failures = [f for run in self.current for f in run.failures.values() if typed and f.cause]
        first = {failure.proved[0].id for failure in failures}
        for failure in failures:
            for cause in (cause for cause in failure.proved if cause.id not in first):
                if typed in (cause.id, cause.id[-6:]) or words.search(cause.title.casefold()):
                    raise InputError(
                        f"{cause.title!r} has no bucket, since it is only behind other causes; "
                        f"see its proof with `triage show {shlex.quote(failure.result.case)}`"
                    ) from None

    def having_case(self, case: str) -> Board | None:
        """The first run if it has the case; else one of the night's, where it fails if it does."""
        having = [run for run in self.current if case in run.snapshot.results]
        if having and having[0] is self.current[0]:
            return having[0]
        if not having and self._snapshots and case in self._snapshots[-1].results:
            return self._board_of(self._snapshots[-1])
        return max(having, key=lambda run: case in run.failures, default=None)

    def failing_in(self, text: str) -> list[Board]:
        """The current runs in which a case or a bucket fails; else the last that had the bucket."""
        if any(text in run.snapshot.results for run in self.current):
            return [run for run in self.current if text in run.failures]
        bucket = self.bucket(text)
        having = [run for run in self.current if any(b.id == bucket.id for b in run.buckets)]
        having.sort(key=lambda run: is_rerun(run.snapshot))  # It may have only some of the members.
        last, there = (None, bucket) if having else self.last_failing(bucket)
        return [last] if last and there.failures else having

    def unknown(self, text: str) -> InputError:
        """For a name that is neither a case nor a bucket."""
        board = self.require_board()
        runs = self.current
        names = {n for run in runs for n in (*run.snapshot.results, *(b.id for b in run.known))}
        place = "this night's runs" if self.night else board.snapshot.id
        buckets = {bucket.id: bucket for run in reversed(runs) for bucket in run.buckets}
        cases = sorted({case for run in runs for case in run.snapshot.results})
        hint = near_names(text, list(buckets.values()), cases) or did_you_mean(text, sorted(names))
        return InputError(f"no bucket or case {text!r} in {place}{hint}")

    def last_failing(self, bucket: Bucket) -> tuple[Board | None, Bucket]:
        """The newest snapshot in which a bucket has failures, and the bucket there."""
        for board in self._newest_first():
            if found := next((b for b in board.buckets if b.id == bucket.id), None):
                return board, found
            if found := next((b for b in former_buckets(board.buckets) if b.id == bucket.id), None):
                return board, replace(bucket, failures=found.failures)
        return self.board, replace(bucket, failures=())

    def _in_night(self, latest: Board, text: str) -> Bucket:
        """Words that fit several of the night's buckets may still fit one of the latest run's."""
        boards = {board.snapshot.id: board for board in (latest, *self.night)}
        joined = joined_buckets(list(boards.values()))
        known = [*joined, *dormant(joined, self.issue_map)]
        try:
            return find_bucket(known, text)
        except InputError:
            with suppress(InputError):
                here = find_bucket(latest.buckets, text)
                return next((bucket for bucket in joined if bucket.id == here.id), here)
            raise

    def _newest_first(self) -> Iterator[Board]:
        """The latest, the rest of the night, recent ones, then runs that were never whole."""
        yield from self.current
        covered: set[tuple[str, str]] = set()
        for age, snapshot in enumerate(reversed(self._snapshots)):
            if age < RECENT_SNAPSHOTS or snapshot.kind not in covered:
                yield self._board_of(snapshot)
            if snapshot.whole:
                covered.add(snapshot.kind)

    def _board_of(self, snapshot: Snapshot) -> Board:
        if snapshot.id not in self._boards:
            self._boards[snapshot.id] = Board.of(snapshot, self.issue_map)
        return self._boards[snapshot.id]
