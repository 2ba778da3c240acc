"""Who has how much to fix."""

from triage.buckets.query import Term
from triage.outages import loads_outside
from triage.text import plural
from triage.tui.columns import Column
from triage.tui.lines import bar
from triage.tui.view_data import ViewData
from triage.tui.views.bucket_columns import count_column, delta_span, widest
from triage.tui.views.view import NOTHING_FITS, Listing, Row, View

_BAR = 24


class OwnersView(View):
    NAME = "Owners"
    SHOWS_CASES = False
    FIRST_ORDER = "failures"

    def list_rows(self, view_data: ViewData, terms: list[Term]) -> Listing:
        outage = view_data.compared.in_outage if view_data.compared else ()
        kept = {
            bucket.id: own
            for bucket, failures in view_data.selector.select(terms)
            if (own := [f for f in failures if f.result.case not in outage])
        }
        listed = [bucket for bucket in view_data.board.buckets if bucket.id in kept]
        rows = [
            Row(
                load.owner or "none",
                load.buckets,
                [failure.result for bucket in load.buckets for failure in kept[bucket.id]],
                load.owner or "(nobody)",
                cells={
                    "unfiled": load.unfiled,
                    "Δ": sum(view_data.deltas[b.id] for b in load.buckets),
                },
            )
            for load in loads_outside(listed, [(view_data.board, outage)])
        ]
        most = max((len(row.cases) for row in rows), default=1)
        name_width = widest("owner", (row.label for row in rows), 28)
        change = Column[Row](
            "Δ", lambda r: delta_span(r.cells["Δ"]), 5, right=True, key=lambda r: -r.cells["Δ"]
        )
        columns = [
            Column[Row]("owner", lambda row: row.label, name_width, "accent"),
            count_column("failures", lambda row: len(row.cases), most),
            *([change] if view_data.since_baseline.previous else []),
            count_column("buckets", lambda row: len(row.buckets), most),
            count_column("unfiled", lambda row: row.cells["unfiled"], most),
            Column[Row](
                "load",
                lambda row: bar(len(row.cases) / most, _BAR),
                tone="op",
                key=lambda row: -len(row.cases),
            ),
        ]
        people = sum(bool(row.bucket.owners) for row in rows)
        empty = NOTHING_FITS if terms else "No failures to own."
        summary = plural(people, "owner")
        summary += f" · without {len(outage):,} of an outage" * bool(outage)
        return Listing(rows, columns, summary, empty)
