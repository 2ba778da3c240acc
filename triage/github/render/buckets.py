"""A tracker's buckets by stage, as tables or as a checklist."""

from collections.abc import Mapping, Sequence

from runner.results import STAGES
from triage.github.issue import IssueState
from triage.github.linked_issues import awaiting_compiler, closed_but_failing, shown_owners
from triage.github.render.pieces import reference, sentence
from triage.github.replies import FIX_MERGED
from triage.github.views import TrackerRow, TrackerView
from triage.issue_map import IssueRef
from triage.overview.phrases import ONLY_IN_OUTAGE, share_legend
from triage.text import plural, some
from triage.text.markdown import details, inline_details, name, names, table

MOST_UNFOLDED = 2
WIDEST_UNFOLDED = 28  # A name can't wrap, so one long one would widen its whole column.
MAX_TITLE = 160
MAX_LINKS = 15

_ENDINGS = ("Still failing, in other buckets", "Recently fixed", "Gone, but not shown fixed")


class BucketLists:
    """`rows` and `limit` say how many buckets to show, and how many models to name in each."""

    def __init__(self, view: TrackerView, issues: Mapping[IssueRef, IssueState]) -> None:
        self._view, self._issues = view, issues
        self._counts = {row.key: row.count for row in view.rows}
        self._failing = [row for row in view.rows if self._counts[row.key]]
        self._configs: dict[str, list[int]] = {}  # A night has a column of each for every suite.
        for number, column in enumerate(view.columns):
            config = column.run.config
            self._configs.setdefault(view.labels.get(config, config), []).append(number)
        # What people work on is the last to be left out, whatever its size.
        self._by_worth = sorted(
            view.rows, key=lambda row: (row.muted, not (row.issues or row.owners))
        )

    def summary(self) -> str:
        if not self._failing:
            return "Nothing fails."
        active = [row for row in self._failing if not row.muted]
        unfiled = sum(not row.issues for row in active)
        unowned = sum(not shown_owners(row, self._issues) for row in active)
        totals = _totals(self._failing)
        return f"{totals}: {unfiled:,} without an issue, {unowned:,} without an owner."

    def attention(self) -> str:
        rows = self._view.rows
        flagged = {
            "Closed but still failing": [r for row in rows for r in self._closed(row)],
            "Open but now passing": [r for row in rows for r in row.issues if self._passing(r)],
        }
        return "\n\n".join(
            f"⚠️ **{flag}:** {some([reference(ref) for ref in dict.fromkeys(refs)], MAX_LINKS)}"
            for flag, refs in flagged.items()
            if refs
        )

    def legend(self) -> str:
        marks = share_legend(mark for row in self._failing for mark in row.marks.values())
        return f"<sub>{sentence('; '.join(marks))}</sub>" if marks else ""

    def sections(self, rows: int, limit: int) -> list[str]:
        kept = {row.key for row in self._by_worth[:rows]}
        sections = []
        for part in (*STAGES, ONLY_IN_OUTAGE):
            if members := [row for row in self._failing if _section(row) == part]:
                sections.append(f"### {part.capitalize()}: {_totals(members)}")
                sections += self._stage([row for row in members if row.key in kept], limit)
        gone = [row for row in self._view.rows if row.key in kept and not self._counts[row.key]]
        for heading in _ENDINGS:
            if items := [self._gone(row) for row in gone if _ending(row) == heading]:
                sections += [f"### {heading}", "\n".join(items)]
        return sections

    def left_out(self, rows: int, limit: int) -> list[str]:
        parts = []
        if dropped := self._by_worth[rows:]:
            failures = sum(row.failures for row in dropped)
            parts.append(f"{plural(len(dropped), 'bucket')} with {plural(failures, 'failure')}")
        if self._view.layout != "models" and max(self._counts.values(), default=0) > limit:
            beyond = f" beyond the first {limit:,} of a bucket" if limit else ""
            parts.append(f"the names of models{beyond}")
        return parts

    def _stage(self, rows: list[TrackerRow], limit: int) -> list[str]:
        show = self._checklist if self._view.layout == "checklist" else self._table
        limit = 0 if self._view.layout == "models" else limit  # Its own table names them.
        active, muted = [r for r in rows if not r.muted], [r for r in rows if r.muted]
        parts = [show(active, limit)] if active else []
        if muted:
            parts.append(details(plural(len(muted), "muted bucket"), show(muted, limit)))
        return parts

    def _table(self, rows: Sequence[TrackerRow], limit: int) -> str:
        configs = self._configs
        counts = list(map(name, configs)) if len(configs) > 1 else ["Count"]
        return table(
            # Models come last, so that long names push nothing else out of sight.
            ["Bucket", *counts, "Issue", "Owner", *(["Models"] if limit else [])],
            (
                [
                    "<br>".join(filter(None, [self._title(row), *_remarks(row)])),
                    *(_count(row, *config) for config in configs.items()),
                    self._links(row, "<br>"),
                    self._owners(row),
                    *([self._models(row, limit)] if limit else []),
                ]
                for row in rows
            ),
            right=range(1, len(configs) + 1),
        )

    def _checklist(self, rows: Sequence[TrackerRow], limit: int) -> str:
        configs, items = self._configs, []
        for row in rows:
            counts = [
                _count(row, config, columns) + (f" on {name(config)}" if len(configs) > 1 else "")
                for config, columns in configs.items()
                if any(row.cases[column] or row.before[column] for column in columns)
            ]
            facts = [", ".join(counts), self._links(row, ", "), self._owners(row)]
            facts += [*_remarks(row), self._models(row, limit) if limit else ""]
            items.append(f"- [ ] {self._title(row)}: {_joined(facts)}")
        return "\n".join(items)

    def _gone(self, row: TrackerRow) -> str:
        fates = [f"{plural(row.former, 'model')} got past it"] if row.fixed else []
        fates += [plural(row.elsewhere, "model")] if row.elsewhere else []
        fates += [f"{row.stuck:,} still fail no later than this"] if row.stuck else []
        fates += [f"{row.absent:,} did not run"] if row.absent else []
        fates += [f"{row.inconclusive:,} passed inconclusively"] if row.inconclusive else []
        facts = [", ".join(fates), self._links(row, ", ") if row.issues else "", self._owners(row)]
        title = name(row.title, MAX_TITLE)
        return f"- [{'x' if row.fixed else ' '}] {title}: {_joined(facts) or 'no whole run yet'}"

    def _title(self, row: TrackerRow) -> str:
        return name(row.title, MAX_TITLE) + (f" ({row.caution})" if row.caution else "")

    def _models(self, row: TrackerRow, limit: int) -> str:
        cases = sorted({case for cases in row.cases for case in cases})
        if len(cases) <= MOST_UNFOLDED and max(map(len, cases)) <= WIDEST_UNFOLDED:
            return names(cases, limit)
        return inline_details(plural(len(cases), "model"), names(cases, limit))

    def _links(self, row: TrackerRow, separator: str) -> str:
        if not row.issues:
            return "" if row.muted else "need to file"
        closed, links = self._closed(row), []
        failing = self._counts[row.key]
        fixes = awaiting_compiler(row.issues, row.managed, self._issues) if failing else {}
        for ref in row.issues[:MAX_LINKS]:
            state: str = self._issues[ref].label if ref in self._issues else ""
            if ref in closed:
                state = f"**{state} but still failing**"
            elif ref in fixes:
                pull = IssueRef.parse(fixes[ref])
                state = FIX_MERGED + f" ({reference(pull)})" * (pull != ref)
            elif self._passing(ref):
                state = "**open but now passing**"
            links.append(f"{reference(ref)} {state}".strip() if ref.number else "to be filed")
        if len(row.issues) > MAX_LINKS:
            links.append(f"and {len(row.issues) - MAX_LINKS:,} more")
        return separator.join(links)

    def _owners(self, row: TrackerRow) -> str:
        # No `@`: a mention would notify them.
        return names(shown_owners(row, self._issues), 10)

    def _closed(self, row: TrackerRow) -> list[IssueRef]:
        failing = self._counts[row.key] and not row.muted
        return closed_but_failing(row.issues, row.managed, self._issues) if failing else []

    def _passing(self, ref: IssueRef) -> bool:
        issue = self._issues.get(ref)
        return ref in self._view.passing and issue is not None and issue.label == "open"


