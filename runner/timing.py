"""Timing the inference of cases that passed, one at a time and with no other case running."""

import shlex
import statistics
from collections.abc import Iterator
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from runner.attempt import Attempt
from runner.evidence import clip
from runner.isolation.launcher import Launcher
from runner.jobs import Job, JobResult, JobRunner
from runner.pool import Pool
from runner.results import Result
from runner.signals import describe_exit
from runner.stages.execute import input_flags, module_flags

LOG = "benchmark.log"

_REPORT = "benchmark.json"
_FLAGS = (
    "--benchmark_min_warmup_time=0.01",
    "--benchmark_min_time=0.05s",
    "--benchmark_repetitions=5",
    f"--benchmark_out={_REPORT}",
    "--benchmark_out_format=json",
)
_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}
# Each batch waits for the running cases to end, so it is as large as memory and disk allow.
_MOST_CASES = 200
_MOST_BYTES = 8 * 2**30
_REASON_LIMIT = 300


class _Row(Struct):
    run_type: str = ""
    real_time: float = 0.0
    time_unit: str = ""
    error_occurred: bool = False


class _Report(Struct):
    benchmarks: list[_Row]


class TimingQueue:
    """Passes that keep their files until the machine is free to time them."""

    def __init__(self) -> None:
        self._waiting: list[tuple[Attempt, Result]] = []
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._waiting)

    @property
    def is_full(self) -> bool:
        return len(self._waiting) >= _MOST_CASES or self._bytes >= _MOST_BYTES

    def add(self, attempt: Attempt, result: Result) -> None:
        self._waiting.append((attempt, result))
        self._bytes += sum(file.lstat().st_size for file in attempt.folder.open().iterdir())

    def time_each(self, idle: Pool) -> Iterator[Result]:
        waiting, self._waiting, self._bytes = self._waiting, [], 0
        for attempt, result in waiting:
            yield idle.submit(partial(timed, attempt, result)).result()


def can_be_timed(result: Result) -> bool:
    return result.status == "pass" and result.executed


def timed(attempt: Attempt, result: Result, launcher: Launcher) -> Result:
    """The result with its time, or with why it has none. This closes the attempt's folder."""
    settings, folder = attempt.settings, attempt.folder
    tool = attempt.toolchain.iree_benchmark_module
    args = (*module_flags(attempt, name_function=True), *input_flags(attempt), *_FLAGS)
    # No cache: a time that was taken on another day says nothing of this one.
    jobs = JobRunner(folder, launcher, attempt.jobs.limits, settings.surroundings, cache=None)
    outcome = jobs.run(Job("run", tool, args, writes=(_REPORT,)))
    command = shlex.join([*tool.shown, *args]).encode(errors="replace")
    folder.add_log(LOG, b"$ " + command + b"\n" + outcome.record.log)
    reported = outcome.succeeded and _REPORT in outcome.record.files
    milliseconds = read_inference_time(folder.read(_REPORT)) if reported else None
    folder.close(keep_files=settings.keep_passing)
    if milliseconds is None:
        why = settings.folders.text(_why_not(attempt, outcome))
        return replace(result, not_timed=clip(why, _REASON_LIMIT))
    return replace(result, benchmark_ms=milliseconds)


def read_inference_time(report: bytes) -> float | None:
    """In milliseconds: the median of the repetitions' means, which one stall does not move."""
    try:
        rows = msgspec.json.decode(report.decode(errors="replace"), type=_Report).benchmarks
    except (msgspec.DecodeError, RecursionError):
        return None
    times = [
        row.real_time * _MILLISECONDS.get(row.time_unit, 0)
        for row in rows
        if row.run_type == "iteration" and not row.error_occurred
    ]
    median = statistics.median(times) if times else 0
    return float(f"{median:.5g}") if 0 < median < 1e300 else None


def _why_not(attempt: Attempt, outcome: JobResult) -> str:
    if outcome.limit:
        return f"iree-benchmark-module {attempt.describe_limit(outcome.limit)}"
    if outcome.succeeded:
        return "iree-benchmark-module reported no time"
    return f"iree-benchmark-module failed: {describe_exit(outcome.record.exit_code)}"
