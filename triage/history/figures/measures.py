"""What is measured of a case, and one run's figures."""

import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from runner.machine import format_size
from runner.results import Result
from triage.snapshots import Snapshot, SnapshotInfo
from triage.text.times import format_milliseconds

_LEAST, _LARGEST = 1e-20, 1e20  # Anything beyond is no measurement, and may not fit in the index.
_MEMORY_OF = {"compile": "compile-memory", "run": "run-memory"}


class Measure(NamedTuple):
    name: str  # In options and JSON.
    label: str
    unit: Literal["count", "bytes", "ms"]
    steady: bool = False  # The same in every run, so that any change is real.
    least: float = 0  # A smaller step is beneath notice.
    crowded: bool = False  # It is taken while other cases run.
    fed: bool = False  # It depends on the inputs.

    def show(self, value: float) -> str:
        if self.unit == "ms":
            return format_milliseconds(value)
        return format_size(round(value)) if self.unit == "bytes" else f"{value:,.0f}"


_LEAST_MEMORY = 8 * 2**20
_ALL = (
    Measure("dispatches", "dispatch count", "count", steady=True),
    Measure("transient-memory", "transient memory", "bytes", steady=True),
    Measure("size", "module size", "bytes", steady=True),
    Measure("inference-time", "inference time", "ms", fed=True),
    Measure("compile-time", "compile time", "ms", least=100, crowded=True),
    Measure("compile-memory", "compile memory", "bytes", least=_LEAST_MEMORY),
    Measure("run-memory", "run memory", "bytes", least=_LEAST_MEMORY, fed=True),
)
MEASURES = {measure.name: measure for measure in _ALL}
STEADY = [measure for measure in _ALL if measure.steady]
NOISY = [measure for measure in _ALL if not measure.steady]


def figures_of(result: Result) -> dict[str, float]:
    """By measure. It is one function, as indexing a year calls it a million times."""
    found: dict[str, float] = {}
    # A cached step has the figures of the day that it ran, and a failed one of part of the job.
    for step in result.steps:
        if step.stage in _MEMORY_OF and not step.cached and step.stage in result.passed:
            if step.stage == "compile" and _LEAST < step.seconds < _LARGEST:
                found["compile-time"] = found.get("compile-time", 0) + 1000 * step.seconds
            if 0 < step.peak_memory < _LARGEST:
                found[_MEMORY_OF[step.stage]] = step.peak_memory
    if result.benchmark_ms and _LEAST < result.benchmark_ms < _LARGEST:
        found["inference-time"] = result.benchmark_ms
    if module := result.module:
        steady = module.dispatches, module.transient_memory, module.size
        for measure, value in zip(STEADY, steady, strict=True):
            if value is not None and 0 <= value < _LARGEST:
                found[measure.name] = value
    return found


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


@lru_cache(maxsize=2**15)
def _short_hash(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace")) % 0xFFFF + 1 if text else 0


@dataclass(frozen=True)
class Figures:
    snapshot_id: str
    info: SnapshotInfo
    values: dict[str, dict[str, float]] = field(default_factory=dict)  # By measure, then case.
    setups: dict[str, Setup] = field(default_factory=dict)  # Of each case that has a figure.

    def add(self, result: Result) -> None:
        if found := figures_of(result):
            self.setups[result.case] = Setup.of(result)
            for name, value in found.items():
                self.values.setdefault(name, {})[result.case] = value

    @classmethod
    def read(cls, snapshot: Snapshot) -> "Figures":
        figures = cls(snapshot.id, snapshot.info)
        for result in snapshot.results.values():
            figures.add(result)
        return figures

    def of(self, measure: Measure) -> dict[str, float]:
        return self.values.get(measure.name, {})


def count_on_other_machines(old: Snapshot, new: Snapshot) -> int:
    pairs = ((old.results.get(case), result) for case, result in new.results.items())
    return sum(bool(a and a.machine and b.machine and a.machine != b.machine) for a, b in pairs)


def describe_module(result: Result) -> str:
    found = figures_of(result)
    return ", ".join(f"{m.label} {m.show(found[m.name])}" for m in STEADY if m.name in found)
