"""From a bucket to what its new issue says."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from msgspec.structs import replace

from runner.arguments import format_command, parse_command
from runner.errors import InputError
from runner.files import read_text
from runner.follow_ups import split_crash_site
from runner.results import Result
from runner.routes import DEFAULT_ROUTE, ROUTES
from runner.signals import describe_exit
from runner.toolchain.provider import DRIVER
from triage.buckets import Bucket, Failure
from triage.buckets.error_excerpt import error_excerpt
from triage.buckets.facets import compare_facets
from triage.buckets.proofs import (
    describe_outlook,
    describe_parts,
    proof_tables,
    proved_part,
    suite_advice,
)
from triage.buckets.verdicts import FOUND_WITH, finding_fields, known_of, reproduced
from triage.findings import records
from triage.findings.causes import Cause
from triage.github.planning.titles import plain_title, title_of
from triage.github.state import digest
from triage.github.views import CauseView, DraftView, IssueFiles, RunView
from triage.repro.commands import DISPATCH, dispatch_command
from triage.repro.inline_files import carries_case, small_files
from triage.repro.issue_commands import commands_to_paste
from triage.repro.provider_program import without_driver
from triage.snapshots import Snapshot
from triage.text import plural

_LINES_AFTER = 3  # MLIR follows a diagnostic with the source line, a caret and a note.
_LINES_OF_UNPLACED = 12
_SHORT_LOG = 600
_FOR_TRIAGERS = re.compile(r"\btriage\b|Split by|--(?!iree-|mlir-)\w")  # Our commands and options.
_FOR_MAINTAINERS = re.compile(r"flaky|like the original|repro\.sh")  # Of a reproducer's notes.
# A diagnostic prints its whole op, which for a function or a dispatch runs to pages.
_DUMPED_OP = re.compile(
    r"(note: see current operation:) *\n(?:(?:[ \"}%^]|\[\.\.\. ).*(?:\n|$)){12,}"
)
_MAX_DISPATCH = 16_000


def draft_view(
    snapshot: Snapshot, bucket: Bucket, reproducer: IssueFiles | None, include_models: bool
) -> DraftView:
    """A `reproducer` that was given wins over one that `triage reduce` left."""
    bucket = proved_part(bucket)
    cause = bucket.cause
    telling = [f for f in bucket.failures if not cause or _shows(f, cause, bucket.example)]
    reduced = reproduced(telling) if include_models and not reproducer else None
    example, small = reduced or (bucket.example, None)
    assert example, "only a bucket with failures is filed"
    result = example.result
    folder = snapshot.case_folder(result.case) if include_models else None
    route = ROUTES.get(snapshot.info.route, DEFAULT_ROUTE)
    commands = tuple(commands_to_paste(result, folder, route))
    # A model that could not be cut down needs showing only once.
    if small and not (small.nodes == small.original_nodes and carries_case(commands)):
        reproducer = _pasted(small, snapshot)
    log, site = split_crash_site(result.evidence)
    error = _error(replace(example, result=replace(result, evidence=log)))
    if reproducer or carries_case(commands):
        log = _DUMPED_OP.sub(r"\1 [... left out: the steps below print it ...]\n", log)
    left = reproduced(telling)  # Even if it is kept out, so that sync does not add it later.
    return DraftView(
        title=plain_title(bucket),
        heading=title_of(bucket),
        run=RunView.of(snapshot),
        count=bucket.count,
        stage=" or ".join(dict.fromkeys(f.stage for f in (example, *bucket.failures))),
        layer=bucket.layer,
        case=result.case,
        source=result.source,
        ending=_ending(result),
        error=error,
        log=log.strip("\n"),
        crash_site=site,
        commands=commands,
        model=_model(result),
        shared="" if cause else compare_facets(bucket.failures).describe_shared(),
        advice="" if cause or _FOR_TRIAGERS.search(advice := advice_of(bucket)) else advice,
        note=bucket.note,
        related=bucket.issues,
        reproducer=reproducer,
        findings=tuple(_findings(snapshot, bucket, shown=bool(small))),
        cause=_cause(bucket, example),
        parts=() if cause else tuple(describe_parts(bucket)),
        lit_test=small.lit_test if small else None,
        tried=tuple(proof_tables(example)) if bucket.certainty == "unknown" else (),
        dispatch=_dispatch(small, snapshot) if small else None,
        cause_ids=tuple(sorted(bucket.causes)),
        finding_keys=_finding_keys(bucket),
        reduced=_identity(left[1]) if left else "",
        layer_is_learned=bool(bucket.chosen_layer)
        or any(f.learned and f.learned.layer == bucket.layer for f in bucket.failures),
    )


def advice_of(bucket: Bucket) -> str:
    """A bare signal's only says that it is a symptom, which is said already."""
    return "" if all(f.signature.kind == "signal" for f in bucket.failures) else bucket.advice


def _findings(snapshot: Snapshot, bucket: Bucket, *, shown: bool) -> Iterator[str]:
    """Without what the steps and the versions say."""
    for label, text in finding_fields(bucket.failures, folders=False):
        said = shown and label in ("reproducer", "pass")
        if not (said or (label, text) == (FOUND_WITH, f"IREE {snapshot.iree_release}")):
            yield from (f"{label.capitalize()}: {line}" for line in text.split("\n"))


