"""Whole reductions, with the real compiler."""

import dataclasses
import signal
import subprocess
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import onnx
import pytest
from msgspec.structs import replace

from runner.control import Observer
from tests.investigate.reducing import (
    CHAIN,
    ops_of,
    run_lit,
    run_models,
    run_script,
    shapes_of,
    valid_model,
)
from tests.runner import conftest as runner_fixtures
from tests.runner.models import parse, save, with_weights
from tests.support import TRIAGE, failing, legalize_error, run_triage, write_snapshot
from triage.buckets.board import Board
from triage.github.planning.draft_view import draft_view
from triage.github.render.draft import render_draft
from triage.investigate.lab import Lab
from triage.investigate.reduce.hints import data_sources
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.reduction import reduce_failure
from triage.investigate.reduce.starting_point import NotReproducedError
from triage.investigate.trial import Trials
from triage.workspace import Workspace

build = runner_fixtures.build
pytestmark = pytest.mark.xdist_group("reduce")

NESTED = """(float[3,1] x, int64[n] shape, bool flag) => (float[?,?,?] y) {
    a = Relu(x)
    y = If(flag) <
        then_branch = yes () => (float[?,?,?] t) { b = Neg(a)  t = Expand(b, shape) },
        else_branch = no () => (float[1,1,1] e) { e = Constant<value = float[1,1,1] {0}>() }>
}"""
# The importer takes a value of unknown rank for a scalar, and splitting that crashes.
CRASH = """(float[4,4] x, int64[2] parts) => (float[?,?] y) {
    a = Relu(x)  b, c = Split<axis = -1>(a, parts)  d, e = Split<axis = -1, num_outputs = 2>(b)
    y = Abs(e)
}"""
# In a branch, onnx can't see the axes, so it takes a Gather from a scalar for valid. That crashes.
HIDDEN = """(int64[5] x, int64[n] at, bool flag) => (uint8[?] y) <int64[1] axes = {-1}> {
    k = If(flag) <
        then_branch = yes () => (t) {
            s = ReduceSum<keepdims = 0>(x, axes)  g = Gather<axis = -1>(s, at)  t = Cast<to = 2>(g)
        },
        else_branch = no () => (e) { r = ReduceSum(x, axes)  e = Cast<to = 2>(r) }>
    y = Transpose(k)
}"""
# A zero in the corner makes the determinant NaN, and everything after it is wrong too.
PIVOT = "(float[2,2] x) => (float y) { a = Neg(x)  d = Det(a)  b = Abs(d)  y = Add(b, b) }"
COL2IM = """(float[1,5,5] x) => (float[1,1,5,5] y)
<int64[2] image = {5, 5}, int64[2] block = {1, 5}> { a = Relu(x)  y = Col2Im(a, image, block) }"""
DOUBLES = "(float[3] x) => (double[3] y) { a = Neg(x)  y = Cast<to = 11>(a) }"
# In one kernel the product is not rounded, so it no longer cancels.
FUSED = "(float[1] x, float[1] z) => (float[1] y) { a = Mul(x, x)  y = Sub(a, z) }"
CONV = (
    "(float[1,2,8,8] x) => (float[1,32,8,8] y) { a = Neg(x)  y = Conv<pads = [1,1,1,1]>(a, w, b) }"
)


