"""Where a file is, and what its path says about the run: its date, suite and back end."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from runner.files import storable

_DATE = re.compile(
    r"(?<![0-9A-Za-z])(20\d\d)([-_.]?)(\d\d)\2(\d\d)"
    r"(?:[T_ -](\d\d)[-:.]?(\d\d)(?:[-:.]?(\d\d))?Z?)?(?![0-9A-Za-z])"
)
_SUFFIXES = re.compile(r"(\.(md|json|jsonl|log|txt|csv|html|zip|tar|tgz|gz|bz2|xz))+$", re.I)
_BACK_ENDS = {"llvm-cpu", "rocm", "hip", "cuda", "vulkan", "vulkan-spirv", "vmvx", "amd-aie"}
# Words that say what a file is, or which build made it, and not which suite it is about.
_GENERIC = re.compile(
    r"summary|status|(status)?reports?|results?|nightly|nightlies|logs?|runs?|ci|onnx|pytest|"
    r"artifacts?|alt|e2eshark|tests?|\d+|\w*\d{4}\w*|(?=.*\d)[0-9a-f]{7,}|"
)
_HIDDEN = (".", "__MACOSX", "__pycache__")


@dataclass(frozen=True)
class Place:
    """A file or folder, perhaps inside an unpacked archive."""

    path: Path
    shown: str  # As the user knows it, such as `night.zip/logs/a.log`.
    names: tuple[str, ...]  # The last parts of the path: those that are about the run.
    not_after: float = float("inf")  # Unpacking may make a file look newer than its archive.

    @classmethod
    def given(cls, path: Path) -> "Place":
        """A date far up the path counts only as a folder's whole name: it may be a checkout's."""
        parts = path.resolve().parts
        dated = [i for i, part in enumerate(parts) if i >= len(parts) - 6 and _DATE.fullmatch(part)]
        return cls(path, str(path), parts[min([*dated[-1:], max(len(parts) - 2, 0)]) :])

    def __truediv__(self, name: str) -> "Place":
        return Place(self.path / name, f"{self.shown}/{name}", (*self.names, name), self.not_after)

    def __str__(self) -> str:
        return self.shown

    def unpacked_to(self, path: Path) -> "Place":
        return Place(path, self.shown, self.names, self.modified.timestamp())

    def children(self) -> list["Place"]:
        names = sorted(entry.name for entry in self.path.iterdir())
        return [self / name for name in names if not name.startswith(_HIDDEN)]

    @property
    def name(self) -> str:
        """Its name, as text that can be stored even if the file system's bytes are not UTF-8."""
        return storable(self.names[-1])

    @property
    def stem(self) -> str:
        return _SUFFIXES.sub("", self.name)

    @property
    def modified(self) -> datetime:
        return datetime.fromtimestamp(min(self.path.stat().st_mtime, self.not_after), UTC)

    @property
    def date(self) -> datetime | None:
        """The nearest date in the path."""
        return next(filter(None, map(date_in, reversed(self.names))), None)

    @property
    def back_end(self) -> str:
        """A back end that a folder below the date is named after."""
        return next((name for name in self._below_date() if name in _BACK_ENDS), "")

    @property
    def label(self) -> str:
        """What tells this run from others of its date: `vision` for `2025-08-28/vision.md`."""
        names = [name for name in self._below_date() if name not in _BACK_ENDS]
        words = [word for name in names for word in re.split(r"[\W_]+", name)]
        return "-".join(dict.fromkeys(word for word in words if not _GENERIC.fullmatch(word)))

    def _below_date(self) -> list[str]:
        dated = [index for index, name in enumerate(self.names) if date_in(name)]
        below = self.names[dated[-1] :] if dated else ()
        return [_DATE.sub("", _SUFFIXES.sub("", name)).strip("-_. ").lower() for name in below]


def date_in(name: str) -> datetime | None:
    for found in _DATE.finditer(name):
        year, month, day, hour, minute, second = (int(n or 0) for n in found.group(1, *range(3, 8)))
        if hour > 23 or minute > 59 or second > 59:  # A build number, then, not a time.
            hour = minute = second = 0
        try:
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC)
        except ValueError:
            continue
    return None
