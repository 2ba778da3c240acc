"""The buckets that need someone to do something."""

from functools import lru_cache
from typing import Any

from triage.buckets.query import Term
from triage.inbox import HEADINGS
from triage.text import plural
from triage.tui.columns import Column
from triage.tui.lines import Line
from triage.tui.view_data import ViewData
from triage.tui.views.bucket_columns import GROUPS, bucket_columns, widest
from triage.tui.views.buckets import bucket_row
from triage.tui.views.view import NOTHING_FITS, Listing, Row, View, out_of


def _heading(view_data: ViewData, row: Row) -> str:
    return view_data.inbox_items[row.key].heading.replace("-", " ")


class InboxView(View):
    NAME = "Inbox"
    GROUPS = {"reason": _heading, **GROUPS}  # noqa: RUF012 - a class variable of View.
    FIRST_GROUP = "reason"

    def title(self, view_data: ViewData | None) -> str:
        return f"Inbox ({view_data.to_do:,})" if view_data and view_data.to_do else self.NAME

    def list_rows(self, view_data: ViewData, terms: list[Term]) -> Listing:
        items = [item for item in view_data.inbox_items.values() if item.heading != "outage"]
        outage = view_data.compared.in_outage if view_data.compared else ()
        kept = {bucket.id: failures for bucket, failures in view_data.selector.select(terms)}
        rows = [
            bucket_row(
                item.bucket,
                [f for f in failures if f.result.case not in outage] if outage else failures,
            )
            for item in items
            if (failures := kept.get(item.bucket.id)) is not None
        ]
        summary = out_of(len(rows), len(items), "bucket", bool(terms))
        summary += f" · without {len(outage):,} of an outage" * bool(outage)
        linked = {ref for bucket in view_data.board.known for ref in bucket.issues}
        if unread := len(linked - view_data.state.issues.keys()):
            summary += f" · s reads the state of {plural(unread, 'issue')}"
        empty = NOTHING_FITS if items else "Nothing needs attention."
        return Listing(rows, _columns(view_data), summary, empty)

    def rank_group(self, name: str, rows: list[Row]) -> Any:
        if self.group == "reason":
            return list(HEADINGS).index(name.replace(" ", "-"))
        return super().rank_group(name, rows)

    def heading(self, row: Row) -> Line | None:
        line = super().heading(row)
        if line and self.group == "reason":
            return [*line, (f" · {HEADINGS[row.label.replace(' ', '-')]}", "quiet")]
        return line


@lru_cache(maxsize=1)
def _columns(view_data: ViewData) -> list[Column[Row]]:
    items, past = view_data.inbox_items, view_data.since_baseline
    count, *others = (c for c in bucket_columns(view_data).values() if c.title != "alone")
    columns = [count]
    if any(item.is_examined for item in items.values()):
        columns.append(
            Column(
                "unblocks",
                lambda row: items[row.key].unblocks_text,
                len("unblocks") + 1,
                right=True,
                key=lambda row: -items[row.key].may_unblock,
            )
        )
    if view_data.compared and (past.since or not past.previous):  # History has been read.
        columns.append(
            Column(
                "age",
                lambda row: items[row.key].age_text,
                widest("age", (item.age_text for item in items.values())) + 1,
                "quiet",
                right=True,
                key=lambda row: -(items[row.key].age or 0),
            )
        )
    return [*columns, *others]
