"""What tests of every part share: the real command, and snapshots made to order."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from runner.results import Result
from tests import warm_triage
from triage.snapshots import SnapshotInfo, SnapshotWriter

ROOT = Path(__file__).parent.parent
TRIAGE = str(Path(sys.executable).with_name("triage"))
_READ_AT_START = ("PYTHON", "LC_", "LANG", "LD_", "TZ", "TMP", "ORT_", "HF_")
DEFAULT_ROUTE = ("setup", "import", "compile", "reference", "run", "compare")


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run_triage(folder, *args, status=0, env=None, stdin=""):
    """Runs `triage` in a child process and checks its exit status, unless that is None."""
    argv, variables = [TRIAGE, *map(str, args)], {**os.environ, **(env or {})}
    racing = threading.current_thread() is not threading.main_thread()
    if racing or any(name.startswith(_READ_AT_START) for name in env or ()):
        done = subprocess.run(
            argv, cwd=folder, env=variables, input=stdin, capture_output=True, text=True
        )
    else:
        done = warm_triage.run(argv, folder, variables, stdin)
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    assert status is None or done.returncode == status, done.stderr + done.stdout
    return Finished(done.returncode, done.stdout, done.stderr)


def passing(case, **fields):
    return Result(case, "pass", **{"passed": DEFAULT_ROUTE, **fields})


def failing(case, evidence, stage="compile", **fields):
    passed = DEFAULT_ROUTE[: DEFAULT_ROUTE.index(stage)]
    return Result(
        case, "fail", stage, **{"passed": passed, "exit_code": 1, "evidence": evidence, **fields}
    )


def legalize_error(op, attributes=""):
    """What iree-compile prints for an ONNX op that it can't convert."""
    return (
        "model.mlir:4:10: error: failed to legalize operation 'torch.operator' "
        "that was explicitly marked illegal\n"
        f'    %0 = torch.operator "onnx.{op}"(%arg0) {{{attributes}}} : '
        "(!torch.vtensor<[3],f32>) -> !torch.vtensor<[3],f32>\n"
        "         ^\n"
    )


def write_snapshot(workspace, name, results, day=0, finished=True, **info):
    """A snapshot of suite `zoo`, run `day` days after 2026-01-01."""
    time = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=day)
    defaults = {"suite": "zoo", "tools": {"iree-compiler": "3.14.0"}, "target": "llvm-cpu"}
    details = SnapshotInfo(time=time, planned=len(results), **{**defaults, **info})
    with SnapshotWriter.create(workspace, name, details) as writer:
        for result in results:
            writer.append(result)
        return writer.finish() if finished else writer.snapshot


def damage(snapshot, case):
    """Loses the line of one case."""
    path = snapshot.folder / "results.jsonl"
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if json.loads(line)["case"] != case))
