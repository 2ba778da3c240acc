"""Filters as people type them: `stage:compile owner:none op:Resize mode=cubic resnet`."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache, partial
from itertools import chain, compress
from typing import get_args

from runner.results import Result
from triage.buckets.bucket import Bucket, Certainty, Failure
from triage.buckets.facets import short_name
from triage.buckets.sorter import facet_value, same_value
from triage.issue_map.rules import op_key

Filtered = list[tuple[Bucket, Sequence[Failure]]]
_Narrower = Callable[[Bucket, Sequence[Failure]], Sequence[Failure] | None]  # None drops it.

_MARKS = ("muted", "weak", "mixed")
OWN_FLAGS = (*_MARKS, *filter(None, get_args(Certainty)))
_BUCKET_FIELDS: dict[str, Callable[[Bucket], Iterable[str]]] = {
    "layer": lambda b: [b.layer],
    "owner": lambda b: b.owners,
    "priority": lambda b: [b.priority],
    "issue": lambda b: [name for r in b.issues for name in (str(r), str(r.number), r.repo)],
    "is": lambda b: [*(mark for mark in _MARKS if getattr(b, mark)), *filter(None, [b.certainty])],
}
_RESULT_FIELDS: dict[str, Callable[[Result], str]] = {
    "stage": lambda r: r.stage or ("setup" if r.status == "fail" else ""),
    "case": lambda r: r.case,
    "status": lambda r: r.status,
}
FIELDS = ("stage", "layer", "op", "owner", "issue", "is", "case", "status", "cause", "priority")
_MOST_COMPLETIONS = 50
_PREPARED_FACETS = 12

_TERM = re.compile(
    rf"""(?P<negated>[-!](?=[^\s-]))?
    (?:(?P<field>{"|".join(FIELDS)}):|(?P<facet>[a-z][\w.]*)=)?
    (?:"(?P<quoted>[^"]*)"?|(?P<plain>\S*))""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Term:
    field: str  # One of FIELDS, `=NAME` for a facet, or empty for a plain word.
    values: tuple[str, ...]  # Any of them will do.
    negated: bool = False


def parse_query(text: str) -> list[Term]:
    """Never fails, since it reads filters that are half typed."""
    terms = []
    for found in _TERM.finditer(text):
        field = f"={found['facet']}" if found["facet"] else (found["field"] or "").lower()
        value = found["quoted"] or found["plain"] or ""
        values = value.split(",") if found["field"] and found["plain"] else [value]
        if any(values):
            terms.append(Term(field, tuple(filter(None, values)), bool(found["negated"])))
    return terms


def is_filter(text: str) -> bool:
    """Whether it has a `FIELD:VALUE`, which no name of a bucket does."""
    return any(term.field in FIELDS for term in parse_query(text))


def asks_for_muted(terms: Iterable[Term]) -> bool:
    """Lists leave muted buckets out, unless the filter is about them."""
    return any(term.field == "is" and "muted" in term.values for term in terms)


def asks_for_inbox(terms: Iterable[Term]) -> bool:
    """Whether the filter needs the flags that only history and issue states can give."""
    return any(term.field == "is" and set(term.values) - set(OWN_FLAGS) for term in terms)


