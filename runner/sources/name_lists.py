"""e2eshark's test lists: one case name to a line."""

import logging
from collections.abc import Collection
from pathlib import Path

from runner.files import read_text

_log = logging.getLogger(__name__)


def read_name_list(path: Path, known: Collection[str]) -> set[str]:
    """The `known` names that the file lists. Any other line is reported."""
    by_folded: dict[str, list[str]] = {}
    for name in known:
        by_folded.setdefault(name.casefold(), []).append(name)
    listed, unknown = set(), []
    for line in read_text(path).split("\n"):
        entry = line.strip()
        if entry not in known:
            entry = entry.split("#")[0].strip().strip(",\"'")
        # Lists also give a test's folder, such as `onnx/node/generated/test_abs`.
        last = entry.replace("\\", "/").rstrip("/").rpartition("/")[2].removesuffix(".onnx")
        exact = [name for name in (entry, last) if name in known][:1]
        if found := exact or by_folded.get(entry.casefold()) or by_folded.get(last.casefold()):
            listed.update(found)
        elif entry:
            unknown.append(entry)
    if unknown:
        more = f" and {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        _log.warning("%s: no such case: %s%s", path, ", ".join(map(repr, unknown[:5])), more)
    return listed
