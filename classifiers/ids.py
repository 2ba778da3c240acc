"""The ids of signatures and causes."""

import hashlib
import re
from functools import lru_cache

_LONGEST_SLUG = 40
_FILLER = {"failed", "to", "the", "a", "an", "of", "in", "is", "be", "n", "and", "with", "op"}


@lru_cache(maxsize=4096)
def make_id(identity: str) -> str:
    """Readable words, then a digest that keeps similar identities apart."""
    words = [word for word in re.findall(r"[a-z0-9]+", identity.lower()) if word not in _FILLER]
    slug = "-".join(words) or "error"
    if len(slug) > _LONGEST_SLUG:
        slug = slug[: _LONGEST_SLUG + 1].rsplit("-", 1)[0][:_LONGEST_SLUG]
    return f"{slug}-{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:6]}"
