"""A log of any size, read only where it is being looked at."""

import io
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from runner.files import marked_encoding
from runner.results import Result
from triage.snapshots import Snapshot

BLOCK = 4096
_SEARCH_BYTES = 2**20


class LogFile:
    """Lines are named by their byte offsets, so there is no index to build or to hold.

    A very long line is read as pieces, cut after each whole block that has no line end. The cuts
    depend only on nearby bytes, so they are the same going backwards.
    """

    def __init__(self, name: str, opener: Callable[[], BinaryIO]) -> None:
        self.name = name
        self._open = opener
        self._file = opener()
        self.size = self._file.seek(0, os.SEEK_END)

    @classmethod
    def of(cls, snapshot: Snapshot, result: Result) -> "LogFile":
        """The failing stage's whole log if it was kept, else the evidence."""
        path = snapshot.log_path(result.case, result.stage or "setup")
        if _is_readable_log(path):
            return cls(path.name, lambda: path.open("rb"))
        evidence = result.evidence.encode(errors="replace")
        return cls("evidence (the whole log is not here)", lambda: io.BytesIO(evidence))

    def close(self) -> None:
        self._file.close()

    def line(self, start: int) -> tuple[str, int]:
        """The line at `start`, and where the next begins."""
        cut = (-(-start // BLOCK) + 1) * BLOCK
        self._file.seek(start)
        data = self._file.readline(min(cut, self.size) - start)
        # If the file has shrunk since it was opened, that is its end.
        return data.decode(errors="replace").rstrip("\r\n"), start + len(
            data
        ) if data else self.size

    def start_of(self, offset: int) -> int:
        """Where the line that holds `offset` begins."""
        block = offset // BLOCK * BLOCK
        window = max(block - BLOCK, 0)
        self._file.seek(window)
        line_end = self._file.read(offset - window).rfind(b"\n")
        return window + line_end + 1 if line_end >= 0 else block

    def find(self, text: str, cancelled: Callable[[], bool] = lambda: False) -> int | None:
        """The offset of the first `text`. It may be called from another thread."""
        wanted = text.encode(errors="replace")
        with self._open() as file:
            for start in range(0, self.size, _SEARCH_BYTES):
                file.seek(start)
                if (found := file.read(_SEARCH_BYTES + len(wanted)).find(wanted)) >= 0:
                    return start + found
                if cancelled():
                    break
        return None


def _is_readable_log(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            start = file.read(4)
    except OSError:
        return False
    # Offsets mean nothing in UTF-16, and the evidence has been decoded already.
    return bool(start) and marked_encoding(start) in (None, "utf-8-sig")
