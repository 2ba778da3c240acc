"""Evidence from another machine's logs, without that machine's folders and users."""

import re
from pathlib import Path

from runner.evidence import DEFAULT_LIMIT, excerpt, excerpt_text

_SEGMENT = r"[^\s/\\'\"`:;,()\[\]<>|=*]"
_HOME = re.compile(
    rf"(?<![\w.])(?:/(?:home|Users)/{_SEGMENT}+|/root(?![\w.-])"
    rf"|[A-Za-z]:[\\/]+Users[\\/]+(?:[\w. -]{{1,40}}(?=[\\/])|{_SEGMENT}+))"
)
_ABSOLUTE = re.compile(
    rf"(?:(?<![\w.:/\\>)\]}}-])|(?<=\[\dm)|(?<=\[\d\dm)|(?<=[\w]:)(?!//))"
    rf"(?:~?/|(?:~|[A-Za-z]:)[\\/]){_SEGMENT}*(?:[\\/]+{_SEGMENT}+)+"
)
# ONNX nodes are named like paths (`/encoder/layer.0/Add`), so a path must show that it is one.
_REAL_PATH = re.compile(
    r"^(?:~|[A-Za-z]:|/(?:tmp|opt|usr|var|mnt|media|data|srv|nfs|proj|scratch|work|workspace|"
    r"builds?|private|__w|groups|lib|lib64)/)"
    r"|\.(?:py|mlir|mlirbc|onnx|vmfb|irpa|bin|npy|pb|log|txt|json|so|dylib|dll|c|cc|cpp|h|inc)\b"
    r"|/(?:iree-[a-z-]+|torch-mlir-opt|python[\d.]*)(?:\+0x\w+)?$"
)
# What follows these says whose code it is, which the classifier needs.
_PACKAGE = re.compile(r".*/(?:site|dist)-packages/(.+)")
_SOURCE_TREE = re.compile(
    r"/((?:llvm-project|torch-mlir/(?:lib|include)|(?:compiler|runtime)/(?:src|plugins)|"
    r"onnxruntime/core)/.+\.(?:c|cc|cpp|h|inc))$"
)
_ERROR = re.compile(
    r"error\b|exception\b|traceback|\bfail(?:ed|ure|s)?\b|\bfatal\b|assert|\babort|\bkilled\b|"
    r"stack dump|\bfault\b|core dumped|unreachable|sanitizer|timed out|out of memory|mismatch|"
    r"terminate called|illegal instruction|not found|no such file|\bcannot\b|undefined symbol|"
    r"(?-i:\bSIG[A-Z]{3,4}\b|: [A-Z_]{7,}; )",
    re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"^.*?(?:warning|remark|note):.*$|\b(?:0|no) (?:errors?|fail\w+)\b|\S*--\S+|\S*[/\\]\S+",
    re.IGNORECASE | re.MULTILINE,
)


def scrub(text: str) -> str:
    """`text` with absolute paths cut down to the file's name, or its place in its package."""
    return _ABSOLUTE.sub(_shorten, _HOME.sub("~", text))


def evidence_of(log: Path | str) -> str:
    """The evidence in a log file of any size, or in text."""
    if isinstance(log, str):
        return scrub(excerpt_text(log))
    with log.open("rb") as stream:
        return scrub(excerpt(stream, DEFAULT_LIMIT))


def shows_error(evidence: str) -> bool:
    """For logs that come with no verdict. Warnings, flags and file names don't count."""
    return any(
        _ERROR.search(line if ": error: " in line else _HARMLESS.sub("", line))
        for line in evidence.split("\n")
        if _ERROR.search(line)
    )


def _shorten(found: re.Match[str]) -> str:
    path = re.sub(r"[\\/]+", "/", found[0])
    if not _REAL_PATH.search(path):
        return found[0]
    kept = _PACKAGE.match(path) or _SOURCE_TREE.search(path)
    return kept[1] if kept else path.rpartition("/")[2]
