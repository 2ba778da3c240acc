"""How many cases got through each stage."""

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from runner.results import STAGES, Result, Stage


class Funnel(Struct, frozen=True):
    total: int
    passed: dict[Stage, int]  # Only the stages that some case reached, in pipeline order.
    failed: dict[Stage, int]  # Has the same keys.
    passes: int
    failures: int
    skips: int

    def steps(self) -> list[tuple[str, int]]:
        """What is worth showing between the total and the end, then `pass`.

        Stages that are the harness's own appear only when something failed there, and getting
        through `compare` is passing.
        """
        shown: list[tuple[str, int]] = [
            (stage, count)
            for stage, count in self.passed.items()
            if stage != "compare" and (stage not in ("setup", "reference") or self.failed[stage])
        ]
        return [*shown, ("pass", self.passes)]

    def __str__(self) -> str:
        return " → ".join([str(self.total), *(f"{name} {count}" for name, count in self.steps())])


def funnel(results: Iterable[Result]) -> Funnel:
    """Counts come from each result's own `passed`, since harnesses order stages differently."""
    statuses: Counter[str] = Counter()
    passed: Counter[Stage] = Counter()
    failed: Counter[Stage | None] = Counter()
    for result in results:
        statuses[result.status] += 1
        passed.update(set(result.passed))
        if result.status == "fail":
            failed[result.stage] += 1
    reached = [stage for stage in STAGES if passed[stage] or failed[stage]]
    return Funnel(
        total=statuses.total(),
        passed={stage: passed[stage] for stage in reached},
        failed={stage: failed[stage] for stage in reached},
        passes=statuses["pass"],
        failures=statuses["fail"],
        skips=statuses["skip"],
    )
