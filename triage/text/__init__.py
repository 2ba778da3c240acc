"""Text made safe to show, and words as people type them."""

import re
from collections.abc import Sequence
from typing import TypeVar

from runner.errors import InputError
from runner.toml_schema import did_you_mean

Word = TypeVar("Word", bound=str)

FIRST_STEPS = """\
  triage demo          run a built-in sample of models
  triage run SOURCE    run your own: a .onnx file, a folder, a suite, or onnx:node
  triage import PATH   read another tool's results, or plain logs"""

_BARS = "▁▂▃▄▅▆▇"  # A full block would touch the row above.
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)")
_OP_NAME = re.compile(r"(?<![\w.])[a-z]\w+(?:\.\w+)+")
_ODD_SPACES = str.maketrans({"\xa0": " ", "\u202f": " ", "\u200b": None, "\ufeff": None})
# Controls other than tab and newline, line separators, direction overrides, and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def one_of(typed: str, choices: Sequence[Word], what: str) -> Word:
    """The choice that someone meant, whatever its letter case."""
    word = re.sub(r"[\s_]+", "-", typed.strip().lower())
    for choice in choices:
        if choice == word:
            return choice
    hint = did_you_mean(word, choices) or f"; choose from {', '.join(choices)}"
    raise InputError(f"unknown {what} {typed!r}{hint}")


def without_escapes(text: str) -> str:
    """`text` without a terminal's colour codes, links and titles."""
    return _ESCAPE_SEQUENCE.sub("", text)


def plain_spaces(text: str) -> str:
    """Text that was copied from a web page has spaces that no pattern expects."""
    return text.translate(_ODD_SPACES)


def printable(text: str) -> str:
    """`text` without colour codes and the like; any other control is spelled out, as `\\x07`.

    Tabs stay, and so do lines: as many come out as went in.
    """
    if text.isprintable():
        return text
    text = without_escapes(text.replace("\r\n", "\n"))
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """`printable`, for a name or a table cell."""
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def exact_name(name: str) -> str:
    """A case's name on one line. Its escapes are spelled out, as they tell it from another."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], name).replace("\n", "\\n")


def plural(count: int, noun: str, nouns: str = "") -> str:
    """`1 case`, `2,228 cases`. Give `nouns` when adding an s won't do."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def some(names: list[str], limit: int = 5) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown


def sparkline(counts: Sequence[int]) -> str:
    """From zero up, so that a small change looks small, but shows. A run without any is a dot."""
    top = max(counts, default=0)
    return "".join(_BARS[min((n * 7 - 1) // top, 6 - (n < top))] if n else "·" for n in counts)


def width_of(text: str) -> int:
    """In terminal cells."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def clip(text: str, width: int) -> str:
    """`text` in at most `width` cells. A name loses its middle, since names differ at the end."""
    if width_of(text) <= width:
        return text
    if " " in text:
        # Most titles start like this, and the words that tell them apart come after.
        short = re.sub(r"^(\W*)failed to ", r"\1", text)
        short = _to_op(short, width)
        return short if width_of(short) <= width else _start(short, width - 1) + "…"[:width]
    head = _start(text, (width - 1) * 2 // 5)
    return head + "…"[:width] + _start(text[::-1], width - 1 - width_of(head))[::-1]


def _to_op(title: str, width: int) -> str:
    """If a cut would reach the op that a title names, its dialect goes, then the words before."""
    found = _OP_NAME.search(title[: 8 * max(width, 0)])
    if not found or width_of(title[: found.end() + 1]) <= width:
        return title
    before, after = title[: found.start()], title[found.end() :]
    op = re.sub(r"^(?:torch\.)?(?:aten|onnx)\.|^torch\.", "", found[0])
    mark, words = re.sub(r"\w.*", "", before), before.split()
    starts = (f"{' '.join(words[:n])}… " for n in range(len(words) - 1, len(mark.split()), -1))
    for start in (before, *starts):
        if width_of(start + op + after[:1]) <= width:
            return start + op + after
    return mark + op + after if width_of(mark + op) < width else title


def _start(text: str, width: int) -> str:
    text = text[: max(width, 0)]
    while text and width_of(text) > width:
        text = text[:-1]
    return text


def fit_widths(wanted: Sequence[int], least: Sequence[int], room: int) -> list[int]:
    """Column widths within `room` if their `least` allow it. The one with most to spare gives."""
    widths = [min(width, max(room, floor)) for width, floor in zip(wanted, least, strict=True)]
    for _ in range(sum(widths) - room):
        loosest = max(range(len(widths)), key=lambda i: widths[i] / max(least[i], 1))
        if widths[loosest] <= least[loosest]:
            break
        widths[loosest] -= 1
    return widths