class Selector:
    """Filters some buckets again and again, redoing only the terms that changed.

    With `typing`, a value that nothing has is taken as the start of one. `flags` gives further
    values of `is:`, by bucket id.
    """

    def __init__(
        self,
        buckets: Sequence[Bucket],
        *,
        typing: bool = False,
        flags: Mapping[str, Collection[str]] | None = None,
    ) -> None:
        self.buckets = buckets
        self._typing = typing
        self._flags = flags or {}
        self._columns: dict[str, dict[int, tuple[str, ...]]] = {}
        self._known: dict[str, set[str]] = {}
        self._completed: dict[str, list[str]] = {}
        self._steps: list[tuple[Term, Filtered]] = []
        self._other_steps: list[tuple[Term, Sequence[Result], Sequence[Result]]] = []  # In and out.
        self._other_names: tuple[Sequence[Result], list[str]] = (), []

    def prepare(self) -> None:
        """Work out now, on any thread, what the first letters of a filter would wait for."""
        _ = self._texts, self._facet_names
        for field in ("stage", "owner", "op"):
            self._values_of(field)
        _ = self._op_names
        for name in self._facet_names[:_PREPARED_FACETS]:
            self._values_of(f"={name}")

    def select(self, terms: Sequence[Term]) -> Filtered:
        """The buckets that pass every term, each with those of its failures that do."""
        selection: Filtered = [(bucket, bucket.failures) for bucket in self.buckets]
        for index, term in enumerate(terms):
            if index >= len(self._steps) or self._steps[index][0] != term:
                narrow = self._narrower(term)
                found = [(b, kept) for b, f in selection if (kept := narrow(b, f)) is not None]
                self._steps[index:] = [(term, found)]
            selection = self._steps[index][1]
        return list(selection)

    def select_others(self, results: Sequence[Result], terms: Sequence[Term]) -> Sequence[Result]:
        """Likewise for passes and skips, which have no bucket, layer or facets."""
        for index, term in enumerate(terms):
            done = self._other_steps[index : index + 1]
            if not done or done[0][0] != term or done[0][1] is not results:
                self._other_steps[index:] = [(term, results, self._narrow_others(results, term))]
            results = self._other_steps[index][2]
        return results

    def _narrow_others(self, results: Sequence[Result], term: Term) -> Sequence[Result]:
        negated = term.negated
        if not term.field:
            if self._other_names[0] is not results:
                self._other_names = results, [result.case.casefold() for result in results]
            word = term.values[0].casefold()
            return list(compress(results, [(word in n) != negated for n in self._other_names[1]]))
        if value_of := _RESULT_FIELDS.get(term.field):
            known = set(map(value_of, results)) | self._values_of(term.field)
            accepted = _accepted(term, known, self._typing)
            return [r for r in results if (value_of(r) in accepted) != negated]
        return results if negated else ()

    def completions(self, word: str) -> list[str]:
        """The ways to finish a term that is being typed."""
        if word not in self._completed:
            self._completed[word] = self._complete(word)
        return self._completed[word]

    def _complete(self, word: str) -> list[str]:
        found = re.fullmatch(r"([-!]?)(?:([\w.]+)([:=])((?:[^,]*,)*))?(.*)", word, re.DOTALL)
        assert found
        sign, name, mark, earlier, start = (part or "" for part in found.groups())
        field = f"={name}" if mark == "=" else name.lower()
        if not mark:
            options = [*(f"{field}:" for field in FIELDS), *(f"{f}=" for f in self._facet_names)]
        elif field == "status":
            options = ["fail", "pass", "skip"]
        elif mark == "=" or field in FIELDS:
            values = self._values_of(field)
            if field == "op":
                start, values = op_key(start), {self._op_names.get(v, v) for v in values}
            options = [f'"{v}"' if " " in v else v or "none" for v in values]
            options = [v for v in options if v != "none" or mark == ":"]
        else:
            return []
        start = start.casefold()
        fitting = [option for option in options if option.casefold().startswith(start)]
        fitting = sorted(fitting, key=str.casefold) if mark else fitting
        return [f"{sign}{name}{mark}{earlier}{option}" for option in fitting[:_MOST_COMPLETIONS]]

    @cached_property
    def _facet_names(self) -> list[str]:
        names = {name for b in self.buckets for f in b.failures[:20] for name in f.facets}
        return sorted(set(map(short_name, names)) - {"op", "cause"})

    @cached_property
    def _op_names(self) -> dict[str, str]:
        """As people write them: `Resize`, for the key `resize`."""
        pairs = {f.ops for bucket in self.buckets for f in bucket.failures}
        return {op_key(op): op.removeprefix("onnx.") for ops in pairs for op in ops}

    def _narrower(self, term: Term) -> _Narrower:
        negated, field = term.negated, term.field
        if not field:
            return partial(self._by_word, term.values[0].casefold(), negated)
        lacks = _accepted(term, self._values_of(field), self._typing).isdisjoint
        column = self._column(field)
        if field in _BUCKET_FIELDS:
            return lambda b, kept: kept if lacks(column[id(b)]) == negated else None
        return lambda _, kept: _left(kept, [f for f in kept if lacks(column[id(f)]) == negated])

    def _by_word(
        self, word: str, negated: bool, bucket: Bucket, kept: Sequence[Failure]
    ) -> Sequence[Failure] | None:
        about, all_names, names = self._texts[id(bucket)]
        if word in about:
            return None if negated else kept
        if word not in all_names:
            return (kept or None) if negated else None
        if kept is not bucket.failures:
            names = [failure.result.case.casefold() for failure in kept]
        return _left(kept, list(compress(kept, [(word in name) != negated for name in names])))

    @cached_property
    def _texts(self) -> dict[int, tuple[str, str, list[str]]]:
        """By a bucket's identity: its own words, and its cases' names, joined and apart."""
        texts = {}
        for b in self.buckets:
            about, names = (b.id, b.title, b.note, *b.owners), [c.casefold() for c in b.cases]
            texts[id(b)] = "\n".join(about).casefold(), "\n".join(names), names
        return texts

    def _column(self, field: str) -> dict[int, tuple[str, ...]]:
        """The field's values, by the identity of each bucket or failure."""
        if field not in self._columns:
            failures = (failure for bucket in self.buckets for failure in bucket.failures)
            if of_bucket := _BUCKET_FIELDS.get(field):
                more = self._flags if field == "is" else {}
                found = {id(b): (*of_bucket(b), *more.get(b.id, ())) or ("",) for b in self.buckets}
            elif of_result := _RESULT_FIELDS.get(field):
                found = {id(f): (of_result(f.result),) for f in failures}
            elif field == "op":
                found = {id(f): _op_keys(f.ops) for f in failures}
            elif field == "cause":
                found = {id(f): _cause_names(f) for f in failures}
            else:
                found = {id(f): (facet_value(f, field[1:]),) for f in failures}
            self._columns[field] = found
        return self._columns[field]

    def _values_of(self, field: str) -> set[str]:
        if field not in self._known:
            self._known[field] = set(chain.from_iterable(self._column(field).values()))
        return self._known[field]