@dataclasses.dataclass(frozen=True)
class WarmLab(Lab):
    """Shares the servers that take most of a small reduction's time to start."""

    shared: Trials | None = None

    def trials(self):
        return nullcontext(self.shared)


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("reduce") / "it's a zoo")
    models = workspace.root / "models"
    save(models / "chain.onnx", CHAIN)
    save(models / "nested.onnx", NESTED)
    save(models / "crash.onnx", parse(CRASH, opset=18))
    save(models / "hidden.onnx", HIDDEN)
    save(models / "col2im.onnx", parse(COL2IM, opset=18))
    save(models / "doubles.onnx", DOUBLES)
    save(models / "pivot" / "model.onnx", PIVOT, [np.float32([[0, 1], [2, 3]])])
    large = np.float32([10001])
    save(models / "fused" / "model.onnx", FUSED, [large, large * large])
    w = np.random.default_rng(0).random((32, 2, 3, 3), np.float32)
    conv = with_weights(CONV, w=w, b=w[:, 0, 0, 0].copy())
    save(models / "conv.onnx", conv, save_as_external_data=True, location="conv.bin")
    (workspace.root / "suite.toml").write_text(
        '[[case]]\nsource = "models"\n[[override]]\ncases = ["conv"]\n'
        'compile_flags = ["--iree-llvmcpu-stack-allocation-limit=1"]\n'
    )
    snapshot = run_models(workspace, "suite.toml")
    with Trials(workspace, jobs=1) as trials:
        yield WarmLab(workspace, snapshot, shared=trials)


def reduce(lab, case, **options):
    reduction = reduce_failure(lab, [lab.snapshot.results[case]], **options)
    assert reduction.confirmed, reduction.notes
    return reduction, Path(reduction.folder)


def test_the_command_goes_straight_to_the_node_in_the_diagnostic(zoo, tmp_path):
    bucket = Board.open(zoo.workspace).bucket_of["chain"].id
    done = run_triage(zoo.workspace.root, "reduce", bucket, "-o", tmp_path / "out", "--json")
    assert done.json.items() >= {"nodes": 1, "original_nodes": 5, "confirmed": True}.items()
    assert done.json["trials"] <= 2
    assert "trying the CumSum that the diagnostic names" in done.err
    folder = (tmp_path / "out").rename(tmp_path / "moved elsewhere")
    assert list(valid_model(folder).graph.node[0].input) == ["c", "axis"]
    script = run_script(folder)
    assert script.returncode == 1 and "cumsum" in script.stdout
    assert str(tmp_path.parent) not in (folder / "repro.sh").read_text()
    assert "--compile-to" not in (folder / "repro.sh").read_text()
    known = Board.open(zoo.workspace).failures["chain"].learned.known.reproducer
    assert known.mlir == (folder / "model.mlir").read_text()
    assert known.commands[0].startswith("iree-compile model.mlir")
    assert done.json["lit_test"]["failing_pass"] == known.lit_test.failing_pass
    verdict, output = run_lit(folder)
    assert verdict == "FAIL" and "failed to legalize operation 'torch.aten.cumsum'" in output
    board = Board.open(zoo.workspace)
    draft = render_draft(draft_view(board.snapshot, board.bucket_of["chain"], None, True))
    steps = draft.partition("### Steps to reproduce your issue\n\n")[2]
    assert steps.split("```")[1] == f"mlir\n{known.mlir.strip()}\n"
    assert (folder / "test.mlir").read_text() in steps and draft.count("fault may lie") == 1
    private = render_draft(draft_view(board.snapshot, board.bucket_of["chain"], None, False))
    assert "RUN:" not in private


def test_a_node_is_taken_out_of_a_branch(zoo):
    model = valid_model(reduce(zoo, "nested")[1])
    assert ops_of(model) == ["Expand"]
    assert shapes_of(model.graph.input)[1] == ["?"]  # With its real shape, it would compile.


def test_a_crash_gets_its_op_and_keeps_its_signature(zoo):
    before = Board.open(zoo.workspace).failures["crash"]
    assert before.signature.kind == "crash" and before.op is None
    reduction, folder = reduce(zoo, "crash")
    assert ops_of(valid_model(folder)) == ["Split"]
    assert reduction.lit_test.failing_pass == "convert-torch-onnx-to-torch"
    assert reduction.lit_test.ops == 3
    after = Board.open(zoo.workspace).failures["crash"]
    assert after.op == "onnx.Split" and after.signature == before.signature


def test_the_op_of_a_crash_is_found_among_those_that_have_to_stay(zoo):
    reduction, _ = reduce(zoo, "hidden")
    assert reduction.nodes > 2 and reduction.op == "onnx.Gather"