def _finding_keys(bucket: Bucket) -> dict[str, str]:
    each = sorted(
        {
            field
            for f in bucket.failures
            if f.learned
            for field in finding_fields([f], folders=False)
        }
    )
    return {label: digest(list(same)) for label, same in groupby(each, key=lambda f: f[0])}


def _identity(small: records.Reproducer) -> str:
    return digest(small.nodes, small.mlir, small.python, small.commands, small.lit_test)


def _shows(failure: Failure, cause: Cause, example: Failure | None) -> bool:
    """Whether its reproducer would show this cause, failing as most of its models do."""
    if example and _manner(failure) != _manner(example):
        return False
    # A model with several causes may have been cut down to another one.
    small = known_of(failure).reproducer
    alone = bool(failure.causes and len(failure.causes.found) == 1)
    return alone or bool(small and small.op and small.op == cause.op)


def _manner(failure: Failure) -> tuple[str, bool]:
    return failure.stage, (failure.result.exit_code or 0) < 0


def _cause(bucket: Bucket, example: Failure) -> CauseView | None:
    if not (bucket.cause and (cause := example.cause)):
        return None
    trigger = cause.trigger
    words = [", ".join(trigger.ops), " and ".join(trigger.conditions)]
    return CauseView(
        compilers_fault=cause.compilers_fault,
        trigger=" with ".join(filter(None, words)) or cause.title,
        nearest=cause.nearest,
        unconfirmed=bucket.certainty == "unconfirmed",
        tables=tuple(proof_tables(example, behind=False)),
        outlook=describe_outlook(bucket),
        to_paste=suite_advice([example]) if cause.kind == "rounding" else "",
        magnifier=cause.node if cause.kind == "rounding" else "",
        in_some_uses=cause.in_some_uses,
    )


def _error(failure: Failure) -> str:
    evidence = failure.result.evidence
    before, after = 0, _LINES_AFTER
    if evidence.count("\n") < _LINES_OF_UNPLACED and len(evidence) <= _SHORT_LOG:
        before = after = _LINES_OF_UNPLACED
    elif failure.signature.line is None:
        after = _LINES_OF_UNPLACED - 1
    return "\n".join(line.text for line in error_excerpt(failure, before, after).lines).strip("\n")


def _pasted(small: records.Reproducer, snapshot: Snapshot) -> IssueFiles:
    """The script makes the files that it reads, if they are small and still there."""
    folder = _folder_with(small, snapshot, small.files)
    if plain := without_driver(small.commands):
        files = tuple(file for file in small.files if file != DRIVER.name)
        small = replace(small, commands=tuple(plain), files=files)
    files = tuple(file for file in small.files if not (small.python and file == "model.py"))
    making = small_files(folder, files) if folder else []
    script = "\n".join([*making, *small.commands])
    texts = {"model.py": small.python, "model.mlir": small.mlir, "repro.sh": script}
    cut = f"Cut down to {small.nodes:,} of {plural(small.original_nodes, 'node')}"
    return IssueFiles(
        {name: text for name, text in texts.items() if text},
        () if making else files,
        about=cut if small.original_nodes > small.nodes else "",
        doubt="; ".join(filter(_FOR_MAINTAINERS.match, small.note.split("; "))),
    )


def _dispatch(small: records.Reproducer, snapshot: Snapshot) -> IssueFiles | None:
    """`reduce` leaves the file only if it was seen to fail in the same way."""
    folder = _folder_with(small, snapshot, [DISPATCH])
    if not (folder and small.commands and (folder / DISPATCH).is_file()):
        return None
    script = {"dispatch.sh": format_command(dispatch_command(parse_command(small.commands[-1])))}
    try:
        return IssueFiles({DISPATCH: read_text(folder / DISPATCH, _MAX_DISPATCH), **script})
    except InputError:
        return IssueFiles(script, (DISPATCH,))


def _folder_with(
    small: records.Reproducer, snapshot: Snapshot, files: Sequence[str]
) -> Path | None:
    """Findings come from anyone's machine, and must not have other files published."""
    workspace = snapshot.folder.parent.parent.resolve()
    folder = (workspace / small.folder).resolve()
    inside = all((folder / file).resolve().is_relative_to(workspace) for file in files)
    return folder if small.folder and inside else None


def _ending(result: Result) -> str:
    if result.limit:
        return f"stopped at the {result.limit} limit"
    # A comparison is our own code, whose exit code tells a maintainer nothing.
    return describe_exit(result.exit_code) if result.exit_code and not result.comparison else ""


def _model(result: Result) -> str:
    if not (facts := result.model):
        return ""
    upgraded = f" upgraded to {result.opset}" if result.opset else ""
    parts = [plural(facts.nodes, "node"), f"opset {facts.opset}{upgraded}" if facts.opset else ""]
    return ", ".join(filter(None, [*parts, plural(facts.size, "byte") if facts.size else ""]))
