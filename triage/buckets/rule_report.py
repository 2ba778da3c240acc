"""Rules that overlap or match nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from triage.buckets.board import Board
from triage.buckets.bucket import Failure
from triage.text import plural


class RuleReport(Struct, frozen=True):
    """How one entry's `match` fares on a run, or on all of a night's."""

    bucket: str
    match: str
    matches: int
    takes: int
    overlaps: dict[str, list[str]]  # An earlier rule, to the cases that it takes from this one.

    @property
    def problem(self) -> str:
        if not self.matches:
            return "matches nothing"
        lost = (f"{name} ({plural(len(cases), 'case')})" for name, cases in self.overlaps.items())
        return f"overlaps {', '.join(lost)}, which wins" if self.overlaps else ""


def report_rules(board: Board, *more: Board) -> list[RuleReport]:
    """In the file's order. A split takes from its parent on purpose: that is no overlap."""
    failures = [pair for run in (board, *more) for pair in run.failures.items()]
    descriptions: dict[str, list[str]] = defaultdict(list)
    for rule in board.issue_map.rules:
        descriptions[rule.entry].append(rule.description)
    takes: Counter[str] = Counter()
    matches: Counter[str] = Counter()
    lost: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for case, failure in failures if descriptions else ():
        path = dict(board.sorter.path(failure))
        matching: set[str] = set()
        for inside in (None, *path):
            rivals = list(dict.fromkeys(r.entry for r in board.sorter.candidates(failure, inside)))
            matching.update(rivals)
            for name in rivals:
                if name not in path:
                    lost[name][rivals[0]].append(case)
        matches.update(matching)
        takes.update(matching & path.keys())
    reports = [
        RuleReport(name, " or ".join(parts), matches[name], takes[name], dict(lost[name]))
        for name, parts in descriptions.items()
    ]
    return [*reports, *_emptied(board, failures)]


def _emptied(board: Board, failures: Sequence[tuple[str, Failure]]) -> Iterator[RuleReport]:
    """Entries whose owners or issues lost every failure to a rule that wasn't split from them."""
    issue_map = board.issue_map
    taken: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for case, failure in failures if issue_map.rules else ():
        home = board.sorter.home(failure)
        entry = issue_map.entries.get(home)
        if entry and not entry.match and (entry.owners or entry.issues):
            taken[home][next(board.sorter.path(failure))[0]].append(case)
    for home, takers in taken.items():
        if home not in takers:
            yield RuleReport(home, "its own signature", sum(map(len, takers.values())), 0, takers)
