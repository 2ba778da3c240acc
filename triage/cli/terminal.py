"""Tables and fields that fit a terminal, and lose nothing when piped."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import zip_longest
from typing import TYPE_CHECKING

from triage.text import clip, fit_widths, one_line, printable, width_of

if TYPE_CHECKING:
    from rich.console import Console

_GAP = "  "
_WIDEST_PADDED = 56


@dataclass(frozen=True)
class TextColumn:
    title: str
    right: bool = False
    least: int | None = None  # The width it may be cut to on a narrow terminal; None for never.
    style: str = ""


def terminal_width() -> int | None:
    """None when the output is piped."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def at_a_terminal() -> bool:
    """Whether there is a person to ask."""
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()


def echo(*parts: str | tuple[str, str]) -> None:
    """Print one line of text, or of (text, style) pairs. Nothing in it is read as markup."""
    pairs = [(part, "") if isinstance(part, str) else part for part in parts]
    if not sys.stdout.isatty():
        print("".join(printable(text) for text, _ in pairs))
        return
    from rich.text import Text

    _console().print(Text.assemble(*((printable(t), style) for t, style in pairs)), soft_wrap=True)


def print_table(columns: Sequence[TextColumn], rows: Iterable[Sequence[object]]) -> None:
    """One line a row. Columns that are empty throughout are left out."""
    table = [[one_line(str(cell)) for cell in row] for row in rows]
    used = [i for i in range(len(columns)) if any(row[i] for row in table)]
    columns = [columns[i] for i in used]
    table = [[column.title for column in columns], *([row[i] for i in used] for row in table)]
    widths = [max(map(width_of, cells)) for cells in zip(*table, strict=True)]
    if room := terminal_width():
        least = [column.least or width for column, width in zip(columns, widths, strict=True)]
        widths = fit_widths(widths, least, room - len(_GAP) * (len(columns) - 1))
    else:
        # One long cell must not push every other row's columns out of sight.
        widths = [min(width, _WIDEST_PADDED) for width in widths]
    for number, row in enumerate(table if columns else ()):
        parts = []
        for cell, column, width in zip(row, columns, widths, strict=True):
            text = clip(cell, width) if room else cell
            padding = " " * (width - width_of(text))
            text = padding + text if column.right else text + padding
            parts.append((text + _GAP, column.style if number else "bold"))
        while len(parts) > 1 and not parts[-1][0].strip():
            parts.pop()
        echo(*parts[:-1], (parts[-1][0].rstrip(), parts[-1][1]))


def print_fields(fields: Iterable[tuple[str, str]]) -> None:
    """Labels with their values beside them. Empty values are left out."""
    shown = [(one_line(label), printable(value)) for label, value in fields if value]
    indent = max((width_of(label) for label, _ in shown), default=0) + len(_GAP)
    for label, value in shown:
        for number, line in enumerate(wrap(value, indent)):
            margin = "" if number else label
            echo((margin + " " * (indent - width_of(margin)), "dim"), line)


def print_pairs(pairs: Iterable[tuple[str, str]]) -> None:
    """Two columns of sentences, each of which wraps on its own side."""
    rows = [(one_line(left), one_line(right)) for left, right in pairs]
    room = terminal_width()
    width = min(max((width_of(left) for left, _ in rows), default=0), (room or 200) // 2)
    for left, right in rows:
        sides = wrap(left, (room or 0) - width), wrap(right, width + len(_GAP))
        for one, other in zip_longest(*sides, fillvalue=""):
            echo((one + " " * (width - width_of(one)) + _GAP + other).rstrip())


def wrap(text: str, indent: int = 0) -> list[str]:
    """Lines that fit beside `indent`. Words stay whole, so that a path can be copied."""
    import textwrap

    lines = text.split("\n")
    if not (room := terminal_width()):
        return lines
    wrapper = textwrap.TextWrapper(
        max(room - indent, 20), break_long_words=False, break_on_hyphens=False
    )
    return [piece for line in lines for piece in wrapper.wrap(line) or [""]]


def print_heading(title: str) -> None:
    echo()
    echo((title, "bold"))


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(highlight=False)
