"""Turning "split this bucket by mode" into entries for the map."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from runner.errors import InputError
from runner.toml_schema import did_you_mean
from triage.buckets.bucket import Bucket
from triage.buckets.facets import short_name
from triage.buckets.sorter import facet_value
from triage.issue_map import Decisions, Edit, edits

MAX_PARTS = 50
_VALID_ID = re.compile(r"\w[\w.+@-]{0,119}")


def split_bucket(
    bucket: Bucket,
    taken: Iterable[str],
    *,
    facets: Sequence[str] = (),
    regex: str = "",
    cases: Sequence[str] = (),
    new_id: str = "",
    title: str = "",
) -> Edit:
    """Each of `facets` is `NAME=VALUE`, or a bare `NAME` for one new bucket per value.

    `taken` holds the ids that are in use.
    """
    pairs = [typed.partition("=") for typed in facets]
    fixed = {_full_name(bucket, name): value.strip() for name, given, value in pairs if given}
    open_names = [_full_name(bucket, name) for name, given, _ in pairs if not given]
    if not (facets or regex or cases):
        raise InputError(f"say what to split by: a facet, --regex or --case; {_offer(bucket)}")
    choices = [fixed | values for values in _combinations(bucket, open_names)]
    if len(choices) > 1 and (new_id or title):
        raise InputError("--id and --title name one bucket: give the facet a value, as NAME=VALUE")
    used = {name.casefold() for name in taken}
    if new_id and not _VALID_ID.fullmatch(new_id):
        raise InputError(f"{new_id!r} can't be an id: use letters, digits and . _ + @ -")
    if new_id.casefold() in used:
        raise InputError(f"there is a bucket {new_id!r} already; choose another --id")
    parts = []
    for values in choices:
        labels = [f"{short_name(name)}={value or 'unset'}" for name, value in values.items()]
        labels += [*([f"/{regex}/"] if regex else []), *cases]
        name = new_id or _unused_id(bucket.id, labels, used)
        used.add(name.casefold())
        part = Decisions(name, title or f"{bucket.title} ({', '.join(labels)})")
        parts.append((part, _match(values, regex, cases)))
    return edits.split(bucket, parts)


def _names(bucket: Bucket) -> list[str]:
    return sorted({"stage", *(name for failure in bucket.failures for name in failure.facets)})


def _offer(bucket: Bucket) -> str:
    return f"its facets are {', '.join(map(short_name, _names(bucket)))}"


def _full_name(bucket: Bucket, typed: str) -> str:
    names = _names(bucket)
    by_typed = {form(name).casefold(): name for form in (short_name, str) for name in names}
    if found := by_typed.get(typed.strip().casefold()):
        return found
    hint = did_you_mean(typed, map(short_name, names)) or f"; {_offer(bucket)}"
    raise InputError(f"no failure in {bucket.id} has the facet {typed!r}{hint}")


def _combinations(bucket: Bucket, names: Sequence[str]) -> list[dict[str, str]]:
    """The values that occur, commonest first. Failures that lack the facet stay behind."""
    if not names:
        return [{}]
    seen = Counter(tuple(facet_value(f, name) for name in names) for f in bucket.failures)
    what = " and ".join(map(short_name, names))
    if len(seen) == 1:
        raise InputError(f"every failure in {bucket.id} has the same {what}")
    rows = [row for row, _ in seen.most_common() if any(row)]
    if len(rows) == len(seen):
        del rows[0]  # The commonest stays, so that the bucket's owner and issue keep a meaning.
    if len(rows) > MAX_PARTS:
        raise InputError(
            f"{what} would make {len(rows)} buckets, over the limit of {MAX_PARTS}; "
            "give one value, as NAME=VALUE"
        )
    return [dict(zip(names, row, strict=True)) for row in rows]


def _match(values: dict[str, str], regex: str, cases: Sequence[str]) -> dict[str, Any]:
    match: dict[str, Any] = {}
    for name, value in values.items():
        if name in ("op", "stage") and value:
            match[name] = value
        else:
            table = "attrs" if name.startswith("attrs.") else "facets"
            match.setdefault(table, {})[short_name(name)] = value
    return match | ({"regex": regex} if regex else {}) | ({"cases": list(cases)} if cases else {})


def _unused_id(parent: str, labels: Sequence[str], used: set[str]) -> str:
    words = re.findall(r"[a-z0-9]+", re.sub(r"\\.", " ", " ".join(labels).lower()))
    stem = f"{parent}-{'-'.join(words)[:40].strip('-') or 'part'}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(name for name in names if name.casefold() not in used)
