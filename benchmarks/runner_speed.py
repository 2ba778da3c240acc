"""How close is `triage run onnx:node` to the compiler's own time, and what does a rerun cost?

    .venv/bin/python benchmarks/runner_speed.py [--rounds 6] [--sample N] [--keep FOLDER]

The floor is the native `iree-compile` alone, on every core, given IR that was imported beforehand.
The suite is dealt into rounds. Each times the floor and a cold `triage run` of the same cases, and
the two take turns to go first, so that a drift in the machine's speed weighs on both. `triage` pays
its start-up in every round, and writes out the suite in the first.

Takes about 25 minutes on two cores, and exits 1 if a target is missed. The targets are for the
whole suite: start-up weighs more on a sample.
"""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import psutil

from runner.machine import usable_cores
from runner.sources.builtin import builtin_models
from triage.snapshots import Snapshot

BIN = Path(sys.executable).parent
COMPILER = Path(find_spec("iree.compiler").origin).parent / "_mlir_libs" / "iree-compile"
FLAGS = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host")
TARGET = 1.15
BY_SCRIPTS = 60  # How many cases also go through the console scripts.


class Cost(NamedTuple):
    wall: float
    cpu: float

    @classmethod
    def total(cls, costs):
        return cls(*map(sum, zip(*costs, strict=True)))

    def __str__(self):
        return f"{self.wall:7.1f} s wall {self.cpu:7.1f} s CPU"


def timed(work) -> Cost:
    def cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    wall, before = time.perf_counter(), cpu()
    work()
    return Cost(time.perf_counter() - wall, cpu() - before)


def on_every_core(work, items) -> Cost:
    with ThreadPoolExecutor(usable_cores()) as pool:
        return timed(lambda: list(pool.map(work, items)))


def quietly(command, folder, shell=False) -> int:
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.call(command, cwd=folder, shell=shell, **silent)


def triage_run(workspace: Path, name: str, *args) -> tuple[Cost, float, Snapshot]:
    """Its cost, the coordinating process's peak megabytes, and its snapshot."""
    workspace.mkdir(parents=True, exist_ok=True)
    peak = 0

    def run():
        nonlocal peak
        with (workspace / f"{name}.log").open("w") as log:
            child = psutil.Popen(
                [BIN / "triage", "-C", workspace, "run", *args, "--name", name],
                stdout=log,
                stderr=log,
                env=os.environ | {"TRIAGE_CACHE_DIR": str(workspace / "user-cache")},
            )
            while child.poll() is None:
                peak = max(peak, child.memory_info().rss)
                time.sleep(0.05)
        if child.returncode:
            sys.exit(Path(log.name).read_text()[-2000:])

    return timed(run), peak / 2**20, Snapshot.open(workspace / "snapshots" / name)


def with_console_scripts(cold: Snapshot, prepared: Snapshot, case: str) -> None:
    """Import, compile and run, each through its script, as e2eshark calls them."""
    result = cold.results[case]
    for step, command in zip(result.steps, cold.commands(result), strict=True):
        tool_call = command.partition(" && ")[2]
        if step.stage in ("import", "compile", "run"):
            quietly(tool_call, prepared.case_folder(case), shell=True)


def report(what: str, value: float, target: str, met: bool) -> bool:
    print(f"{what:42}{value:8.3f}   target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def only(folder: Path, cases: list[str]) -> tuple[str | Path, ...]:
    """The arguments that run these cases."""
    listed = folder / "cases.txt"
    listed.write_text("\n".join(cases))
    return "onnx:node", "--tests-file", listed


def floor_of(prepared: Snapshot, cases: list[str]) -> Cost:
    def compile_only(case):
        quietly([COMPILER, "model.mlir", *FLAGS, "-o", "model.vmfb"], prepared.case_folder(case))

    return on_every_core(compile_only, [c for c in cases if prepared.results[c].status == "pass"])


def in_rounds(folder: Path, prepared: Snapshot, cases: list[str], rounds: int) -> tuple[Cost, Cost]:
    """The whole cost of the floor, and of the cold runs."""
    floors, colds = [], []
    for number in range(rounds):
        part = cases[number::rounds]
        if floor_first := number % 2 == 0:
            floors.append(floor_of(prepared, part))
        colds.append(triage_run(folder / "run", f"cold-{number}", *only(folder, part))[0])
        if not floor_first:
            floors.append(floor_of(prepared, part))
        ratio = colds[-1].wall / floors[-1].wall
        print(f"round {number + 1}: floor {floors[-1]}, cold {colds[-1]}: {ratio:.2f}", flush=True)
    return Cost.total(floors), Cost.total(colds)


def measure(folder: Path, rounds: int, sample_size: int | None) -> bool:
    cases = sorted(builtin_models("onnx:node", print))
    cases = random.Random(0).sample(cases, sample_size or len(cases))
    importing = (*only(folder, cases), "--until", "import", "--keep-passing", "--no-cache")
    prepared = triage_run(folder / "floor", "prepared", *importing)[2]
    print(f"{len(cases):,} cases on {usable_cores()} cores")
    floor, cold = in_rounds(folder, prepared, cases, rounds)
    again, _, snapshot = triage_run(folder / "run", "again", *only(folder, cases))
    results = snapshot.results.values()
    print(f"floor {floor}  {sum(1 for _ in prepared.folder.rglob('model.vmfb')):,} compiled")
    print(f"cold  {cold}  {sum('compile' in result.passed for result in results):,} compiled")
    print(f"again {again}  {sum(result.cached for result in results):,} cached")
    print(f"{'cold / floor, in CPU time':42}{cold.cpu / floor.cpu:8.3f}")
    overhead, saving = cold.wall / floor.wall, cold.wall / again.wall
    met = [
        report("cold / floor", overhead, f"≤ {TARGET}", overhead <= TARGET),
        report("cold / rerun", saving, "≥ 100", saving >= 100),
    ]

    tenfold = folder / "run" / "tenfold.toml"
    tenfold.write_text(
        "".join(
            f'[[case]]\nsource = "onnx:node/{case}"\nname = "{case}-{copy}"\n'
            for case in snapshot.results
            for copy in range(10)
        )
    )
    peak = triage_run(folder / "run", "tenfold", tenfold)[1]
    met.append(report("coordinator's MB at ten times the cases", peak, "≤ 300", peak <= 300))

    sample = cases[:BY_SCRIPTS]
    scripts = on_every_core(lambda case: with_console_scripts(snapshot, prepared, case), sample)
    ours = triage_run(folder / "floor", "sample", *only(folder, sample), "--no-cache")[0]
    print(f"{len(sample)} cases by console scripts {scripts}\n{'by triage run':>27} {ours}")
    print(f"{'console scripts / triage run':42}{scripts.wall / ours.wall:8.3f}")
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--sample", type=int, metavar="N", help="only so many cases, to try it")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    args = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.keep or Path(scratch)).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        met = measure(folder, args.rounds, args.sample)
    sys.exit(not met)


if __name__ == "__main__":
    main()
