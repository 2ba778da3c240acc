"""Options that had no effect, which can be known only once the models have been read."""

from collections.abc import Iterable, Iterator

from runner.case import Case
from runner.results import Result
from runner.toml_schema import did_you_mean
from triage.text import one_line, plural, some


def unused_dims(cases: Iterable[Case], results: Iterable[Result]) -> Iterator[str]:
    """A warning for each name that none of the models for which it is set has."""
    given = {case.name: case.options.dims for case in cases if case.options.dims}
    offered: dict[str, set[str]] = {}
    for result in results if given else ():
        if result.model:
            terms = {term.strip() for dim in result.model.dims for term in dim.split("+")}
            for name in given.get(result.case, ()):
                offered.setdefault(name, set()).update(terms, result.model.dims)
    for name, dims in offered.items():
        if name not in dims:
            hint = did_you_mean(name, sorted(dims))
            yield f"`dims` sets {name!r}, which is not a dimension of any model that ran{hint}"


def unapplied_opsets(cases: Iterable[Case], results: Iterable[Result]) -> Iterator[str]:
    """A warning for each reason why models kept their opset."""
    kept: dict[str, list[str]] = {}
    for result in results if any(case.options.opset for case in cases) else ():
        if result.not_upgraded:
            kept.setdefault(result.not_upgraded, []).append(result.case)
    for why, names in kept.items():
        yield f"{why} ({plural(len(names), 'case')}: {one_line(some(names))})"


def untimed_passes(cases: Iterable[Case], results: Iterable[Result]) -> Iterator[str]:
    """A warning for each reason why `--benchmark` got no time."""
    untimed: dict[str, list[str]] = {}
    for result in results:
        if result.not_timed:
            untimed.setdefault(result.not_timed, []).append(result.case)
    for why, names in untimed.items():
        yield f"{why}; see benchmark.log ({plural(len(names), 'case')}: {one_line(some(names))})"
