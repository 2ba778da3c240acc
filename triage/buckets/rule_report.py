"""Rules that overlap or match nothing."""

from collections import Counter, defaultdict

from msgspec import Struct

from triage.buckets.board import Board
from triage.text import plural


class RuleReport(Struct, frozen=True):
    """How one entry's `match` fares on a snapshot."""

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


def report_rules(board: Board) -> list[RuleReport]:
    """In the file's order. A split takes from its parent on purpose: that is no overlap."""
    descriptions: dict[str, list[str]] = defaultdict(list)
    for rule in board.issue_map.rules:
        descriptions[rule.entry].append(rule.description)
    takes: Counter[str] = Counter()
    matches: Counter[str] = Counter()
    lost: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for case, failure in board.failures.items() if descriptions else ():
        route = dict(board.sorter.route(failure))
        matching: set[str] = set()
        for inside in (None, *route):
            rivals = list(dict.fromkeys(r.entry for r in board.sorter.candidates(failure, inside)))
            matching.update(rivals)
            for name in rivals:
                if name not in route:
                    lost[name][rivals[0]].append(case)
        matches.update(matching)
        takes.update(matching & route.keys())
    return [
        RuleReport(name, " or ".join(parts), matches[name], takes[name], dict(lost[name]))
        for name, parts in descriptions.items()
    ]
