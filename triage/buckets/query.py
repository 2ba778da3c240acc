"""Filters as people type them: `stage:compile owner:none op:Resize mode=cubic resnet`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain

from triage.buckets.bucket import Bucket, Failure
from triage.buckets.sorter import facet_value, same_value
from triage.issue_map.rules import op_key

Selection = list[tuple[Bucket, Sequence[Failure]]]

_BUCKET_FIELDS: dict[str, Callable[[Bucket], Iterable[str]]] = {
    "layer": lambda b: [b.layer],
    "owner": lambda b: b.owners,
    "issue": lambda b: [name for r in b.issues for name in (str(r), str(r.number), r.repo)],
    "is": lambda b: [flag for flag in ("muted", "weak", "mixed") if getattr(b, flag)],
}
_FAILURE_FIELDS: dict[str, Callable[[Failure], Iterable[str]]] = {
    "stage": lambda f: (f.stage,),
    "op": lambda f: [op_key(op) for op in f.ops if op] or [""],
    "case": lambda f: (f.result.case,),
}
FIELDS = (*_FAILURE_FIELDS, *_BUCKET_FIELDS)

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


def asks_for_muted(terms: Iterable[Term]) -> bool:
    """Lists leave muted buckets out, unless the filter is about them."""
    return any(term.field == "is" and "muted" in term.values for term in terms)


class Selector:
    """Filters some buckets again and again, redoing only the terms that changed.

    With `typing`, a value that nothing has is taken as the start of one.
    """

    def __init__(self, buckets: Sequence[Bucket], *, typing: bool = False) -> None:
        self.buckets = buckets
        self._typing = typing
        self._known: dict[str, set[str]] = {}
        self._steps: list[tuple[Term, Selection]] = []

    def select(self, terms: Sequence[Term]) -> Selection:
        """The buckets that pass every term, each with those of its failures that do."""
        selection: Selection = [(bucket, bucket.failures) for bucket in self.buckets]
        for index, term in enumerate(terms):
            if index >= len(self._steps) or self._steps[index][0] != term:
                narrow = self._narrower(term)
                found = [(b, kept) for b, failures in selection if (kept := narrow(b, failures))]
                self._steps[index:] = [(term, found)]
            selection = self._steps[index][1]
        return list(selection)

    def _narrower(self, term: Term) -> Callable[[Bucket, Sequence[Failure]], Sequence[Failure]]:
        negated = term.negated
        if not term.field:
            return partial(_by_word, term.values[0].casefold(), negated)
        if term.field.startswith("="):
            name, wanted = term.field[1:], term.values[0]
            return lambda _, kept: [
                f for f in kept if same_value(facet_value(f, name), wanted) != negated
            ]
        lacks = _accepted(term, self._values_of(term.field), self._typing).isdisjoint
        if of_bucket := _BUCKET_FIELDS.get(term.field):
            return lambda b, kept: kept if lacks(of_bucket(b) or [""]) == negated else ()
        of_failure = _FAILURE_FIELDS[term.field]
        return lambda _, kept: [f for f in kept if lacks(of_failure(f)) == negated]

    def _values_of(self, field: str) -> set[str]:
        if field not in self._known:
            if field in _BUCKET_FIELDS:
                values = (_BUCKET_FIELDS[field](bucket) or [""] for bucket in self.buckets)
            else:
                values = (_FAILURE_FIELDS[field](f) for b in self.buckets for f in b.failures)
            self._known[field] = set(chain.from_iterable(values))
        return self._known[field]


def _by_word(
    word: str, negated: bool, bucket: Bucket, kept: Sequence[Failure]
) -> Sequence[Failure]:
    if word in "\n".join((bucket.id, bucket.title, bucket.note, *bucket.owners)).casefold():
        return () if negated else kept
    return [failure for failure in kept if (word in failure.result.case.casefold()) != negated]


def _accepted(term: Term, known: set[str], typing: bool) -> set[str]:
    """The known values that a term asks for. The empty one stands for having none."""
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
