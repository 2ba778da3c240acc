"""Does a year of nightlies slow `buckets`, `diff` and `history`? Do ten times the cases?

    .venv/bin/python benchmarks/history_scale.py [--nights 365] [--cases 2500] [--repeats 7]

Runs the real command on generated workspaces, which take about 1 GB while it runs. Commands are
measured in turn, so that a busy machine weighs on both sides of a ratio. Times are medians.
"""

import argparse
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from runner.results import ModelFacts, ModuleFacts, Result, Step
from triage.snapshots import SnapshotInfo, SnapshotWriter
from triage.workspace import Workspace

TRIAGE = str(Path(sys.executable).with_name("triage"))
ROUTE = ("setup", "import", "compile", "reference", "run", "compare")
FAILING_SHARE = 0.4  # As in onnx:node.
CHANGING_SHARE = 0.01  # Each night; AMD's ROCm nightlies change a median of 21 of 2,214.
CRASHING_SHARE = 0.05  # Of failures. A crash prints new addresses, so no two nights share it.
NOISE = 0.05  # Of times, from night to night.
OPS = 150
LARGE_NIGHTS = 30  # A whole year at ten times the cases would take 7 GB.

COMMANDS = {
    "buckets": ["buckets"],
    "diff": ["diff"],
    "history CASE": ["history", "model_00007"],
    "history PASS": ["history", "model_00001"],  # It has sizes and times to plot.
    "history BUCKET": ["history", "onnx.Op1"],
}
# The command, stopped if it opens any results, so that only the index can give an answer.
WITHOUT_RESULTS = """
import sys
from triage.cli.main import main

def refuse(event, details):
    if event == "open" and str(details[0]).endswith("results.jsonl"):
        sys.exit(f"it opened {details[0]}")

sys.addaudithook(refuse)
main()
"""
RULE = """version = 1

[[bucket]]
id = "cubic"
title = "Anything in cubic mode"
match = { regex = 'mode = "cubic"' }
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def evidence(case: int, op: int, rng: random.Random) -> str:
    if op % round(1 / CRASHING_SHARE) == 10:
        frames = (f"#{n} {rng.getrandbits(47):#018x} mlir::Pass{op}::step{n}()" for n in range(20))
        return "Please report issues and include the crash backtrace.\nStack dump:\n" + "\n".join(
            frames
        )
    tensor = f"!torch.vtensor<[{case % 97 + 1},{case // 97 + 1}],f32>"
    mode = "cubic" if case % 9 == 0 else "linear"
    attributes = f'{{torch.onnx.mode = "{mode}"}}'
    line = f'torch.operator "onnx.Op{op}"(%arg0) {attributes} : ({tensor}) -> {tensor}'
    return (
        "model.mlir:4:10: error: failed to legalize operation 'torch.operator' that was explicitly "
        f"marked illegal\n    %0 = {line}\n         ^\n"
        f"model.mlir:4:10: note: see current operation: %1 = {line}\n"
    )


def result(case: int, op: int | None, rng: random.Random) -> Result:
    name = f"model_{case:05}"
    reached = ROUTE if op is None else ROUTE[:3]
    usual = 1 + case % 7
    steps = tuple(
        Step(
            stage,
            round(usual * rng.lognormvariate(0, NOISE), 3),
            f"tool-{stage} ${{CASE}}/model",
            peak_memory=round(usual * 1e8 * rng.lognormvariate(0, NOISE / 5)),
        )
        for stage in reached
    )
    model = ModelFacts(f"{case:064x}", nodes=2, ops=("onnx.Add", "onnx.Relu"))
    if op is None:
        size = 10_000 + case + (rng.random() < CHANGING_SHARE)
        figures = {"module": ModuleFacts(size, usual, 64 * usual), "machine": "abcdef/8"}
        figures["benchmark_ms"] = round(usual * rng.lognormvariate(0, NOISE), 3)
        return Result(name, "pass", passed=ROUTE, steps=steps, model=model, **figures)
    text = evidence(case, op, rng)
    return Result(name, "fail", "compile", ROUTE[:2], 1, evidence=text, steps=steps, model=model)


def generate(root: Path, nights: int, cases: int, suite: str = "zoo", config: str = "") -> None:
    """Each configuration fails in its own way, and has its name in its snapshots'."""
    ending = f"-{suite}-{config}" if config else ""
    rng = random.Random(ending or 0)

    def draw() -> int | None:
        """A few large buckets and a long tail."""
        return int(OPS ** rng.random()) if rng.random() < FAILING_SHARE else None

    ops = [draw() for _ in range(cases)]
    for night in range(nights):
        for case in rng.sample(range(cases), round(2 * cases * CHANGING_SHARE)):
            ops[case] = draw()  # About half draw what they had.
        info = SnapshotInfo(
            suite=suite,
            config=config or "default",
            time=datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=night),
            planned=cases,
            tools={"iree-compiler": f"3.{night // 30}.0rc{night}"},
        )
        with SnapshotWriter.create(Workspace(root), f"night-{night:03}{ending}", info) as writer:
            for case, op in enumerate(ops):
                writer.append(result(case, op, rng))
            writer.finish()


