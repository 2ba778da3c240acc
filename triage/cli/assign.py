"""Owners and issues."""

from typing import Annotated

import typer

from runner.errors import InputError
from triage import issue_map
from triage.buckets import Bucket
from triage.buckets.lookup import Lookup
from triage.cli.common import BucketArgument, SnapshotOption, workspace_of
from triage.cli.terminal import echo, print_fields
from triage.issue_map import Edit, edits
from triage.issue_map.names import parse_issues, parse_logins
from triage.text import one_line

app = typer.Typer()


@app.command()
def assign(
    context: typer.Context,
    bucket: BucketArgument,
    logins: Annotated[list[str], typer.Argument(metavar="LOGIN", help="GitHub logins.")],
    add: Annotated[bool, typer.Option("--add", help="Keep the present owners too.")] = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Make these people a bucket's owners.

    Example: triage assign onnx.Resize ada
    """
    if not parse_logins(logins):
        raise InputError("no login given; `triage unassign` removes owners")
    lookup = Lookup(workspace_of(context), snapshot)
    found = lookup.bucket(bucket)
    _save(lookup, found, edits.set_owners(found, logins, "add" if add else "replace"))


@app.command()
def unassign(
    context: typer.Context,
    bucket: BucketArgument,
    logins: Annotated[
        list[str] | None, typer.Argument(metavar="LOGIN", help="Everyone, if left out.")
    ] = None,
    snapshot: SnapshotOption = None,
) -> None:
    """Remove owners from a bucket.

    Example: triage unassign onnx.Resize ada
    """
    lookup = Lookup(workspace_of(context), snapshot)
    found = lookup.bucket(bucket)
    _save(lookup, found, edits.set_owners(found, logins or (), "remove" if logins else "replace"))


@app.command()
def link(
    context: typer.Context,
    bucket: BucketArgument,
    issues: Annotated[
        list[str],
        typer.Argument(metavar="OWNER/REPO#N", help="Issues or pull requests; URLs will do."),
    ],
    managed: Annotated[
        bool,
        typer.Option("--managed", help="Let sync update this issue and its assignees."),
    ] = False,
    snapshot: SnapshotOption = None,
) -> None:
    """Link a bucket to GitHub issues. Sync only reads them, unless one is --managed.

    Example: triage link onnx.Resize llvm/torch-mlir#3593
    """
    refs = parse_issues(issues)
    if not refs or (managed and len(refs) > 1):
        raise InputError("a bucket has one managed issue" if refs else "no issue given")
    lookup = Lookup(workspace_of(context), snapshot)
    found = lookup.bucket(bucket)
    _save(lookup, found, edits.set_issues(found, refs, managed=managed))


@app.command()
def unlink(
    context: typer.Context,
    bucket: BucketArgument,
    issues: Annotated[
        list[str] | None, typer.Argument(metavar="OWNER/REPO#N", help="All, if left out.")
    ] = None,
    snapshot: SnapshotOption = None,
) -> None:
    """Remove a bucket's links to issues.

    Example: triage unlink onnx.Resize llvm/torch-mlir#3593
    """
    refs = parse_issues(issues or ())
    lookup = Lookup(workspace_of(context), snapshot)
    found = lookup.bucket(bucket)
    _save(lookup, found, edits.set_issues(found, refs, "remove" if issues else "replace"))


def _save(lookup: Lookup, bucket: Bucket, edit: Edit) -> None:
    changed = edit.save(lookup.workspace)
    now = issue_map.load(lookup.workspace).decisions(bucket.id)
    dropped = [login for login in bucket.owners if login not in now.owners]
    owners = ", ".join(now.owners) or "nobody"
    issues = (f"{ref} (managed)" if ref == now.managed else str(ref) for ref in now.issues)
    echo((one_line(bucket.title), "bold"), "" if changed else " (unchanged)")
    print_fields(
        [
            ("owners", f"{owners} (no longer {', '.join(dropped)})" if dropped else owners),
            ("issues", ", ".join(issues) or "none"),
        ]
    )
