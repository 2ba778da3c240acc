"""One bucket or one case, in full."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import msgspec
import typer

from runner.results import Result, Stage
from triage.buckets import Bucket, Failure, describe
from triage.buckets.blocker_ranking import unblocked_by
from triage.buckets.board import Board
from triage.buckets.error_excerpt import error_excerpt
from triage.buckets.facets import compare_facets, describe_facets
from triage.buckets.grouping import NoSuchBucketError
from triage.buckets.lookup import Lookup
from triage.buckets.proofs import case_cause_fields, proof_tables, shown_proof, suite_advice
from triage.buckets.reruns import tally_later
from triage.buckets.verdicts import describe_probes, finding_fields, known_of, reproduced
from triage.cli import completion
from triage.cli.common import JsonOption, SnapshotOption, print_json, workspace_of
from triage.cli.terminal import (
    TextColumn,
    echo,
    print_fields,
    print_heading,
    print_pairs,
    print_table,
    terminal_width,
    wrap,
)
from triage.github import replies
from triage.github.known import known_issues
from triage.history.figures.measures import describe_module
from triage.overview.runs import config_label
from triage.text import clip, exact_name, one_line, plural
from triage.text.times import format_milliseconds

app = typer.Typer()

_CASES_SHOWN = 20
_MLIR_LINES = _COMMENT_LINES = 20
_LINES_BEFORE, _LINES_AFTER = 2, 10


@app.command()
def show(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            metavar="BUCKET|CASE",
            help="A case's name, or a bucket's id, short id, or words of its title.",
            autocompletion=completion.buckets_and_cases,
        ),
    ],
    full: Annotated[
        bool, typer.Option("--full", help="On a terminal too: every case, and all the evidence.")
    ] = False,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show a bucket or a case: its cause and proof, the error, and how to reproduce it.

    Example: triage show onnx.Resize
    """
    lookup = Lookup(workspace_of(context), snapshot)
    full = full or terminal_width() is None
    # A script that asks after a case which it has just run again means that result.
    newest = Lookup(lookup.workspace, snapshot, latest=True) if as_json else lookup
    board = newest.having_case(name) or lookup.board
    cases = board.snapshot.results if board else {}
    if not (board and name in cases):
        with suppress(NoSuchBucketError):
            where, bucket = lookup.last_failing(lookup.bucket(name))
            if as_json:
                heard = replies.as_json(bucket, known_issues(lookup.workspace))
                later = lookup.later(where) if where else {}
                again = {case: later[case].as_json() for case in bucket.cases if case in later}
                more = {"night": _counts(lookup, bucket), "reruns": again}
                print_json(_bucket_json(where, bucket) | heard | more)
            else:
                _print_bucket(lookup, where, bucket, full)
            return
        raise lookup.unknown(name)
    night = [run for run in lookup.night if name in run.snapshot.results]
    if as_json:
        print_json(_case_json(board, cases[name]) | {"night": [_on(run, name) for run in night]})
    else:
        _print_case(lookup, board, cases[name], night, full)


def _counts(lookup: Lookup, bucket: Bucket) -> dict[str, int]:
    """By snapshot, in the runs of the night that have it."""
    found = ((run, b) for run in lookup.night for b in run.buckets if b.id == bucket.id)
    return {run.snapshot.id: there.count for run, there in found}


def _on(run: Board, case: str) -> dict[str, object]:
    info = run.snapshot.info
    place = {"suite": info.suite, "config": info.config, "snapshot": run.snapshot.id}
    return place | describe.result_json(run, run.snapshot.results[case])


def _bucket_json(board: Board | None, bucket: Bucket) -> dict[str, object]:
    facets, example = compare_facets(bucket.failures), bucket.example
    return describe.bucket_json(bucket) | {
        "snapshot": board.snapshot.id if board else None,
        "shared": facets.shared,
        "separating": facets.separating,
        "why": describe.reasons(board, bucket) if board else [],
        "suspects": board.contrast(bucket.failures, bucket.stage).suspects if board else [],
        "unblocks": unblocked_by(board).get(bucket.id) if board else None,
        "example": _case_json(board, example.result) if board and example else None,
    }


def _case_json(board: Board, result: Result) -> dict[str, object]:
    failure = board.failures.get(result.case)
    return (
        msgspec.structs.asdict(result)
        | describe.result_json(board, result)
        | {
            "snapshot": board.snapshot.id,
            "signature": failure.signature if failure else None,
            "layer": failure.layer if failure else None,
            "facets": failure.facets if failure else {},
            "findings": known_of(failure) if failure else None,
            "why": _why(board, failure) if failure else None,
            "commands": board.snapshot.commands(result),
            "log": _log(board, result) or None,
        }
    )


def _print_bucket(lookup: Lookup, board: Board | None, bucket: Bucket, full: bool) -> None:
    echo((one_line(bucket.title), "bold"))
    count = f"{bucket.count:,} in {board.snapshot.id}" if board else "no snapshot yet"
    counts = _counts(lookup, bucket)
    if board and counts.pop(board.snapshot.id, None):
        others = [f"{there:,} in {name}" for name, there in counts.items()]
        count = "\n".join([count + ", shown below" * bool(others), *others])
    elif lookup.board and board is not lookup.board:
        count = f"none in {lookup.board.snapshot.id}; {count}"
    later = lookup.later(board) if board else {}
    issues = known_issues(lookup.workspace)
    fix = ("fix", replies.describe_fixes(bucket, issues))
    print_fields(
        [
            ("failures", count),
            ("rerun", tally_later(bucket.cases, later)),
            *describe.bucket_fields(bucket),
            fix,
        ]
    )
    if reply := replies.awaiting_reply(bucket, issues):
        _print_reply(bucket, reply, full)
    if not (board and (example := bucket.example)):
        return
    _print_next_step(board, bucket)
    _print_causes(board, bucket.failures, shown_proof(bucket), bucket.stage, behind=False)
    print_heading("Why these are together")
    lines = describe.reasons(board, bucket)
    for line in [*(lines if full else lines[:_CASES_SHOWN]), example.signature.why]:
        for piece in wrap(line) if line else ():
            echo(piece)
    working = board.working(bucket.stage)
    if facets := [field for field in describe.facet_fields(bucket, working) if field[1]]:
        print_heading("Facets")
        print_fields(facets)
    print_heading("Cases")
    for case in bucket.cases if full else bucket.cases[:_CASES_SHOWN]:
        echo(exact_name(case), (one_line(f"  {later[case]}") if case in later else "", "dim"))
    if not full and bucket.count > _CASES_SHOWN:
        echo((f"and {bucket.count - _CASES_SHOWN:,} more (--full)", "dim"))
    _print_error(f"Error of {exact_name(example.result.case)}", example, full)
    _print_reproducer(bucket.failures, full)
    _print_commands(board, example.result)


def _print_case(
    lookup: Lookup, board: Board, result: Result, night: Sequence[Board], full: bool
) -> None:
    echo((exact_name(result.case), "bold"))
    fields = [
        ("result", f"{describe.outcome(result)} in {board.snapshot.id}"),
        ("rerun", str(lookup.later(board).get(result.case) or "")),
        ("reason", result.reason),
        ("passed", ", ".join(result.passed)),
    ]
    if failure := board.failures.get(result.case):
        bucket, issues = board.bucket_of[result.case], known_issues(lookup.workspace)
        reply = replies.awaiting_reply(bucket, issues)
        fields += [
            ("bucket", f"{bucket.title} ({plural(bucket.count, 'case')})\n{bucket.id}"),
            *case_cause_fields(failure),
            ("why", _why(board, failure)),
            ("layer", bucket.chosen_layer or failure.layer),
            ("owners", ", ".join(bucket.owners)),
            ("issues", ", ".join(map(str, bucket.issues))),
            ("needs reply", f"{reply.author}: {reply.opening}" if reply else ""),
            ("fix", replies.describe_fixes(bucket, issues)),
            ("note", bucket.note),
            *finding_fields([failure]),
            ("probes", describe_probes(failure)),
            ("advice", failure.advice),
            ("caution", describe.WEAK_MEANING if failure.weak else ""),
            ("facets", describe_facets(failure.facets)),
        ]
    fields += [
        ("source", exact_name(result.source)),
        ("part", result.part),
        ("module", describe_module(result)),
        ("benchmark", format_milliseconds(ms) if (ms := result.benchmark_ms) else result.not_timed),
        ("flags", " ".join(result.flags)),
        ("reference", result.reference),
        ("time", ", ".join(f"{s.stage} {s.seconds:.2f} s" for s in result.steps if s.seconds)),
        ("log", _log(board, result)),
    ]
    print_fields(fields)
    if any(run is not board for run in night):
        print_heading("On every configuration")
        print_table(
            [
                TextColumn("config"),
                TextColumn("snapshot", least=20),
                TextColumn("result", least=30),
            ],
            (
                [config_label(r.snapshot), r.snapshot.id, describe.model_result(r, result.case)]
                for r in night
            ),
        )
    if failure:
        _print_causes(board, [failure], failure, failure.stage, behind=True)
        _print_error("Error", failure, full)
        _print_reproducer([failure], full)
    _print_commands(board, result)