def test_wrong_values_come_down_to_the_first_wrong_node_and_a_fix_shows(zoo):
    reduction, folder = reduce(zoo, "pivot")
    assert (reduction.op, ops_of(valid_model(folder))) == ("onnx.Det", ["Det"])
    assert np.fromfile(folder / "input_0.bin", np.float32).tolist() == [0, -1, -2, -3]
    expected = onnx.numpy_helper.to_array(onnx.load_tensor(folder / "test_data_set_0/output_0.pb"))
    assert expected == pytest.approx(-2)
    assert "[FAILED]" in (folder / "error.txt").read_text()
    # An input that IREE gets right shows what the script does after a fix.
    np.float32([1, 2, 3, 4]).tofile(folder / "input_0.bin")
    assert run_script(folder).returncode == 0


def test_wrong_values_that_need_a_fusion_name_their_dispatch(zoo):
    if "fused" not in Board.open(zoo.workspace).failures:
        pytest.skip("this CPU has no fused multiply-add")
    reduction, folder = reduce(zoo, "fused")
    assert ops_of(valid_model(folder)) == ["Mul", "Sub"] and not reduction.lit_test
    assert "_dispatch_0_elementwise" in reduction.wrong_dispatch.name
    assert reduction.wrong_dispatch.unchecked == 0


def test_a_runtime_error_keeps_its_real_inputs(zoo):
    _, folder = reduce(zoo, "doubles")
    assert ops_of(valid_model(folder)) == ["Cast"]
    given = np.fromfile(zoo.snapshot.case_folder("doubles") / "input_0.bin", np.float32)
    assert np.fromfile(folder / "input_0.bin", np.float32).tolist() == (-given).tolist()


def test_a_false_lead_is_followed_up_in_the_script(zoo):
    _, folder = reduce(zoo, "col2im")
    assert ops_of(valid_model(folder)) == ["Col2Im"]
    assert "torch.aten.col2im" in (folder / "error.txt").read_text()
    assert "dense<5>" in (folder / "model.mlir").read_text()
    assert "= torch.aten.col2im" in (folder / "test.mlir").read_text()


def test_a_code_generation_error_brings_its_dispatch_and_loses_its_weights(zoo):
    _, folder = reduce(zoo, "conv")
    assert ops_of(valid_model(folder)) == ["Conv"]
    assert "hal.executable" in (folder / "dispatch.mlir").read_text()
    assert (folder / "model.onnx").stat().st_size < 1000
    assert not (folder / "conv.bin").exists()
    assert "memref.alloca" in (folder / "test.mlir").read_text()
    verdict, output = run_lit(folder)
    assert verdict == "FAIL" and "exceeded stack allocation limit" in output


def test_a_spent_budget_leaves_the_whole_model_and_spares_a_better_reproducer(zoo, tmp_path):
    home = zoo.snapshot.folder / "reproducers" / "conv"
    if not home.exists():
        reduce(zoo, "conv")
    reduction, folder = reduce(zoo, "conv", budget=1e-6, output=tmp_path / "out")
    assert (reduction.ending, ops_of(valid_model(folder))) == ("out-of-time", ["Neg", "Conv"])
    assert ops_of(valid_model(home)) == ["Conv"]


