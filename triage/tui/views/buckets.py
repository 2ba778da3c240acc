"""All the buckets, and the inbox: those that need someone to do something."""

from collections.abc import Sequence

from triage.buckets import Bucket, Failure, describe
from triage.buckets.query import Term, asks_for_muted
from triage.text import plural
from triage.tui.view_data import ViewData
from triage.tui.views.bucket_columns import GROUPS, bucket_columns
from triage.tui.views.view import NOTHING_FITS, Listing, Row, View, out_of


def bucket_row(bucket: Bucket, failures: Sequence[Failure]) -> Row:
    whole = failures is bucket.failures
    return Row(bucket.id, (bucket,), bucket.results if whole else [f.result for f in failures])


class BucketsView(View):
    NAME = "Buckets"
    GROUPS = GROUPS
    FIRST_ORDER = "n"

    def list_rows(self, view_data: ViewData, terms: list[Term]) -> Listing:
        found = [pair for pair in view_data.selector.select(terms) if pair[1]]
        with_muted = asks_for_muted(terms)
        rows = [bucket_row(*pair) for pair in found if with_muted or not pair[0].muted]
        muted, total = len(found) - len(rows), len(view_data.board.buckets)
        parts = [out_of(len(rows), total, "bucket", bool(terms))]
        parts.append(plural(sum(len(row.cases) for row in rows), "failure"))
        parts += [f"{muted:,} muted"] if muted else []
        parts += (
            [f"{describe.WEAK_MARK} weak"] if any(r.key in view_data.weak for r in rows) else []
        )
        empty = NOTHING_FITS if total else _no_failures(view_data)
        empty = "Only muted buckets are left. Filter by is:muted to see them." if muted else empty
        return Listing(rows, list(bucket_columns(view_data).values()), " · ".join(parts), empty)


def _no_failures(view_data: ViewData) -> str:
    if view_data.board.snapshot.damage:
        return "No failures among the results left."
    return "No failures." if view_data.board.snapshot.info.finished else "No failures so far."
