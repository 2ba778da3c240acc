"""A run's progress: a bar above the running cases on a terminal, else a line for each case."""

import shlex
import time
from collections import Counter

from rich.console import RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from runner.case import Case
from runner.errors import TriageError
from runner.results import Result
from triage.cli.progress import Progress, clock
from triage.history.cases import CaseChange
from triage.history.lookout import Lookout
from triage.running.session import RunObserver
from triage.snapshots import Snapshot
from triage.text import exact_name, one_line
from triage.text.times import format_milliseconds

_RUNNING_SHOWN = 8
# Until either has gone by, start-up would make the time left many times too long.
_SETTLED_SHARE, _SETTLED_SECONDS = 0.1, 30


class RunProgress(Progress, RunObserver):
    def __init__(self) -> None:
        super().__init__()
        self.snapshot: Snapshot | None = None
        self._counts: Counter[str] = Counter()
        self._expected: dict[str, float] = {}
        self._running: dict[str, float] = {}
        self._done = self._total = 0
        self._work_done = self._work_left = 0.0
        self._began = time.monotonic()
        self._lookout: Lookout | None = None
        self._fail_fast = False
        self._regressions = 0
        self._before_resuming: list[CaseChange] = []

    def look_out(self, lookout: Lookout | None, fail_fast: bool) -> None:
        """With `fail_fast`, `finished` raises `TriageError` at a regression that repeats."""
        self._lookout, self._fail_fast = lookout, fail_fast
        if fail_fast and not lookout:
            self.tell("warning: --fail-fast has no effect, as there is no baseline")

    def began(self, snapshot: Snapshot, expected_seconds: dict[str, float]) -> None:
        self.snapshot, self._expected = snapshot, expected_seconds
        self._total = snapshot.info.planned
        self._done = self._total - len(expected_seconds)
        self._work_left = sum(expected_seconds.values())
        self._began = time.monotonic()
        if self._done:
            for result in snapshot.iter_results():
                self._counts[result.status] += 1
                if self._lookout and (change := self._lookout.regression(result)):
                    self._before_resuming.append(change)
            self._regressions = len(self._before_resuming)
        verb = f"Resuming {snapshot.id}, {self._done:,} done" if self._done else snapshot.id
        verb += f" and {self._regressions:,} regressed" * bool(self._regressions)
        since = (
            self._lookout and f", the likeliest to regress since {self._lookout.baseline.id} first"
        )
        self.tell(f"{verb}: {len(expected_seconds):,} to run{since or ''}")

    def started(self, case: Case) -> None:
        self._running[case.name] = time.monotonic()

    def finished(self, result: Result) -> None:
        self._running.pop(result.case, None)
        self._done += 1
        self._counts[result.status] += 1
        self._work_done += self._expected[result.case]
        self._work_left -= self._expected[result.case]
        outcome = f"{result.status} {result.stage or ''}"
        notes = ["cached" if result.cached else f"{result.seconds:.1f} s"]
        notes += (
            [f"{format_milliseconds(result.benchmark_ms)} an inference"]
            if result.benchmark_ms
            else []
        )
        notes += ["inconclusive"] if result.inconclusive else []
        notes += ["flaky"] if result.flaky else []
        notes += [left] if (left := self._time_left()) else []
        name = exact_name(result.case)
        self.advanced(self._done, self._total, f"{outcome:14} {name} ({', '.join(notes)})")
        if self._lookout and (change := self._lookout.regression(result)):
            self._report(change)

    def ended(self) -> None:
        """Resuming must not turn a run that `fail_fast` stopped into a success."""
        for change in self._before_resuming:
            self._stop_at(change)

    def _report(self, change: CaseChange) -> None:
        assert self._lookout and change.old and change.new
        now, name = change.new.result, exact_name(change.case)
        before = _before(change.old.result, listed=bool(self._lookout.baseline.info.unlisted))
        self._regressions += 1
        self.tell(f"regressed: {name} {before}, and now fails at {now.stage}: {change.new.title}")
        self._stop_at(change)

    def _stop_at(self, change: CaseChange) -> None:
        assert self._lookout and change.new
        if self._fail_fast and not change.new.result.flaky:
            name = exact_name(change.case)
            raise TriageError(
                f"{name} has regressed since {one_line(self._lookout.baseline.id)}, and "
                f"--fail-fast was given. See: triage show {shlex.quote(name)} "
                f"--snapshot {shlex.quote(self.snapshot.id if self.snapshot else '')}"
            )

    def _time_left(self) -> str:
        """Scales what the remaining cases should take by how the finished ones went."""
        elapsed = time.monotonic() - self._began
        early = elapsed < _SETTLED_SECONDS and self._work_done < _SETTLED_SHARE * self._work_left
        if early or not self._work_done or self._done == self._total:
            return ""
        return f"{clock(max(self._work_left, 0) * elapsed / self._work_done)} left"

    def _heading(self) -> RenderableType:
        if not self._total:
            return Text()
        counts = Text(f"{self._done:,}/{self._total:,}")
        for status, style in (("pass", "green"), ("fail", "red"), ("skip", "yellow")):
            if self._counts[status]:
                counts.append(f"  {self._counts[status]:,} {status}", style)
        if self._regressions:
            counts.append(f"  {self._regressions:,} regressed", "bold red")
        counts.append(f"  {clock(time.monotonic() - self._began)}  {self._time_left()}", "dim")
        bar = Table.grid(padding=(0, 2))
        bar.add_row(ProgressBar(self._total, self._done, width=20), counts)
        return bar

    def _details(self) -> list[str]:
        now, running = time.monotonic(), list(self._running.items())[:_RUNNING_SHOWN]
        return [
            f"{clock(now - since):>7}  {exact_name(name)}" for name, since in running
        ] + super()._details()


def _before(was: Result, *, listed: bool) -> str:
    """A list of expected failures says what should happen, and not what did."""
    did = {"pass": "passed", "fail": "failed", "skip": "was skipped"}[was.status]
    return (f"is expected to {was.status}" if listed else did) + f" at {was.stage}" * bool(
        was.stage
    )
