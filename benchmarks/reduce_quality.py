"""Reproducers keep their signatures and are small: one is made for each bucket of a snapshot.

    reduce_quality.py WORKSPACE SNAPSHOT          every bucket with a member of several nodes
    reduce_quality.py WORKSPACE SNAPSHOT CASE...  these cases, with no cache, in two minutes each
    reduce_quality.py WORKSPACE SNAPSHOT --passes [N]
                                                  every compile bucket, or every Nth: its lit test
                                                  must fail under lit, with the bucket's signature

Make the snapshot with `triage run onnx:node` or `triage run examples/real_models.toml`.
The findings are saved with it.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import onnx
from msgspec.structs import replace
from onnx import checker, shape_inference

from classifiers import classify
from runner.errors import TriageError
from runner.results import Result
from triage.buckets.board import Board
from triage.investigate.lab import Lab
from triage.investigate.reduce.reduction import INVALID, reduce_failure
from triage.investigate.reduce.starting_point import cheapest_first
from triage.investigate.trial import Trials
from triage.workspace import Workspace

MEDIAN_NODES = 2
MEDIAN_OPS = 10
SHARE_WITH_LIT_TEST = 0.9
SECONDS_FOR_A_MODEL = 120


@dataclass(frozen=True)
class WarmLab(Lab):
    """Shares the servers that take most of a small reduction's time to start."""

    shared: Trials | None = None

    def trials(self):
        return nullcontext(self.shared)


def one_per_bucket(board: Board) -> list[Result]:
    """Never a member of one node, which would need no reducing."""
    several = (
        [f.result for f in bucket.failures if f.result.model and f.result.model.nodes > 1]
        for bucket in board.buckets
    )
    return [cheapest_first(results)[0] for results in several if results]


def is_valid(model: Path) -> bool:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (checker.ValidationError, shape_inference.InferenceError):
        return False
    return True


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def fails_under_lit(folder: Path, result: Result) -> bool:
    """With the same signature, judged from what lit itself reports."""
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "copy"))
        report = Path(scratch, "report.json")
        command = [tools / "lit", "--path", tools, "-o", report, copy]
        subprocess.run(command, capture_output=True)
        (test,) = json.loads(report.read_text())["tests"]
    printed = "\n".join(re.findall(r"^# \| (.*)", test["output"], re.MULTILINE))
    same = classify(replace(result, evidence=printed)).id == classify(result).id
    return test["code"] == "FAIL" and same


def measure_passes(lab: Lab, board: Board, every: int) -> int:
    compiling = ([r for r in b.results if r.stage in ("lower", "compile")] for b in board.buckets)
    buckets = list(filter(None, compiling))[::every]
    sizes = []
    print("before after lit   pass, case")
    for results in buckets:
        try:
            made = reduce_failure(lab, results)
        except TriageError as error:
            print(error)
            continue
        if not (test := made.lit_test):
            print(f"{made.case}: {'; '.join(made.notes)}", flush=True)
            continue
        verified = fails_under_lit(Path(made.folder), board.failures[made.case].result)
        sizes += [test.ops] * verified
        print(
            f"{test.original_ops:6} {test.ops:5} {verified!s:5} {test.failing_pass}, {made.case}",
            flush=True,
        )
    share, median = len(sizes) / len(buckets), statistics.median(sizes or [0])
    print(
        f"{len(sizes)} of {len(buckets)} buckets have a lit test that fails with their signature: "
        f"{share:.0%} (target: at least {SHARE_WITH_LIT_TEST:.0%})"
    )
    print(f"ops: median {median:g} (target: at most {MEDIAN_OPS}), most {max(sizes, default=0)}")
    return 0 if share >= SHARE_WITH_LIT_TEST and median <= MEDIAN_OPS else 1


def main() -> int:
    root, snapshot, *cases = sys.argv[1:]
    workspace = Workspace(Path(root).resolve())
    board = Board.open(workspace, snapshot)
    lab = Lab(workspace, board.snapshot, use_cache=not cases)
    if cases[:1] == ["--passes"]:
        with lab.trials() as trials:
            warm = WarmLab(workspace, board.snapshot, shared=trials)
            return measure_passes(warm, board, int(cases[1]) if cases[1:] else 1)
    results = [board.failures[case].result for case in cases] or one_per_bucket(board)
    sizes, kept, longest = [], 0, 0.0
    print("before after trials  wall   cpu ×run  load  valid same  op, case")
    for result in results:
        before = cpu_seconds()
        try:
            made = reduce_failure(lab, [result])
        except TriageError as error:
            print(error)
            continue
        valid = is_valid(Path(made.folder, "model.onnx"))
        sizes.append(made.nodes)
        longest = max(longest, made.seconds)
        kept += made.confirmed and (valid or INVALID in str(made.notes))
        print(
            f"{made.original_nodes:6} {made.nodes:5} {made.trials:6} {made.seconds:5.0f} "
            f"{cpu_seconds() - before:5.0f} {made.seconds / result.seconds:4.1f} "
            f"{os.getloadavg()[0]:5.1f}  {valid!s:5} {made.confirmed!s:5} "
            f"{made.op}, {made.case} {'; '.join(made.notes)}",
            flush=True,
        )
    median = statistics.median(sizes)
    print(f"{kept} of {len(results)} are as valid as their originals and keep their signature")
    print(f"nodes: median {median:g} (target: at most {MEDIAN_NODES}), most {max(sizes)}")
    print(f"the longest took {longest:.0f} s (target: at most {SECONDS_FOR_A_MODEL})")
    small = cases or median <= MEDIAN_NODES
    return 0 if kept == len(results) and small and longest <= SECONDS_FOR_A_MODEL else 1


if __name__ == "__main__":
    sys.exit(main() if len(sys.argv) > 2 else __doc__)
