"""Filters as people type them: `stage:compile owner:none op:Resize mode=cubic resnet`."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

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


def select(buckets: Sequence[Bucket], terms: Iterable[Term], *, typing: bool = False) -> Selection:
    """The buckets that pass every term, each with those of its failures that do.

    With `typing`, a value that nothing has is taken as the start of one.
    """
    selection: Selection = [(bucket, bucket.failures) for bucket in buckets]
    for term in terms:
        narrow = _narrower(term, buckets, typing)
        selection = [(b, kept) for b, failures in selection if (kept := narrow(b, failures))]
    return selection


def _narrower(
    term: Term, buckets: Sequence[Bucket], typing: bool
) -> Callable[[Bucket, Sequence[Failure]], Sequence[Failure]]:
    negated = term.negated
    if term.field in _BUCKET_FIELDS:
        of_bucket = _BUCKET_FIELDS[term.field]
        known = {value for bucket in buckets for value in of_bucket(bucket) or [""]}
        accepted = _accepted(term, known, typing)
        return lambda b, kept: kept if accepted.isdisjoint(of_bucket(b) or [""]) == negated else ()
    if term.field in _FAILURE_FIELDS:
        of_failure = _FAILURE_FIELDS[term.field]
        known = {value for b in buckets for f in b.failures for value in of_failure(f)}
        accepted = _accepted(term, known, typing)
        return lambda _, kept: [f for f in kept if accepted.isdisjoint(of_failure(f)) == negated]
    if term.field:
        name, wanted = term.field[1:], term.values[0]
        return lambda _, kept: [
            f for f in kept if same_value(facet_value(f, name), wanted) != negated
        ]
    word = term.values[0].casefold()

    def by_word(bucket: Bucket, kept: Sequence[Failure]) -> Sequence[Failure]:
        about = "\n".join((bucket.id, bucket.title, bucket.note, *bucket.owners))
        if word in about.casefold():
            return () if negated else kept
        return [f for f in kept if (word in f.result.case.casefold()) != negated]

    return by_word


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
