"""The direct route, with real exports. Loading PyTorch is slow, so the tests share one run."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from classifiers import classify
from runner.case import Case
from runner.control import Observer
from runner.errors import InputError, TriageError
from runner.routes import find_route
from runner.sources import pytorch_suites
from runner.sources.expand import expand_source
from runner.toolchain.toolchain import Toolchain
from tests.support import run_triage
from triage.investigate.lab import Lab
from triage.investigate.probe import applies
from triage.investigate.probe_list import load_probes
from triage.repro.issue_commands import commands_to_paste
from triage.snapshots import find_snapshot
from triage.workspace import Workspace

pytestmark = pytest.mark.xdist_group("pytorch-direct")

SUITE = """
[defaults]
route = "pytorch-direct"
[[case]]
source = "pytorch:nets:stateful"
externalize = true
[[case]]
source = "pytorch:nets:branching"
[[case]]
source = "pytorch:nets:complex_scalar"
[[case]]
source = "pytorch:nets:two_faults"
[[case]]
source = "pytorch:nets:checked"
[[case]]
source = "pytorch:nets:fused"
[[case]]
source = "other.onnx"
"""
# One process for all that needs PyTorch itself.
BUILD_AND_IMPORT = """
import runpy
from runner.tasks.pytorch import op_samples
from runner.tasks.pytorch.examples import load_example, tensors_in

runpy.run_path("model.py", run_name="__main__")
op_samples._OPS = {name: op_samples._OPS[name] for name in ("cat", "equal", "lcm")}
sources = [f"pytorch:ops/{name}" for name in op_samples.case_names()]
for source in (*sources, "pytorch:transformers/t5"):
    first, again = (tensors_in(load_example(source, None).run())[0] for _ in range(2))
    assert first.numel() and first.equal(again), source
    print(source.rpartition("/")[2].partition("-")[0], first.dtype)
