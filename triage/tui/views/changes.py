"""What changed since another snapshot, by case and by bucket."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from triage.buckets.query import Term
from triage.snapshots import Snapshot
from triage.text import plural
from triage.tui.columns import Column
from triage.tui.lines import Line, Span
from triage.tui.view_data import ViewData
from triage.tui.views.bucket_columns import bucket_columns, count_column, room_for_titles
from triage.tui.views.view import NOTHING_FITS, Listing, Row, View

if TYPE_CHECKING:
    from triage.history.cases import CaseChange, PlacedResult
    from triage.history.diff import BucketChange, Diff

_BUCKETS = "buckets"
_SECTIONS = (
    "regressed",
    "moved",
    "slower or larger",
    "flaky",
    "rejudged",
    "fixed",
    "faster or smaller",
    "added",
    "not run",
    _BUCKETS,
)
_TONES = dict.fromkeys(("regressed", "new", "came back", "grown", "earlier", "worse"), "bad")
_TONES |= dict.fromkeys(("fixed", "shrunk", "later", "better"), "good")


class ChangesView(View):
    NAME = "Changes"
    GROUPS = {"kind": lambda _, row: row.cells["section"]}  # noqa: RUF012 - a class variable of View.
    FIRST_GROUP = "kind"

    def __init__(self) -> None:
        super().__init__()
        self.baseline_id = ""  # Empty for the run before.
        self.diff: Diff | None = None
        self._made: tuple[ViewData, Diff, list[Row]] | None = None

    def baseline(self, view_data: ViewData) -> Snapshot | None:
        others = (s for s in view_data.state.snapshots if s.id != view_data.board.snapshot.id)
        return next(
            (s for s in others if s.id == self.baseline_id), view_data.since_baseline.previous
        )

    def list_rows(self, view_data: ViewData, terms: list[Term]) -> Listing:
        self.diff = None
        if (old := self.baseline(view_data)) is None:
            empty = "There is no earlier run of this suite and configuration. c chooses another."
            return Listing(
                [], empty_text="Reading…" if view_data.queries.since_baseline.answer.busy else empty
            )
        answer = view_data.diff(old)
        if (diff := answer.value) is None:
            return Listing([], empty_text=answer.problem or f"Comparing with {old.id}…")
        if not (self._made and self._made[0] is view_data and self._made[1] is diff):
            self._made = (
                view_data,
                diff,
                [*_case_rows(view_data, diff), *_shift_rows(diff), *_bucket_rows(view_data, diff)],
            )
        self.diff, rows = diff, self._made[2]
        summary = f"{old.id} → {diff.new.id}" + f" · {diff.loss.kind}" * diff.loss.outage
        empty = NOTHING_FITS if rows else f"Nothing changed since {old.id}. c chooses another run."
        return Listing(_filtered(view_data, rows, terms), _columns(view_data, rows), summary, empty)

    def rank_group(self, name: str, rows: list[Row]) -> Any:
        return _SECTIONS.index(name)

    def heading(self, row: Row) -> Line | None:
        line = super().heading(row)
        if line and row.label != _BUCKETS:
            return [line[0], (f"  {plural(len(row.cases), 'case')}", "quiet")]
        return line and line[:1]


def outcome_text(outcome: "PlacedResult | None") -> str:
    if outcome is None:
        return "no result"
    if outcome.result.inconclusive:
        return "inconclusive pass"
    return outcome.title if outcome.result.status == "fail" else outcome.result.status


def _columns(view_data: ViewData, rows: list[Row]) -> list[Column[Row]]:
    def change(row: Row) -> Span:
        return row.cells["change"], _TONES.get(row.cells["change"], "warn")

    owner = bucket_columns(view_data)["owner"]
    most = max((len(row.cases) for row in rows), default=0)
    return [
        count_column("n", lambda row: len(row.cases), most),
        Column("change", change, 9),
        Column("what", lambda row: row.label, terse_below=room_for_titles(view_data)),
        replace(owner, cell=lambda row: owner.cell(row) if row.buckets else "", spare=1),
    ]


def _case_rows(view_data: ViewData, diff: "Diff") -> Iterator[Row]:
    """Cases to which the same thing happened share a row."""
    alike: dict[tuple[str, str, str, str], list[CaseChange]] = defaultdict(list)
    for change in diff.cases:
        old, new = outcome_text(change.old), outcome_text(change.new)
        section = change.change.replace("-", " ")
        both = f"{new} ← {old}".replace("failed to legalize", "legalize")
        text = {"regressed": new, "fixed": old, "added": new, "not run": old}.get(section, both)
        holder = next((o.bucket for o in (change.new, change.old) if o and o.bucket), "")
        alike[section, change.direction or section, text, holder].append(change)
    for key, changes in sorted(alike.items(), key=lambda item: -len(item[1])):
        section, kind, text, holder = key
        yield Row(
            "\n".join(key),
            [view_data.by_id[holder]] if holder in view_data.by_id else [],
            [side.result for change in changes if (side := change.new or change.old)],
            text,
            cells={"section": section, "change": kind},
        )


def _shift_rows(diff: "Diff") -> Iterator[Row]:
    from triage.history.figures import phrases

    for section, shifts in phrases.sections(diff.shifts):
        for number, shift in enumerate(shifts):
            # One that stepped in an earlier run may have no result in this one.
            moves = [move for move in shift.moves if move.case in diff.new.results]
            kind = "worse" if shift.worse else "better"
            yield Row(
                f"{section}\n{number}",
                cases=[diff.new.results[move.case] for move in moves],
                label=phrases.brief(shift),
                cells={"section": section.lower(), "change": kind, "shift": shift},
                remarks={move.case: phrases.change(move.ratio) for move in moves},
            )


def _bucket_rows(view_data: ViewData, diff: "Diff") -> Iterator[Row]:
    for change in diff.buckets:
        remarks = dict.fromkeys(change.joined, "joined")
        remarks |= {case: fate.replace("-", " ") for case, fate in change.fates.items()}
        yield Row(
            change.bucket.id,
            [view_data.by_id.get(change.bucket.id, change.bucket)],
            [diff.new.results.get(case) or diff.old.results[case] for case in remarks],
            f"{change.old_count} → {change.new_count}  {change.bucket.title}",
            cells={"section": _BUCKETS, "change": _bucket_change(change)},
            remarks=remarks,
        )


def _bucket_change(change: "BucketChange") -> str:
    """A bucket that is gone may only be hidden behind an earlier failure."""
    return "fixed" if change.fixed else change.change.replace("-", " ")


def _filtered(view_data: ViewData, rows: list[Row], terms: list[Term]) -> list[Row]:
    """Words also match what happened. Fields ask about the case as it is now."""
    for term in terms:
        if term.field:
            kept = {f.result.case for _, found in view_data.selector.select([term]) for f in found}
            others = [
                r for row in rows for r in row.cases if r.case not in view_data.board.failures
            ]
            kept |= {r.case for r in view_data.selector.select_others(others, [term])}
            rows = [row for row in rows if any(result.case in kept for result in row.cases)]
        else:
            word = term.values[0].casefold()
            rows = [row for row in rows if (word in _words(row)) != term.negated]
    return rows


def _words(row: Row) -> str:
    return "\n".join(
        [row.label, row.cells["section"], row.cells["change"], *(r.case for r in row.cases)]
    ).casefold()
