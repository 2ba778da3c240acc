"""Evidence in, signature out."""

import hashlib
import re

from classifiers.signature import Signature
from runner.follow_ups import FollowUp
from runner.results import Result

VERSION = "0"


def classify(result: Result) -> Signature:
    """The signature of a failed result."""
    lines = result.evidence.split("\n")
    index = next((i for i, line in enumerate(lines) if "error" in line.lower()), 0)
    message = lines[index].rpartition("error: ")[2].strip()
    found = re.search(r'"(onnx\.\w+)"', result.evidence) if "legalize" in message else None
    op = found[1] if found else None
    title = f"failed to legalize {op}" if op else re.sub(r"\d+", "N", message)[:100]
    title = title or f"{result.stage} failed with no error text"
    slug = "-".join(re.findall(r"[a-z0-9]+", title.lower()))[:32].strip("-")
    digest = hashlib.sha256(title.encode(errors="replace")).hexdigest()[:6]
    layer = "torch-mlir" if op else "unknown"
    return Signature(
        f"{slug}-{digest}", title, "message", layer, not message, op, {}, message, index
    )


def follow_ups() -> tuple[FollowUp, ...]:
    return ()


def witness(result: Result) -> str:
    return ""


def current_id(signature_id: str, witness: str | None) -> str:
    return signature_id
