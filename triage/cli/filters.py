"""The buckets that a command's arguments mean: one by its name, or all that fit a filter."""

from collections.abc import Collection, Mapping, Sequence
from typing import Annotated, NamedTuple

import typer

from runner.errors import InputError
from triage.buckets import Bucket
from triage.buckets.board import Board, joined_buckets
from triage.buckets.grouping import NoSuchBucketError
from triage.buckets.lookup import Lookup
from triage.buckets.query import (
    Selector,
    Term,
    asks_for_inbox,
    asks_for_muted,
    is_filter,
    parse_query,
)
from triage.cli import completion
from triage.cli.common import tell
from triage.cli.terminal import TextColumn, print_table
from triage.github import identity
from triage.github.known import known_issues
from triage.inbox import read_inbox
from triage.issue_map import Edit
from triage.text import plural

FILTER_HELP = "Or a filter, as for `triage buckets`, such as layer:torch-mlir."

BucketOrFilter = Annotated[
    str,
    typer.Argument(
        metavar="BUCKET",
        help=f"Its id, short id, or words of its title. {FILTER_HELP}",
        autocompletion=completion.buckets,
    ),
]


class ChosenBuckets(NamedTuple):
    buckets: list[Bucket]  # Never empty.
    filter: str = ""  # Empty if they were named.

    def edit(self, steps: Sequence[Edit]) -> Edit:
        """A step for each bucket, as one edit."""
        if not self.filter:
            return Edit.each(steps)
        many = f"{plural(len(self.buckets), 'bucket')} ({self.filter})"
        return Edit.each(
            steps, steps[0].description.replace(f" {self.buckets[0].id}", f" {many}", 1)
        )

    def show(self) -> None:
        """What a filter took, as it can't be seen from the command."""
        if not self.filter:
            return
        columns = [TextColumn("n", right=True), TextColumn("owner", least=8)]
        columns += [TextColumn("issue", least=12), TextColumn("bucket", least=30)]
        print_table(
            columns,
            (
                [b.count, ",".join(b.owners), ",".join(map(str, b.issues)), b.title]
                for b in self.buckets
            ),
        )


def current_runs(lookup: Lookup) -> list[Board]:
    return lookup.night or [lookup.require_board()]


def choose(lookup: Lookup, names: Sequence[str], *, muted: bool = False) -> ChosenBuckets:
    """If one of `names` is a filter, all are its terms. `muted` ones need no `is:muted`."""
    text = " ".join(names)
    if not is_filter(text):
        try:
            return ChosenBuckets(list({b.id: b for b in map(lookup.bucket, names)}.values()))
        except NoSuchBucketError:
            # A cause's title may hold `mode="cubic"` too, and comes first.
            if not any(term.field for term in parse_query(text)):
                raise
    terms = parse_query(text)
    items = read_inbox(lookup) if asks_for_inbox(terms) else []
    emptied = [item.bucket for item in items if not item.bucket.failures]
    flags = {item.bucket.id: item.reasons for item in items}
    found = select(lookup, [*joined_buckets(current_runs(lookup)), *emptied], terms, flags)
    if not (listed := [b for b in found if muted or asks_for_muted(terms) or not b.muted]):
        raise InputError(f"no bucket fits {text!r}" + ", but for muted ones" * bool(found))
    return ChosenBuckets(listed, text)


def split_arguments(first: str, rest: Sequence[str]) -> tuple[list[str], list[str]]:
    """A filter's further terms need no quotes, as no login or issue looks like one."""
    terms = [word for word in rest if is_filter(word) or ("=" in word and "/" not in word)]
    return [first, *terms], [word for word in rest if word not in terms]


def select(
    lookup: Lookup,
    buckets: Sequence[Bucket],
    terms: Sequence[Term],
    flags: Mapping[str, Collection[str]] | None = None,
) -> list[Bucket]:
    """`Selector`, knowing who `me` is, and with a word about a login that looks mistyped."""
    terms = identity.about_me(terms, lookup.workspace, online=True)
    for typo in identity.typos_in_filter(terms, known_logins(lookup)):
        tell(f"warning: {typo}")
    return [bucket for bucket, _ in Selector(buckets, flags=flags).select(terms)]


def known_logins(lookup: Lookup) -> tuple[str, ...]:
    return identity.known_logins(lookup.issue_map, known_issues(lookup.workspace))
