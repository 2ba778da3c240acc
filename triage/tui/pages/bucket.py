"""The pages about a bucket."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from textual.geometry import Size

from triage.buckets import Bucket, describe, verdicts
from triage.buckets.contrast import Working, contrast
from triage.github import replies
from triage.text import one_line, plural
from triage.tui import mlir
from triage.tui.lines import BLANK, Line, fields, fitted, folded, heading, plain_lines, wrapped
from triage.tui.pages.proof import OUTCOME_TONES, cause_lines
from triage.tui.pages.subject import PageSubject
from triage.tui.view_data import ViewData
from triage.tui.views.suggestions import NO_SUGGESTIONS, THINKING, still_open
from triage.tui.views.view import tally

if TYPE_CHECKING:
    from triage.suggestions import Suggestion

_MOST_REASONS = 20
_NO_BUCKET = "This is in no bucket."
_NO_FINDINGS = [
    ("i", "proves its cause, and those behind it"),
    ("x", "cuts a minimal reproducer"),
    ("p", "tries workarounds, and says whose problem it is"),
    ("b", "finds the first bad IREE release"),
]


def bucket_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    view_data, bucket, width = subject.view_data, subject.bucket, size.width
    if subject.result is None and subject.row.label:
        yield from _overview(subject.row.label, subject.row.buckets, width)
        return
    if bucket is None:
        yield [(_NO_BUCKET, "quiet")]
        return
    if view_data.by_id.get(bucket.id) is bucket:
        yield from _current(view_data, bucket.id, view_data.working(bucket.stage), width)
    else:
        yield from _described(view_data, bucket, Working(), width)


@lru_cache(maxsize=4)
def _current(view_data: ViewData, bucket_id: str, working: Working, width: int) -> list[Line]:
    """Kept, since it looks at every failure, and is drawn again for each case and each letter."""
    return list(_described(view_data, view_data.by_id[bucket_id], working, width))


def _described(view_data: ViewData, bucket: Bucket, working: Working, width: int) -> Iterator[Line]:
    yield from wrapped(bucket.title, width, "strong")
    if reply := replies.awaiting_reply(bucket, view_data.state.issues):
        yield from wrapped(reply.heading, width, "heading")
        yield from ([("> ", "quiet"), *row] for row in wrapped(reply.text, width - 2))
        yield [("w", "key"), (" opens the issue  ", ""), ("D", "key"), (" dismisses this", "")]
        yield BLANK
    yield from fields(_bucket_fields(view_data, bucket), width)
    if lines := contrast(bucket.failures, bucket.stage, working).lines:
        yield from heading(describe.CONTRAST_HEADING)
        yield from (row for line in lines for row in wrapped(one_line(line), width))
    if facets := [field for field in describe.facet_fields(bucket, working) if field[1]]:
        yield from heading("Facets")
        yield from fields(facets, width)
    if bucket.example and view_data.by_id.get(bucket.id) is bucket:
        yield from heading("Why these are together")
        for line in describe.reasons(view_data.board, bucket)[:_MOST_REASONS]:
            yield from wrapped(line, width)
        yield from wrapped(bucket.example.signature.why, width, "quiet")


def findings_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    failures, width = subject.bucket.failures if subject.bucket else (), size.width
    failure, found = subject.failure, verdicts.finding_fields(failures)
    causes = list(cause_lines(failure, width)) if failure else []
    yield from causes
    if failure and failure.causes and not found:
        return
    yield from [BLANK] * bool(causes)
    if not found:
        yield [("Nobody has looked into this yet." if failures else _NO_BUCKET, "quiet")]
        for key, meaning in _NO_FINDINGS if failures else ():
            yield from folded([(f"{key} ", "key"), (meaning, "")], width)
        return
    yield from fields(found, width)
    if subject.failure and (probes := verdicts.known_of(subject.failure).probes):
        yield from heading(f"Probes of {subject.failure.result.case}")
        for probe in probes:
            outcome = (f"{probe.outcome:10}", OUTCOME_TONES[probe.outcome])
            yield fitted([outcome, (probe.probe, ""), (f"  {probe.detail}", "quiet")], width)
    if (small := verdicts.reproduced(failures)) and (small[1].mlir or small[1].commands):
        yield from heading("Reproducer (y copies it)")
        for line in plain_lines(small[1].mlir.rstrip()):
            yield from folded(mlir.highlighted(line), width, 6)
        for command in small[1].commands:
            yield from wrapped(f"$ {command}", width, "quiet")


def suggestions_page(subject: PageSubject, size: Size) -> Iterator[Line]:
    answer = subject.view_data.suggestions()
    if not (found := suggestions_for(subject)):
        idle = NO_SUGGESTIONS if subject.bucket else _NO_BUCKET
        yield from wrapped(
            answer.problem or (THINKING if answer.busy else idle), size.width, "quiet"
        )
    for suggestion in found:
        yield from fields(_suggestion_fields(suggestion), size.width)
        yield BLANK
    if found:
        yield [("+", "key"), (" accepts  ", ""), ("-", "key"), (" rejects for good", "")]


def suggestions_for(subject: PageSubject) -> "list[Suggestion]":
    """Those that move the bucket, then those that move another into it."""
    if subject.row.suggestion:
        return [subject.row.suggestion]
    known = still_open(subject.view_data, subject.view_data.suggestions().value or [])
    name = subject.bucket.id if subject.bucket else None
    own = [s for s in known if s.bucket.id == name]
    return own + [s for s in known if s.into and s.into.id == name]


def _bucket_fields(view_data: ViewData, bucket: Bucket) -> Iterator[tuple[str, str]]:
    reasons = view_data.reasons.get(bucket.id, ())
    yield "inbox", ", ".join(reason.replace("-", " ") for reason in reasons)
    for label, value in describe.bucket_fields(bucket):
        if label == "issues" and bucket.issues:
            value = "\n".join(_issue_lines(view_data, bucket))
        if label == "owners" and not bucket.owners:
            likely = describe.likely_owners(view_data.board, bucket)
            value += f"; suggested: {', '.join(likely)}" if likely else ""
        yield label, value
        if label == "issues":
            yield "fix", replies.describe_fixes(bucket, view_data.state.issues)


def _issue_lines(view_data: ViewData, bucket: Bucket) -> Iterator[str]:
    for ref in bucket.issues:
        issue = view_data.state.issues.get(ref)
        facts = [issue.label if issue else "not read yet", *["managed"] * (ref == bucket.managed)]
        yield f"{ref} ({', '.join(facts)}) {issue.title if issue else ''}".rstrip()


def _suggestion_fields(suggestion: "Suggestion") -> list[tuple[str, str]]:
    bucket, into = suggestion.bucket, suggestion.into
    return [
        ("merge" if into else "bucket", f"{bucket.title} ({plural(bucket.count, 'case')})"),
        ("into", into.title if into else ""),
        ("owners", ", ".join(into.owners) if into else ""),
        ("issues", ", ".join(map(str, into.issues)) if into else ""),
        ("layer", suggestion.layer),
        ("sure", f"{suggestion.confidence:.0%}"),
        ("cured by", suggestion.probe),
        ("moves", f"only the {suggestion.part:,} that it cures" if suggestion.part else ""),
        ("nearest", suggestion.example),
    ]


def _overview(label: str, buckets: Sequence[Bucket], width: int) -> Iterator[Line]:
    yield fitted([(label, "strong"), (f"  {tally(buckets)}", "quiet")], width)
    digits = len(str(max((bucket.count for bucket in buckets), default=0)))
    for bucket in buckets:
        issues = (f"  {describe.short_issues(bucket)}", "accent")
        yield fitted([(f"{bucket.count:{digits}}  ", "quiet"), (bucket.title, ""), issues], width)
