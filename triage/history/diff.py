"""What changed between two snapshots, by case and by bucket."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from runner.reach import direction, is_fixed
from runner.results import Result
from triage.buckets import Bucket, regroup
from triage.buckets.learning import failures_of
from triage.buckets.regrouping import Regrouping
from triage.findings.lookup import Findings
from triage.history import flakes
from triage.history.baseline import Loss
from triage.history.cases import CHANGES, CaseChange, Change, Fate, PlacedResult, case_change, fate
from triage.history.figures.shifts import Shift
from triage.history.flakes import Mark
from triage.history.setup_differences import Difference, differences
from triage.issue_map import IssueMap
from triage.snapshots import Snapshot

Trend = Literal["new", "came-back", "grown", "changed", "shrunk", "gone"]
TRENDS: tuple[Trend, ...] = get_args(Trend)  # `changed`: as many members, but other ones.


@dataclass(frozen=True)
class Earlier:
    """What the runs before the newer snapshot showed; see `Index.earlier`."""

    recent: Callable[[str], list[Mark]] = lambda case: []  # A case's outcomes, oldest first.
    last_seen: Mapping[str, str] = field(default_factory=dict)  # Bucket id to snapshot id.
    last_run: str | None = None  # The snapshot that `recent` ends with.


@dataclass(frozen=True)
class BucketChange:
    bucket: Bucket  # As it is now or, if it is gone, as it was.
    change: Trend
    old_count: int
    new_count: int
    joined: tuple[str, ...]
    fates: dict[str, Fate]  # Of each case that left.
    last_seen: str | None  # For one that came back.
    fixed: bool  # It is gone because every member ran and got past it.

    @property
    def delta(self) -> int:
        return self.new_count - self.old_count

    def lasting(self) -> "BucketChange":
        """Given that other buckets still list its failure."""
        return replace(self, change="shrunk", fixed=False) if self.change == "gone" else self


@dataclass(frozen=True)
class Diff:
    old: Snapshot
    new: Snapshot
    cases: list[CaseChange]  # Most urgent first; unchanged cases are left out.
    buckets: list[BucketChange]  # Likewise.
    differences: list[Difference]  # In tool versions, flags and other settings.
    loss: Loss = field(default_factory=Loss)  # See `Index.loss`.
    shifts: Sequence[Shift] = ()  # Like the next, only from `Index.with_shifts`.
    too_soon: Sequence[str] = ()  # The measures with too few runs to show a step.

    @property
    def counts(self) -> dict[Change, int]:
        found = Counter(case.change for case in self.cases)
        return {change: found[change] for change in CHANGES if found[change]}

    def of(self, change: Change) -> list[CaseChange]:
        return [case for case in self.cases if case.change == change]


def compare(
    old: Snapshot, new: Snapshot, issue_map: IssueMap, earlier: Earlier | None = None
) -> Diff:
    """Without `earlier` no bucket "came back", and only retries can show a flake."""
    earlier = earlier or Earlier()
    findings = Findings.beside(new)
    old_buckets, new_buckets = (regroup(failures_of(s, findings), issue_map) for s in (old, new))
    before, after = _outcomes(old, old_buckets), _outcomes(new, new_buckets)
    unlike = differences(old.info, new.info)
    if new.info.picked:
        # The others were left out on purpose, and there may be thousands.
        before = {case: was for case, was in before.items() if case in after}
    cases = _case_changes(before, after, CaseJudge.between(old, new, earlier))
    rejudged = {change.case for change in cases if change.change == "rejudged"}
    buckets = [
        replace(change, fixed=False) if rejudged & change.fates.keys() else change
        for change in _bucket_changes(old_buckets, new_buckets, new, earlier, issue_map)
    ]
    return Diff(old, new, cases, buckets, unlike)


def _outcomes(snapshot: Snapshot, buckets: list[Bucket]) -> dict[str, PlacedResult]:
    failures = {
        failure.result.case: PlacedResult(
            failure.result,
            failure.signature,
            bucket.id,
            bucket.title,
            failure.cause.id if failure.cause else "",
        )
        for bucket in buckets
        for failure in bucket.failures
    }
    return {case: failures.get(case) or PlacedResult(r) for case, r in snapshot.results.items()}


@dataclass(frozen=True)
class CaseJudge:
    """What became of each case between two runs, of which the newer may still be going."""

    earlier: Earlier
    consecutive: bool
    same_setup: bool

    @classmethod
    def between(cls, old: Snapshot, new: Snapshot, earlier: Earlier) -> "CaseJudge":
        unlike = differences(old.info, new.info)
        same_setup = all(difference.name in ("suite", "config") for difference in unlike)
        return cls(earlier, earlier.last_run == old.id, same_setup)

    def fails_as_expected(self, old: Result, new: Result) -> bool:
        """True only where `change` can find no regression, whatever the signatures are."""
        if old.status != "fail" or direction(old, new) == "earlier":
            return False
        recent = self.earlier.recent(new.case)
        return not (recent and flakes.excused(recent))

    def change(
        self, case: str, old: PlacedResult | None, new: PlacedResult | None
    ) -> CaseChange | None:
        failed = (old and old.signature) or (new and new.signature)
        recent = self.earlier.recent(case) if failed else []
        if self.consecutive and old and new and flakes.unmasked([*recent, new.mark]):
            # `old` makes it look like a known failure, and so would every snapshot from now on.
            note = "taken for a flake before, but it has not recovered"
            return CaseChange(case, "regressed", old, new, note=note)
        return case_change(case, old, new, recent, self.same_setup)


def _case_changes(
    before: dict[str, PlacedResult], after: dict[str, PlacedResult], judge: CaseJudge
) -> list[CaseChange]:
    changes = (judge.change(case, before.get(case), after.get(case)) for case in before | after)
    return sorted(filter(None, changes), key=lambda c: (CHANGES.index(c.change), c.case))


def _bucket_changes(
    old_buckets: list[Bucket],
    new_buckets: list[Bucket],
    new: Snapshot,
    earlier: Earlier,
    issue_map: IssueMap,
) -> list[BucketChange]:
    before, after = ({b.id: b for b in buckets} for buckets in (old_buckets, new_buckets))
    regrouping = Regrouping.between(old_buckets, new_buckets, issue_map)
    members: dict[str, dict[str, Result]] = defaultdict(dict)
    for result in (result for bucket in old_buckets for result in bucket.results):
        members[regrouping.earlier[result.case]][result.case] = result
    changes = []
    for name, bucket in (before | after).items():
        was, now = members[name], set(after[name].cases if name in after else ())
        if was.keys() == now:
            continue
        last_seen = None if name in regrouping.known else earlier.last_seen.get(name)
        fates = {case: fate(was[case], new.results.get(case)) for case in sorted(was.keys() - now)}
        trend = "came-back" if last_seen else _trend(len(was), len(now), name in regrouping.known)
        joined = tuple(sorted(now - was.keys()))
        fixed = not now and is_fixed((old, new.results.get(case)) for case, old in was.items())
        change = BucketChange(bucket, trend, len(was), len(now), joined, fates, last_seen, fixed)
        changes.append(change.lasting() if name in regrouping.lasting else change)
    return sorted(changes, key=lambda c: (TRENDS.index(c.change), -abs(c.delta), c.bucket.id))


def _trend(old_count: int, new_count: int, known: bool) -> Trend:
    if not known or not new_count:
        return "new" if new_count else "gone"
    if old_count == new_count:
        return "changed"
    return "grown" if new_count > old_count else "shrunk"