def _ending(row: TrackerRow) -> str:
    return _ENDINGS[0 if row.elsewhere else 1 if row.fixed else 2]


def _remarks(row: TrackerRow) -> list[str]:
    return [name(row.causes, 2 * MAX_TITLE), sentence(row.note)]


def _totals(rows: Sequence[TrackerRow]) -> str:
    failures, in_outage = sum(row.failures for row in rows), sum(row.in_outage for row in rows)
    totals = f"{plural(failures, 'failure')} in {plural(len(rows), 'bucket')}"
    return f"{totals} ({in_outage:,} in an outage)" if 0 < in_outage < failures else totals


def _count(row: TrackerRow, config: str, columns: Sequence[int]) -> str:
    count = sum(len(row.cases[column]) for column in columns)
    change = sum(len(row.cases[c]) - was for c in columns if (was := row.before[c]) is not None)
    shown = row.marks.get(config, f"{count:,}" if count or change else "") or "–"
    if not change:
        return shown
    return f"{shown} (new)" if set(columns) <= set(row.new_in) else f"{shown} ({change:+,})"


def _section(row: TrackerRow) -> str:
    return ONLY_IN_OUTAGE if row.in_outage == row.failures else row.stage


def _joined(facts: list[str]) -> str:
    """A fold starts a line of its own, so it needs no separator."""
    first, *rest = [fact for fact in facts if fact] or [""]
    return first + "".join(f" {f}" if f.startswith("<details>") else f" · {f}" for f in rest)
