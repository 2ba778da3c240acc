"""`triage digest`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from runner.errors import InputError
from triage import issue_map
from triage.cli.common import JsonOption, print_json, tell, workspace_of
from triage.cli.progress import Indexing
from triage.github import identity
from triage.github.known import known_issues
from triage.issue_map.names import parse_logins
from triage.text import one_line, plural, some
from triage.text.privacy import Scrubber
from triage.workspace import Workspace

app = typer.Typer()


@app.command()
def digest(
    context: typer.Context,
    owner: Annotated[
        list[str] | None,
        typer.Option(metavar="LOGIN", help="Only this owner's, or `me`; repeatable."),
    ] = None,
    post: Annotated[
        bool, typer.Option("--post", help="Send it to the Slack webhook in TRIAGE_WEBHOOK_URL.")
    ] = False,
    mark_read: Annotated[
        bool, typer.Option("--mark-read", help="Send nothing, but count it as told.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Write each owner's news since their last digest. Only --post and --mark-read use it up.

    Examples:
      triage digest --owner me
      triage digest --post
    """
    from triage.digest import news, sending, writing
    from triage.digest.webhook import Webhook
    from triage.history.index import open_index
    from triage.overview.night import Night
    from triage.snapshots import find_snapshot, night_of
    from triage.snapshots.catalog import best_of_each_kind

    if post and mark_read:
        context.fail("give --post or --mark-read, not both")
    workspace = workspace_of(context)
    webhook = Webhook.from_environment(tell) if post else None
    wanted = _wanted(workspace, owner) if owner is not None else None
    find_snapshot(workspace)  # It says how to make the first one.
    scrubber = Scrubber.here(workspace.root)
    with sending.only_sender(workspace) if post or mark_read else nullcontext():
        index = open_index(workspace, observer=Indexing())
        # Sync keeps issues from partial runs when there are no others, so their owners have news.
        runs = night_of(index.snapshots) or best_of_each_kind(index.snapshots)
        if not (runs := [run for run in runs if run.info.finished]):
            raise InputError("no run has finished, so there is no telling what is new")
        found = news.read_digests(workspace, Night.of(runs, index), index)
        found = [one for one in found if not wanted or one.owner.casefold() in wanted]
        if as_json:
            print_json([writing.as_json(one, scrubber) for one in found])
        elif found:
            print("\n\n".join(writing.as_markdown(one, scrubber) for one in found), flush=True)
        for one in found if mark_read else ():
            sending.mark_told(workspace, one, one.buckets)
        problems = sending.post_digests(workspace, found, webhook, scrubber) if webhook else {}
    _tell_of_gaps(workspace, index.issue_map)
    if not found:
        tell("No news.")
    elif not (post or mark_read):
        tell("This stays news until --post or --mark-read.")
    elif told := [one.owner for one in found if one.owner not in problems]:
        tell(f"{'Told' if post else 'Marked as read for'} {some(told)}. Commit issue_map.toml.")
    for login, problem in problems.items():
        tell(one_line(f"error: {login}: {problem}"))
    if problems:
        tell("Running this again sends only what was not taken.")
        raise typer.Exit(1)


def _wanted(workspace: Workspace, typed: list[str]) -> set[str]:
    if not (logins := identity.with_me(parse_logins(typed), workspace, online=True)):
        raise InputError("--owner needs a login")
    known = identity.known_logins(issue_map.load(workspace), known_issues(workspace))
    for typo in identity.likely_typos(logins, known).items():
        tell(f"warning: {identity.describe_typo(*typo)}")
    return {login.casefold() for login in logins}


def _tell_of_gaps(workspace: Workspace, decisions: issue_map.IssueMap) -> None:
    owned = [bucket for bucket in decisions.buckets if bucket.owners]
    if not owned:
        tell("No bucket has an owner yet; `triage assign` gives it one.")
    if unread := {ref for b in owned for ref in b.issues} - known_issues(workspace).keys():
        issues = plural(len(unread), "linked issue")
        tell(f"warning: {issues} never read here, so replies and fixes await `triage sync`")
