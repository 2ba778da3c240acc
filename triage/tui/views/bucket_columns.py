"""The columns and groupings of a list of buckets."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from classifiers.signature import LAYERS
from triage.buckets import Bucket, Failure, describe
from triage.buckets.blocker_ranking import unblocked_by
from triage.text import sparkline, width_of
from triage.tui.columns import Column
from triage.tui.lines import Span
from triage.tui.view_data import ViewData
from triage.tui.views.view import Row

if TYPE_CHECKING:
    from triage.buckets.reruns import LaterResult

TREND_WIDTH = 7
_WIDEST = 18
_TERSE_AT_MOST = 60
_NONE: Span = ("–", "quiet")

GROUPS: dict[str, Callable[[ViewData, Row], str]] = {
    "stage": lambda _, row: row.bucket.stage if row.bucket.failures else "not failing",
    "layer": lambda _, row: row.bucket.layer,
    "op": lambda _, row: row.bucket.op or "no one op",
    "owner": lambda _, row: ", ".join(row.bucket.owners) or "nobody",
}


@lru_cache(maxsize=1)
def bucket_columns(view_data: ViewData) -> dict[str, Column[Row]]:
    """Measured over all buckets, so that they keep still while a filter is typed."""

    def measured(title: str, cell: Callable[[Bucket], Span]) -> Column[Row]:
        decided = (
            bucket for bucket in view_data.selector.buckets if bucket.owners or bucket.issues
        )
        return Column(
            title, lambda row: cell(row.bucket), widest(title, (cell(b)[0] for b in decided))
        )

    def of_failing(
        title: str, text: Callable[[Bucket], str], width: int, spare: int
    ) -> Column[Row]:
        return Column(
            title,
            lambda r: text(r.bucket) if r.bucket.failures else "",
            width,
            "quiet",
            spare=spare,
        )

    most = max((bucket.count for bucket in view_data.board.buckets), default=0)
    stages = (f"{stage}+" for stage, count in view_data.board.funnel.failed.items() if count)
    columns = [
        count_column("n", lambda row: len(row.cases), most),
        *_change_columns(view_data),
        *_cause_columns(view_data),
        of_failing("stage", describe.marked_stage, widest("stage", stages), 1),
        of_failing("layer", lambda bucket: bucket.layer, widest("layer", LAYERS), 4),
        Column("bucket", lambda row: _title(row.bucket), terse_below=room_for_titles(view_data)),
        measured("owner", _owners),
        measured("issue", lambda bucket: _issue(view_data, bucket)),
    ]
    return {column.title: column for column in columns}


def room_for_titles(view_data: ViewData) -> int:
    """The width in which no "failed to legalize" is cut."""
    titles = (bucket.title for bucket in view_data.known if bucket.failures)
    return widest("", (title for title in titles if "failed to legalize" in title), _TERSE_AT_MOST)


def widest(title: str, texts: Iterable[str], most: int = _WIDEST) -> int:
    return min(max(map(width_of, {title, *texts})), most)


def count_column(title: str, count: Callable[[Row], int], most: int, spare: int = 0) -> Column[Row]:
    width = max(len(str(most)), len(title)) + 1
    return Column(title, lambda r: str(count(r)), width, "", True, lambda r: -count(r), spare)


def delta_span(delta: int) -> Span:
    return f"{delta:+}" if delta else "", "bad" if delta > 0 else "good"


def _change_columns(view_data: ViewData) -> list[Column[Row]]:
    since_baseline = view_data.since_baseline
    if since_baseline.previous is None:
        return []

    def change(bucket: Bucket) -> Span:
        if arrival := since_baseline.arrival(bucket):
            return "new" if arrival == "new" else "back", "bad strong"
        return delta_span(view_data.deltas[bucket.id])

    def counts(row: Row) -> list[int]:
        """A part of the suite says nothing of the trend."""
        found = since_baseline.trends.counts.get(row.bucket.id, []) if since_baseline.trends else []
        return (found if view_data.board.snapshot.whole else found[:-1])[-TREND_WIDTH:]

    def rise(row: Row) -> int:
        return (found := counts(row) or [0])[0] - found[-1]

    def trend(row: Row) -> Span:
        """Most buckets stand still, and a wall of full bars would hide those that don't."""
        found = counts(row)
        if len(set(found)) > 1:
            return sparkline(found), "op"
        return ("─" if any(found) else "·") * len(found), "rule"

    runs = min(len(since_baseline.trends.snapshots) if since_baseline.trends else 0, TREND_WIDTH)
    width = widest("back", (change(bucket)[0] for bucket in view_data.board.buckets))
    return [
        Column(
            "Δ",
            lambda r: change(r.bucket),
            width,
            "",
            True,
            lambda r: -view_data.deltas[r.bucket.id],
        ),
        Column("trend", trend, max(runs, len("trend")), "", True, rise, spare=2),
    ]


def _cause_columns(view_data: ViewData) -> Iterator[Column[Row]]:
    """They are there once something has been investigated."""
    if alone := unblocked_by(view_data.board):
        yield Column(
            "alone",
            lambda row: str(alone.get(row.bucket.id, "")),
            len("alone") + 1,
            right=True,
            key=lambda row: -alone.get(row.bucket.id, -1),
            spare=3,
        )
    learned = (case for case, failure in view_data.board.failures.items() if failure.learned)
    if words := {view_data.board.bucket_of[case].certainty for case in learned} - {""}:
        yield Column("cause", lambda row: certainty_span(row.bucket), widest("cause", words))


def certainty_span(subject: Bucket | Failure) -> Span:
    tones = {"proved": "good", "guessed": "quiet", "unknown": "quiet"}
    return subject.certainty, tones.get(subject.certainty, "warn")


def later_tone(later: "LaterResult") -> str:
    return {"passes": "good", "same": "quiet"}.get(later.word, "warn")


def later_span(view_data: ViewData, case: str) -> Span:
    later = view_data.later.get(case)
    return (f"↻ {later.word}", later_tone(later)) if later else ("", "")


def _title(bucket: Bucket) -> Span:
    return describe.marked_title(bucket), "quiet" if bucket.muted else ""


def _owners(bucket: Bucket) -> Span:
    if not bucket.owners:
        return _NONE
    first, *more = bucket.owners
    return f"{first} +{len(more)}" if more else first, "accent"


def _issue(view_data: ViewData, bucket: Bucket) -> Span:
    if not bucket.issues:
        return _NONE
    label = view_data.issue_label(bucket)
    number, _, more = describe.short_issues(bucket).partition(" ")
    wrong = "closed-but-failing" in view_data.reasons.get(bucket.id, ())
    tone = "bad" if wrong else "good" if label.startswith("open") else "accent"
    return " ".join(filter(None, (number, label, more))), tone
