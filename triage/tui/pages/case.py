"""The pages about one case."""

from collections.abc import Iterator
from pathlib import Path

from textual.geometry import Size

from triage.buckets import Failure, describe
from triage.buckets.error_excerpt import error_excerpt
from triage.buckets.proofs import case_cause_fields
from triage.text import clip, one_line, plural
from triage.tui import mlir
from triage.tui.lines import BLANK, Line, fields, folded, heading, plain_lines, wrapped
from triage.tui.pages.bucket import bucket_page
from triage.tui.pages.history import shift_page
from triage.tui.pages.subject import PageSubject
from triage.tui.views.bucket_columns import later_tone
from triage.tui.views.changes import outcome_text

_ROOMY_HEIGHT = 16


def error_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    """The cause is always in view. Context and advice are added as the height allows."""
    if (result := subject.result) is None:
        yield from bucket_page(subject, size)
        return
    if shift := subject.row.cells.get("shift"):
        yield from shift_page(shift, result.case, size)
        return
    failure, change = subject.failure, subject.change
    roomy, name = size.height >= _ROOMY_HEIGHT, one_line(result.case)
    yield from wrapped(name if roomy else clip(name, size.width), size.width, "strong", most=2)
    if later := subject.view_data.later.get(result.case):
        yield from wrapped(one_line(f"rerun: {later}"), size.width, later_tone(later), most=2)
    if change:
        pairs = [("was", outcome_text(change.old)), ("now", outcome_text(change.new))]
        yield from fields([*pairs, ("note", change.note)], size.width)
    elif roomy or not (failure and result.evidence.strip()):
        yield from wrapped(describe.outcome(result), size.width, "quiet")
    if failure:
        ir = list(_ir(subject, size))
        bucket = subject.bucket
        if not (failure.cause and bucket and bucket.title == failure.cause.title):
            for label, text in case_cause_fields(failure)[:1]:
                yield from wrapped(f"{label}: {text}", size.width, "warn", most=1 + 2 * roomy)
        if "blamed" in failure.signature.facets:  # Or the bucket's title comes from nowhere.
            yield from wrapped(failure.signature.why, size.width, "warn", most=2)
        yield from [BLANK] * roomy
        yield from evidence_lines(failure, size, alone=not ir)
        yield from ir
        if failure.advice:
            yield from heading("Advice")
            yield from wrapped(failure.advice, size.width)
    elif change and change.old and change.old.signature:
        yield from heading("The error it had")
        yield from evidence_lines(
            Failure(change.old.result, change.old.signature), size, alone=True
        )
    else:
        yield from fields(
            [("reason", result.reason), ("through", ", ".join(result.passed))], size.width
        )
    if subject.diff and subject.diff.differences:
        yield from heading("Between the two runs")
        for difference in subject.diff.differences:
            yield from wrapped(str(difference), size.width)


def commands_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    result = subject.result
    steps = [step for step in result.steps if step.command] if result else []
    if not (result and steps):
        yield from wrapped("There is no command on record.", size.width, "quiet")
        return
    for step, command in zip(steps, subject.snapshot.commands(result), strict=True):
        failed = ", failed" if step.stage == result.stage and result.status == "fail" else ""
        yield [(f"# {step.stage}, {step.seconds:.2f} s{failed}", "bad" if failed else "quiet")]
        yield from wrapped(command, size.width)


def evidence_lines(failure: Failure, size: Size, *, alone: bool) -> Iterator[Line]:
    """The cause and the lines about it: more of them if no IR is to follow."""
    if not failure.result.evidence.strip():
        yield [("There is no error text.", "quiet")]
        return
    after, rows = (
        max(size.height // (2 if alone else 4), 4),
        1 + size.height // (16 if alone else 24),
    )
    excerpt = error_excerpt(failure, size.height // 12, after)
    if excerpt.lines[-1].skipped:  # The op is named further down, and has to be in view too.
        excerpt = error_excerpt(failure, size.height // 12, 1)
    for at, line in enumerate(excerpt.lines):
        if at and line.skipped:
            yield [("  …", "quiet")]
        # MLIR repeats a whole op on each line, so only the cause is worth many rows.
        if line.is_cause:
            yield from _quoted(line.text, size.width, max(size.height // 2, 4), cause=True)
        else:
            above_caret = any(below.text.strip() == "^" for below in excerpt.lines[at + 1 : at + 2])
            yield from _quoted(line.text, size.width, 1 if above_caret else rows)
    if excerpt.left_out:
        yield [(f"  {plural(excerpt.left_out, 'more line')}; o opens the log", "quiet")]


def _quoted(line: str, width: int, most: int, *, cause: bool = False) -> Iterator[Line]:
    text = plain_lines(line[: (most + 1) * width].rstrip())[0]
    for row in folded(mlir.as_cause(text) if cause else mlir.highlighted(text), width - 2, most):
        yield [("┃ " if cause else "  ", "bad"), *row]


def place_in_ir(subject: PageSubject) -> tuple[Path, int] | None:
    """The file and line that the cause points to. Only the file's name is taken from the log."""
    failure = subject.failure
    if failure is None or failure.signature.line is None:
        return None
    lines = failure.result.evidence.split("\n")[failure.signature.line :]
    found = mlir.position_in(lines[0]) if lines else None
    return found and (subject.snapshot.case_folder(failure.result.case) / found[0], found[1])


def _ir(subject: PageSubject, size: Size) -> Iterator[Line]:
    if (place := place_in_ir(subject)) is None:
        return
    path, wanted = place
    lines = mlir.lines_around(path, wanted, max(size.height // 8, 2))
    yield from heading(f"{path.name}, line {wanted}") if lines else ()
    indent = min((len(text) - len(text.lstrip()) for _, text in lines), default=0)
    digits = len(str(lines[-1][0])) if lines else 0
    for number, text in lines:
        here = number == wanted
        spans = mlir.highlighted(plain_lines(text[indent:])[0])
        for at, row in enumerate(folded(spans, size.width - digits - 3, 4 if here else 1)):
            label = f"{'' if at else number:>{digits}} "
            yield [("┃ " if here else "  ", "bad"), (label, "strong" if here else "quiet"), *row]
