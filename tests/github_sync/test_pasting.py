"""A draft's commands, pasted into an empty folder on a machine that has only stock tools."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from onnx import helper, numpy_helper

import classifiers
from runner.manifest import EXPECTED, MANIFEST, Expected, Manifest
from runner.results import Comparison, ModelFacts, Step
from runner.routes import find_route
from tests.support import failing, run_triage
from triage.findings.records import Reproducer, record
from triage.repro.checks import checking_commands, margin_of
from triage.repro.commands import stock_commands
from triage.repro.inline_files import read_json, write_command
from triage.repro.issue_commands import commands_to_paste, install_command
from triage.snapshots import find_snapshot
from triage.workspace import Workspace

VALUES = [
    np.array([[0.1, -0.0, np.nan], [np.inf, 1.1754944e-38, 1 / 3]], np.float32),
    np.array([3.4028235e38], np.float32),
    np.array([0.1, 65504], np.float16),
    np.array([-(2**63), 2**53 + 1], np.int64),
    np.array([0, 255], np.uint8),
    np.array([True, False]),
    np.array(-7, np.int32),
]


def paste(commands, folder):
    (tools := folder / "stock").mkdir(parents=True)
    for tool in Path(sys.executable).parent.glob("iree-*"):
        (tools / tool.name).symlink_to(tool)
    for python in (tools / "python", tools / "python3"):
        python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
        python.chmod(0o755)
    return subprocess.run(
        ["sh", "-ec", "\n".join(commands)],
        cwd=folder,
        env={**os.environ, "PATH": f"{tools}:{os.defpath}"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def recorded(source, stage, *later, **fields):
    commands = {
        "setup": f"triage-stage prepare {source} -o ${{CASE}}",
        "import": "iree-import-onnx model.onnx -o model.mlir",
        **dict(later),
    }
    steps = tuple(Step(name, command=f"${{BIN}}/{text}") for name, text in commands.items())
    return failing("a", "", stage, steps=steps, source=source, **fields)


@pytest.fixture(scope="module")
def mismatch(tmp_path_factory):
    """A real run of a model that gives its inputs back, with one stored output that is wrong."""
    root = tmp_path_factory.mktemp("pasting")
    (data := root / "zoo/echo/test_data_set_0").mkdir(parents=True)
    wrong = VALUES[0].copy()
    wrong[0, 0] = 0.2
    sides = {"input": [], "output": []}
    for index, value in enumerate(VALUES):
        kind = helper.np_dtype_to_tensor_dtype(value.dtype)
        for side, stored in (("input", value), ("output", value if index else wrong)):
            sides[side].append(helper.make_tensor_value_info(f"{side}{index}", kind, value.shape))
            onnx.save_tensor(numpy_helper.from_array(stored), data / f"{side}_{index}.pb")
    nodes = [
        helper.make_node("Identity", [f"input{n}"], [f"output{n}"]) for n in range(len(VALUES))
    ]
    graph = helper.make_graph(nodes, "echo", *sides.values())
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
    onnx.save(model, data.parent / "model.onnx")
    run_triage(root, "run", "zoo")
    snapshot = find_snapshot(Workspace(root))
    shutil.rmtree(root / "zoo")
    assert snapshot.results["echo"].stage == "compare"
    return snapshot.results["echo"], snapshot.case_folder("echo")


def test_wrong_values_show_with_no_attachment_and_pass_once_they_are_right(mismatch, tmp_path):
    result, folder = mismatch
    commands = commands_to_paste(result, folder)
    assert "--input=2x3xf32=0.1,-0,nan,inf,1.1754944e-38,0.33333334 \\\n" in commands[-1]
    assert "--input=1xf32=3.4028235e+38 \\\n" in commands[-1]
    wrong = paste(commands, tmp_path / "wrong")
    assert wrong.returncode and wrong.stdout.count("[FAILED]") == 1
    assert "index 0 (0.1) does not match the expected (0.2)" in wrong.stdout
    mended = shutil.copytree(folder, tmp_path / "mended")
    VALUES[0].tofile(mended / "expected_0.bin")
    right = paste(commands_to_paste(result, mended), tmp_path / "right")
    assert right.returncode == 0 and "[SUCCESS]" in right.stdout, right.stdout


def test_a_small_wrong_value_beside_huge_ones_is_checked_by_numpy(mismatch, tmp_path):
    """An absolute margin that showed it would fail the huge ones for their rounding."""
    result, folder = mismatch
    result = replace(result, comparison=replace(result.comparison, scale=1e30))
    wrong = paste(commands_to_paste(result, folder), tmp_path / "wrong")
    assert wrong.returncode and "Mismatched elements: 1 / 6" in wrong.stdout, wrong.stdout
    mended = shutil.copytree(folder, tmp_path / "mended")
    VALUES[0].tofile(mended / "expected_0.bin")
    right = paste(commands_to_paste(result, mended), tmp_path / "right")
    assert right.returncode == 0, right.stdout


def test_a_route_whose_runner_cannot_compare_is_checked_by_numpy(mismatch, tmp_path):
    result, folder = mismatch
    manifest, route = read_json(folder / MANIFEST, Manifest), find_route("refback")
    expected, run = (
        read_json(folder / EXPECTED, Expected).tensors,
        stock_commands(result, route)[-1],
    )
    first, check = checking_commands(result, route, run, manifest, expected, folder)
    assert first == run
    copy = shutil.copytree(folder, tmp_path / "case")
    words = [sys.executable, *check.words[1:]]
    assert (
        b"Mismatched elements: 1 / 6" in subprocess.run(words, cwd=copy, capture_output=True).stderr
    )
    VALUES[0].tofile(copy / "expected_0.bin")
    subprocess.run(words, cwd=copy, check=True)


@pytest.mark.parametrize(
    ("options", "error", "margin"),
    [("", 50, 1.5), ("", 2, 1), ("", 0.6, 0.5), ("", 0, 1.5), ("--cosine 0.9", 50, 25)],
)
def test_the_margin_is_the_tolerance_kept_under_the_error(options, error, margin):
    compare = ("compare", f"triage-stage compare --tolerance 0.5 0.01 {options}")
    seen = Comparison(max_error=error, scale=100)
    assert margin_of(recorded("m.onnx", "compare", compare, comparison=seen)) == margin


def test_both_steps_of_a_pytorch_export_are_kept():
    commands = [
        ("export", "triage-stage export pytorch:nets:tiny -o ${CASE}"),
        ("export", "cd ${CASE} && triage-stage prepare exported/model.onnx --answered-by=pytorch"),
        ("import", "cd ${CASE} && iree-import-onnx model.onnx -o model.mlir"),
    ]
    steps = tuple(Step(stage, command=command) for stage, command in commands)
    assert commands_to_paste(failing("a", "", "import", steps=steps)) == [
        "triage-stage export pytorch:nets:tiny -o .",
        "triage-stage prepare exported/model.onnx --answered-by=pytorch",
        "iree-import-onnx model.onnx -o model.mlir",
    ]


def test_a_tool_from_a_build_folder_is_named_as_a_release_names_it():
    command = "cd ${CASE} && PYTHONPATH=${IREE}/py python -m iree.compiler.tools.import_onnx m.onnx"
    result = recorded("onnx:node/a", "import")
    steps = (result.steps[0], Step("import", command=command, args=("m.onnx",)))
    assert commands_to_paste(replace(result, steps=steps))[-1] == "iree-import-onnx m.onnx"


def test_written_out_inputs_have_the_same_bits(mismatch, tmp_path):
    result, folder = mismatch
    done = paste(commands_to_paste(replace(result, stage="run"), folder), tmp_path)
    assert done.returncode == 0, done.stdout
    for index, value in enumerate(VALUES):
        assert np.load(tmp_path / f"output_{index}.npy").tobytes() == value.tobytes()


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("input_0.bin", None),
        ("input_0.bin", bytes(24_000)),
        ("case.json", b"{"),
        ("model.mlir", None),
    ],
)
def test_a_case_that_cannot_be_written_out_keeps_its_recorded_commands(
    mismatch, tmp_path, file, content
):
    result, folder = mismatch
    path = shutil.copytree(folder, tmp_path / "case") / file
    path.unlink() if content is None else path.write_bytes(content)
    commands = commands_to_paste(result, path.parent)
    assert commands[0].startswith("triage-stage prepare") and len(commands) == len(result.steps)


@given(st.binary(max_size=200) | st.text("EOF_\n $`\\'!", max_size=30).map(str.encode))
def test_any_file_comes_out_as_it_went_in(data):
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["sh", "-ec", write_command("file", data)], cwd=folder, check=True)
        assert Path(folder, "file").read_bytes() == data


def test_a_node_case_without_its_files_gets_its_data_from_onnx(tmp_path):
    run = "iree-run-module --module=m.vmfb --input=3x4x5xf32=@input_0.bin --output=@output_0.npy"
    result = recorded(
        "onnx:node/test_abs",
        "compare",
        ("run", run),
        ("compare", "triage-stage compare --tolerance 0.01 1e-05"),
        model=ModelFacts(dtypes=("f32",)),
    )
    fetch, *stock, check = commands_to_paste(result, tmp_path / "cleaned")
    assert stock[-1] == run and "rtol=1e-05, atol=0.01" in check
    assert paste([fetch], tmp_path).returncode == 0
    given = np.fromfile(tmp_path / "input_0.bin", np.float32).reshape(3, 4, 5)
    for output, status in ((given, 1), (abs(given), 0)):
        np.save(tmp_path / "output_0.npy", output)
        assert paste([f"cd ..\n{check}"], tmp_path / str(status)).returncode == status


@pytest.mark.parametrize("source", ["onnx:light/light_zfnet512", "onnx:simple/test_sign_model"])
def test_models_that_ship_with_onnx_are_copied_from_it(source, tmp_path):
    assert paste(commands_to_paste(recorded(source, "import"))[:1], tmp_path).returncode == 0
    assert onnx.load(tmp_path / "model.onnx").graph.node


def test_only_the_packages_that_the_commands_use_are_installed():
    tools = {"iree-compiler": "3.14.0", "iree-runtime": "3.14.0", "onnx": "1.24.0"}
    commands = ("cat > model.mlir <<'EOF'\niree-run-module\nEOF", "iree-compile model.mlir")
    assert install_command(tools, commands) == "pip install iree-base-compiler==3.14.0"


def test_the_filer_is_told_what_maintainers_will_lack(team):
    team.night([replace(recorded("zoo/net.onnx", "import"), evidence="ValueError: no such type")])
    plan = team.draft("type")
    assert "cp zoo/net.onnx model.onnx\n" in plan.filings[0].body
    assert "only a symptom" in plan.notes[0]
    assert "say where to get zoo/net.onnx" in plan.notes[1]
    team.night([replace(recorded("hf:a/b/m.onnx", "run"), evidence="error: out of range")])
    assert "`triage reduce a`" in team.draft("range").notes[1]


def test_after_a_false_lead_the_draft_shows_the_cause_and_how_to_see_it(team):
    follow_up = classifiers.follow_ups()[0]
    cause = "  %29 = torch.aten.col2im %1 : !torch.vtensor<[5],f32> -> !torch.vtensor<[5],f32>"
    evidence = [
        "<unknown>:0: error: failed to legalize operation 'torch.constant.int'",
        '<unknown>:0: note: see current operation: %3 = "torch.constant.int"() : () -> !torch.int',
        follow_up.heading,
        "// -----// IR Dump After FinalizingBackendTypeConversion Failed //----- //",
        cause,
    ]
    result = recorded("onnx:node/test_col2im", "compile", ("compile", "iree-compile model.mlir"))
    team.night([replace(result, evidence="\n".join(evidence))])
    body = team.draft("torch.aten.col2im").filings[0].body
    assert cause in body.partition("### Steps")[0].partition("<details>")[0]
    assert f"\niree-compile model.mlir {' '.join(follow_up.flags)}\n" in body


@pytest.mark.parametrize("folder", ["small", "../outside"])
def test_a_reduced_case_brings_its_small_files_but_none_from_outside(team, folder):
    run = team.night([failing("a", "error: out of range", "run")])
    (team.workspace.root / folder).mkdir()
    (team.workspace.root / folder / "input_0.bin").write_bytes(b"\x00\x01")
    small = Reproducer(1, 9, folder, mlir="module {}", commands=("run",), files=("input_0.bin",))
    record(run, run.results["a"], small)
    body = team.draft("range").filings[0].body
    assert ("base64 -d > input_0.bin <<'EOF'\nAAE=\nEOF\nrun\n" in body) == (folder == "small")
    assert ("to be attached: `input_0.bin`" in body) == (folder != "small")


def test_advice_about_triages_options_goes_to_the_filer_not_into_the_issue(team):
    facts, seen = ModelFacts(nodes=1, ops=("onnx.Abs",)), Comparison(0.3, 0.007, 1.0)
    team.night([failing("a", "1 of 1 outputs differ", "compare", model=facts, comparison=seen)])
    plan = team.draft("wrong values")
    assert f"advice for this failure: {team.bucket('wrong values').advice}" in plan.notes
    assert "refback" not in plan.filings[0].body and "exit code" not in plan.filings[0].body


@pytest.mark.parametrize(("original_nodes", "shown"), [(1, 1), (9, 2)])
def test_a_model_that_could_not_be_cut_down_is_shown_once(team, original_nodes, shown):
    result = recorded("onnx:node/a", "compile", ("compile", "iree-compile model.mlir"))
    run = team.night([replace(result, evidence="error: out of range")])
    run.case_folder("a").mkdir(parents=True)
    (run.case_folder("a") / "model.mlir").write_text("module {}")
    record(run, run.results["a"], Reproducer(1, original_nodes, mlir="module {}"))
    assert team.draft("range").filings[0].body.count("module {}") == shown


@pytest.mark.parametrize("included", [True, False])
def test_a_private_model_is_announced_or_kept_out_of_filed_issues(team, hub, included):
    result = recorded("zoo/secret.onnx", "compile", ("compile", "iree-compile model.mlir"))
    run = team.night([replace(result, evidence="error: out of range")])
    run.case_folder("a").mkdir(parents=True)
    (run.case_folder("a") / "model.mlir").write_text("module @whole {}")
    record(run, run.results["a"], Reproducer(1, 9, mlir="module @reduced {}"))
    team.track()
    team.configure(f"[sync]\nfile_above = 0\ninclude_models = {str(included).lower()}")
    draft = team.draft("range").filings[0].body
    (issue,) = team.sync().filed
    for body in (draft, hub.body(str(issue))):
        assert ("@whole" in body, "@reduced" in body) == (included, included)
    assert ("holds the IR of a" in team.notes) == included
