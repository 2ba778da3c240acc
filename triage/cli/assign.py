"""Owners and issues."""

from typing import Annotated

import typer

from runner.errors import InputError
from triage import issue_map
from triage.buckets.lookup import Lookup
from triage.cli.common import SnapshotOption, tell, workspace_of
from triage.cli.filters import BucketOrFilter, ChosenBuckets, choose, known_logins, split_arguments
from triage.cli.preview import DryRunOption, YesOption, preview_and_save
from triage.cli.terminal import at_a_terminal, echo, print_fields
from triage.github import identity
from triage.issue_map import Edit, edits
from triage.issue_map.names import parse_issues, parse_logins
from triage.text import one_line

app = typer.Typer()


@app.command()
def assign(
    context: typer.Context,
    bucket: BucketOrFilter,
    logins: Annotated[list[str], typer.Argument(metavar="LOGIN", help="GitHub logins, or `me`.")],
    add: Annotated[bool, typer.Option("--add", help="Keep the present owners too.")] = False,
    snapshot: SnapshotOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Make these people a bucket's owners.

    Examples:
      triage assign onnx.Resize ada
      triage assign layer:torch-mlir owner:none me
    """
    names, logins = split_arguments(bucket, logins)
    if not parse_logins(logins):
        raise InputError("no login given; `triage unassign` removes owners")
    lookup = Lookup(workspace_of(context), snapshot)
    chosen = choose(lookup, names)
    logins = _as_meant(lookup, _logins(lookup, logins), ask=not (yes or dry_run))
    steps = [edits.set_owners(b, logins, "add" if add else "replace") for b in chosen.buckets]
    _save(lookup, chosen, steps, dry_run, yes)


@app.command()
def unassign(
    context: typer.Context,
    bucket: BucketOrFilter,
    logins: Annotated[
        list[str] | None, typer.Argument(metavar="LOGIN", help="Everyone, if left out.")
    ] = None,
    snapshot: SnapshotOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Remove owners from a bucket.

    Example: triage unassign onnx.Resize ada
    """
    names, logins = split_arguments(bucket, logins or ())
    lookup = Lookup(workspace_of(context), snapshot)
    chosen = choose(lookup, names)
    mode: edits.Mode = "remove" if logins else "replace"
    logins = _as_meant(lookup, _logins(lookup, logins), ask=not (yes or dry_run))
    _save(lookup, chosen, [edits.set_owners(b, logins, mode) for b in chosen.buckets], dry_run, yes)


@app.command()
def link(
    context: typer.Context,
    bucket: BucketOrFilter,
    issues: Annotated[
        list[str],
        typer.Argument(metavar="OWNER/REPO#N", help="Issues or pull requests; URLs will do."),
    ],
    managed: Annotated[
        bool,
        typer.Option("--managed", help="Let sync update this issue and its assignees."),
    ] = False,
    snapshot: SnapshotOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Link a bucket to GitHub issues. Sync only reads them, unless one is --managed.

    Example: triage link onnx.Resize llvm/torch-mlir#3593
    """
    names, issues = split_arguments(bucket, issues)
    refs = parse_issues(issues)
    if not refs or (managed and len(refs) > 1):
        raise InputError("a bucket has one managed issue" if refs else "no issue given")
    lookup = Lookup(workspace_of(context), snapshot)
    chosen = choose(lookup, names)
    if managed and chosen.buckets[1:]:
        raise InputError(f"a managed issue is about one bucket; {len(chosen.buckets):,} fit")
    steps = [edits.set_issues(found, refs, managed=managed) for found in chosen.buckets]
    _save(lookup, chosen, steps, dry_run, yes)


@app.command()
def unlink(
    context: typer.Context,
    bucket: BucketOrFilter,
    issues: Annotated[
        list[str] | None, typer.Argument(metavar="OWNER/REPO#N", help="All, if left out.")
    ] = None,
    snapshot: SnapshotOption = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
) -> None:
    """Remove a bucket's links to issues.

    Example: triage unlink onnx.Resize llvm/torch-mlir#3593
    """
    names, issues = split_arguments(bucket, issues or ())
    refs = parse_issues(issues)
    lookup = Lookup(workspace_of(context), snapshot)
    chosen = choose(lookup, names)
    steps = [edits.set_issues(b, refs, "remove" if issues else "replace") for b in chosen.buckets]
    _save(lookup, chosen, steps, dry_run, yes)


def _logins(lookup: Lookup, typed: list[str]) -> list[str]:
    return identity.with_me(parse_logins(typed), lookup.workspace, online=True)


def _as_meant(lookup: Lookup, logins: list[str], ask: bool) -> list[str]:
    """A script is only warned, as two people's logins may well differ by one letter."""
    meant = {}
    for typed, near in identity.likely_typos(logins, known_logins(lookup)).items():
        if not (ask and at_a_terminal()):
            tell(f"warning: {identity.describe_typo(typed, near)}")
        elif typer.confirm(identity.describe_typo(typed, near), default=None):
            meant[typed] = near
    return [meant.get(login, login) for login in logins]


def _save(
    lookup: Lookup, chosen: ChosenBuckets, steps: list[Edit], dry_run: bool, yes: bool
) -> None:
    edit, bucket = chosen.edit(steps), chosen.buckets[0]
    if chosen.filter or dry_run:
        chosen.show()
        remarks = [one_line(f"To do: {edit.description}.")]
        preview_and_save(lookup.workspace, None, edit, dry_run=dry_run, yes=yes, remarks=remarks)
        return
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
