"""Text from logs and models, made safe to show."""

import re

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)")
# Controls other than tab and newline, line separators, direction overrides, and lone surrogates.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)


def printable(text: str) -> str:
    """`text` without colour codes and the like; any other control is spelled out, as `\\x07`.

    Tabs stay, and so do lines: as many come out as went in.
    """
    if text.isprintable():
        return text
    text = _ESCAPE_SEQUENCE.sub("", text.replace("\r\n", "\n"))
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    """`printable`, for a name or a table cell."""
    return printable(text).replace("\n", "\\n").replace("\t", " ")


def plural(count: int, noun: str, nouns: str = "") -> str:
    """`1 case`, `2,228 cases`. Give `nouns` when adding an s won't do."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def some(names: list[str], limit: int = 5) -> str:
    """`a, b, c and 4 more`."""
    shown = ", ".join(names[:limit])
    return f"{shown} and {len(names) - limit:,} more" if len(names) > limit else shown
