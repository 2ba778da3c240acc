"""What a run records of each module, and `--benchmark`."""

import json
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner import timing
from runner.errors import InputError
from runner.module_facts import read_module_facts
from runner.results import ModuleFacts
from runner.timing import read_inference_time
from tests.runner.conftest import REAL_RUNTIME
from tests.runner.models import ADD, EXPAND, save

REAL_BENCHMARK = REAL_RUNTIME.with_name("iree-benchmark-module")


def benchmark_tool(build, script):
    tool = Path(build, "tools", "iree-benchmark-module")
    tool.write_text(
        f'#!/bin/sh\ncase "$1" in --module=*) {script};; esac\nexec {REAL_BENCHMARK} "$@"\n'
    )
    tool.chmod(0o755)


def test_figures_are_of_the_module_that_the_shown_command_makes(run, workspace):
    model = save(workspace.root / "add.onnx", ADD)
    first = run(model, keep_passing=True, benchmark=True)
    result, folder = first.results["add"], first.case_folder("add")
    made = (folder / "model.vmfb").read_bytes()
    assert result.module == ModuleFacts(len(made), 1, result.module.transient_memory)
    assert result.module.transient_memory is not None
    assert result.machine and first.info.jobs == 1 and first.info.command.endswith("--benchmark")

    [shown] = [command for command in first.commands(result) if "iree-compile" in command]
    assert "statistics" not in shown + " ".join(file.name for file in folder.iterdir())
    (folder / "model.vmfb").unlink()
    subprocess.run(shown, shell=True, check=True)
    assert (folder / "model.vmfb").read_bytes() == made

    second = run(model, benchmark=True)
    again = second.results["add"]
    assert again.cached and again.module == result.module
    logs = [(s.case_folder("add") / timing.LOG).read_text() for s in (first, second)]
    assert again.benchmark_ms > 0 and logs[0] != logs[1]  # Timed anew.
    assert not (second.case_folder("add") / "model.vmfb").exists()
    assert run(model).results["add"].benchmark_ms is None


def test_nothing_else_runs_while_a_case_is_timed(run, workspace, build, tmp_path, monkeypatch):
    """The compiler here also dies in the statistics pass, which must cost a case only those."""
    monkeypatch.setattr(timing, "_MOST_CASES", 1)
    tools = build("""
        open(here + '/events.log', 'a').write('compile\\n')
        if case == 'b' and 'statistics' in str(sys.argv):
            open('triage-statistics.json', 'w').close()
            os.abort()
    """)
    events = tmp_path / "events.log"
    benchmark_tool(
        tools,
        f"echo begin >> {events}; sleep 0.2; echo end >> {events}; case $PWD in */b) exit 3;; esac",
    )
    for name, model in {"a": ADD, "b": ADD.replace("Add", "Mul"), "c": EXPAND}.items():
        save(workspace.root / "zoo" / f"{name}.onnx", model)
    a, b, c = run("zoo", iree=tools, jobs=2, benchmark=True, cache=None).results.values()

    assert " ".join(events.read_text().split()).count("begin end") == 2
    assert a.benchmark_ms > 0 and a.module.dispatches == 1
    assert (b.status, b.benchmark_ms, b.module.dispatches) == ("pass", None, None)
    assert b.module.size > 0 and b.not_timed == "iree-benchmark-module failed: exit code 3"
    assert (c.status, c.module, c.benchmark_ms, c.not_timed) == ("fail", None, None, "")


@pytest.mark.parametrize("settings", [{"until": "compile"}, {"route": "refback"}])
def test_a_run_that_could_time_nothing_is_refused(run, workspace, settings):
    with pytest.raises(InputError, match="--benchmark times"):
        run(save(workspace.root / "add.onnx", ADD), benchmark=True, **settings)


@given(st.lists(st.floats(1, 1e6), min_size=1, max_size=5), st.binary(max_size=20))
def test_reports_are_read_in_their_units_and_junk_is_no_figure(times, junk):
    rows = [{"run_type": "iteration", "real_time": t, "time_unit": "us"} for t in times]
    rows.append({"run_type": "aggregate", "real_time": 1e12, "time_unit": "s"})
    found = read_inference_time(json.dumps({"benchmarks": rows}).encode())
    assert min(times) * 0.999 <= found * 1000 <= max(times) * 1.001
    assert read_inference_time(junk) is None
    assert read_module_facts(7, junk) == ModuleFacts(7)
