"""An issue's Markdown and a plan's diff, as they are previewed."""

import html
import re
from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from triage.text import fit_widths, one_line
from triage.tui import mlir
from triage.tui.lines import BLANK, Line, Span, folded, plain_lines, side_by_side, text_of, wrapped

_INLINE_TONES = {"strong": "strong", "em": "", "link": "op", "s": "quiet"}
_DIFF_TONES = {"+++": "strong", "---": "strong", "@@": "op", "+": "good", "-": "bad"}
_WORDS = re.compile(r"\w+|\W")
_BREAK: Span = ("\n", "")
_MOST_ROWS_IN_A_CELL = 3  # GitHub folds the long lists too; the diff has them whole.


def diff_lines(text: str, width: int) -> Iterator[Line]:
    """A row of a table can fill the screen, so the words that differ are marked."""
    for is_change, run in groupby(plain_lines(text), _is_change):
        lines = list(run)
        if not is_change:
            for line in lines:
                tone = next((t for start, t in _DIFF_TONES.items() if line.startswith(start)), "")
                yield from folded([(line, tone)], width)
            continue
        old, new = ([_WORDS.findall(x[1:]) for x in lines if x[0] == sign] for sign in "-+")
        for sign, ours, theirs in (("-", old, new), ("+", new, old)):
            tone = _DIFF_TONES[sign]
            for words, others in zip(ours, theirs if len(old) == len(new) else ours, strict=True):
                same = set(others)
                spans = [(word, tone if word in same else f"{tone} changed") for word in words]
                yield from ([(sign, tone), *row] for row in folded(spans, width - 1))


def _is_change(line: str) -> bool:
    return line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))


def markdown_lines(text: str, width: int) -> list[Line]:
    """Rich's renderer drops the folded blocks and line breaks that issues use. Links stay inert."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    return _blocks(SyntaxTreeNode(tokens), width)


def _blocks(parent: SyntaxTreeNode, width: int, *, tight: bool = False) -> list[Line]:
    lines: list[Line] = []
    for node in parent.children:
        if block := list(_block(node, width)):
            lines += [BLANK] * bool(lines and not tight) + block
    return lines


def _block(node: SyntaxTreeNode, width: int) -> Iterator[Line]:
    match node.type:
        case "heading" | "paragraph":
            yield from _rows(_inline(node, "heading" if node.type == "heading" else ""), width)
        case "fence" | "code_block":
            for line in plain_lines(node.content.removesuffix("\n")):
                rows = folded(mlir.highlighted(line), width - 2)
                yield from ([("│ ", "rule"), *row] for row in rows)
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, 1):
                sign = "• " if node.type == "bullet_list" else f"{number}. "
                for at, row in enumerate(_blocks(item, width - len(sign), tight=True)):
                    yield [(" " * len(sign) if at else sign, "quiet"), *row]
        case "blockquote":
            yield from ([("▎ ", "warn"), *row] for row in _blocks(node, width - 2))
        case "table":
            yield from _table(node, width)
        case "hr":
            yield [("─" * width, "rule")]
        case _:
            if text := _without_tags(node.content).strip():
                yield from wrapped(text, width, "strong" if "<summary>" in node.content else "")


def _inline(node: SyntaxTreeNode, tone: str) -> list[Span]:
    match node.type:
        case "text":
            return [(one_line(node.content), tone)]
        case "code_inline":
            return [(one_line(node.content), f"{tone} type")]
        case "softbreak" | "hardbreak":
            return [_BREAK]
        case "html_inline":
            breaks = node.content.lower() in ("<br>", "</summary>")
            return [_BREAK] if breaks else [(_without_tags(node.content), "quiet")]
    inner = f"{tone} {_INLINE_TONES.get(node.type, '')}".strip()
    return [span for child in node.children for span in _inline(child, inner)]


def _without_tags(text: str) -> str:
    return html.unescape(
        re.sub(r"<!--.*?-->|<[^<>]*>", "", text.replace("<summary>", "▸ "), flags=re.S)
    )


def _rows(spans: list[Span], width: int, most: int = 200) -> list[Line]:
    lines: list[list[Span]] = [[]]
    for span in spans:
        if span is _BREAK:
            lines.append([])
        else:
            lines[-1].append(span)
    return [row for line in lines for row in folded(line, width, most)]


def _table(node: SyntaxTreeNode, width: int) -> Iterator[Line]:
    rows = [
        [_inline(cell, "strong" if cell.type == "th" else "") for cell in row.children]
        for part in node.children
        for row in part.children
    ]
    wanted = [
        max(len(line) for cell in cells for line in text_of(cell).split("\n"))
        for cells in zip(*rows, strict=True)
    ]
    wanted = [max(size, 4) for size in wanted]
    widths = fit_widths(wanted, [min(size, 6) for size in wanted], width - 2 * len(wanted))
    for number, row in enumerate(rows):
        cells = [_rows(c, w, _MOST_ROWS_IN_A_CELL) for c, w in zip(row, widths, strict=True)]
        for y in range(max(map(len, cells))):
            parts = (cell[y] if y < len(cell) else BLANK for cell in cells)
            yield side_by_side(parts, (room + 2 for room in widths))
        if number == 0:
            yield [("─" * min(sum(widths) + 2 * len(widths) - 2, width), "rule")]
