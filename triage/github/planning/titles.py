"""What a bucket's issue is called: by people's words, else its trigger, else its op and symptom."""

import re

from triage.buckets import Bucket

_MOST_OPS = 2
_NAMES_AN_OP = re.compile(r"\b(?:onnx|aten)\.\w")


def title_of(bucket: Bucket) -> str:
    title = plain_title(bucket)
    ops = sorted({failure.op or "" for failure in bucket.failures})
    named = _NAMES_AN_OP.search(title) or any(op in title for op in ops)
    if named or bucket.cause or is_peoples(bucket) or len(ops) > _MOST_OPS:
        return title  # Also if a failure has no op, as the empty one is in any title.
    return f"{', '.join(ops)}: {symptom_of(bucket)}"


def basis_of(bucket: Bucket) -> int:
    """How much was known for its title. A machine that knows less must not replace that."""
    return 2 if bucket.cause else int(any(f.op != f.signature.op for f in bucket.failures))


def plain_title(bucket: Bucket) -> str:
    return bucket.cause.title if bucket.cause and not is_peoples(bucket) else bucket.title


def symptom_of(bucket: Bucket) -> str:
    """The words that another issue about it would share."""
    return plain_title(bucket).removesuffix(" with no message")


def is_peoples(bucket: Bucket) -> bool:
    """The map also holds titles that were merely copied there, from a signature or a cause."""
    made = {failure.signature.title for failure in bucket.failures}
    made |= {cause.title for failure in bucket.failures if (cause := failure.cause)}
    return bucket.title not in made
