"""How results and runs are packed in the index."""

import zlib
from array import array
from typing import NamedTuple

import msgspec

from classifiers.signature import Signature
from runner.results import Result, Step
from triage.buckets import Failure
from triage.history.baseline import Passes
from triage.history.flakes import Mark
from triage.snapshots import Backend

ABSENT = 0  # In place of an outcome's id, for a case that a run has no result for.


class Brief(NamedTuple):
    """Enough of a result to judge progress and flakes by."""

    result: Result  # Only its status, stages and reason.
    mark: Mark


_decode_brief = msgspec.json.Decoder(Brief).decode
_decode_parts = msgspec.msgpack.Decoder(list[bytes]).decode
_decode_failure = msgspec.json.Decoder(tuple[Result, Signature, Backend]).decode


def essence(result: Result) -> Result:
    """A result without what differs from night to night. Most passes have the same one."""
    if result.status != "fail":
        return _outline(result)
    steps = tuple(Step(s.stage, command=s.command, exit_code=s.exit_code) for s in result.steps)
    return msgspec.structs.replace(
        result, steps=steps, cached=False, benchmark_ms=None, module=None, machine=""
    )


def pack_brief(result: Result, signature: Signature | None) -> bytes:
    brief = Brief(_outline(result), Mark.of(result, signature))
    return msgspec.json.encode(brief)


def unpack_brief(packed: bytes) -> Brief:
    return _decode_brief(packed)


def pack_failure(result: Result, signature: Signature, backend: Backend) -> bytes:
    """Everything that a rule can look at, so that regrouping needs no snapshot."""
    return zlib.compress(msgspec.json.encode((result, signature, backend)), 1)


def unpack_failure(packed: bytes) -> tuple[Failure, Backend]:
    result, signature, backend = _decode_failure(zlib.decompress(packed))
    return Failure(result, signature), backend


def pack_outcomes(by_slot: dict[int, int], slots: int) -> bytes:
    return array("I", [by_slot.get(slot, ABSENT) for slot in range(slots)]).tobytes()


def unpack_outcomes(packed: bytes, slots: int = 0) -> "array[int]":
    """Outcome ids by slot; at least `slots` of them, as a suite gains cases over time."""
    return array("I", packed.ljust(slots * array("I").itemsize, b"\0"))


def pack_passes(passes: Passes) -> bytes:
    numbers = (passes.present, passes.failing, passes.passing, *passes.reached)
    return msgspec.msgpack.encode([n.to_bytes(n.bit_length() // 8 + 1) for n in numbers])


def unpack_passes(packed: bytes) -> Passes:
    present, failing, passing, *reached = map(int.from_bytes, _decode_parts(packed))
    return Passes(present, failing, passing, tuple(reached))


def _outline(r: Result) -> Result:
    return Result(
        "", r.status, r.stage, r.passed, reason=r.reason, flaky=r.flaky, inconclusive=r.inconclusive
    )
