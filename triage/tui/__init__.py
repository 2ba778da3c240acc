"""The terminal interface. It holds no logic of its own: every key calls what a command calls."""

import gc

from triage.workspace import Workspace


def launch(workspace: Workspace, snapshot_id: str | None) -> None:
    """Bad input is raised before the screen is taken over, as for any other command."""
    from triage.tui.app import TriageApp
    from triage.tui.session import Session

    app = TriageApp(Session(workspace, snapshot_id))
    # The results live as long as the app, and rescanning them stalls a key press now and then.
    gc.freeze()
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
