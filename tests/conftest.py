import pytest
from hypothesis import HealthCheck, settings

from tests.support import run_triage
from triage.workspace import Workspace

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_real_github(monkeypatch):
    """A test that forgets to set up GitHub or Slack finds no credential to use."""
    for name in ("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_API_URL", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)
    for name in ("TRIAGE_WEBHOOK_URL", "SLACK_WEBHOOK_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GH_CONFIG_DIR", "/nonexistent")


@pytest.fixture
def workspace(tmp_path):
    root = tmp_path / "work space"
    root.mkdir()
    return Workspace(root)


@pytest.fixture
def triage(workspace):
    """Runs the real command in `workspace`: `triage("buckets", "--json").json`."""
    return lambda *args, **options: run_triage(workspace.root, *args, **options)