@lru_cache(maxsize=4096)
def _op_keys(ops: tuple[str, str]) -> tuple[str, ...]:
    return tuple(op_key(op) for op in ops if op) or ("",)


def _cause_names(failure: Failure) -> tuple[str, ...]:
    """The id and kind of each proved cause, be it the first or behind another."""
    return tuple(name for cause in failure.proved for name in (cause.id, cause.kind)) or ("",)


def _left(before: Sequence[Failure], after: list[Failure]) -> Sequence[Failure] | None:
    """The very same sequence if none has gone, which a list can then reuse."""
    return (before if len(after) == len(before) else after) or None


def _accepted(term: Term, known: set[str], typing: bool) -> set[str]:
    """The known values that a term asks for. The empty one stands for having none."""
    if term.field.startswith("="):
        wanted = term.values[0]
        exact = {value for value in known if same_value(value, wanted)}
        return exact or {v for v in known if typing and v.casefold().startswith(wanted.casefold())}
    accepted: set[str] = set()
    for typed in term.values:
        wanted = op_key(typed) if term.field == "op" else typed.casefold()
        wanted = wanted.lstrip("@#") if term.field in ("owner", "issue") else wanted
        if wanted == "none":
            found = {""}
        elif wanted == "any":
            found = known - {""}
        else:
            found = {value for value in known if value.casefold() == wanted}
        if not found and any(mark in wanted for mark in "*?["):
            found = {value for value in known if value and fnmatchcase(value.casefold(), wanted)}
        if not found and typing:
            found = {value for value in known if (value or "none").casefold().startswith(wanted)}
        accepted |= found
    return accepted
