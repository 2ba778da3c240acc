"""The stored form of `issue_map.toml`."""

from datetime import date, datetime
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct, field

from triage.issue_map.github_schema import FilingRoute, SyncSettings, Tracker
from triage.issue_map.muting import MuteEnd

FORMAT_VERSION = 1

Priority = Literal["high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)

Scalar = str | int | float | bool


class Match(Struct, frozen=True):
    """Every condition given must hold. Within one condition, any of its values will do."""

    signatures: tuple[str, ...] = ()
    regex: str = ""
    stage: tuple[str, ...] = ()
    op: tuple[str, ...] = ()
    cause: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()
    attrs: dict[str, tuple[Scalar, ...]] = {}
    # `facets.attrs.mode` is a nested table to TOML, so the values are checked when compiled.
    facets: dict[str, object] = {}


class Entry(Struct, frozen=True):
    """One `[[bucket]]` as it was written. It always holds the signature that its id names."""

    id: str
    title: str = ""
    match: tuple[Match, ...] = ()  # Alternatives.
    split_from: str = ""  # `match` looks only at that bucket's failures.
    merged_into: str = ""
    owners: tuple[str, ...] = ()
    issues: tuple[str, ...] = ()
    managed: str = ""  # The issue that sync writes to; it only reads the others.
    note: str = ""
    muted: bool = False
    muted_until: date | MuteEnd | None = None  # It mutes without `muted`.
    priority: str = ""
    layer: str = ""
    by_cause: bool = False  # Its failures leave for their causes' buckets, once those are proved.
    claims: int = 0  # How often sync took the owners from GitHub; shows a map that is out of date.
    dismissed: int = 0  # The id of the last comment on `managed` that needs no reply.
    witness: str = ""  # Finds the signature `id` again when a later release renames it.
    witnesses: dict[str, str] = {}  # Likewise for the ids in `match.signatures`.


class Rejection(Struct, frozen=True):
    """A suggestion that someone turned down, so that it isn't made again."""

    bucket: str
    into: str = ""
    layer: str = ""


class Acceptance(Struct, frozen=True):
    """A lasting drop in passes that people took for the new normal."""

    suite: str
    config: str
    since: Annotated[datetime, Meta(tz=True)]  # The time of the run that was accepted.


class ToldBucket(Struct, frozen=True, omit_defaults=True):
    count: int = 0  # Of its failures then.
    said: tuple[str, ...] = ()  # The lasting states that need not be said again.


class Told(Struct, frozen=True):
    """A digest that an owner has had, with the buckets that no later one had."""

    owner: str
    runs: dict[str, Annotated[datetime, Meta(tz=True)]]  # Their times, by `suite/config`.
    buckets: dict[str, ToldBucket]


class MapFile(Struct, frozen=True):
    version: int = FORMAT_VERSION
    tracker: tuple[Tracker, ...] = ()
    bucket: tuple[Entry, ...] = ()
    route: tuple[FilingRoute, ...] = ()
    rejected: tuple[Rejection, ...] = ()
    accepted: tuple[Acceptance, ...] = ()
    told: tuple[Told, ...] = ()
    sync: SyncSettings = field(default_factory=SyncSettings)