def _print_reply(bucket: Bucket, reply: replies.LastWord, full: bool) -> None:
    print_heading(reply.heading)
    lines = wrap(reply.text, indent=2)
    for line in lines if full else lines[:_COMMENT_LINES]:
        echo(("> ", "dim"), line)  # So that a stranger's lines can't pass for ours.
    if not full and len(lines) > _COMMENT_LINES:
        echo((f"and {plural(len(lines) - _COMMENT_LINES, 'more line')} (--full)", "dim"))
    echo((f"Answer at {reply.url}, or: triage note {bucket.short_id} --dismiss", "dim"))


def _print_next_step(board: Board, bucket: Bucket) -> None:
    if all(live.id != bucket.id for live in board.buckets):
        step = "These have left for the buckets of their causes."
    elif bucket.causes and not bucket.cause:
        step = f"To give each cause its own bucket: triage split {bucket.short_id} cause"
    elif bucket.certainty in ("guessed", "unconfirmed"):
        step = f"To test it: triage investigate {bucket.short_id}"
    else:
        return
    echo()
    echo((step, "dim"))


def _print_causes(
    board: Board, failures: Sequence[Failure], example: Failure | None, stage: Stage, behind: bool
) -> None:
    for table in proof_tables(example, behind=behind) if example else ():
        print_heading(one_line(table.heading))
        print_pairs((row.change, row.happened) for row in table.rows)
    if advice := suite_advice(failures):
        print_heading(describe.PASTE_HEADING)
        echo(advice)
    if lines := board.contrast(failures, stage).lines:
        print_heading(describe.CONTRAST_HEADING)
        for piece in wrap("\n".join(map(one_line, lines))):
            echo(piece)


def _print_error(heading: str, failure: Failure, full: bool) -> None:
    print_heading(heading)
    if not failure.result.evidence.strip():
        echo((f"No error text: it {describe.outcome(failure.result)}.", "dim"))
        return
    around = (sys.maxsize, sys.maxsize) if full else (_LINES_BEFORE, _LINES_AFTER)
    excerpt, width = error_excerpt(failure, *around), terminal_width() or 0
    for line in excerpt.lines:
        if line.skipped and line is not excerpt.lines[0]:
            echo(("…", "dim"))
        # MLIR repeats a whole op on each line, so only the cause is worth several rows.
        text, rows = line.text.rstrip(), 4 if line.is_cause else 1
        echo((text if full else clip(text, width * rows), "bold red" if line.is_cause else ""))
    if excerpt.left_out:
        echo((f"and {plural(excerpt.left_out, 'more line')} (--full)", "dim"))


def _print_reproducer(failures: Sequence[Failure], full: bool) -> None:
    if found := reproduced(failures):
        small = found[1]
        print_heading("Reproducer")
        lines = small.mlir.strip().splitlines()
        for line in [*(lines if full or len(lines) <= _MLIR_LINES else ()), *small.commands]:
            echo(line)


def _print_commands(board: Board, result: Result) -> None:
    if commands := board.snapshot.commands(result):
        print_heading("Reproduce")
        for command in commands:
            echo(command)


def _why(board: Board, failure: Failure) -> str:
    signature = failure.signature
    return f"{board.why(failure)}. Its signature is {signature.id}. {signature.why}".strip()


def _log(board: Board, result: Result) -> str:
    path = board.snapshot.log_path(result.case, result.stage) if result.stage else None
    return str(path) if path and path.is_file() else ""