"""


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    root = tmp_path_factory.mktemp("direct")
    shutil.copy(Path(__file__).with_name("nets.py"), root)
    (root / "other.onnx").touch()
    (root / "nets.toml").write_text(SUITE)
    run_triage(root, "run", "nets.toml", "-j", "1", "--keep-passing")
    return Workspace(root)


@pytest.fixture(scope="module")
def snapshot(night):
    return find_snapshot(night)


@pytest.fixture(scope="module")
def causes(night):
    return run_triage(night.root, "investigate", "two_faults", "-j", "1", "--json").json


def test_nested_values_buffers_dynamic_sizes_and_external_weights_work(snapshot):
    result, folder = snapshot.results["stateful"], snapshot.case_folder("stateful")
    assert (result.status, result.reference, result.executed) == ("pass", "pytorch", True)
    assert result.model.dynamic and "torch.aten.mm" in result.model.ops
    outputs = json.loads((folder / "case.json").read_text())["outputs"]
    assert outputs[0]["name"] == "calls"
    assert [output["random"] for output in outputs] == [False, False, False, True]
    mlir = (folder / "model.mlir").read_text()
    assert "vtensor<[?,16],f32>" in mlir and "parameter.named" in mlir
    assert "torch" in snapshot.info.tools and "onnx" not in snapshot.info.tools


def test_each_failure_has_its_own_stage_and_names_its_op(snapshot):
    results = snapshot.results
    assert results["branching"].stage == "export"
    assert (results["other"].status, results["other"].stage) == ("skip", "setup")
    imported = results["complex_scalar"]
    assert (imported.stage, imported.passed) == ("import", ("setup", "export"))
    assert classify(imported).title.startswith("torch.aten.mul.Tensor: ")
    # The importer can take neither, and which one it meets first depends on PyTorch's version.
    both = ("torch.aten._linalg_check_errors", "torch.aten.linalg_cholesky_ex")
    assert classify(results["checked"]).op in both
    assert classify(results["two_faults"]).title == "failed to legalize torch.aten.special_erfcx"


def test_an_issue_carries_the_ir_for_stock_tools(snapshot):
    result, route = snapshot.results["two_faults"], find_route(snapshot.info.route)
    make, compile_ = commands_to_paste(result, snapshot.case_folder("two_faults"), route)
    assert make.startswith("cat > model.mlir") and compile_.startswith("iree-compile model.mlir")


def test_the_op_table_has_aten_ops(night):
    table = run_triage(night.root, "report", "--format", "ops").out
    (row,) = (line for line in table.splitlines() if line.startswith("| `torch.aten.mul.Tensor`"))
    assert table.startswith("# ATen ops") and "`complex_scalar`" in row


def test_probes_cross_to_the_other_route_and_leave_onnx_alone(night, snapshot):
    subjects = Lab(night, snapshot).subjects

    def tried(subject):
        return {p.name for p in load_probes(night) if p.name and applies(p, subject)}

    direct = subjects.of(snapshot.results["two_faults"])
    assert tried(direct) == {"through ONNX", "vmvx back end"}
    assert tried(subjects.of(snapshot.results["branching"])) == {"through ONNX"}
    assert "directly from PyTorch" in tried(direct.vary(route="iree"))
    assert "directly from PyTorch" not in tried(direct.vary(route="iree", model=Path("a.onnx")))


def test_causes_behind_causes_are_proved_on_the_fx_graph(night, causes):
    assert {cause["title"] for cause in causes} == {
        "torch.aten.special_erfcx: fails to lower",
        "torch.aten.sin with large values: wrong values",
    }
    assert causes[-1]["green"] == 1
    results = run_triage(night.root, "results", "--json").json
    first, _ = next(result["causes"] for result in results if result["case"] == "two_faults")
    assert [row["outcome"] for row in first["proof"]] == ["same", "passes"]
    assert first["proof"][1]["change"] == "without node special_erfcx and 1 more"


def test_the_reproducer_makes_its_own_ir_and_the_suites_build(snapshot, causes, tmp_path):
    folder = snapshot.folder / "reproducers" / "two_faults"
    program = (folder / "model.py").read_text()
    assert program.count("torch.ops.") == 1 and "torch.randn([5, 8]" in program
    (tmp_path / "model.py").write_text(program)
    built = subprocess.check_output(
        [sys.executable, "-c", BUILD_AND_IMPORT], cwd=tmp_path, text=True
    )
    assert (tmp_path / "model.mlir").read_text().strip() == (
        folder / "model.mlir"
    ).read_text().strip()
    expected = ["cat torch.float32"] * 3 + ["lcm torch.int64"] * 3 + ["t5 torch.float32"]
    assert built.splitlines() == expected


def test_wrong_values_that_need_a_fusion_name_their_dispatch(night, snapshot):
    if snapshot.results["fused"].status == "pass":
        pytest.skip("this CPU has no fused multiply-add")
    reduction = run_triage(night.root, "reduce", "fused", "--json").json
    assert reduction["nodes"] == 2 and reduction["wrong_dispatch"]["unchecked"] == 0
    assert "_dispatch_0_elementwise" in reduction["wrong_dispatch"]["name"]


def test_an_export_failure_is_not_reduced(night):
    assert "no exported graph" in run_triage(night.root, "reduce", "branching", status=2).err


def test_suites_are_listed_by_name():
    def cases(source):
        return expand_source(source, Path(), Observer())

    assert len(cases("pytorch:transformers")) >= 40
    assert cases("pytorch:transformers/t?") == [Case("t5", "pytorch:transformers/t5")]
    assert cases("pytorch:ops:tiny")[0].search_path == Path()  # Somebody's own `ops.py`.
    with pytest.raises(InputError, match="llama"):
        cases("pytorch:transformers/lama")


def test_without_pytorch_a_suite_says_what_to_install(monkeypatch):
    real = pytorch_suites.version
    monkeypatch.setattr(pytorch_suites, "version", lambda name: real(f"no-such-{name}"))
    with pytest.raises(TriageError, match="`pytorch` extra"):
        expand_source("pytorch:ops", Path(), Observer())


def test_without_pytorch_the_route_says_what_to_install():
    toolchain = Toolchain()
    del toolchain.own.description.versions["torch"]
    with pytest.raises(TriageError, match="`pytorch` extra"):
        find_route("pytorch-direct").programs["import"].find(toolchain)
