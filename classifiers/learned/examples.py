"""What the model learns from. The shipped corpus is logs, so it follows changes to the parsers."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from classifiers.naming import classify
from classifiers.signature import Layer, Signature
from runner.results import Result, Stage

REWORDED = "reworded"
_FOLDER = Path(__file__).parent


class Example(NamedTuple):
    signature: Signature
    group: str  # Signatures with the same group have one cause.
    source: str = "team"  # Or, in the shipped corpus, the release that printed it.


class _Observed(Struct):
    cause: str
    release: str
    stage: Stage
    layer: Layer
    log: str


class _Cause(Struct):
    stage: Stage
    layer: Layer
    wordings: list[str]


@cache
def shipped_examples() -> tuple[Example, ...]:
    """Failures seen with real tools, then causes in several wordings. Labels are model-labelled."""
    examples = []
    group_of: dict[str, str] = {}
    data = (_FOLDER / "observed.jsonl").read_bytes()
    for row in msgspec.json.Decoder(_Observed).decode_lines(data):
        signature = _signature(row.log, row.stage, row.layer)
        examples.append(
            Example(signature, group_of.setdefault(signature.id, row.cause), row.release)
        )
    causes = tomllib.loads((_FOLDER / "wordings.toml").read_text(encoding="utf-8"))["cause"]
    for cause in msgspec.convert(causes, list[_Cause]):
        first, *others = (_signature(log, cause.stage, cause.layer) for log in cause.wordings)
        group = group_of.setdefault(first.id, first.id)
        examples.append(Example(first, group, "written"))
        examples += [Example(other, group, REWORDED) for other in others if other.id != first.id]
    return tuple(examples)


def _signature(log: str, stage: Stage, layer: Layer) -> Signature:
    signature = classify(Result("example", "fail", stage, evidence=log))
    return msgspec.structs.replace(signature, layer=layer)
