"""A diff, or the gate's verdict on one, as lines for a terminal or a CI log."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from runner.reach import is_bare
from runner.signals import describe_exit
from triage.buckets import Failure
from triage.buckets.board import snapshot_state
from triage.buckets.error_excerpt import error_excerpt
from triage.history.baseline import Loss
from triage.history.cases import FATES, CaseChange, PlacedResult
from triage.history.diff import BucketChange, Diff
from triage.history.figures.measures import count_on_other_machines
from triage.history.figures.phrases import shift_lines, shift_sections
from triage.history.gate import GateVerdict
from triage.snapshots import Snapshot
from triage.text import one_line, plural, printable, some

_NAMES_SHOWN = 8
_ERROR_LINES = 4
_ERROR_WIDTH = 300
_MOVES = {"earlier": "Moved earlier", "later": "Moved later", None: "Moved to another error"}
_SECTIONS = (
    "Regressed",
    "Moved earlier",
    "Not run",
    _MOVES[None],
    "Moved later",
    "Flaky",
    "Rejudged",
    "Fixed",
    "Added",
)
_PAST = {"passed", "got-further"}
_FATES = {"same-stage": "in another bucket at the same stage"}

K = TypeVar("K")
V = TypeVar("V")


def diff_lines(diff: Diff, *, full: bool = False) -> Iterator[str]:
    """Unless `full`, long lists of cases are cut short."""
    limit = len(diff.old.results) + len(diff.new.results) if full else _NAMES_SHOWN
    yield from _overview(diff)
    yield from _case_sections(diff.cases, limit)
    yield from shift_sections(diff.shifts, limit)
    rejudged = {change.case for change in diff.of("rejudged")}
    if diff.buckets:
        yield from ("", f"Buckets ({len(diff.buckets):,})")
    for change in diff.buckets:
        yield from _bucket_lines(change, limit, rejudged)


def verdict_lines(verdict: GateVerdict) -> Iterator[str]:
    """What blocks comes last and whole, since a CI log opens at its end."""
    diff = verdict.diff
    yield from _overview(diff)
    yield from _case_sections(verdict.allowed, _NAMES_SHOWN)
    yield from shift_sections(verdict.allowed_shifts, _NAMES_SHOWN)
    if verdict.slowdowns:
        yield from ("", "FAIL: Slower or larger")
    for shift in verdict.slowdowns:
        yield from shift_lines(shift, len(shift.moves))
    for heading, groups in _sections(verdict.blocking):
        yield from ("", f"FAIL: {heading}")
        for description, changes in groups:
            yield f"  {description}"
            for change in changes:
                # Nothing foreign starts a line, where GitHub Actions would take `::` for a command.
                yield f"    - {one_line(change.case)}"
                yield from (f"      | {line}" for line in _error(change.new, change is changes[0]))
    yield ""
    if verdict.passed:
        failures = sum(result.status == "fail" for result in diff.new.results.values())
        nothing = "nothing that it gates on" if any(s.worse for s in diff.shifts) else "nothing"
        yield (
            f"Check passed: {nothing} is worse than in {one_line(diff.old.id)} "
            f"({plural(len(diff.new.results), 'case')}, {failures:,} failing)."
        )
    elif diff.new.damage:
        yield one_line(f"Check failed: {diff.new.damage}.")
    else:
        slower = {move.case for shift in verdict.slowdowns for move in shift.moves}
        count = len(slower | {c.case for c in verdict.blocking})
        worse = count and f"{plural(count, 'case is', 'cases are')} worse than in {diff.old.id}"
        reasons = ", and ".join(reason for reason in (worse, verdict.shortfall) if reason)
        yield one_line(f"Check failed: {reasons}.")


def outage_notice(loss: Loss) -> str:
    return (
        f"{loss.kind.capitalize()}: {loss}. This is probably an environment fault; check the "
        "machine before filing anything. If it is the new normal, say so: triage check --accept"
    )


def _overview(diff: Diff) -> Iterator[str]:
    yield f"{_name(diff.old)} → {_name(diff.new)}"
    if not diff.old.info.unlisted:  # A list of expected failures has no tools, target or flags.
        yield from (f"  {one_line(str(difference))}" for difference in diff.differences)
    if not diff.differences and diff.new.info.tools:
        yield "  same tool versions and flags"
    counts = [f"{count:,} {change.replace('-', ' ')}" for change, count in diff.counts.items()]
    yield f"  {', '.join(counts) or ('no verdict changed' if diff.shifts else 'no case changed')}"
    if moved := count_on_other_machines(diff.old, diff.new):
        yield f"  {plural(moved, 'case')} ran on another kind of machine, so times don't compare"
    if by_stage := _count_half_bare(diff):
        yield f"  {plural(by_stage, 'failure')} with error text on one side only, compared by stage"
    if diff.old.damage:
        yield f"  {one_line(diff.old.id)} is damaged, so a case that seems added may have regressed"
    if diff.loss.outage:
        yield from ("", outage_notice(diff.loss))


def _count_half_bare(diff: Diff) -> int:
    """They change bucket without changing, which would otherwise be a puzzle."""
    pairs = ((old, diff.new.results.get(case)) for case, old in diff.old.results.items())
    return sum(
        old.status == new.status == "fail" and is_bare(old) != is_bare(new)
        for old, new in pairs
        if new
    )


def _name(snapshot: Snapshot) -> str:
    return one_line(snapshot.id) + ("" if snapshot.whole else f" ({snapshot_state(snapshot)})")


def _case_sections(changes: list[CaseChange], limit: int) -> Iterator[str]:
    for heading, groups in _sections(changes):
        yield from ("", heading)
        # A suite that grows brings every known bucket with it, which would bury the news.
        shown = limit if heading.startswith("Added") else len(groups)
        for description, members in groups[:shown]:
            yield f"  {description}"
            yield f"    {len(members):,}: {_names([change.case for change in members], limit)}"
        if rest := sum(len(members) for _, members in groups[shown:]):
            yield f"  and {rest:,} more, which `triage diff --full` lists"


def _sections(
    changes: list[CaseChange],
) -> Iterator[tuple[str, list[tuple[str, list[CaseChange]]]]]:
    """Each kind of change, with its cases grouped by what happened; largest group first."""
    by_heading = _grouped((_heading(change), change) for change in changes)
    for heading in sorted(by_heading, key=_SECTIONS.index):
        groups = _grouped((_describe(change), change) for change in by_heading[heading])
        largest_first = sorted(groups.items(), key=lambda group: -len(group[1]))
        yield f"{heading} ({len(by_heading[heading]):,})", largest_first


def _heading(change: CaseChange) -> str:
    if change.change == "moved":
        return _MOVES[change.direction]
    return change.change.replace("-", " ").capitalize()


def _describe(change: CaseChange) -> str:
    old, new = _outcome(change.old), _outcome(change.new)
    text = new if old == new else f"{old} → {new}"
    return one_line(f"{text} ({change.note})" if change.note else text)


def _outcome(outcome: PlacedResult | None) -> str:
    if outcome is None:
        return "no result"
    result = outcome.result
    if result.status == "fail":
        return f"[{result.stage}] {outcome.title}" if result.stage else f"[fail] {outcome.title}"
    return f"{result.status} ({result.reason})" if result.reason else result.status


def _bucket_lines(change: BucketChange, limit: int, rejudged: set[str]) -> Iterator[str]:
    bucket = change.bucket
    counts = f"{change.old_count:>5,} → {change.new_count:<5,}"
    owners = f"  owner: {', '.join(bucket.owners)}" if bucket.owners else ""
    yield one_line(
        f"  {change.change.replace('-', ' '):<9} {counts} {bucket.title}  ({bucket.id}){owners}"
    )
    indent = " " * 26
    if change.last_seen:
        yield f"{indent}last seen in {one_line(change.last_seen)}"
    if by_the_test := len(rejudged & {*change.fates, *change.joined}):
        yield f"{indent}{by_the_test:,} rejudged, with other inputs or another tolerance"
    elif change.change == "gone" and not change.fixed and set(change.fates.values()) <= _PAST:
        yield f"{indent}not fixed: cases that left it earlier have not got past it"
    if change.change == "shrunk" and not change.new_count:
        yield f"{indent}not gone: other buckets list cases that still fail in this way"
    if change.change == "gone":
        by_fate = _grouped((fate, case) for case, fate in change.fates.items())
        for fate in sorted(by_fate, key=FATES.index):
            words = _FATES.get(fate, fate.replace("-", " "))
            yield f"{indent}{len(by_fate[fate]):,} {words}: {_names(by_fate[fate], limit)}"


def _error(outcome: PlacedResult | None, with_context: bool) -> list[str]:
    """The causal line, and the lines after it if asked."""
    if outcome is None or outcome.signature is None or is_bare(outcome.result):
        return []
    result, signature = outcome.result, outcome.signature
    lines = [signature.message]
    if signature.line is not None:
        excerpt = error_excerpt(Failure(result, signature), 0, (_ERROR_LINES - 1) * with_context)
        lines += [line.text for line in excerpt.lines if not line.is_cause]
    if not signature.message and result.exit_code is not None:
        lines[0] = describe_exit(result.exit_code)
    lines = printable("\n".join(lines)).split("\n")
    return [_clip(line.rstrip()) for line in lines if line.strip()]


def _clip(line: str) -> str:
    return line if len(line) <= _ERROR_WIDTH else f"{line[: _ERROR_WIDTH - 1]}…"


def _names(cases: list[str], limit: int) -> str:
    return one_line(some(cases, limit))


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups: dict[K, list[V]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups
