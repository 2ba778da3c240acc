import sys
import textwrap
from importlib.util import find_spec
from itertools import count
from pathlib import Path

import pytest

from runner.sources.suite_schema import Config
from triage.running.plan import plan_run
from triage.running.request import RunRequest
from triage.running.session import RunObserver, execute

REAL_COMPILER = Path(find_spec("iree.compiler").origin).parent / "_mlir_libs" / "iree-compile"
REAL_RUNTIME = REAL_COMPILER.parents[2] / "_runtime_libs" / "iree-run-module"


@pytest.fixture
def run(workspace):
    """Does what `triage run` does, in this process, and gives the snapshot."""
    numbers = count(1)

    def run(*sources, cache=2**30, jobs=1, **settings):
        overrides = {k: settings.pop(k) for k in Config.__struct_fields__ if k in settings}
        request = RunRequest(
            sources=tuple(map(str, sources)),
            base=str(workspace.root),
            overrides=Config(**overrides),
            **settings,
        )
        plan = plan_run(workspace, request, RunObserver(), cache)
        return execute(workspace, plan, RunObserver(), jobs, f"run-{next(numbers)}")

    return run


@pytest.fixture
def build(tmp_path):
    """A build folder whose compiler first runs some Python, then hands over to the real one.

    It shows the faults that the real compiler can't be made to show on demand.
    """

    def build(code=""):
        tools = tmp_path / "iree build" / "tools"
        tools.mkdir(parents=True, exist_ok=True)
        compiler = tools / "iree-compile"
        compiler.write_text(
            f"#!{sys.executable} -IS\n"
            "import os, subprocess, sys, time\n"
            f"here, case = {str(tmp_path)!r}, os.path.basename(os.getcwd())\n"
            "if '--version' not in sys.argv:\n"
            f"{textwrap.indent(textwrap.dedent(code).strip() or 'pass', '    ')}\n"
            f"os.execv({str(REAL_COMPILER)!r}, ['iree-compile', *sys.argv[1:]])\n"
        )
        compiler.chmod(0o755)
        if not (tools / "iree-run-module").exists():
            (tools / "iree-run-module").symlink_to(REAL_RUNTIME)
        return str(tools.parent)

    return build
