"""What a sync must remember. It is stored in the issue itself, so that a fresh checkout has it."""

import base64
import hashlib
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from triage.github.issue import Label, MergedFix

FORMAT_VERSION = 1
MAX_MEMBERS = 6000  # 32,000 characters, which is half of what an issue holds.

_TAG_BYTES = 4


class Shown(Struct, frozen=True, omit_defaults=True):
    """A run that a tracker shows."""

    time: float
    ran: int
    passes: int
    partial: bool = False


class Link(Struct, frozen=True, array_like=True, omit_defaults=True):
    """A linked issue as it was when the tracker was written."""

    label: Label
    assignees: tuple[str, ...] = ()
    updated: int = 0


class TrackerState(Struct, frozen=True, omit_defaults=True, tag="tracker", tag_field="kind"):
    filed: str = ""  # Finds the issue again if its number was never saved.
    facts: str = ""  # A digest of what warrants a write.
    text: str = ""  # A digest of the region, to notice an edit by hand.
    past: dict[str, str] = {}  # Likewise for each row whose failures are gone.
    runs: dict[str, Shown] = {}  # By `suite/config`.
    logs: str = ""
    known_at: int = 0
    links: dict[str, dict[int, Link]] = {}  # By repository and number.
    fixes: dict[str, MergedFix] = {}  # Of those, by issue in lower case.


class Course(Struct, frozen=True, omit_defaults=True):
    """How a failure has fared in one suite and configuration."""

    time: float  # Of the newest run that was counted.
    partial: bool = False  # Whether that run covered only some of the suite.
    failing: int = 0
    streak: int = 0  # Whole runs in a row in which every former member got past the failure.
    members: dict[str, str] = {}  # By where they stopped, from `pack`: every case that had it.
    too_many: bool = False  # They did not all fit, so no run can show them all fixed.
    fixed_in: dict[str, str] | None = None  # Tool versions, once the failure was seen gone.


class Kept(Struct, frozen=True, array_like=True):
    """One piece of what a region says was learned."""

    key: str  # A digest of the finding.
    text: str  # And of its Markdown.
    lines: int


class BucketState(Struct, frozen=True, omit_defaults=True, tag="bucket", tag_field="kind"):
    filed: str = ""
    unasked: float = 0.0  # If sync filed it: the time of the run whose allowance it used.
    facts: str = ""
    text: str = ""
    runs: dict[str, Course] = {}
    bucket: str = ""  # A digest of the id of the bucket that `owners` is about.
    owners: tuple[str, ...] = ()  # What both sides last agreed on.
    refused: tuple[str, ...] = ()  # Logins that GitHub would not add or remove.
    claims: int = 0  # How often owners were taken from GitHub; the map keeps the same count.
    was_closed: bool = False  # Since it was fixed. If it is open again, a person wants it so.
    turns: int = 0  # How often sync has closed or reopened it. Each turn has one comment.
    title: str = ""  # A digest of the title that triage gave it. Any other is people's.
    named: str = ""  # If whoever filed it chose that title: a digest of the bucket's at the time.
    basis: int = 0  # What that title rests on: 1 for a reduction, 2 for a proved cause.
    told: tuple[str, ...] = ()  # Digests of the findings that its draft had.
    learned: dict[str, Kept] = {}  # By kind, as they follow each other in the region.


MarkerState = TrackerState | BucketState


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="deterministic")).hexdigest()[:12]


def case_tag(case: str) -> bytes:
    """Stands for a case in the state, where thousands of names would not fit."""
    return hashlib.sha256(case.encode(errors="backslashreplace")).digest()[:_TAG_BYTES]


def pack(tags: Iterable[bytes]) -> str:
    return base64.b64encode(b"".join(sorted(tags))).decode()


def unpack(packed: str) -> set[bytes]:
    data = base64.b64decode(packed, validate=True)
    return {data[start : start + _TAG_BYTES] for start in range(0, len(data), _TAG_BYTES)}
