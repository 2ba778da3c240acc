import os
from pathlib import Path

import numpy as np

from runner.cache import Artifact, Record, StageCache
from runner.hashing import FileHashes
from tests.runner import models


def executed(result):
    return [step.stage for step in result.steps if not step.cached]


def test_only_what_a_change_affects_runs_again(workspace, run, build):
    models.save(workspace.root / "m.onnx", models.RELU)
    iree = build("pass")

    def rerun(**settings):
        return executed(run("m.onnx", **{"iree": iree, **settings}).results["m"])

    everything = ["setup", "import", "compile", "reference", "run", "compare"]
    assert rerun() == everything
    assert rerun() == []
    assert rerun(tolerance=(0.1, 0.1)) == ["compare"]
    assert rerun(seed=1) == ["setup", "reference", "run", "compare"]
    assert rerun(target="vmvx") == ["compile", "run"]
    assert rerun(cache=None) == everything

    compiler = Path(iree, "tools", "iree-compile")
    before = compiler.stat()
    build("None")  # The same size, time and version string, but another tool.
    os.utime(compiler, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert rerun() == ["compile"]


def test_stored_inputs_and_files_named_by_flags_are_in_the_key(workspace, run):
    x = np.ones((2, 3), np.float32)
    models.save(workspace.root / "m/model.onnx", models.ADD, [x, x], [x + x])
    flags = workspace.root / "flags.txt"
    flags.write_text("--print_statistics=false\n")
    settings = {"run_flags": ("--flagfile=flags.txt",)}
    assert run("m", **settings).results["m"].status == "pass"
    models.save(workspace.root / "m/model.onnx", models.ADD, [x, x * 2], [x + x])
    assert run("m", **settings).results["m"].stage == "compare"
    flags.write_text("--no_such_flag=1\n")
    result = run("m", **settings).results["m"]
    assert (result.stage, executed(result)) == ("run", ["run"])
    assert "--flagfile=${WORKSPACE}/flags.txt" in result.steps[-1].command


def test_a_damaged_cache_is_only_a_miss(workspace, run):
    models.save(workspace.root / "m.onnx", models.EXPAND)
    first = run("m.onnx").results["m"]
    for file in workspace.state.rglob("*"):
        if file.is_file():
            file.write_bytes(file.read_bytes()[:20])
    second = run("m.onnx").results["m"]
    assert (second.evidence, executed(second)) == (first.evidence, executed(first))


def test_the_least_recently_used_entries_go(tmp_path):
    cache = StageCache(tmp_path, max_bytes=10_000)
    for age, key in enumerate(("aa", "bb", "cc")):
        cache.put(key, Record(0, 1, 1, b"x" * 3000, {}), tmp_path)
        os.utime(tmp_path / key / f"{key}.record", (age, age))
    assert cache.get("aa")
    cache.put("dd", Record(0, 1, 1, b"x" * 3000, {}), tmp_path)
    assert [key for key in ("aa", "bb", "cc", "dd") if cache.get(key)] == ["aa", "cc", "dd"]


def test_editing_a_large_file_in_a_case_does_not_poison_the_cache(tmp_path):
    cache, ir = StageCache(tmp_path / "cache", 2**30), tmp_path / "model.mlir"
    ir.write_bytes(b"a" * 2**21)
    os.utime(ir, (1, 1))
    cache.put("aa", Record(0, 1, 1, b"", {ir.name: Artifact.of(ir)}), tmp_path)
    assert cache.get("aa")
    ir.write_bytes(b"b" * 2**21)
    assert cache.get("aa") is None


def test_hashes_are_remembered_until_the_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr("runner.hashing._SETTLE_NS", -(10**9))
    file, store = tmp_path / "file", tmp_path / "hashes"
    file.write_text("one")
    hashes = FileHashes(store)
    digest = hashes.of(file)
    hashes.save()
    monkeypatch.setattr("runner.hashing.hash_file", lambda path: "read again")
    assert FileHashes(store).of(file) == digest
    file.write_text("three")
    assert FileHashes(store).of(file) == "read again"
