"""Small files in the forms that other harnesses write."""

import json

from tests.support import legalize_error
from triage.importers import ImportOptions, import_paths
from triage.snapshots import find_snapshot

HOME = "/home/kim/ci/run"
RUNTIME_ERROR = "runtime/src/iree/hal/buffer.c:72: OUT_OF_RANGE; too long; while invoking native\n"
WARNING = "net.mlir:1:1: warning: while creating CPU target:\nDefaulting to a generic CPU.\n"
PHASES = ("model-run", "onnx-import", "torch-mlir", "iree-compile", "inference")


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def load(workspace, *paths, **options):
    """The one snapshot that importing `paths` gives, and the problems that were named."""
    outcome = import_paths(workspace, paths, ImportOptions(**options))
    [run] = outcome.snapshots
    return find_snapshot(workspace, run.id), outcome.problems


def verdicts(snapshot):
    return {case: result.stage or result.status for case, result in snapshot.results.items()}


def alt_markdown(statuses, arguments="backend='llvm-cpu', stages=None", total=None):
    rows = "".join(f"| {case} | {status} | None | |\n" for case, status in statuses.items())
    return (
        f"## Passing Summary\n\n**TOTAL TESTS = {total or len(statuses)}**\n"
        "|Stage|# Passing|% of Total|% of Attempted|\n|--|--|--|--|\n| Setup | 3 | 100% | 100% |\n"
        f"## Test Run Detail\nTest was run with these arguments:\nNamespace({arguments})\n\n"
        f"| Test | Exit Status | Mean Benchmark Time (ms) | Notes |\n|--|--|--|--|\n{rows}"
    )


def alt_json(statuses):
    entries = {case: {"exit_status": word, "time_ms": None} for case, word in statuses.items()}
    return json.dumps(entries, indent=4)


def alt_failure(case, step, output):
    command = (
        f"iree-compile {HOME}/{case}/m.mlir --iree-hal-target-backends=rocm --iree-opt-level=O2"
    )
    return {
        f"{case}/{step}.log": f"Failed test at stage {step} with exception:\n"
        f"failure executing command:\n{command}Error detail in '{HOME}/{case}/detail/x.log'\n",
        f"{case}/detail/{step}.detail.log": output,
        f"{case}/commands/compilation.commands.log": command,
    }


def alt_comparison(case, matching, output):
    return {
        f"{case}/inference_comparison.log": "matching values with (rtol,atol) = [0.001, 0.001]: "
        f"{matching} of 2 = {matching * 50.0}%\nTest Result:\nTestResult(name='{case}', "
        "input=TestTensors(<class 'numpy.ndarray'>): [array(7, dtype=int32)], gold_output="
        "TestTensors(<class 'numpy.ndarray'>): [array([1. , 2.5], dtype=float32)], output="
        f"TestTensors(<class 'torch.Tensor'>): (tensor([{output}]),))"
    }


def status_table(rows, title="Status report for run: r using mode:onnx backend:llvm-cpu"):
    lines = [("tests", *PHASES), [":---"] * 6, *((c, *w.split()) for c, w in rows.items())]
    return f"{title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def invoking(tool, output, code=1):
    return (
        f"Error invoking {tool}\nError code: {code}\nStderr diagnostics:\n{output}\n"
        "Stdout diagnostics:\n\n\nTest case source:\n  https://example.com/case\n\n"
        "Input program:\n```\nattributes {torch.onnx_meta.opset_version = 19 : si64}\n"
        '%0 = torch.operator "onnx.Pad"(%arg0)\n```\n\n'
        f"Compiled with:\n  cd {HOME} && iree-compile model.mlir "
        "--iree-hal-target-backends=llvm-cpu --iree-opt-level=O1 -o m.vmfb\n\n"
    )


def pytest_test(name, outcome="passed", longrepr=None, config="cpu", **fields):
    folder = f"onnx/node/generated/{name}"
    common = {
        "$report_type": "TestReport",
        "nodeid": f"onnx_ops/{folder}/flags.txt::model.mlir::{config}",
        "user_properties": [["relative_test_directory_name", folder], ["test_name", config]],
        "start": 1756346400.5,
        "outcome": "passed",
    }
    call = {**common, "when": "call", "outcome": outcome, "longrepr": longrepr, **fields}
    return [{**common, "when": "setup"}, call, {**common, "when": "teardown"}]


def pytest_log(*tests):
    start, finish = {"$report_type": "SessionStart"}, {"$report_type": "SessionFinish"}
    entries = [start, *(entry for test in tests for entry in test), {**finish, "exitstatus": 1}]
    return "".join(json.dumps(entry) + "\n" for entry in entries)


EXPAND = legalize_error("Expand")
