"""The selected bucket's cases."""

import os
import re
from collections.abc import Sequence
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.content import Content

from triage.buckets import Failure
from triage.buckets.facets import compare_facets, short_name
from triage.tui.widgets.table import Column, Table

_SAMPLE = 200  # Enough to choose a facet by, however large the bucket.
_LEAST_NAME = 24


class CaseTable(Table[Failure]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "screen.open_log", "log")]
    BORDER_TITLE = "Cases"
    HEADER_ROWS = 0

    def __init__(self) -> None:
        super().__init__()
        self._facet = ""  # The one that best tells these cases apart.
        self._facet_width = self._longest = 0
        self._prefix = ""

    def show_cases(self, failures: Sequence[Failure]) -> None:
        sample = failures[:_SAMPLE]
        self._facet = next(iter(compare_facets(sample).separating), "")
        self._facet_width = min(max((len(self._facet_of(f)) for f in sample), default=0), 24)
        self._prefix = _shared_words(failures)
        self._longest = max((len(failure.result.case) for failure in sample), default=0)
        self.show(failures)

    def on_table_moved(self) -> None:
        self.border_subtitle = Content(
            f"{self.cursor + 1:,} of {len(self.rows):,}" * bool(self.rows)
        )

    def key_of(self, row: Failure) -> str:
        return row.result.case

    def columns(self, width: int) -> list[Column[Failure]]:
        if self._longest + 2 > width and self._prefix:
            # The detail pane has the whole name. Here the room goes to the part that differs.
            return [Column("case", lambda f: "…" + f.result.case.removeprefix(self._prefix))]
        name = Column[Failure]("case", lambda failure: failure.result.case)
        if not 0 < self._facet_width <= width - max(self._longest, _LEAST_NAME) - 4:
            return [name]
        return [name, Column("facet", self._facet_of, self._facet_width, tone="quiet")]

    def _facet_of(self, failure: Failure) -> str:
        value = failure.facets.get(self._facet)
        return f"{short_name(self._facet)}={value}" if value else ""


def _shared_words(failures: Sequence[Failure]) -> str:
    """The start that all their names have, up to a separator. They are in name order."""
    ends = [failure.result.case for failure in (*failures[:1], *failures[-1:])]
    return re.sub(r"[^_/ -]*\Z", "", os.path.commonprefix(ends))  # noqa: RUF071 - not paths.
