"""Buckets and cases by a few of their words, in any order."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from triage.buckets.bucket import Bucket
from triage.text import exact_name, one_line

T = TypeVar("T")

_LISTED = 10


def words_of(text: str) -> set[str]:
    """`onnx.GridSample: gross` has `onnx`, `gridsample` and `gross`."""
    return set(re.findall(r"[^\W_]+", text.casefold()))


def other_names(bucket: Bucket) -> str:
    """Its title, and the signatures, causes and ops of its failures."""
    names = {bucket.title, *(part[0].proved[0].title for part in bucket.causes.values())}
    for failure in bucket.failures:
        names.update((failure.signature.title, *failure.ops))
    return " ".join(names)


def near_names(text: str, buckets: Sequence[Bucket], cases: Iterable[str] = ()) -> str:
    """The end of an error: what has each word, if only inside another; else the most of them."""
    wanted = words_of(text)

    def share(name: str) -> int:
        return sum(word in name.casefold() for word in wanted)

    scores = [(share(f"{bucket.id} {other_names(bucket)}"), bucket) for bucket in buckets]
    fitting = [case for case in cases if wanted and share(case) == len(wanted)]
    best = max((score for score, _ in scores), default=0)
    if best < len(wanted) and (fitting or 2 * best < len(wanted)):
        best = 0
    lines = bucket_lines([bucket for score, bucket in scores if best and score == best])
    lines += _listed(fitting, exact_name)
    return "\n".join(["; the nearest are:", *lines]) if lines else ""


def bucket_lines(buckets: Sequence[Bucket]) -> list[str]:
    return _listed(buckets, lambda bucket: f"{bucket.id}  {one_line(bucket.title)}")


def _listed(items: Sequence[T], line: Callable[[T], str]) -> list[str]:
    more = [f"  and {len(items) - _LISTED:,} more"] * (len(items) > _LISTED)
    return [*(f"  {line(item)}" for item in items[:_LISTED]), *more]
