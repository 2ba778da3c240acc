import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.errors import InputError
from tests.runner import models
from tests.support import passing, write_snapshot
from triage.investigate.subject import Subjects
from triage.running.combining import combine
from triage.running.shards import split
from triage.snapshots import find_snapshot, list_snapshots
from triage.snapshots.snapshot import Shard

TIMINGS = st.dictionaries(st.text(max_size=3), st.floats(0, 100), min_size=1)


@given(TIMINGS, st.integers(1, 5), st.randoms())
def test_shards_cover_the_suite_once_and_evenly_in_any_order(seconds, count, random):
    names = list(seconds)
    parts = [
        split(random.sample(names, len(names)), f"{index}/{count}", seconds, False)
        for index in range(1, count + 1)
    ]
    assert sorted(name for _, own in parts for name in own) == sorted(names)
    assert len({shard.split for shard, _ in parts}) == 1
    loads = [sum(seconds[name] for name in own) for _, own in parts]
    assert max(loads) - min(loads) <= max(seconds.values()) + 0.002 * len(names)


@pytest.mark.parametrize("typed", ["0/4", "5/4", "2", "a/b"])
def test_a_shard_that_cannot_be(typed):
    with pytest.raises(InputError, match="I from 1 to N"):
        split(["a"], typed, {}, False)


def test_shards_from_other_workspaces_combine(workspace, triage, tmp_path):
    for name in "abc":
        models.save(workspace.root / "zoo" / f"{name}.onnx", models.EXPAND)
    for index in (1, 2):
        triage("-C", tmp_path / f"jobs/{index}", "run", "zoo", "--shard", f"{index}/2")
    assert "missing shard 1/2" in triage("combine", tmp_path / "jobs/2", status=2).err
    triage("combine", tmp_path / "jobs", "--name", "night")
    snapshot = find_snapshot(workspace)
    assert (snapshot.id, list(snapshot.results), snapshot.whole) == ("night", list("abc"), True)
    assert "--shard" not in snapshot.info.command and not snapshot.local.request
    assert "failed to legalize" in snapshot.log_path("b", "compile").read_text()


def test_shards_that_do_not_fit_are_named(workspace):
    def shard(name, index, cases, **info):
        results = [passing(case) for case in cases]
        return write_snapshot(workspace, name, results, shard=Shard(index, 3, 4, "x"), **info)

    one, two = shard("one", 1, "ab"), shard("two", 2, "c")
    newer = shard("newer", 3, "d", tools={"iree-compiler": "3.15.0"})
    with pytest.raises(InputError, match=r"iree-compiler: one has 3.14.0, but newer has 3.15.0"):
        combine(workspace, [one, two, newer], None, True)
    with pytest.raises(InputError, match="one and again overlap in 2 cases: a, b"):
        combine(workspace, [one, shard("again", 1, "ab")], None, True)
    assert len(list_snapshots(workspace)) == 4
    combined, gaps = combine(workspace, [one, two], None, True)
    assert (gaps, combined.info.partial) == (["missing shard 3/3"], True)
    assert find_snapshot(workspace).id == combined.id


def test_a_picked_run_that_lost_a_shard_is_merely_partial(workspace):
    shards = [
        write_snapshot(workspace, c, [passing(c)], shard=Shard(n, 2, 2, "x"), picked=True)
        for n, c in enumerate("ab", 1)
    ]
    assert combine(workspace, shards, "all", False)[0].info.picked
    assert not combine(workspace, shards[:1], "half", True)[0].info.picked


def test_shards_that_were_judged_differently_do_not_combine(workspace, run):
    for name in "ab":
        models.save(workspace.root / "zoo" / f"{name}.onnx", models.RELU)
    one = run("zoo", shard="1/2", until="setup")
    two = run("zoo", shard="2/2", until="setup", tolerance=(9.0, 9.0))
    with pytest.raises(InputError, match=r"options: run-1 .* run-2 .*tolerance=\(9.0, 9.0\)"):
        combine(workspace, [one, two], None, False)


def test_commands_find_their_models_after_combining(workspace, run, tmp_path):
    paths = {name: models.save(tmp_path / name / "model.onnx", models.RELU) for name in "ab"}
    (workspace.root / "s.toml").write_text(f"[[case]]\nsource = '{tmp_path}/?/model.onnx'")
    shards = [run("s.toml", shard=f"{index}/3", until="setup") for index in (1, 2, 3)]
    combined, _ = combine(workspace, shards, None, False)
    for name, path in paths.items():
        assert str(path) in combined.commands(combined.results[name])[0]


def test_experiments_have_the_run_s_tools_and_options_after_combining(workspace, run, build):
    for name in "ab":
        models.save(workspace.root / "zoo" / f"{name}.onnx", models.RELU)
    tools = build()
    shards = [run("zoo", shard=f"{n}/2", until="setup", iree=tools, top_k=2) for n in (1, 2)]
    combined, _ = combine(workspace, shards, None, False)
    for subject in map(Subjects(workspace, combined).of, combined.results.values()):
        assert (subject.versions, subject.case.options.top_k) == (combined.info.tools, 2)
