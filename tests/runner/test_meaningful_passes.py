"""Passes that have to be earned, through the real compiler."""

import subprocess
import sys
from functools import partial

import numpy as np
import onnx

from runner.criterion import own_tolerance
from runner.stored_data import find_stored_data, save_tolerance
from tests.runner import models
from tests.runner.conftest import REAL_RUNTIME
from triage.history.diff import compare
from triage.investigate.lab import Lab, prepared
from triage.issue_map import IssueMap
from triage.repro.issue_commands import commands_to_paste

NEG = "(float[2] x) => (float[2] y) { y = Neg(x) }"
EASY_TO_FAKE = {
    "softmax": "(float[1,32000] x) => (float[1,32000] y) { y = Softmax(x) }",
    "square": "(int64[4] ids) => (int64[4] y) { y = Mul(ids, ids) }",
    "negative": "(float[4] x) => (float[4] y) { n = Neg(x)  y = Relu(n) }",
    "rare": "(float[8] x) => (float[8] y) { y = ThresholdedRelu<alpha = 6.0>(x) }",
    "nothing": "(float[4] x) => (float[4] y) { y = Sub(x, x) }",
}
ZEROING_RUNTIME = f"""#!{sys.executable} -IS
import glob, subprocess, sys
status = subprocess.call([{str(REAL_RUNTIME)!r}, *sys.argv[1:]])
for name in glob.glob("output_*.npy"):
    data = open(name, "rb").read()
    header = data[: 10 + int.from_bytes(data[8:10], "little")]
    open(name, "wb").write(header.ljust(len(data), b"\\0"))
sys.exit(status)
"""

CRASHING_RUNTIME = f"""#!{sys.executable} -IS
import array, os, sys
if "--module=model.vmfb" in sys.argv:
    if max(array.array("f", open("input_0.bin", "rb").read())) > 6:
        sys.exit("too large")
os.execv({str(REAL_RUNTIME)!r}, sys.argv)
"""
SPOILING_RUNTIME = f"""import glob, subprocess
status = subprocess.call([{str(REAL_RUNTIME)!r}, *sys.argv[1:]])
for name in glob.glob("output_*.npy"):
    data = open(name, "rb").read()
    open(name, "wb").write(data[:-4] + array.array("f", [9]).tobytes())
sys.exit(status)
"""


def verdicts(snapshot):
    results = snapshot.results.items()
    return {case: "inconclusive" if r.inconclusive else r.stage or r.status for case, r in results}


def test_a_runtime_that_writes_zeros_earns_no_pass(workspace, run, build, triage):
    for name, graph in EASY_TO_FAKE.items():
        models.save(workspace.root / f"zoo/{name}.onnx", graph)
    folder = build()
    assert verdicts(run("zoo", iree=folder)) == dict.fromkeys(EASY_TO_FAKE, "pass") | {
        "nothing": "inconclusive"
    }
    rows = triage("results", "--json").json
    assert [row["case"] for row in rows if row["inconclusive"]] == ["nothing"]
    assert "pass 5 (1 inconclusive)" in triage("buckets").out

    (runtime := workspace.root / folder / "tools/iree-run-module").unlink()
    runtime.write_text(ZEROING_RUNTIME)
    runtime.chmod(0o755)
    faked = run("zoo", iree=folder)
    assert verdicts(faked) == dict.fromkeys(EASY_TO_FAKE, "compare") | {"nothing": "inconclusive"}
    rare = faked.results["rare"]
    assert [s.stage for s in rare.steps] == [*rare.passed, "compare"]
    assert "--draw=2" in rare.steps[0].command


def store_set(home, number, x, y):
    (folder := home / f"test_data_set_{number}").mkdir(exist_ok=True)
    for kind, values in (("input", x), ("output", y)):
        tensor = onnx.numpy_helper.from_array(np.array(values, np.float32))
        onnx.save_tensor(tensor, folder / f"{kind}_0.pb")


def test_every_stored_set_is_judged(workspace, run):
    store = partial(store_set, workspace.root / "neg")
    models.save(workspace.root / "neg/model.onnx", NEG)
    store(0, [0, 0], [0, 0])
    store(2, [1, 2], [-1, -2])
    store(10, [0, 0], [0, 0])
    right = run("neg")
    assert verdicts(right) == {"neg": "pass"}
    store(10, [3, 4], [-3, -4.5])
    wrong = run("neg")
    result = wrong.results["neg"]
    assert (result.stage, result.reason) == ("compare", "on test_data_set_10")
    assert "got -4, expected -4.5" in result.evidence
    assert "--input=2xf32=3,4" in "\n".join(commands_to_paste(result, wrong.case_folder("neg")))
    assert not result.cached and run("neg").results["neg"].cached

    lax = run("neg", tolerance=(0.6, 0.0))
    for old, new, why in ((right, wrong, "stored outputs changed"), (wrong, lax, "to atol 0.6")):
        (change,) = compare(old, new, IssueMap()).cases
        assert change.change == "rejudged" and why in change.note


