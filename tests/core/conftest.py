import pytest
from typer.testing import CliRunner

from tests.core.samples import RESULTS
from tests.support import write_snapshot
from triage.cli.main import app


@pytest.fixture
def night(workspace):
    return write_snapshot(workspace, "night", RESULTS, day=5)


@pytest.fixture
def run(workspace):
    """A command's output, run in this process. Its errors are raised."""

    def invoke(*args):
        result = CliRunner().invoke(app, ["-C", str(workspace.root), *args], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke
