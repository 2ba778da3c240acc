"""Failures, and the buckets that hold them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeVar

from msgspec import Struct, structs

import classifiers
from classifiers.signature import Layer, Signature
from runner.results import Result, Stage
from triage.findings.causes import Cause
from triage.findings.lookup import Known
from triage.findings.records import Causes
from triage.issue_map import IssueRef
from triage.issue_map.muting import MuteEnd
from triage.issue_map.schema import Priority
from triage.snapshots import Snapshot

T = TypeVar("T")

# How well a cause is known. `several` and `partly` are only for buckets.
Certainty = Literal["proved", "unconfirmed", "several", "partly", "guessed", "unknown", ""]

_NO_COMPILERS_FAULT = {
    "rounding": "This is no compiler's fault. Loosen the case's comparison in its suite file.",
    "model": "This is no compiler's fault. Mend the model or its stored data, or skip the case.",
}


class CauseGuess(Struct, frozen=True):
    cause: Cause  # With the node and the proof of another case.
    why: str


class Learned(Struct, frozen=True):
    """What an experiment showed about a failure afterwards. It never changes the signature."""

    facets: dict[str, str] = {}  # An op found by reduction is the facet `op`.
    layer: Layer | None = None
    known: Known | None = None  # The findings that those come from.
    confirmed: bool = True  # Its causes were proved with the tools of its snapshot.
    guess: CauseGuess | None = None  # Only until it has been investigated.

    @classmethod
    def of(cls, known: Known) -> "Learned":
        return cls(known.facets, known.layer, known)


class Failure(Struct, frozen=True):
    result: Result
    signature: Signature
    learned: Learned | None = None

    @property
    def stage(self) -> Stage:
        return self.result.stage or "setup"

    @property
    def causes(self) -> Causes | None:
        """None until it has been investigated."""
        return self.learned.known.causes if self.learned and self.learned.known else None

    @property
    def cause(self) -> Cause | None:
        """The proved cause that stops it first."""
        return causes.first if (causes := self.causes) else None

    @property
    def proved(self) -> list[Cause]:
        """That one, and those behind it."""
        found = self.causes.found if self.causes and self.cause else ()
        return [cause for cause in found if cause.kind != "unknown"]

    @property
    def guess(self) -> CauseGuess | None:
        return self.learned.guess if self.learned else None

    @property
    def certainty(self) -> Certainty:
        if not self.learned:
            return ""
        if self.cause:
            return "proved" if self.learned.confirmed else "unconfirmed"
        return "unknown" if self.causes else "guessed" if self.guess else ""

    @property
    def weak(self) -> bool:
        return self.signature.weak and not self.cause

    @property
    def advice(self) -> str:
        """A signature's advice is about its usual causes, so a proof replaces it."""
        if cause := self.cause:
            return _NO_COMPILERS_FAULT.get(cause.kind, "")
        return _unless_followed(self.signature.advice, [self])

    def uninvestigated(self) -> "Failure":
        """As it would be with no proof."""
        known = self.learned.known if self.learned else None
        learned = Learned.of(structs.replace(known, causes=None)) if known else None
        return structs.replace(self, learned=learned)

    @property
    def facets(self) -> dict[str, str]:
        op = {"op": self.signature.op} if self.signature.op else {}
        return {**op, **self.signature.facets, **(self.learned.facets if self.learned else {})}

    @property
    def op(self) -> str | None:
        found = self.learned.facets.get("op") if self.learned else None
        return found or self.signature.op

    @property
    def ops(self) -> tuple[str, str]:
        """The op that failed, and the model's only op, which it came from. Empty if unknown."""
        return self.op or "", self.signature.facets.get("onnx_op", "")

    @property
    def layer(self) -> Layer:
        return (self.learned and self.learned.layer) or self.signature.layer


@dataclass(frozen=True)
class Bucket:
    """The failures that one person would fix together. It has none if it isn't failing now."""

    id: str
    title: str
    failures: tuple[Failure, ...] = ()  # In the order of their names.
    owners: tuple[str, ...] = ()
    issues: tuple[IssueRef, ...] = ()  # The managed one included.
    managed: IssueRef | None = None
    note: str = ""
    muted: bool = False
    chosen_layer: Layer | None = None  # People's word, which wins.
    aliases: tuple[str, ...] = ()  # The ids of the buckets that were merged into it.
    by_cause: bool = False  # Other failures with its signature have left for their causes.
    dismissed: int = 0  # The id of the last comment on its managed issue that needs no reply.
    priority: Priority = "normal"
    muted_until: MuteEnd | None = None
    mute_ended: str = ""  # What ended it, until someone mutes or unmutes it again.

    def as_of(self, runs: Iterable[tuple[Snapshot, int]]) -> "Bucket":
        """With its mute ended or not by these runs, each given with its count of the failures."""
        if not self.muted_until:
            return self
        ended = self.muted_until.reached(runs)
        return replace(self, muted=not ended, mute_ended=ended)

    @property
    def short_id(self) -> str:
        """Six characters that are enough to type: the digest that ends the id, or one of it."""
        digest = re.search(r"-([0-9a-f]{6})$", self.id)
        return digest[1] if digest else hashlib.sha256(self.id.encode()).hexdigest()[:6]

    @property
    def count(self) -> int:
        return len(self.failures)

    @cached_property
    def cases(self) -> tuple[str, ...]:
        return tuple(failure.result.case for failure in self.failures)

    @cached_property
    def results(self) -> list[Result]:
        return [failure.result for failure in self.failures]

    @cached_property
    def stages(self) -> dict[Stage, int]:
        return _tally(failure.stage for failure in self.failures)

    @cached_property
    def layers(self) -> dict[Layer, int]:
        """Commonest first, but `unknown` last: one probed case says more than any unprobed."""
        layers = _tally(failure.layer for failure in self.failures)
        return dict(sorted(layers.items(), key=lambda item: item[0] == "unknown"))

    @cached_property
    def signatures(self) -> dict[str, int]:
        return _tally(failure.signature.id for failure in self.failures)

    @property
    def stage(self) -> Stage:
        """The commonest. It means nothing for a bucket without failures."""
        return next(iter(self.stages), "setup")

    @property
    def layer(self) -> Layer:
        return self.chosen_layer or next(iter(self.layers), "unknown")

    @property
    def mixed(self) -> bool:
        """Whether its failures differ in stage or layer."""
        return len(self.stages) > 1 or (len(self.layers) > 1 and not self.chosen_layer)

    @cached_property
    def weak(self) -> bool:
        """Whether it may hold causes that nothing has told apart."""
        return any(failure.weak for failure in self.failures)

    @cached_property
    def certainty(self) -> Certainty:
        found = {failure.certainty for failure in self.failures if failure.learned}
        if len(self.causes) > 1:
            return "several"
        if self.causes and not self.cause:
            return "partly"
        order: tuple[Certainty, ...] = ("unconfirmed", "proved", "guessed", "unknown")
        return next((certainty for certainty in order if certainty in found), "")

    @cached_property
    def causes(self) -> dict[str, list[Failure]]:
        """Its failures by the id of their proved cause, commonest first."""
        parts: dict[str, list[Failure]] = {}
        for failure in self.failures:
            if failure.learned and (cause := failure.cause):
                parts.setdefault(cause.id, []).append(failure)
        return dict(sorted(parts.items(), key=lambda part: -len(part[1])))

    @cached_property
    def cause(self) -> Cause | None:
        """The one that was proved for every failure, as it was for the example. Else a symptom."""
        whole = len(next(iter(self.causes.values()), ())) == self.count
        return self.example.cause if whole and self.example else None

    @cached_property
    def advice(self) -> str:
        """The commonest among the failures in its commonest layer."""
        layer = next(iter(self.layers), None)
        # What holds for one cause is no advice for a bucket that has others.
        speaking = (f for f in self.failures if self.cause or not (f.learned and f.cause))
        advice = next(iter(_tally(f.advice for f in speaking if f.layer == layer)), "")
        return _unless_followed(advice, self.failures)

    @cached_property
    def op(self) -> str | None:
        """The op that over half of its failures name."""
        op, count = next(iter(_tally(failure.op for failure in self.failures).items()), (None, 0))
        return op if 2 * count > self.count else None

    @property
    def ops(self) -> list[tuple[str, str]]:
        """For each failure, the names that a route may know its op by."""
        return [failure.ops for failure in self.failures]

    @cached_property
    def example(self) -> Failure | None:
        """The failure to look at first: the smallest model with the commonest signature."""
        commonest = next(iter(self.signatures), None)
        typical = (failure for failure in self.failures if failure.signature.id == commonest)
        return min(typical, key=_effort, default=None)

    def witness(self, signature_id: str) -> str:
        """What to store beside a signature's id, if some failure here has that signature."""
        members = [failure for failure in self.failures if failure.signature.id == signature_id]
        witness = classifiers.witness(min(members, key=_effort).result) if members else ""
        # One that gave another id would hand this bucket that signature's failures.
        return witness if classifiers.current_id(signature_id, witness) == signature_id else ""


def _unless_followed(advice: str, failures: Iterable[Failure]) -> str:
    """A probe takes a sample of a bucket, so one probed failure is enough."""
    known = (failure.learned.known for failure in failures if failure.learned)
    return "" if "`triage probe`" in advice and any(k and k.probes for k in known) else advice


def _effort(failure: Failure) -> tuple[bool, bool, int]:
    result = failure.result
    has_more = bool(failure.learned and failure.causes and failure.causes.found[1:])
    return not result.evidence, has_more, result.model.nodes if result.model else 0


def _tally(values: Iterable[T]) -> dict[T, int]:
    """Commonest first."""
    listed = list(values)
    if listed and listed.count(listed[0]) == len(listed):  # Nearly always, and much quicker.
        return {listed[0]: len(listed)}
    return dict(Counter(listed).most_common())
