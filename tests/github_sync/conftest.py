import os

import pytest

from tests.github_sync import emulator
from tests.github_sync.emulator.proxy import Proxy
from tests.github_sync.team import Hub, Team
from triage.github import service
from triage.github.transport import Pace


@pytest.fixture(scope="session")
def proxy():
    running = Proxy()
    yield running
    running.close()


@pytest.fixture(scope="session")
def running_emulator():
    if tool := emulator.missing_tool():
        in_ci = os.environ.get("CI", "").lower() == "true"
        (pytest.fail if in_ci else pytest.skip)(f"the GitHub emulator needs {tool}, from Node.js")
    running = emulator.Emulator()
    yield running
    running.close()


@pytest.fixture(autouse=True)
def _only_loopback(_no_real_github, proxy, monkeypatch):
    """PyGithub's default is the real service."""
    monkeypatch.setenv("GITHUB_API_URL", proxy.url)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def hub(running_emulator, proxy, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "token-of-bot")
    return Hub(running_emulator, proxy)


@pytest.fixture
def no_pauses(monkeypatch):
    """For front ends in this process, which bring no clock of their own."""
    connect, quick = service.connect, Pace(sleep=lambda _: None)
    monkeypatch.setattr(service, "connect", lambda notify, pace=quick: connect(notify, pace))


@pytest.fixture
def team(workspace, hub):
    return Team(workspace, hub)
