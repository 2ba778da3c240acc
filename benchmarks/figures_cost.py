"""What does recording dispatches, transient memory and size add to a run?

    .venv/bin/python benchmarks/figures_cost.py [--sample 60] [--rounds 2]

Each sampled case of `onnx:node` goes through the pipeline, uncached, with the statistics and
without them, and the two take turns to go first. CPU time is compared, as other work on the machine
moves it least. Exits 1 if it adds over 3%, or if asking changes a verdict or a module's bytes.
"""

import argparse
import random
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import psutil

from runner import module_facts
from runner.control import Cancel, Observer
from runner.isolation.launcher import Launcher
from runner.pipeline import attempt_case
from runner.stages.compile import MODULE
from triage.running.plan import plan_run
from triage.running.request import RunRequest
from triage.workspace import Workspace

TARGET = 1.03


def cpu_seconds() -> float:
    """Of this process and its fork servers, which have waited for the tools."""
    us = psutil.Process()
    return sum(sum(process.cpu_times()[:4]) for process in (us, *us.children()))


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--sample", type=int, default=60)
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root, launcher = Path(scratch), Launcher(Cancel())
        request = RunRequest(sources=("onnx:node",), base=scratch)
        plan = plan_run(Workspace(root), request, Observer(), None)
        cases = random.Random(17).sample(plan.cases, options.sample)
        attempt_case(cases[0], plan.settings, root, launcher)  # Starts the servers.
        spent, outcomes, facts = {True: 0.0, False: 0.0}, {}, {}
        for turn in range(options.rounds):
            for number, case in enumerate(cases):
                for asking in (True, False) if (turn + number) % 2 else (False, True):
                    folder, before = root / f"{turn}-{asking}", cpu_seconds()
                    with patch.object(module_facts, "asks_for_statistics", return_value=not asking):
                        attempt, result = attempt_case(case, plan.settings, folder, launcher)
                    spent[asking] += cpu_seconds() - before
                    made = (result.status, result.stage, attempt.folder.digests.get(MODULE))
                    outcomes.setdefault(case.name, set()).add(made)
                    if asking and result.module:
                        facts.setdefault(case.name, set()).add(result.module)
        launcher.close()
    ratio = spent[True] / spent[False]
    changed = [name for name, seen in outcomes.items() if len(seen | facts.get(name, {0})) > 2]
    print(f"with {spent[True]:.1f} s, without {spent[False]:.1f} s of CPU: {ratio:.3f}x")
    print(f"target: at most {TARGET}x")
    print(f"{len(facts)} of {len(cases)} compiled; verdict, module or figures varied: {changed}")
    return int(ratio > TARGET or bool(changed))


if __name__ == "__main__":
    sys.exit(main())
