"""How close is `triage run onnx:node` to the compiler's own time, and what does a rerun cost?

    .venv/bin/python benchmarks/runner_speed.py [-k GLOB] [--keep FOLDER]

Takes about half an hour on two cores. Half of the floor is measured before the cold run and half
after, so that a drift in the machine's speed weighs on both sides.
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
from pathlib import Path
from typing import NamedTuple

import psutil

from runner.machine import usable_cores
from runner.toolchain.toolchain import Toolchain
from triage.snapshots import Snapshot

BIN = Path(sys.executable).parent
FLAGS = ("--iree-hal-target-backends=llvm-cpu", "--iree-llvmcpu-target-cpu=host")
SAMPLE = 60


class Cost(NamedTuple):
    wall: float
    cpu: float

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
    print(f"{what:42}{value:8.2f}   target {target}: {'met' if met else 'MISSED'}", flush=True)
    return met


def measure(folder: Path, selection: list[str]) -> bool:
    suite = ("onnx:node", *selection)
    importing = (*suite, "--until", "import", "--keep-passing", "--no-cache")
    prepared = triage_run(folder / "floor", "prepared", *importing)[2]
    imported = [case for case, result in prepared.results.items() if result.status == "pass"]
    native = Toolchain().iree_compile.argv

    def compile_only(case):
        quietly([*native, "model.mlir", *FLAGS, "-o", "model.vmfb"], prepared.case_folder(case))

    before = on_every_core(compile_only, imported[::2])
    cold, cold_peak, snapshot = triage_run(folder / "run", "cold", *suite)
    after = on_every_core(compile_only, imported[1::2])
    floor = Cost(before.wall + after.wall, before.cpu + after.cpu)
    again, _, rerun = triage_run(folder / "run", "again", *suite)
    cached = sum(result.cached for result in rerun.results.values())
    print(f"{len(snapshot.results):,} cases on {usable_cores()} cores")
    print(f"floor {floor}\ncold  {cold}  {cold_peak:.0f} MB\nagain {again}  {cached:,} cached")
    print(f"{'cold / floor, in CPU time':42}{cold.cpu / floor.cpu:8.2f}")
    # No run can beat the floor, so a ratio below 1 means that the machine's speed drifted. The
    # time that the cold run itself spent in the compiler is a floor that can't drift.
    steps = (step for result in snapshot.results.values() for step in result.steps)
    compiling = sum(step.seconds for step in steps if step.stage == "compile") / usable_cores()
    inside = cold.wall / compiling
    met = [
        report("cold / its own time in iree-compile", inside, "≤ 1.2", inside <= 1.2),
        report("cold / floor", cold.wall / floor.wall, "≤ 1.2", cold.wall <= 1.2 * floor.wall),
        report("cold / rerun", cold.wall / again.wall, "≥ 100", cold.wall >= 100 * again.wall),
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

    sample = random.Random(0).sample(sorted(snapshot.results), min(SAMPLE, len(snapshot.results)))
    scripts = on_every_core(lambda case: with_console_scripts(snapshot, prepared, case), sample)
    only = [word for case in sample for word in ("-k", case)]
    ours = triage_run(folder / "floor", "sample", "onnx:node", *only, "--no-cache")[0]
    print(f"{len(sample)} cases by console scripts {scripts}\n{'by triage run':>27} {ours}")
    print(f"{'console scripts / triage run':42}{scripts.wall / ours.wall:8.2f}")
    return all(met)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-k", metavar="GLOB", help="only these cases, for a quick look")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        met = measure((args.keep or Path(scratch)).absolute(), ["-k", args.k] if args.k else [])
    sys.exit(not met)


if __name__ == "__main__":
    main()
