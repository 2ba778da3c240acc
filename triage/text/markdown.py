"""GitHub Markdown in which logs and names stay text.

On GitHub `@main` notifies a user and `#12` links an issue, and only code spans and fences
prevent that. So foreign text goes through `code_span`, `code_block` or `prose`, which return
Markdown. The other functions take Markdown and arrange it.
"""

import html
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from urllib.parse import quote

from triage.text import without_escapes

# Controls, the marks that reorder text on screen, and what UTF-8 can't carry.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
_PLAIN_WORD = re.compile(r"[(\"']?[^\W_]+(?:[-'’./,][^\W_]+)*%?[)\"']?[.,;:!?]?|[-–—=/→]")
_LINKED_WORD = re.compile(r"www\.|gh-\d|\b(?=[a-f]*\d)[0-9a-f]{7,40}\b", re.IGNORECASE)


def clip(text: str, limit: int) -> str:
    """At most `limit` characters. The middle goes, as both ends of a message tend to matter."""
    if len(text) <= limit:
        return text
    tail = (limit - 1) // 3
    return f"{text[: limit - 1 - tail]}…{text[len(text) - tail :]}"


def code_span(text: str) -> str:
    """`text` verbatim on one line; nothing for a blank."""
    line = re.sub(r"[\n\t]+", " ", _printable(text)).strip()
    if not line:
        return ""
    ticks = "`" * (_longest_ticks(line) + 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


@lru_cache(maxsize=2**15)  # Fitting a page renders it many times.
def name(text: str, limit: int = 120) -> str:
    return code_span(clip(text, limit))


def names(items: Sequence[str], limit: int) -> str:
    shown = ", ".join(map(name, items[:limit]))
    return f"{shown} and {len(items) - limit:,} more" if len(items) > limit else shown


def code_block(text: str, language: str = "") -> str:
    """`text` verbatim in a fence that it can't close."""
    body = _printable(text).strip("\n")
    fence = "`" * max(3, _longest_ticks(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def prose(text: str) -> str:
    """A sentence on one line, with every word that GitHub might act on in a code span."""
    pieces = []
    for piece in re.split(r"(?<!\S)(`[^`]+`[.,;:]?)(?!\S)", _printable(text)):
        if quoted := re.fullmatch(r"`([^`]+)`([.,;:]?)", piece):
            pieces.append(code_span(quoted[1]) + quoted[2])
        else:
            pieces += map(_inert, piece.split())
    pieces = [piece for piece in pieces if piece]
    if pieces and re.fullmatch(r"[-=]|\d+[.)]+\W?", pieces[0]):  # It would start a list or rule.
        pieces[0] = code_span(pieces[0])
    return " ".join(pieces)


def link(label: str, url: str) -> str:
    """`label` is Markdown. Anything but a web address is shown rather than linked."""
    if not re.match(r"https?://", url, re.IGNORECASE):
        return f"{label} {code_span(url)}".strip()
    return f"[{label}]({quote(url, safe=':/?#@!$&+,;=%~', errors='replace')})"


def cell(markdown: str) -> str:
    """A pipe splits a cell even inside a code span, and a line break ends the row."""
    return re.sub(r"[\r\n]+", " ", markdown).replace("|", "\\|")


def table(
    headers: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()
) -> str:
    """Applies `cell` itself. `right` holds the indexes of the columns to align right."""
    rule = ["--:" if column in right else "---" for column in range(len(headers))]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in (headers, rule, *rows))


def details(summary: str, markdown: str) -> str:
    """A folded block. `summary` is text of our own: code spans don't work there."""
    return f"<details><summary>{html.escape(summary)}</summary>\n\n{markdown}\n\n</details>"


def inline_details(summary: str, markdown: str) -> str:
    """A fold on one line, for a table cell or the end of a list item."""
    return f"<details><summary>{html.escape(summary)}</summary>{markdown}</details>"


def _printable(text: str) -> str:
    lines = without_escapes(text).replace("\r\n", "\n").replace("\r", "\n")
    return _UNPRINTABLE.sub("\ufffd", lines)


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)


def _inert(word: str) -> str:
    if _PLAIN_WORD.fullmatch(word) and not _LINKED_WORD.search(word):
        return word
    # A full stop inside the span would be copied along with a flag or a path.
    end = word[-1] if re.search(r"\w[.,;:]$", word) else ""
    return code_span(word.removesuffix(end)) + end
