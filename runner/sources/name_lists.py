"""e2eshark's test lists: one case name to a line."""

import logging
import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from runner.files import read_text

PICKED_FROM = "# Picked from the suite "
_MAX_DEPTH = 32

_log = logging.getLogger(__name__)


def read_name_list(path: Path, known: Collection[str]) -> set[str]:
    """The `known` names that the file lists. Any other line is reported."""
    by_folded: dict[str, list[str]] = {}
    for name in known:
        by_folded.setdefault(_folded(name), []).append(name)
    listed, unknown = set(), []
    for line in read_text(path).split("\n"):
        entry = line.strip()
        if entry not in known:
            entry = entry.split("#")[0].strip().strip(",\"'")
        for name in _possible_names(entry):
            if found := [name] if name in known else by_folded.get(_folded(name)):
                listed.update(found)
                break
        else:
            unknown += [entry] if entry else []
    if unknown:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        _log.warning("%s: no such case: %s%s", path, ", ".join(map(repr, unknown[:5])), more)
    return listed


def picked_suite(path: Path) -> str:
    """The suite of which `triage pick` made this list a part; empty for any other list."""
    lines = map(str.strip, read_text(path).replace("\xa0", " ").split("\n"))
    return next((line[len(PICKED_FROM) :] for line in lines if line.startswith(PICKED_FROM)), "")


def _folded(name: str) -> str:
    # Files from macOS hold their accents apart from their letters.
    return unicodedata.normalize("NFC", name).casefold()


def _possible_names(entry: str) -> list[str]:
    """Longest first. Lists also give a test's folder or file, such as `zoo/resnet/model.onnx`."""
    path = entry.replace("\\", "/").rstrip("/")
    parts = re.sub(r"(?i)(/model)?\.onnx$", "", path).split("/")
    return [entry, *("/".join(parts[start:]) for start in range(len(parts))[-_MAX_DEPTH:])]
