"""Errors from lld, GNU ld, Apple's ld and link.exe."""

import re

from classifiers.finding import Finding
from classifiers.log import Log
from runner.results import Result

_UNDEFINED = re.compile(
    r"error: undefined (?:hidden |protected )?symbol: ([^\s(]+)"
    r"|undefined reference to [`'‘]([^'’(]+)"
    r"|unresolved external symbol \"?([^\s\"(]+)"
    r'|^\s*"_?([^"(]+)[^"]*", referenced from'
    r"|Symbols not found: \[ ?([^\s,\]]+)"
)
_OTHER = re.compile(
    r"(?:\b(?:lld|ld|lld-link|wasm-ld)(?:\.exe)?: error: |error LNK\d+: "
    r"|^\s*\S*\bld(?:\.bfd|\.gold)?: (?!.*(?:warning|in function)))(.+)"  # GNU and Apple mark none.
)
_MARKERS = ("undefined ", "unresolved external", "referenced from", "Symbols not found")


def parse(log: Log, result: Result) -> Finding | None:
    for at, found in log.matches(_UNDEFINED, *_MARKERS):
        symbol = found[found.lastindex or 0][:100]
        title = f"undefined symbol {symbol}"
        return Finding("link", title, (at,), title, why="The first symbol that the linker lacks")
    for at, found in log.matches(
        _OTHER, "ld: ", "ld.bfd: ", "link: error", "exe: error", "error LNK"
    ):
        return Finding("link", found[1], (at,), prefix="linker: ", why="The linker's first error")
    return None
