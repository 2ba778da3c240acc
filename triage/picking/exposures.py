"""The faults that a case would show. Each is a guess at what a change may break, with a weight.

A fault breaks every case that has one thing in common: an op, a use of it, or, where the models
are unknown, a family of names or a shared past. The weights are relative chances.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from runner.reach import MAX_DEPTH, depth
from runner.results import Result
from triage.buckets.uses import describe_use, uses_of
from triage.picking.candidates import Candidate, Flip

_MENDED, _TRIGGER = 4.0, 2.0
_FLIP, _SAME_PAST = 2.0, 2.0
_HALF_LIFE = 30  # Runs.
_OP, _OP_ON_TYPE, _USE, _TYPE = 1.0, 0.3, 0.3, 1.0
_NEW, _ITS_OWN = 1.0, 0.05
_FAMILY, _SUBFAMILY = 1.0, 0.25
_FAMILY_DEPTH = 3
_MANY_FAMILIES = 20  # A start that so many words follow, such as `test`, is itself no family.
_WORD, _WORDS = re.compile(r"[^\W\d_]+"), 12
_NAMES_BESIDE_OPS = 0.25  # Names stand in for models, so they add little to them.
_FAILING = 0.3  # A known failure can only regress by stopping sooner, and importers seldom break.
_INCONCLUSIVE = 0.5
_HARDLY = 0.001
_Words = tuple[str, ...]


class Exposure(NamedTuple):
    fault: object  # Equal for the cases that would break together.
    weight: float
    why: str


def exposures(cases: Sequence[Candidate]) -> Iterator[list[Exposure]]:
    """Those of each case, in the same order."""
    has_models = any(case.last and case.last.model for case in cases)
    families = _families([case.name for case in cases], _NAMES_BESIDE_OPS if has_models else 1)
    has_history = any(case.last for case in cases)
    for case, family in zip(cases, families, strict=True):
        new = has_history and not case.last
        own = Exposure(case.name, _NEW if new else _ITS_OWN, "is new" if new else "")
        # What broke a case that is still failing can't break it again.
        past = () if case.last and case.last.status == "fail" else _of_past(case.flips)
        model = _of_model(case.last) if case.last else ()
        yield [*_of_causes(case), *past, *model, own, *family]


def sensitivity(case: Candidate) -> float:
    """The chance that a fault to which it is exposed shows as a regression."""
    last = case.last
    if last and last.status == "skip" and not depth(last):
        return 0.0
    if last is None or last.status == "pass":
        return _INCONCLUSIVE if last and last.inconclusive else 1.0
    return max(_FAILING * (depth(last) / MAX_DEPTH) ** 2, _HARDLY)


def _of_causes(case: Candidate) -> Iterator[Exposure]:
    for cause in case.mended:
        yield Exposure(("mended", cause.id), _MENDED, f"once failed on {cause.title}")
    for cause in case.triggers:
        why = f"has the trigger of a cause that was fixed: {cause.title}"
        yield Exposure(("trigger", cause.id), _TRIGGER, why)


def _of_past(flips: tuple[Flip, ...]) -> Iterator[Exposure]:
    if not flips:
        return
    for flip in flips:
        verb = "stopped failing" if flip.fixed else "began to fail"
        why = f"{verb}{f' at {flip.stage}' if flip.stage else ''} in {flip.snapshot}"
        yield Exposure(flip, _FLIP * 0.5 ** (flip.runs_ago / _HALF_LIFE) / len(flips), why)
    yield Exposure(flips, _SAME_PAST * 0.5 ** (flips[-1].runs_ago / _HALF_LIFE), why)


def _of_model(result: Result) -> Iterator[Exposure]:
    if not result.model:
        return
    uses = uses_of(result)
    # Types are those of the model's inputs and outputs, so of a few of its ops.
    on_type = _OP_ON_TYPE / max(len(uses), 1)
    types = [*result.model.dtypes, *(["dynamic shapes"] if result.model.dynamic else [])]
    for kind in types:
        yield Exposure(("type", kind), _TYPE, f"covers {kind}")
    for op, nodes in uses.items():
        yield Exposure(("op", op), _OP, f"covers {op}")
        for kind in types:
            yield Exposure(("op", op, kind), on_type, f"covers {op} in a model with {kind}")
        for condition in sorted(frozenset().union(*nodes)):
            yield Exposure(("use", op, condition), _USE, f"covers {describe_use(op, condition)}")


def _families(names: Sequence[str], scale: float) -> Iterator[Iterator[Exposure]]:
    """Names that begin alike are usually variants of one model. Numbers are sizes and versions."""
    worded = [tuple(word.casefold() for word in _WORD.findall(name)[:_WORDS]) for name in names]
    sizes = Counter(words[:n] for words in worded for n in range(1, len(words) + 1))
    branches = Counter(start[:-1] for start in sizes)

    def is_boilerplate(start: _Words) -> bool:
        return branches[start] >= _MANY_FAMILIES or sizes[start] == len(names)

    def of(name: str, words: _Words) -> Iterator[Exposure]:
        skipped = max((n for n in range(1, len(words)) if is_boilerplate(words[:n])), default=0)
        why = "has a name like no other"
        if (size := sizes[words[: skipped + 1]]) > 1:
            end = list(_WORD.finditer(name))[skipped].end()
            why = f"stands for {size:,} cases named like {name[:end]}*"
        for level in range(_FAMILY_DEPTH):
            start = words[: skipped + level + 1]
            tie_break = 1 + sizes[start] / len(names) / 100
            weight = scale * _FAMILY * _SUBFAMILY**level * tie_break
            yield Exposure(("name", start, level), weight, why)

    return map(of, names, worded)
