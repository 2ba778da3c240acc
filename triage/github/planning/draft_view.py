"""From a bucket to what its new issue says."""

from runner.results import Result, describe_exit
from triage.buckets import Bucket
from triage.buckets.facets import compare_facets
from triage.github.reproducing import commands_to_paste
from triage.github.views import DraftView, Reproducer, RunView
from triage.snapshots import Snapshot
from triage.text import plural

_LINES_AFTER = 3  # MLIR follows a diagnostic with the source line, a caret and a note.
_LINES_OF_UNPLACED = 12


def draft_view(snapshot: Snapshot, bucket: Bucket, reproducer: Reproducer | None) -> DraftView:
    example = bucket.example
    assert example, "only a bucket with failures is filed"
    result, line = example.result, example.signature.line
    lines = result.evidence.split("\n")
    error = lines[:_LINES_OF_UNPLACED] if line is None else lines[line : line + 1 + _LINES_AFTER]
    return DraftView(
        title=bucket.title,
        run=RunView.of(snapshot),
        count=bucket.count,
        stage=example.stage,
        layer=bucket.layer,
        case=result.case,
        source=result.source,
        ending=_ending(result),
        error="\n".join(error).strip("\n"),
        log=result.evidence.strip("\n"),
        commands=tuple(commands_to_paste(result)),
        model=_model(result),
        shared=compare_facets(bucket.failures).describe_shared(),
        advice=bucket.advice,
        note=bucket.note,
        weak=bucket.weak,
        related=bucket.issues,
        reproducer=reproducer,
    )


def _ending(result: Result) -> str:
    if result.limit:
        return f"stopped at the {result.limit} limit"
    return describe_exit(result.exit_code) if result.exit_code else ""


def _model(result: Result) -> str:
    if not (facts := result.model):
        return ""
    upgraded = f" upgraded to {result.opset}" if result.opset else ""
    parts = [plural(facts.nodes, "node"), f"opset {facts.opset}{upgraded}" if facts.opset else ""]
    return ", ".join(filter(None, [*parts, plural(facts.size, "byte") if facts.size else ""]))
