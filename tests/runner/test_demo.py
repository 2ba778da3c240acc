"""The whole path on the real toolchain, as a new user takes it."""

import getpass
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.runner.conftest import REAL_COMPILER
from tests.support import ROOT, run_triage
from triage.snapshots import find_snapshot
from triage.workspace import Workspace

pytestmark = pytest.mark.xdist_group("demo")


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "it's a folder"
    # Neither may be mistaken for one of the tool's own packages.
    (folder / "triage").mkdir(parents=True)
    (folder / "runner.py").write_text("raise SystemExit('the wrong runner')")
    return folder, run_triage(folder, "demo")


def test_shows_every_kind_of_failure(demo):
    folder, printed = demo
    buckets = run_triage(folder, "buckets", "--json").json
    titles = [bucket["title"] for bucket in buckets]
    assert {bucket["stage"] for bucket in buckets} == {"import", "compile", "run", "compare"}
    for title in ("failed to legalize onnx.Expand", "exceeded stack allocation limit"):
        assert title in titles
        assert title in printed.out
    assert any(title.startswith("crash in") for title in titles)
    assert "[31/31]" in printed.err


def test_follows_up_on_a_false_lead(demo):
    result = find_snapshot(Workspace(demo[0])).results["test_col2im"]
    first, follow_up = result.evidence.split("=== follow-up")
    assert "torch.aten.col2im" not in first
    assert "torch.aten.col2im" in follow_up


def test_a_runtime_crash_says_where(demo):
    result = find_snapshot(Workspace(demo[0])).results["test_constant_pad_negative_pads"]
    assert "dispatch test_constant_pad_negative_pads$async_dispatch_0" in result.evidence
    assert ("Backtrace from gdb:\n#0 " in result.evidence) == bool(shutil.which("gdb"))


def test_the_snapshot_has_the_compilers_commit_and_the_cpu(demo):
    info = find_snapshot(Workspace(demo[0])).info
    banner = subprocess.check_output([REAL_COMPILER, "--version"], text=True)
    assert f"@ {info.compiler_commit}\n" in banner
    flags = ["--iree-hal-target-backends=llvm-cpu", "--compile-to=preprocessing"]
    named = f"--iree-llvmcpu-target-cpu={info.host_cpu.split()[0]}"
    done = subprocess.run([REAL_COMPILER, "-", *flags, named], input=b"", capture_output=True)
    assert f'cpu = "{info.host_cpu.split()[0]}"'.encode() in done.stdout and not done.stderr


def test_the_lowered_stack_limit_shows_its_flag(demo):
    shown = run_triage(demo[0], "show", "light_squeezenet_small_stack").out
    assert "--iree-llvmcpu-stack-allocation-limit=64" in shown


def test_stored_files_name_no_folder_or_user(demo):
    snapshot = find_snapshot(Workspace(demo[0]))
    for name in ("snapshot.json", "results.jsonl"):
        text = (snapshot.folder / name).read_text()
        for private in (demo[0], ROOT, sys.prefix, sys.base_prefix, f"{Path.home()}/"):
            assert str(private) not in text
        assert f"/{getpass.getuser()}/" not in text


@pytest.mark.parametrize(
    "case",
    [
        "test_add",
        "test_if_opt",
        "expand_to_dynamic_rank",
        "test_reshape_allowzero_reordered",
        "test_constant_pad_negative_pads",
        "test_hammingwindow",
    ],
)
def test_pasted_commands_give_the_same_verdict(demo, tmp_path, case):
    # As on another machine: only the small files, and a shell that knows nothing of the tools.
    copy = tmp_path / "copy here" / "snapshots" / "demo"
    shutil.copytree(demo[0] / "snapshots" / "demo", copy, ignore=lambda *_: ["cases"])
    snapshot = find_snapshot(Workspace(copy.parent.parent))
    result = snapshot.results[case]
    for step, command in zip(result.steps, snapshot.commands(result), strict=True):
        pasted = subprocess.run(["/bin/sh", "-c", command], cwd="/", capture_output=True, text=True)
        assert (pasted.returncode == 0) == (step.exit_code == 0), pasted.stderr
    if result.evidence and result.exit_code > 0:
        assert result.evidence.splitlines()[-1].strip() in pasted.stderr


def test_an_unchanged_rerun_is_cached_and_never_loads_onnx(demo):
    folder = demo[0]
    before = find_snapshot(Workspace(folder), "demo").results
    again = run_triage(folder, "demo", env={"PYTHONPROFILEIMPORTTIME": "1"})
    after = find_snapshot(Workspace(folder), "demo-2")
    assert all(result.cached for result in after.results.values())
    assert {c: r.evidence for c, r in after.results.items()} == {
        c: r.evidence for c, r in before.items()
    }
    assert (after.case_folder("test_col2im") / "model.mlir").is_file()
    loaded = {line.rpartition("|")[2].strip() for line in again.err.splitlines()}
    assert "msgspec" in loaded
    assert not loaded & {"onnx", "numpy", "iree.compiler"}


def test_the_demo_reads_the_caches_bound_as_a_run_does(triage):
    assert "'lots' is not a size" in triage("demo", env={"TRIAGE_CACHE_SIZE": "lots"}, status=2).err


def test_a_fresh_clone_has_something_to_show(tmp_path):
    shutil.copytree(ROOT / "snapshots" / "sample", tmp_path / "snapshots" / "sample")
    assert "failed to legalize onnx.Expand" in run_triage(tmp_path).out
