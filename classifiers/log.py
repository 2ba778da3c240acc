"""Evidence as the tool printed it, before a terminal, CI or pytest dressed it up."""

import re
from collections.abc import Iterator

from runner.evidence import clip

_LONGEST_LINE = 2_400
# CI viewers show the escape byte as ␛ or ^[, and copying from a page drops it.
_ESCAPES = re.compile(
    r"(?:\x1b|␛|\^\[|\\x1b|\\033|\\u001b)\[[0-9;?]{0,24}[A-Za-z]|\x1b\][^\x07\x1b\n]{0,400}(?:\x07|\x1b\\)"
    r"|[\x00-\x08\x0b-\x1f\x7f\ufeff]"
)
_BARE_COLOURS = re.compile(r"\[(?:\d{1,2};){0,4}\d{1,2}m")
_CONTROLS = bytes([*range(9), *range(11, 32), 127])
_CLOCK = r"\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
_TIME = rf"(?:\d{{4}}[-/]\d\d[-/]\d\d[T ])?{_CLOCK}"
_PREFIXES = re.compile(
    rf"""\n(?:
        (?:[^\t\n]{{1,80}}\t[^\t\n]{{1,80}}\t)?{_TIME}(?:\ |$)  # GitHub Actions, also through `gh`
      | \[{_TIME}\]\ ?                                          # Jenkins, Buildkite
      | \#\#\[(?:error|warning|group)\]
      | \#\d{{1,3}}\ \d+\.\d+\                                  # docker build
      | \[(?:gw|rank)\d+\]:?[ ]
      | E(?:\ {{3}}|\ *$)                                       # pytest
    )+""",
    re.VERBOSE | re.MULTILINE,
)


class Log:
    """Cleaned lines, numbered as in the evidence."""

    def __init__(self, evidence: str) -> None:
        text = _PREFIXES.sub("\n", "\n" + _without_escapes(evidence))[1:]
        self.lines = text.split("\n")
        if len(text) > _LONGEST_LINE and max(map(len, self.lines)) > _LONGEST_LINE:
            self.lines = [clip(line, _LONGEST_LINE) for line in self.lines]
            text = "\n".join(self.lines)
        self.text = text

    def having(self, *markers: str) -> list[int]:
        """The numbers of the lines that hold any of `markers`, in order."""
        present = [marker for marker in markers if marker in self.text]
        if not present:
            return []
        return sorted(
            {at for marker in present for at, line in enumerate(self.lines) if marker in line}
        )

    def matches(
        self, pattern: re.Pattern[str], *markers: str
    ) -> Iterator[tuple[int, re.Match[str]]]:
        """Matches of `pattern`, which is only tried on lines that hold one of `markers`."""
        for at in self.having(*markers):
            if match := pattern.search(self.lines[at]):
                yield at, match

    def line(self, at: int) -> str:
        """A line without its indentation; empty beyond either end."""
        return self.lines[at].strip() if 0 <= at < len(self.lines) else ""


def _without_escapes(text: str) -> str:
    if text.isascii() and "^[" not in text and "\\" not in text:
        data = text.encode()
        dressed = len(data.translate(None, _CONTROLS)) < len(data)
    else:
        dressed = True
    if dressed:
        text = _ESCAPES.sub("", text.encode(errors="replace").decode())
    return _BARE_COLOURS.sub("", text) if "[0m" in text else text
