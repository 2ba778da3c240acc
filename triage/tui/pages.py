"""The pages of the detail pane, as lines that fit its width. To add one, add it to PAGES."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from textual.content import Content
from textual.geometry import Size

from triage.buckets import Bucket, Failure, describe
from triage.buckets.board import Board
from triage.text import one_line, plural, printable, width_of

QUIET = "$foreground 60%"
_CAUSE = "bold $text-error"
_MAX_REASONS = 20


@dataclass(frozen=True)
class Subject:
    board: Board
    bucket: Bucket
    failure: Failure


def error_page(subject: Subject, size: Size) -> Iterator[Content]:
    """The cause is always in view. Context and advice are added as the height allows."""
    result, signature = subject.failure.result, subject.failure.signature
    yield from _wrapped(one_line(result.case), size.width, "bold", most=2)
    if size.height >= 16 or not result.evidence.strip():
        yield from _wrapped(describe.outcome(result), size.width, QUIET)
        yield Content()
    yield from _evidence(result.evidence, signature.line, size)
    if signature.advice:
        yield from _heading("Advice")
        yield from _wrapped(signature.advice, size.width)
    if commands := subject.board.snapshot.commands(result):
        yield from _heading("Command")
        yield from _wrapped(commands[-1], size.width)


def bucket_page(subject: Subject, size: Size) -> Iterator[Content]:
    bucket = subject.bucket
    yield from _wrapped(bucket.title, size.width, "bold")
    yield from _fields(describe.bucket_fields(bucket), size.width)
    if facets := [field for field in describe.facet_fields(bucket) if field[1]]:
        yield from _heading("Facets")
        yield from _fields(facets, size.width)
    yield from _heading("Why these are together")
    for line in [
        *describe.reasons(subject.board, bucket)[:_MAX_REASONS],
        subject.failure.signature.why,
    ]:
        yield from _wrapped(line, size.width)


def commands_page(subject: Subject, size: Size) -> Iterator[Content]:
    result = subject.failure.result
    steps = [step for step in result.steps if step.command]
    if not steps:
        yield from _wrapped("No command was recorded for this case.", size.width, QUIET)
    for step, command in zip(steps, subject.board.snapshot.commands(result), strict=True):
        failed = ", failed" if step.stage == result.stage else ""
        yield Content.styled(f"# {step.stage}, {step.seconds:.2f} s{failed}", QUIET)
        yield from _wrapped(command, size.width)


PAGES: dict[str, Callable[[Subject, Size], Iterable[Content]]] = {
    "Error": error_page,
    "Bucket": bucket_page,
    "Commands": commands_page,
}


def _evidence(evidence: str, cause: int | None, size: Size) -> Iterator[Content]:
    if not evidence.strip():
        yield Content.styled("There is no error text.", QUIET)
        return
    lines = evidence.rstrip().split("\n")
    first = max((cause or 0) - size.height // 10, 0)
    shown = lines[first : (cause or 0) + max(size.height // 6, 4) + 1]
    for number, line in enumerate(shown, first):
        # MLIR repeats a whole op on each line, so only the cause is worth many rows.
        is_cause = number == cause
        most = max(size.height // 4, 6) if is_cause else 1
        gutter = Content.styled("┃ ", _CAUSE) if is_cause else Content("  ")
        for row in _wrapped(line.rstrip(), size.width - 2, _CAUSE if is_cause else "", most):
            yield gutter + row
    if more := len(lines) - len(shown):
        yield Content.styled(f"  {plural(more, 'more line')}; o opens the log", QUIET)


def _fields(fields: list[tuple[str, str]], width: int) -> Iterator[Content]:
    shown = [(one_line(label), value) for label, value in fields if value]
    indent = max((width_of(label) for label, _ in shown if width_of(label) < width // 4), default=0)
    for label, value in shown:
        if width_of(label) > indent:
            yield from _wrapped(label, width, QUIET)
            label = ""
        for row in _wrapped(value, width - indent - 2):
            yield Content.styled(label + " " * (indent + 2 - width_of(label)), QUIET) + row
            label = ""


def _heading(title: str) -> list[Content]:
    return [Content(), Content.styled(title, "bold $text-primary")]


def _wrapped(text: str, width: int, style: str = "", most: int = 200) -> list[Content]:
    """`text` verbatim in at most `most` rows."""
    width = max(width, 8)
    content = Content(printable(text[: (most + 1) * width * 2]).expandtabs(4)).stylize(style)
    if most == 1:
        return [content.truncate(width, ellipsis=True)]
    rows = [row for line in content.split("\n", allow_blank=True) for row in line.wrap(width)]
    if len(rows) > most:
        rows[most - 1 :] = [rows[most - 1].truncate(width - 1) + Content.styled("…", QUIET)]
    return rows or [Content()]
