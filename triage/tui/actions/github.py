"""Sync, filing and replies. Nothing is written to GitHub until a plan's screen has asked."""

from typing import TYPE_CHECKING

from runner.control import Observer
from runner.errors import TriageError
from triage.buckets import Bucket
from triage.github.replies import dismiss_reply
from triage.issue_map.names import parse_repo
from triage.tui.actions.editing import known_repos, save
from triage.tui.protocols import Ui
from triage.tui.screens.dialogs import Prompt
from triage.tui.selection import about
from triage.tui.widgets.entry import words_from

if TYPE_CHECKING:
    from triage.tui.plan_preview import Preview


def sync(ui: Ui) -> None:
    _show_plan(ui, "Sync", None)


def dismiss(ui: Ui) -> None:
    bucket = ui.selection.bucket("dismissing")  # One at a time, so that each has been on screen.
    save(ui, dismiss_reply(bucket, ui.selection.view_data.state.issues))


def file(ui: Ui) -> None:
    from triage.github.planning.filing import repo_for

    view_data, bucket = ui.selection.view_data, ui.selection.bucket("filing")
    if bucket.managed:
        raise TriageError(f"It has its issue already, {bucket.managed}. w opens that.")
    if not view_data.by_id.get(bucket.id, Bucket("", "")).failures:
        raise TriageError("It has no failures in this snapshot, so there is nothing to file.")

    def draft(repo: str) -> None:
        _show_plan(ui, f"New issue in {repo}", (bucket, repo))

    if repo := repo_for(view_data.board.issue_map, bucket):
        draft(repo)
        return
    hint = f"OWNER/REPO. No [[route]] names a repository for the layer {bucket.layer}."
    completer = words_from(known_repos(view_data))
    prompt = Prompt("File an issue in", about([bucket]), hint, parse_repo, completer=completer)
    ui.ask(prompt, draft)


def _show_plan(ui: Ui, title: str, filing: tuple[Bucket, str] | None) -> None:
    """Of filing a bucket in a repository, or else of a sync."""
    from triage.tui.screens.plan import PlanScreen

    workspace, snapshot = ui.host.session.workspace, ui.selection.view_data.board.snapshot
    on_night = ui.host.at_overview

    def make(observer: Observer) -> "Preview":
        from triage.tui import plan_preview

        if filing:
            return plan_preview.of_filing(workspace, snapshot, *filing, observer)
        return plan_preview.of_sync(workspace, None if on_night else snapshot, observer)

    ui.app.push_screen(PlanScreen(ui.host, title, make))