def test_a_later_set_s_external_data_is_part_of_the_test(workspace, run):
    home = models.save(workspace.root / "neg/model.onnx", NEG).parent
    store_set(home, 0, [1, 2], [-1, -2])
    store_set(home, 1, [3, 4], [-3, -4])
    tensor = onnx.load_tensor(file := home / "test_data_set_1/output_0.pb")
    (data := file.with_name("values")).write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, data.name)
    tensor.ClearField("raw_data")
    onnx.save_tensor(tensor, file)
    right = run("neg")
    np.float32([-3, 4]).tofile(data)
    (change,) = compare(right, run("neg"), IssueMap()).cases
    assert (change.change, change.new.result.stage) == ("rejudged", "compare")
    data.unlink()
    result = run("neg").results["neg"]
    assert result.status == "skip" and "stored data is unusable" in result.reason


def test_every_set_in_a_folder_of_data_has_its_tolerance(tmp_path):
    store_set(tmp_path, 1, [1, 2], [-1, -2])
    save_tolerance(tmp_path, (1, 0))
    for chosen in (tmp_path, tmp_path / "test_data_set_1"):
        found = find_stored_data(tmp_path / "elsewhere/model.onnx", str(chosen))
        assert found.tolerance == tmp_path / "data.json"


def test_experiments_get_as_far_as_the_data_that_fails(workspace, run, build):
    home = models.save(workspace.root / "zoo/neg/model.onnx", NEG).parent
    store_set(home, 0, [1, 2], [-1, -2])
    store_set(home, 1, [7, 8], [-7, -8])
    models.save(workspace.root / "zoo/rare.onnx", EASY_TO_FAKE["rare"])
    folder = build()
    (runtime := workspace.root / folder / "tools/iree-run-module").unlink()
    runtime.write_text(CRASHING_RUNTIME)
    runtime.chmod(0o755)
    lab = Lab(workspace, run("zoo", iree=folder), jobs=1)
    assert verdicts(lab.snapshot) == {"neg": "run", "rare": "run"}
    assert verdicts(run("zoo/neg", iree=folder, until="run")) == {"neg": "run"}
    with lab.trials() as trials:
        for subject in lab.available(lab.snapshot.results.values()):
            assert trials.run(subject.up_to_failure()).outcome == "same"
            with prepared(trials, subject) as case:
                assert case.inputs["x"].max() > 6


def test_a_case_brings_its_own_tolerance_to_its_commands(workspace, run, tmp_path):
    x, y = np.array([0, 20], np.float32), np.array([-2e-9, -20.000004], np.float32)
    home = models.save(workspace.root / "neg/model.onnx", NEG, [x], [y]).parent
    save_tolerance(home, (0, 1e-3))
    assert verdicts(run("neg", tolerance=(1e-3, 1e-3))) == {"neg": "pass"}
    strict = run("neg")
    result = strict.results["neg"]
    assert (result.stage, own_tolerance(result)) == ("compare", (0, 1e-3))

    script = "\n".join(commands_to_paste(result, strict.case_folder("neg")))
    (empty := tmp_path / "empty").mkdir()
    path = {"PATH": f"{sys.prefix}/bin:/usr/bin:/bin"}
    done = subprocess.run(["bash", "-ec", script], cwd=empty, env=path, capture_output=True)
    assert b"Mismatched elements: 1 / 2" in done.stderr


def test_node_tests_are_judged_as_onnx_judges_them(run):
    bf16, small = (
        "test_attention_4d_causal_bf16_expanded",
        "test_logsoftmax_small_log_probability_float32_axis_1",
    )
    assert verdicts(run(f"onnx:node/{bf16}", f"onnx:node/{small}")) == {
        bf16: "pass",
        small: "compare",
    }


def test_wrong_values_hide_no_crash_on_a_later_set(workspace, run, build):
    for name, last in (("crash", [7, 8]), ("wrong", [3, 4])):
        home = models.save(workspace.root / f"zoo/{name}/model.onnx", NEG).parent
        store_set(home, 0, [1, 2], [1, 2])
        store_set(home, 1, last, np.negative(last))
    folder = build()
    (runtime := workspace.root / folder / "tools/iree-run-module").unlink()
    runtime.write_text(CRASHING_RUNTIME)
    runtime.chmod(0o755)
    snapshot = run("zoo", iree=folder)
    ended = {case: (result.stage, result.reason) for case, result in snapshot.results.items()}
    assert ended == {"crash": ("run", "on test_data_set_1"), "wrong": ("compare", "")}
    assert np.fromfile(snapshot.case_folder("wrong") / "input_0.bin", "f4").tolist() == [1, 2]


def test_wrong_values_hide_no_crash_on_a_later_draw(workspace, run, build):
    models.save(workspace.root / "rare.onnx", EASY_TO_FAKE["rare"])
    folder = build()
    (runtime := workspace.root / folder / "tools/iree-run-module").unlink()
    runtime.write_text(CRASHING_RUNTIME.rpartition("os.execv")[0] + SPOILING_RUNTIME)
    runtime.chmod(0o755)
    result = run("rare.onnx", iree=folder).results["rare"]
    assert result.stage == "run" and "--draw=2" in result.steps[0].command
