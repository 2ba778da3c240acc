"""What is measured of a case, and one run's figures."""

import math
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple

from runner.machine import format_size
from runner.results import Result, Stage, Step
from triage.snapshots import Snapshot, SnapshotInfo
from triage.text.times import format_milliseconds

_LARGEST = 1e30  # Anything beyond is no measurement, and would not fit the index's floats.


class Measure(NamedTuple):
    name: str  # In options and JSON.
    label: str
    unit: Literal["count", "bytes", "ms"]
    read: Callable[[Result], float | None]
    steady: bool = False  # The same in every run, so that any change is real.
    least: float = 0  # A smaller step is beneath notice.
    crowded: bool = False  # It is taken while other cases run.
    fed: bool = False  # It depends on the inputs.

    def show(self, value: float) -> str:
        if self.unit == "ms":
            return format_milliseconds(value)
        return format_size(round(value)) if self.unit == "bytes" else f"{value:,.0f}"


def _fresh(result: Result, stage: Stage) -> list[Step]:
    """A cached step has the figures of the day that it ran, and a failed one of part of the job."""
    steps = [step for step in result.steps if step.stage == stage] if stage in result.passed else []
    return [] if any(step.cached for step in steps) else steps


def _compile_time(result: Result) -> float | None:
    return 1000 * sum(step.seconds for step in _fresh(result, "compile")) or None


def _peak_memory(stage: Stage, result: Result) -> float | None:
    return max((step.peak_memory for step in _fresh(result, stage)), default=0) or None


def _of_module(name: str, result: Result) -> float | None:
    return getattr(result.module, name, None)


_LEAST_MEMORY = 8 * 2**20
_ALL = (
    Measure("dispatches", "dispatch count", "count", partial(_of_module, "dispatches"), True),
    Measure(
        "transient-memory",
        "transient memory",
        "bytes",
        partial(_of_module, "transient_memory"),
        True,
    ),
    Measure("size", "module size", "bytes", partial(_of_module, "size"), True),
    Measure("inference-time", "inference time", "ms", lambda r: r.benchmark_ms or None, fed=True),
    Measure("compile-time", "compile time", "ms", _compile_time, least=100, crowded=True),
    Measure(
        "compile-memory",
        "compile memory",
        "bytes",
        partial(_peak_memory, "compile"),
        least=_LEAST_MEMORY,
    ),
    Measure(
        "run-memory",
        "run memory",
        "bytes",
        partial(_peak_memory, "run"),
        least=_LEAST_MEMORY,
        fed=True,
    ),
)
MEASURES = {measure.name: measure for measure in _ALL}
STEADY = [measure for measure in _ALL if measure.steady]
NOISY = [measure for measure in _ALL if not measure.steady]


class Setup(NamedTuple):
    """Short hashes of what bears on a case's figures, other than the tools. 0 if not recorded."""

    machine: int = 0
    cpu: int = 0  # Likewise, but for the number of its cores.
    model: int = 0
    inputs: int = 0
    flags: int = 0

    @classmethod
    def of(cls, result: Result) -> "Setup":
        flags = (*result.flags, *result.import_flags, *result.run_flags, str(result.opset or ""))
        model = result.model.sha256 if result.model else ""
        parts = result.machine, result.machine.partition("/")[0], model, result.inputs
        return cls(*map(_short_hash, (*parts, "".join(flags))))

    def compares_with(self, other: "Setup", measure: Measure) -> bool:
        """Whether a noisy figure of one says what to expect of the other."""
        same_work = self.model == other.model and (self.inputs == other.inputs or not measure.fed)
        return same_work and self.machine == other.machine


def _short_hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) % 0xFFFF + 1 if text else 0


@dataclass(frozen=True)
class Figures:
    snapshot_id: str
    info: SnapshotInfo
    values: dict[str, dict[str, float]] = field(default_factory=dict)  # By measure, then case.
    setups: dict[str, Setup] = field(default_factory=dict)  # Of each case that has a figure.

    def add(self, result: Result, measures: Iterable[Measure] = _ALL) -> None:
        found = False
        for measure in measures:
            value = measure.read(result)
            if value is not None and (0 if measure.steady else math.ulp(1)) <= value < _LARGEST:
                self.values.setdefault(measure.name, {})[result.case] = value
                found = True
        if found:
            self.setups[result.case] = Setup.of(result)

    @classmethod
    def read(cls, snapshot: Snapshot, measures: Iterable[Measure] = _ALL) -> "Figures":
        figures = cls(snapshot.id, snapshot.info)
        for result in snapshot.results.values():
            figures.add(result, measures)
        return figures

    def of(self, measure: Measure) -> dict[str, float]:
        return self.values.get(measure.name, {})


def count_on_other_machines(old: Snapshot, new: Snapshot) -> int:
    pairs = ((old.results.get(case), result) for case, result in new.results.items())
    return sum(bool(a and a.machine and b.machine and a.machine != b.machine) for a, b in pairs)


def describe_module(result: Result) -> str:
    values = ((measure, measure.read(result)) for measure in STEADY)
    return ", ".join(f"{m.label} {m.show(value)}" for m, value in values if value is not None)
