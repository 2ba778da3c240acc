import pytest

from triage.tui import app


@pytest.fixture(autouse=True)
def _quiet_terminal(monkeypatch):
    for name in ("NO_COLOR", "COLORFGBG", "VISUAL", "BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("SSH_CONNECTION", "test")  # So that no browser is ever started.
    monkeypatch.setattr(app, "POLL_SECONDS", 0.05)
