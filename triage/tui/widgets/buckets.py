"""The list of buckets."""

from collections.abc import Callable, Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from triage.buckets import Bucket, Failure, describe
from triage.buckets.query import Selector, Term, asks_for_muted
from triage.text import plural, width_of
from triage.tui.widgets.table import Column, Table

BucketRow = tuple[Bucket, Sequence[Failure]]  # With those of its failures that pass the filter.

_LAYER_FROM = 96  # Narrower than this, the title needs the room.


class BucketTable(Table[BucketRow]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "app.focus_next", "cases")]
    BORDER_TITLE = "Buckets"

    def __init__(self) -> None:
        super().__init__()
        self._widths: dict[str, int] = {}
        self._selector = Selector(())
        self._measure(())

    def show_buckets(self, buckets: Sequence[Bucket], terms: list[Term]) -> None:
        if buckets is not self._selector.buckets:
            self._selector = Selector(buckets, typing=True)
            self._measure(buckets)
        found = self._selector.select(terms)
        rows = found if asks_for_muted(terms) else [row for row in found if not row[0].muted]
        if terms:
            rows.sort(key=lambda row: -len(row[1]))
        muted = len(found) - len(rows)
        if muted:
            empty_text = "Only muted buckets are left. Filter by is:muted to see them."
        else:
            empty_text = "Nothing fits the filter. Esc clears it." if buckets else "No failures."
        self.show(rows, empty_text)
        count = plural(len(buckets) if terms else len(rows), "bucket")
        parts = [f"{len(rows):,} of {count}" if terms else count]
        parts.append(plural(sum(len(failures) for _, failures in rows), "failure"))
        parts += [f"{muted:,} muted"] if muted else []
        parts += [f"{describe.WEAK_MARK} weak"] if any(b.weak for b, _ in rows) else []
        self.border_subtitle = Content(" · ".join(parts))

    def key_of(self, row: BucketRow) -> str:
        return row[0].id

    def columns(self, width: int) -> list[Column[BucketRow]]:
        widths = self._widths
        layer = Column[BucketRow]("layer", lambda row: row[0].layer, 13, tone="quiet")
        return [
            Column("n", lambda row: str(len(row[1])), widths["n"], right=True),
            Column(
                "stage", lambda row: describe.marked_stage(row[0]), widths["stage"], tone="quiet"
            ),
            Column("bucket", lambda row: describe.marked_title(row[0])),
            *([layer] if width >= _LAYER_FROM else []),
            Column("owner", lambda row: _owners(row[0]), widths["owner"], tone="accent", blank="–"),
            Column(
                "issue",
                lambda row: describe.short_issues(row[0]),
                widths["issue"],
                tone="accent",
                blank="–",
            ),
        ]

    def _measure(self, buckets: Sequence[Bucket]) -> None:
        """Over all buckets, so that columns keep still while a filter is typed."""

        def widest(title: str, cell: Callable[[Bucket], str]) -> int:
            return min(max(map(width_of, [title, *map(cell, buckets)])), 14)

        cells: dict[str, Callable[[Bucket], str]] = {
            "n": lambda bucket: str(bucket.count),
            "stage": describe.marked_stage,
            "owner": _owners,
            "issue": describe.short_issues,
        }
        self._widths = {title: widest(title, cell) for title, cell in cells.items()}


def _owners(bucket: Bucket) -> str:
    first, *more = bucket.owners or ("",)
    return f"{first} +{len(more)}" if more else first