def last_two(source: Path, root: Path) -> Path:
    for folder in sorted((source / "snapshots").glob("night-*"))[-2:]:
        shutil.copytree(folder, root / "snapshots" / folder.name)
    return root


def run(root: Path, arguments: list[str], program: tuple[str | Path, ...] = (TRIAGE,)) -> Cost:
    started = time.perf_counter()
    with tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            [*program, "-C", root, *arguments], stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            errors.seek(0)
            sys.exit(f"triage {' '.join(arguments)} failed:\n{errors.read().decode()}")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)


def medians(roots: list[Path], arguments: list[str], repeats: int) -> list[Cost]:
    rounds = [[run(root, arguments) for root in roots] for _ in range(repeats + 1)][1:]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def report(name: str, base: Cost, other: Cost, limit: float, *, memory: bool = False) -> bool:
    ratios = Cost(*(b / a for a, b in zip(base, other, strict=True)))
    met = max(ratios if memory else ratios[:2]) <= limit
    print(
        f"  {name:<15} wall {base.wall:5.2f} → {other.wall:5.2f} s ({ratios.wall:.2f}×)"
        f"   CPU {base.cpu:5.2f} → {other.cpu:5.2f} s ({ratios.cpu:.2f}×)"
        f"   memory {base.megabytes:3.0f} → {other.megabytes:3.0f} MB ({ratios.megabytes:.2f}×)"
        f"   {'met' if met else 'MISSED'}",
        flush=True,
    )
    return met


def describe(cost: Cost) -> str:
    return f"{cost.wall:.2f} s wall, {cost.cpu:.2f} s CPU, {cost.megabytes:.0f} MB"


def more_nights(scratch: Path, nights: int, cases: int, repeats: int) -> list[bool]:
    year = scratch / "year"
    generate(year, nights, cases)
    pair = last_two(year, scratch / "pair")
    building = run(year, COMMANDS["history CASE"])
    size = (year / ".triage" / "history.sqlite").stat().st_size / 2**20
    print(f"Indexing {nights} nights of {cases:,} cases, once: {describe(building)}; {size:.0f} MB")
    print(f"2 nights → {nights} nights (target: time at most 1.5×)")
    met = [report(n, *medians([pair, year], c, repeats), 1.5) for n, c in COMMANDS.items()]
    met.append(rule_change(year, building))
    shutil.rmtree(year)
    return met


def rule_change(year: Path, building: Cost) -> bool:
    (year / "issue_map.toml").write_text(RULE)
    cost = run(year, ["history", "cubic"], (sys.executable, "-c", WITHOUT_RESULTS))
    with closing(sqlite3.connect(year / ".triage" / "history.sqlite")) as db:
        (regrouped,) = db.execute("SELECT count(*) FROM counts WHERE bucket = 'cubic'").fetchone()
        (nights,) = db.execute("SELECT count(*) FROM runs").fetchone()
    print(
        f"A new regex rule, with no snapshot's results opened: {describe(cost)} "
        f"({cost.cpu / building.cpu:.2f}× indexing); regrouped {regrouped} of {nights} nights"
    )
    return regrouped == nights


def more_cases(scratch: Path, nights: int, cases: int, repeats: int) -> list[bool]:
    small, large = scratch / "small", scratch / "large"
    generate(small, nights, cases)
    generate(large, nights, 10 * cases)
    print(f"{cases:,} → {10 * cases:,} cases, {nights} nights (target: time, memory at most 10×)")
    building = [run(root, COMMANDS["history CASE"]) for root in (small, large)]
    return [
        report("indexing, once", *building, 10, memory=True),
        *(
            report(name, *medians([small, large], command, repeats), 10, memory=True)
            for name, command in COMMANDS.items()
        ),
    ]


def keep_bytecode(scratch: Path) -> None:
    """Compiling the sources at every start would pad both sides, and flatter each ratio."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = f"{scratch}/bytecode"
    subprocess.run([TRIAGE, "--help"], stdout=subprocess.DEVNULL, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--cases", type=int, default=2500)
    parser.add_argument("--repeats", type=int, default=7)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="history-scale-") as scratch:
        keep_bytecode(Path(scratch))
        met = more_nights(Path(scratch), given.nights, given.cases, given.repeats)
        met += more_cases(
            Path(scratch), min(given.nights, LARGE_NIGHTS), given.cases, given.repeats
        )
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
