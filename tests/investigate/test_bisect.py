"""Bisection over real releases, and over the commits of a real repository."""

import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from classifiers import classify
from runner.errors import InputError, TriageError
from tests.runner.conftest import REAL_COMPILER
from tests.runner.models import CUMSUM, parse, save
from tests.support import passing, run_triage, write_snapshot
from triage.buckets.board import Board
from triage.findings.records import Reproducer, record
from triage.history.figures.measures import MEASURES
from triage.investigate.bisect import bisect, choose_subject, search
from triage.investigate.bisect_figures import bisect_measure, latest_slowdown
from triage.investigate.bisect_releases import parse_release
from triage.investigate.lab import Lab
from triage.workspace import Workspace

pytestmark = pytest.mark.xdist_group("bisect")

REGRESSION = "test_dequantizelinear_uint16"
SOFTMAX = parse("(float[2,3] x) => (float[2,3] y) { y = Softmax(x) }", 11)


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    root = tmp_path_factory.mktemp("it's bisected")
    save(root / "old $(one).onnx", SOFTMAX)
    run_triage(root, "run", "onnx:node", "old $(one).onnx", "-k", REGRESSION, "-k", "old*", "-j", 1)
    return Workspace(root)


@given(st.lists(st.sampled_from(["clear", "clear", "different", "unknown"]), min_size=2), st.data())
def test_a_release_without_an_answer_is_never_taken_for_the_bug(states, data):
    broke = data.draw(st.integers(0, len(states)))
    outcomes = {
        f"r{n}": state if state != "clear" else "passes" if n < broke else "same"
        for n, state in enumerate(states)
    }
    asked = []
    found = search(list(outcomes), lambda release: asked.append(release) or outcomes[release])
    good, bad = ([r for r in outcomes if outcomes[r] == said] for said in ("passes", "same"))
    assert found == (good[-1] if good else None, bad[0] if bad else None)
    assert len(asked) == len(set(asked))
    assert sum(r in good + bad for r in asked) <= 3 + len(states).bit_length()


def test_a_real_regression_is_placed(zoo):
    """Two releases are installed, once, into the user's cache."""
    args = ("bisect", REGRESSION, "--good", "v3.12", "--bad", "3.14.0", "--json")
    found = run_triage(zoo.root, *args).json
    assert (found["case"], found["last_good"], found["first_bad"]) == (
        REGRESSION,
        "3.12.0",
        "3.13.0",
    )
    assert Board.open(zoo).failures[REGRESSION].facets["first_bad"] == "3.13.0"


def test_a_good_release_is_not_taken_on_trust(zoo):
    board = Board.open(zoo)
    with pytest.raises(TriageError, match=r"--good 3\.13\.0 already"):
        bisect(Lab(zoo, board.snapshot), board.failures[REGRESSION].result, "3.13.0", "3.14.0")


def test_a_release_that_will_not_install_is_reported(zoo, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    board = Board.open(zoo)
    found = bisect(Lab(zoo, board.snapshot), board.failures[REGRESSION].result, "3.13.99", "3.14.0")
    assert (found.last_good, found.first_bad) == (None, "3.14.0")
    ((release, outcome, detail),) = [(t.release, t.outcome, t.detail) for t in found.unsure]
    assert (release, outcome) == ("3.13.99", "unknown")
    assert detail.startswith("could not install")


@pytest.mark.parametrize("typed", ["", "main", "3.1.0; ls", "../3.1.0", "3..1"])
def test_only_release_numbers_are_taken(typed):
    with pytest.raises(InputError, match="not a release number"):
        parse_release(typed, "--good")


def test_a_reproducer_is_used_only_while_it_shows_the_failure(zoo):
    board = Board.open(zoo)
    result, lab = board.failures["old $(one)"].result, Lab(zoo, board.snapshot)
    record(board.snapshot, result, Reproducer(1, folder="small", signature=classify(result).id))
    with lab.trials() as trials:
        assert not choose_subject(lab, trials, result, whole=False)[1]
        small = save(zoo.root / "small" / "model.onnx", SOFTMAX)
        assert choose_subject(lab, trials, result, whole=False)[0].case.path == small
        assert not choose_subject(lab, trials, result, whole=True)[1]
        save(small, CUMSUM)
        assert not choose_subject(lab, trials, result, whole=False)[1]
    small.unlink()


def test_the_script_drives_git_bisect(zoo, tmp_path):
    """Each commit "builds" a compiler: the real one, or one that works, or fails in another way."""
    repository, build, script = tmp_path / "iree", tmp_path / "the build", tmp_path / "test.sh"
    run_triage(zoo.root, "bisect", "old $(one)", "--script", script)
    head = f'#!/bin/sh\n[ "$1" = --version ] && exec {REAL_COMPILER} "$@"\n'
    good, bad = head + "touch model.vmfb\n", head + f'exec {REAL_COMPILER} "$@"\n'
    other = head + "echo 'model.mlir:1:1: error: something else' >&2; exit 1\n"
    commits = [good, good, good, None, other, good, bad, bad]

    def git(*args, **environment):
        identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid")
        done = subprocess.run(
            ["git", *identity, *args],
            cwd=repository,
            env={**os.environ, **environment},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for folder in (repository, build):
        folder.mkdir()
    git("init", "-q")
    for number, compiler in enumerate(commits):
        (repository / "compiler").unlink(missing_ok=True)
        if compiler:
            (repository / "compiler").write_text(compiler)
        git("add", "-A")
        git("commit", "-q", "--allow-empty", "-m", f"commit {number}")
    git("bisect", "start", "HEAD", "HEAD~7")
    make = f"install compiler '{build}/iree-compile'"
    git("bisect", "run", str(script), str(build), IREE_BUILD_COMMAND=make)
    assert git("log", "-1", "--format=%s", "refs/bisect/bad") == "commit 6\n"

    def status_at(commit):
        git("checkout", "-q", f"refs/bisect/bad~{6 - commit}")
        environment = {**os.environ, "IREE_BUILD_COMMAND": make}
        return subprocess.run([script, build], cwd=repository, env=environment).returncode

    assert (status_at(3), status_at(4)) == (125, 125)
    assert subprocess.run([script, tmp_path / "mistyped"]).returncode == 255


def test_a_real_growth_is_placed_and_not_taken_on_trust(workspace):
    """3.13.0 made this module 16 bytes larger. That holds only for some CPUs, so one is named."""
    (workspace.root / "pow.mlir").write_text(
        "func.func @main(%x: tensor<61xbf16>) -> tensor<61xbf16> {\n"
        "  %y = math.powf %x, %x : tensor<61xbf16>\n  return %y : tensor<61xbf16>\n}\n"
    )
    passed = passing("pow", source="pow.mlir", flags=("--iree-llvmcpu-target-cpu=generic",))
    lab = Lab(workspace, write_snapshot(workspace, "night", [passed]))
    with pytest.raises(InputError, match="its history has no slowdown"):
        latest_slowdown(lab, passed)
    found = bisect_measure(lab, passed, MEASURES["size"], "3.12.0", "3.14.0")
    assert (found.last_good, found.first_bad) == ("3.12.0", "3.13.0")
    with pytest.raises(TriageError, match=r"does not grow here from 3\.13\.0 to 3\.14\.0: 1 → 1"):
        bisect_measure(lab, passed, MEASURES["dispatches"], "3.13.0", "3.14.0")
