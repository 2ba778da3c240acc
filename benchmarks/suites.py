"""What real suites give, by the stage that failed, and how many failures get a proved cause.

    .venv/bin/python benchmarks/suites.py WORKSPACE [NAME...] [--causes]

Each row is run into a snapshot of its name, unless WORKSPACE has that already; all of them take
hours. Exits 1 if fewer cases pass than the row expects or, with --causes, if under 90% of the
failures that have a model to try get a cause.
"""

import argparse
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

from runner.results import STAGES
from runner.sources.builtin import builtin_models
from triage.buckets.board import Board
from triage.snapshots.funnel import funnel
from triage.workspace import Workspace

TRIAGE = Path(sys.executable).with_name("triage")
REAL_MODELS = Path(__file__).parent.parent / "examples" / "real_models.toml"
WITH_A_CAUSE = 0.9
DIRECT, SAMPLE = ("--route", "pytorch-direct"), "sample.txt"
OPENVINO = ("--route", "ort-ep", "--provider", "onnxruntime-ep-openvino", "--tests-file", SAMPLE)
ROWS = {  # The least that must pass, and the arguments.
    "node": (1181, "onnx:node"),
    "node-flat": (1200, "onnx:node", "--tolerance", "0.001", "0.001", "--config", "flat"),
    "node-openvino": (60, "onnx:node", *OPENVINO),
    "real-models": (7, REAL_MODELS),
    "ops-direct": (1170, "pytorch:ops", *DIRECT),
    # The compiler does not finish on three circular pads.
    "ops-onnx": (1145, "pytorch:ops", "--timeout", "30"),
    "transformers-direct": (57, "pytorch:transformers", *DIRECT),
    "transformers-onnx": (58, "pytorch:transformers"),
}


def triage(workspace: Workspace, *arguments) -> None:
    before = sum(os.times()[2:4])
    subprocess.check_call([TRIAGE, *arguments], cwd=workspace.root, stdout=subprocess.DEVNULL)
    print(f"  {arguments[0]}: {(sum(os.times()[2:4]) - before) / 60:.1f} minutes of CPU")


def measure_passes(workspace: Workspace, name: str) -> bool:
    least, *arguments = ROWS[name]
    if SAMPLE in arguments:
        cases = random.Random(15).sample(sorted(builtin_models("onnx:node", print)), 120)
        (workspace.root / SAMPLE).write_text("\n".join(cases))
    if not (workspace.snapshots / name).exists():
        triage(workspace, "run", *arguments, "--name", name)
    counts = funnel(Board.open(workspace, name).snapshot.results.values())
    failed = ", ".join(f"{counts.failed[s]:,} {s}" for s in STAGES if counts.failed.get(s))
    met = counts.passes >= least
    print(f"  {counts.total:,} cases; failed: {failed}; {counts.skips} skipped")
    print(
        f"  {counts.passes:,} pass{counts.caveat}; target {least:,}: {'met' if met else 'MISSED'}"
    )
    return met


def measure_causes(workspace: Workspace, name: str) -> bool:
    triage(workspace, "investigate", "--snapshot", name, "--budget", "2h")
    failures = [f for f in Board.open(workspace, name).failures.values() if f.stage != "export"]
    proved = Counter(cause.id for failure in failures for cause in failure.proved)
    explained = sum(failure.cause is not None for failure in failures)
    met = explained >= WITH_A_CAUSE * len(failures)
    print(
        f"  {len(proved):,} causes for {explained:,} of {len(failures):,} failures; "
        f"target {WITH_A_CAUSE:.0%}: {'met' if met else 'MISSED'}"
    )
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(ROWS)}")
    parser.add_argument("--causes", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.names) - ROWS.keys():
        parser.error(f"no such row: {', '.join(unknown)}")
    args.workspace.mkdir(parents=True, exist_ok=True)
    workspace, met = Workspace(args.workspace.absolute()), []
    for name in args.names or ROWS:
        print(name, flush=True)
        met += [measure_passes(workspace, name)]
        met += [measure_causes(workspace, name)] if args.causes else []
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
