from datetime import UTC, datetime

from tests.importers.harnesses import (
    EXPAND,
    RUNTIME_ERROR,
    invoking,
    load,
    pytest_log,
    pytest_test,
    verdicts,
    write,
)
from triage.importers import ImportOptions, import_paths

COMPILE_FAILURE = invoking("iree-compile", EXPAND)


def test_outcomes_are_what_happened_not_what_was_expected(workspace, tmp_path):
    moved = "Expected compile failure but run failed (move to 'expected_run_failures'):\n"
    mismatch = invoking("iree-run-module", "[FAILED] result[0]: element at index 1 (3)")
    text = pytest_log(
        pytest_test("good"),
        pytest_test("broken", "failed", COMPILE_FAILURE),
        pytest_test("xfail", "skipped", COMPILE_FAILURE, wasxfail="Expected compilation to fail"),
        pytest_test("xpass", "failed", "[XPASS(strict)] Expected run to fail"),
        pytest_test("moved", "failed", moved + invoking("iree-run-module", RUNTIME_ERROR)),
        pytest_test("wrong", "failed", mismatch),
        pytest_test("crash", "failed", invoking("iree-run-module", "", code=139)),
        pytest_test("skipped", "skipped", ["/home/kim/t.py", 3, "Skipped: no GPU"]),
        pytest_test("retried", "rerun", mismatch) + pytest_test("retried"),
        pytest_test("built", sections=[["Captured log call", "Launching compile command:"]]),
    )
    snapshot, problems = load(workspace, write(tmp_path, {"log.json": text}) / "log.json")
    results, info = snapshot.results, snapshot.info
    assert verdicts(snapshot) == {
        **dict.fromkeys(("good", "xpass", "retried", "built"), "pass"),
        **{"broken": "compile", "xfail": "compile", "moved": "run", "crash": "run"},
        **{"wrong": "compare", "skipped": "skip"},
    }
    assert results["broken"].evidence == EXPAND.rstrip("\n")
    assert (results["crash"].exit_code, results["skipped"].reason) == (-11, "no GPU")
    assert results["retried"].flaky and results["wrong"].executed and not results["built"].executed
    assert (results["wrong"].model.ops, results["wrong"].model.opset) == (("onnx.Pad",), 19)
    assert (info.config, info.target, info.flags) == ("cpu", "llvm-cpu", ("--iree-opt-level=O1",))
    assert info.time == datetime(2025, 8, 28, 2, 0, 0, 500_000, tzinfo=UTC)
    assert snapshot.whole and not problems
    assert "kim" not in (snapshot.folder / "results.jsonl").read_text()
    assert "Input program" in snapshot.log_path("broken", "compile").read_text()


def test_each_configuration_is_a_snapshot(workspace, tmp_path):
    text = pytest_log(pytest_test("a"), pytest_test("a", "failed", COMPILE_FAILURE, config="hip"))
    write(tmp_path, {"log.jsonl": text.encode("utf-16")})
    runs = import_paths(workspace, [tmp_path / "log.jsonl"], ImportOptions()).snapshots
    assert [(run.config, run.failed) for run in runs] == [("cpu", 0), ("hip", 1)]
    assert runs[0].suite == runs[1].suite


def test_a_log_cut_short_is_partial(workspace, tmp_path):
    text = pytest_log(pytest_test("a"), pytest_test("b", "failed", COMPILE_FAILURE))
    write(tmp_path, {"log.jsonl": text[: text.index("Input program")]})
    snapshot, problems = load(workspace, tmp_path / "log.jsonl")
    assert verdicts(snapshot) == {"a": "pass", "b": "skip"}
    assert snapshot.info.partial and "log.jsonl:6: left out" in problems[0]


def test_model_tests_keep_their_error_in_the_captured_log(workspace, tmp_path):
    call = {
        "$report_type": "TestReport",
        "nodeid": "vision_test.py::test_models[vgg.onnx]",
        "when": "call",
        "outcome": "failed",
        "longrepr": {"reprcrash": {"message": "utils.IreeCompileException:   compile failed"}},
        "sections": [["Captured log call", f"INFO  m:c.py:1 hi\nERROR    m:c.py:9 {EXPAND}"]],
    }
    write(tmp_path, {"log.jsonl": pytest_log([call])})
    [result] = load(workspace, tmp_path / "log.jsonl")[0].results.values()
    assert (result.case, result.stage, result.evidence) == (call["nodeid"], "compile", EXPAND)
    assert result.passed == ("setup", "reference", "import")