def test_ctrl_c_keeps_the_best_so_far(zoo, tmp_path):
    command = [TRIAGE, "reduce", "chain", "-o", tmp_path / "out", "-j1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=zoo.workspace.root, **pipes) as child:
        next(line for line in child.stderr if " 1 node: " in line)
        child.send_signal(signal.SIGINT)
        out, _ = child.communicate()
    assert child.returncode == 130 and "has not been run" in out
    assert ops_of(valid_model(tmp_path / "out")) == ["CumSum"]
    assert (tmp_path / "out" / "repro.sh").exists()
    assert len(list((zoo.workspace.state / "trials").iterdir())) == 1  # That of the fixture.


def imported(zoo, workspace, result, models):
    snapshot = write_snapshot(workspace, "theirs", [result], imported_from="logs")
    return WarmLab(workspace, snapshot, [str(models)], shared=zoo.shared)


def test_a_failure_that_comes_and_goes_is_reduced_and_called_flaky(zoo, workspace, build, tmp_path):
    every_other = build("""
        open(here + '/count', 'a').write('.')
        if os.path.getsize(here + '/count') % 2 or 'onnx.Neg' not in open('model.mlir').read():
            sys.exit(0)
        sys.exit('model.mlir:1:1: error: a race was lost')
    """)
    save(tmp_path / "zoo" / "m.onnx", DOUBLES)
    result = failing("m", "model.mlir:1:1: error: a race was lost")
    reduction, folder = reduce(
        imported(zoo, workspace, result, tmp_path / "zoo"), "m", iree=every_other
    )
    assert reduction.flaky and "flaky: the reproducer failed in" in reduction.notes[0]
    assert ops_of(valid_model(folder)) == ["Neg"]


def test_a_failure_in_a_later_phase_than_it_seems_is_still_reduced(zoo, workspace, build, tmp_path):
    error = legalize_error("Neg")
    late = build(f"""
        early = '--compile-to=input' in sys.argv
        sys.exit(0 if early or 'onnx.Neg' not in open('model.mlir').read() else {error!r})
    """)
    save(tmp_path / "zoo" / "m.onnx", DOUBLES)
    lab = imported(zoo, workspace, failing("m", error), tmp_path / "zoo")
    assert ops_of(valid_model(reduce(lab, "m", iree=late)[1])) == ["Neg"]


def test_another_failure_is_not_taken_for_the_one_reported(zoo, workspace):
    result = failing("chain", legalize_error("Relu"))
    lab = imported(zoo, workspace, result, zoo.workspace.root / "models")
    with pytest.raises(NotReproducedError, match=r"now fails differently: .*cumsum"):
        reduce(lab, "chain")
    assert not (lab.snapshot.folder / "reproducers").exists()


def test_what_cannot_be_reduced_is_refused_with_the_reason(workspace, triage):
    results = [failing("m", legalize_error("Relu")), failing("bad", "not a valid ONNX", "setup")]
    write_snapshot(workspace, "theirs", results, imported_from="logs")
    missing = triage("reduce", "m", status=2).err
    assert "imported without its models" in missing and "--models SOURCE" in missing
    assert "no valid model" in triage("reduce", "bad", status=2).err
    assert "write it like 90s" in triage("reduce", "m", "--budget", "soon", status=2).err


def test_a_slow_compile_error_is_taken_from_the_snapshot_but_not_believed_blindly(zoo):
    told = []
    observer = Observer()
    observer.advanced = lambda done, total, what: told.append(what)
    lab, chain = dataclasses.replace(zoo, observer=observer), zoo.snapshot.results["chain"]
    slow = replace(chain, steps=(*chain.steps[:-1], replace(chain.steps[-1], seconds=99)))
    assert reduce_failure(lab, [slow]).nodes == 1
    assert "importing chain" in told and "reproducing chain" not in told
    with pytest.raises(NotReproducedError, match="it now fails differently"):
        reduce_failure(lab, [replace(slow, evidence="error: something else")])


def test_the_data_that_feeds_a_node_is_followed_without_its_shapes():
    graph = """(float[n] x) => (float[?] y) {
        a = Relu(x)  b = Neg(a)  e = Exp(x)  s = Shape(e)  y = Reshape(b, s)
    }"""
    piece = Piece(onnx.shape_inference.infer_shapes(parse(graph)), None)
    sources = [piece.nodes[index].op_type for index in data_sources(piece, 4, 9)]
    assert sources == ["Reshape", "Neg", "Relu"]


def test_other_compilers_than_the_snapshots_are_named(zoo):
    subject = zoo.subjects.of(zoo.snapshot.results["chain"])
    assert zoo.other_compilers(subject) == ""
    info = replace(zoo.snapshot.info, tools={"iree-compiler": "3.0.0"})
    older = dataclasses.replace(zoo, snapshot=dataclasses.replace(zoo.snapshot, info=info))
    assert "made with iree-compiler 3.0.0, and this is 3." in older.other_compilers(subject)
