"""From results to buckets, and from what someone typed to one of them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import classifiers
from runner.errors import InputError
from runner.results import Result
from runner.toml_schema import did_you_mean
from triage.buckets.bucket import Bucket, Failure
from triage.buckets.sorter import Placement, Sorter
from triage.buckets.words import bucket_lines, near_names, other_names, words_of
from triage.issue_map import Decisions, IssueMap
from triage.snapshots import Snapshot

_EXACT_TESTS = 4  # Those of `find_bucket` that take a whole id or title.


class NoSuchBucketError(InputError):
    """Nothing fits, as opposed to several things."""


def classify_all(results: Iterable[Result]) -> list[Failure]:
    """The failures among `results`."""
    return [Failure(r, classifiers.classify(r)) for r in results if r.status == "fail"]


def group(results: Iterable[Result], issue_map: IssueMap) -> list[Bucket]:
    """Largest first. Every failure is in exactly one, muted buckets included."""
    return regroup(classify_all(results), issue_map)


def regroup(
    failures: Iterable[Failure], issue_map: IssueMap, run: Snapshot | None = None
) -> list[Bucket]:
    """`group`, for failures that are classified already. Their `run` may end a mute."""
    sorter = Sorter(issue_map)
    members: dict[str, list[Failure]] = defaultdict(list)
    titles: dict[str, str] = {}
    settled: dict[tuple[str, str], Placement] = {}
    left: set[str] = set()
    for failure in sorted(failures, key=lambda failure: failure.result.case):
        cause = failure.cause if failure.learned else None
        placement = settled.get(key := (failure.signature.id, cause.id if cause else ""))
        if placement is None:
            placement = sorter.place(failure)
            titles.setdefault(placement.bucket_id, placement.title)
            if sorter.signature_decides(failure):
                settled[key] = placement
            if cause and sorter.home(failure) == cause.id:
                left.add(issue_map.entry_for(failure.signature.id))
        members[placement.bucket_id].append(failure)
    buckets = (
        _bucket(issue_map.decisions(name), titles[name], members[name], name in left).as_of(
            [(run, len(members[name]))] if run else ()
        )
        for name in members
    )
    return sorted(buckets, key=lambda bucket: (-bucket.count, bucket.title, bucket.id))


def dormant(buckets: Iterable[Bucket], issue_map: IssueMap) -> list[Bucket]:
    """The map's buckets that are not among `buckets`. They have no failures."""
    live = {bucket.id for bucket in buckets}
    return [
        _bucket(d, d.title or d.id, []).as_of(()) for d in issue_map.buckets if d.id not in live
    ]


def find_bucket(buckets: Sequence[Bucket], text: str) -> Bucket:
    """By id, former id or title; else, if unique, by the start of an id or by its words."""
    typed, words = " ".join(text.split()).casefold(), words_of(text)
    tests: tuple[Callable[[Bucket], bool], ...] = (
        lambda b: b.id == text,
        lambda b: typed in (name.casefold() for name in (b.id, *b.aliases)),
        lambda b: b.title.casefold() == typed,
        lambda b: typed == b.short_id,
        lambda b: typed in b.signatures,
        lambda b: b.id.casefold().startswith(typed),
        lambda b: _words(typed) in _words(b.title.casefold()),
        lambda b: re.search(rf"(?<!\w){re.escape(typed)}(?!\w)", b.title.casefold()) is not None,
        # A new title or a merge must not lose the name that people know.
        lambda b: any(_words(typed) in _words(f.signature.title.casefold()) for f in b.failures),
        lambda b: bool(words) and words <= words_of(b.title),
        lambda b: bool(words) and words <= words_of(other_names(b)),
    )
    former = former_buckets(buckets)
    for number, test in enumerate(tests if typed else ()):
        exact = number < _EXACT_TESTS
        found = [b for b in buckets if test(b)] or [b for b in former if exact and test(b)]
        if len(found) == 1:
            return found[0]
        if found:
            lines = bucket_lines(found)
            raise InputError("\n".join([f"{text!r} fits {len(found)} buckets:", *lines]))
    hint = near_names(text, buckets) or did_you_mean(text, (bucket.id for bucket in buckets))
    raise NoSuchBucketError(f"no bucket {text!r}{hint or '; `triage buckets` lists them'}")


def former_buckets(buckets: Sequence[Bucket]) -> list[Bucket]:
    """The signatures' buckets that causes have divided up, so that their ids still work."""
    homes: dict[str, dict[str, list[Failure]]] = defaultdict(lambda: defaultdict(list))
    for bucket in buckets:
        for failure in bucket.causes.get(bucket.id, ()):
            homes[failure.signature.id][bucket.id].append(failure)
    former = []
    for name, parts in homes.items():
        failures = sorted((f for part in parts.values() for f in part), key=lambda f: f.result.case)
        former.append(Bucket(name, failures[0].signature.title, tuple(failures)))
    return former


def _words(text: str) -> str:
    """An op goes with or without `onnx.`."""
    return f" {text} ".replace(" onnx.", " ")


def _bucket(
    decisions: Decisions, title: str, failures: list[Failure], by_cause: bool = False
) -> Bucket:
    return Bucket(
        id=decisions.id,
        title=title,
        failures=tuple(failures),
        owners=decisions.owners,
        issues=decisions.issues,
        managed=decisions.managed,
        note=decisions.note,
        muted=decisions.muted,
        chosen_layer=decisions.layer,
        aliases=decisions.entries[1:],
        by_cause=by_cause,
        priority=decisions.priority,
        muted_until=decisions.muted_until,
        dismissed=decisions.dismissed,
    )
