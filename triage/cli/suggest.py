"""Listing, accepting and rejecting what probes and the learned classifier propose."""

from typing import Annotated

import typer

from runner.errors import InputError
from triage import suggestions
from triage.buckets.lookup import Lookup
from triage.cli.common import JsonOption, SnapshotOption, print_json, tell, workspace_of
from triage.cli.preview import DryRunOption, YesOption, preview_and_save
from triage.cli.terminal import echo, print_fields
from triage.issue_map import Edit
from triage.suggestions import Suggestion
from triage.text import one_line, plural

app = typer.Typer()

_HEADINGS = {
    "bucket": "belongs in a known bucket",
    "merge": "looks like one cause",
    "layer": "has a likely layer",
}


@app.command()
def suggest(
    context: typer.Context,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Carry out this suggestion; repeatable."),
    ] = None,
    reject: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Never make this suggestion again; repeatable."),
    ] = None,
    dry_run: DryRunOption = False,
    yes: YesOption = False,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """List likely merges and layers, or accept or reject some. Nothing moves by itself.

    Example: triage suggest --accept 3fa9c1
    """
    lookup = Lookup(workspace_of(context), snapshot)
    found = suggestions.suggest(lookup)
    if accept or reject:
        accepted = {s.id: s for s in (suggestions.find_suggestion(found, t) for t in accept or ())}
        rejected = {s.id: s for s in (suggestions.find_suggestion(found, t) for t in reject or ())}
        if both := accepted.keys() & rejected.keys():
            raise InputError(f"can't both accept and reject {', '.join(sorted(both))}")
        steps = [s.accept() for s in accepted.values()] + [s.reject() for s in rejected.values()]
        edit = Edit.of(steps)
        preview_and_save(
            lookup.workspace, lookup.board, edit, dry_run=dry_run, yes=yes or not accept
        )
    elif as_json:
        print_json([_json(suggestion) for suggestion in found])
    elif not found:
        tell("No suggestions: the classifier abstains when it is unsure.")
    else:
        for suggestion in found:
            _print(suggestion)
        tell("Decide with `triage suggest --accept ID` or `--reject ID`.")


def _json(suggestion: Suggestion) -> dict[str, object]:
    into = suggestion.into
    return {
        "id": suggestion.id,
        "kind": suggestion.kind,
        "bucket": suggestion.bucket.id,
        "title": suggestion.bucket.title,
        "into": into.id if into else None,
        "owners": into.owners if into else [],
        "issues": [str(ref) for ref in into.issues] if into else [],
        "layer": suggestion.layer or None,
        "confidence": round(suggestion.confidence, 3),
        "example": suggestion.example,
        "probe": suggestion.probe or None,
        "cases": suggestion.part or suggestion.bucket.count,
    }


def _print(suggestion: Suggestion) -> None:
    bucket, into = suggestion.bucket, suggestion.into
    heading = f"  {_HEADINGS[suggestion.kind]}, confidence {suggestion.confidence:.2f}"
    echo((suggestion.id, "bold"), heading)
    print_fields(
        [
            ("  bucket", f"{one_line(bucket.title)} ({plural(bucket.count, 'case')})"),
            ("  into", one_line(into.title) if into else ""),
            ("  owners", ", ".join(into.owners) if into else ""),
            ("  issues", ", ".join(map(str, into.issues)) if into else ""),
            ("  layer", suggestion.layer),
            ("  cured by", one_line(suggestion.probe)),
            ("  moves", f"only the {suggestion.part:,} that it cures" if suggestion.part else ""),
            ("  nearest", one_line(suggestion.example)),
        ]
    )
    echo()
