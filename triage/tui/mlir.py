"""Tones for MLIR, and for the diagnostics that quote it."""

import re
from itertools import islice
from pathlib import Path

from triage.tui.lines import Span

_TOKEN = re.compile(
    r"""(?P<bad>\b(?:(?:fatal\ )?error|ERROR|\w*Error):)
    |(?P<warn>\b(?:warning|WARNING):)
    |(?P<quiet>\bnote:|(?<![\w:])//\ .*)
    |(?P<op>"(?:onnx|torch)\.[\w.]+"
        |(?<![\w./-])(?:torch|onnx|func|arith|linalg|tensor|memref|vector|scf|cf|math|affine|llvm
        |hal|flow|stream|util|vm|builtin|tm_tensor|iree_\w+)\.[\w.]+
        |\b(?:module|return)\b(?=\ [{%@]))
    |(?P<string>"[^"\n]{0,200}")
    |(?P<value>[%@^][\w.$\#-]+)
    |(?P<type>[!\#][a-z][\w.]*|\b(?:tensor|memref|vector)(?=<)
        |(?:\b|(?<=[\d?]x))(?:[su]?i\d+|b?f(?:16|32|64)|f[48]E\w+)\b)""",
    re.VERBOSE,
)
_QUOTED_OP = re.compile(r'(?<=: )(?:%[\w:]+ = |"[\w.]+"\()')
_POSITION = re.compile(r"([\w.-]{1,80}\.mlir)\"?:(\d{1,9}):\d+")
_MOST_BYTES = 4 * 2**20  # Read on a key press. Weights come last, so this reaches most ops.
_LONGEST_LINE = 2000


def highlighted(text: str) -> list[Span]:
    spans, at = [], 0
    for found in _TOKEN.finditer(text):
        spans += [(text[at : found.start()], ""), (found[0], found.lastgroup or "")]
        at = found.end()
    return [span for span in (*spans, (text[at:], "")) if span[0]]


def as_cause(text: str) -> list[Span]:
    """The message stands out, and the op that MLIR appends to it reads as IR."""
    at = found.start() if (found := _QUOTED_OP.search(text)) else len(text)
    return [(text[:at], "bad strong"), *highlighted(text[at:])]


def position_in(line: str) -> tuple[str, int] | None:
    """The file name and line number that a diagnostic points to."""
    found = _POSITION.search(line[:1000])
    return (found[1], int(found[2])) if found else None


def lines_around(path: Path, number: int, reach: int) -> list[tuple[int, str]]:
    """Numbered from 1. Empty if the file is gone, or the line is too far in."""
    try:
        with path.open("rb") as file:
            lines = file.read(_MOST_BYTES).split(b"\n", number + reach)
    except OSError:
        return []
    near = islice(enumerate(lines, 1), max(number - reach - 1, 0), number + reach)
    found = [(n, line[:_LONGEST_LINE].decode(errors="replace").rstrip()) for n, line in near]
    return [(n, line) for n, line in found if line] if len(lines) >= number else []
