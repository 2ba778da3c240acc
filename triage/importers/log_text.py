"""Evidence from another machine's logs, without that machine's folders, users and tokens."""

import re
from pathlib import Path

from runner.evidence import excerpt, excerpt_text
from runner.files import decode_text
from triage.privacy import Scrubber

_COMMAND_BYTES = 2**17
_SEGMENT = r"[^\s/\\'\"`:;,()\[\]<>|=*]"
_PRIVATE = Scrubber(folders={}, secrets=())  # Of another machine, neither is known.
_ABSOLUTE = re.compile(
    rf"(?:(?<![\w.:/\\>)\]}}-])|(?<=\[\dm)|(?<=\[\d\dm)|(?<=\w:)|(?<=file://))"
    rf"(?:/{_SEGMENT}+|~|[A-Za-z]:)(?:[\\/]+{_SEGMENT}+)+"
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
    r"onnxruntime/core|onnx/version_converter|include/(?:llvm|mlir|c\+\+))"
    r"/.+\.(?:c|cc|cpp|h|inc))$"
)
_CERTAIN_ERROR = re.compile(
    r": error: |: [A-Z_]{7,}; |\bSIG[A-Z]{3,4}\b|crash backtrace|PrintStackTrace|#\d+ 0x[0-9a-f]{8}"
    r"|(?i:\b(?:exit(?:ed)?(?: with)?[ _]?(?:code|status)|return ?code)[:= ]+-?[1-9])"
)
_ERROR = re.compile(
    r"error\b|exception\b|traceback|\bfail(?:ed|ure|s)?\b|\bfatal\b|assert|\babort|\bkilled\b|"
    r"stack dump|\bfault\b|core dumped|unreachable|sanitizer|timed out|out of memory|mismatch|"
    r"terminate called|illegal instruction|not found|no such file|\bcannot\b|undefined symbol|"
    r"double free|corrupted |stack smashing|\(\): invalid |trace/b|^terminated\b",
    re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"^.*?(?:warning|remark|note):.*$|\b(?:0|no) (?:errors?|fail\w+)\b|(?<!\S)(?:--|\S*[/\\])\S+",
    re.IGNORECASE | re.MULTILINE,
)


def scrub(text: str) -> str:
    """`text` fit to commit: a path is cut down to the file's name, or its place in its package."""
    return _ABSOLUTE.sub(_shorten, _PRIVATE.text(text))


def evidence_of(log: Path | str) -> str:
    """The evidence in a log file of any size, or in text."""
    if isinstance(log, str):
        return scrub(excerpt_text(log))
    with log.open("rb") as stream:
        return scrub(excerpt(stream))


def commands_in(log: Path) -> list[str]:
    """Whole lines, since a command that lost its middle would no longer run."""
    with log.open("rb") as file:
        lines = decode_text(file.read(_COMMAND_BYTES)).split("\n")
    return [scrub(line.strip()) for line in lines if line.strip()]


def shows_error(evidence: str) -> bool:
    """For logs that come with no verdict. Warnings, flags and file names don't count."""
    if _CERTAIN_ERROR.search(evidence):
        return True
    suspects = filter(_ERROR.search, evidence.split("\n"))
    return any(_ERROR.search(_HARMLESS.sub("", line)) for line in suspects)


def _shorten(found: re.Match[str]) -> str:
    path = re.sub(r"[\\/]+", "/", found[0])
    if not _REAL_PATH.search(path):
        return found[0]
    kept = _PACKAGE.match(path) or _SOURCE_TREE.search(path)
    return kept[1] if kept else path.rpartition("/")[2]
