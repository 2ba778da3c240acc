"""Keeping folders and credentials out of what is published or committed."""

import os
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from triage.text import without_escapes

T = TypeVar("T")

HIDDEN = "REDACTED"

_SECRET_NAME = r"(?:token|secret|password|passwd|credentials?|api[_-]?key|access[_-]?key)"
_VALUE = r"[^\s\"'&]"
_CREDENTIALS = re.compile(
    # Some have dots in them, as an app's `ghs_APPID_JWT` does.
    r"(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w-]{8,}(?:\.[\w-]+)*"
    r"|(?<![A-Za-z0-9])(?:hf_[A-Za-z0-9]{24,}|(?:AKIA|ASIA)[A-Z0-9]{16}|sk-[\w-]{32,})"
    r"|(?<![\w-])eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]*"
    r"|(?<=hooks\.slack\.com/)[\w/-]{20,200}"
    r"|(?<=://)[^\s/@]{1,500}(?=@)"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[A-Za-z0-9+/=\s]*"
)
# `token` alone is common in models and IR, so only the forms that carry credentials count.
_NAMED_CREDENTIALS = re.compile(
    rf"((?i:authorization[\"']?: *[\"']?(?:bearer|token|basic) +|\bbearer +(?={_VALUE}{{16}})"
    rf"|[?&][\w-]{{0,30}}(?:{_SECRET_NAME}|signature|sig|key)="
    rf"|--(?:[\w-]{{0,30}}-)?{_SECRET_NAME}[= ]|\bpassword[=:] ?)"
    rf"|(?:TOKEN|SECRET|PASSWORD|_KEY)[=:] ?)[\"']?{_VALUE}{{4,}}[\"']?"
)
_HOME = re.compile(
    r"(?:/(?:var|usr|export|mnt/\w+|data|nfs|[a-z])(?=/(?:home|Users)/))?"
    r"/(?:home\d?|Users)/[^\s/\"'`:;,()<>]+"
    r"|(?<![\w.~])/root(?![\w.-])"
    r"|(?i:\b[a-z]:[\\/]+(?:users|documents and settings)[\\/]+)"
    r"(?:[^\\/\r\n\"':]{1,60}(?=[\\/])|[^\s\\/\"']+)"
)
_WEB_ADDRESS = re.compile(r"(https?://[^\s\"'`]+)")
_SEGMENT = r"[^\s/\\'\"`:;,()\[\]<>|=*]"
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


class Scrubber:
    def __init__(self, folders: dict[str, str], secrets: Iterable[str]) -> None:
        """`folders` maps this machine's folders to what stands for them."""
        self._secrets = sorted({s for s in secrets if len(s) >= 6}, key=len, reverse=True)
        self._folders = [
            (re.compile(rf"(?<![\w.~]){re.escape(folder)}(?![\w.-])"), stand_in)
            for folder, stand_in in folders.items()
            if len(folder) > 1
        ]

    @classmethod
    def here(cls, workspace: Path, *secrets: str) -> "Scrubber":
        named = re.compile(rf"(?:^|_)(?:{_SECRET_NAME}|webhook_url)$", re.IGNORECASE)
        values = [value.strip() for name, value in os.environ.items() if named.search(name)]
        return cls({str(workspace): ".", str(Path.home()): "~"}, [*values, *secrets])

    def text(self, text: str) -> str:
        text = without_escapes(text)  # Colour inside a token would hide it from us only.
        for secret in self._secrets:
            text = text.replace(secret, HIDDEN)
        text = _NAMED_CREDENTIALS.sub(rf"\1{HIDDEN}", _CREDENTIALS.sub(HIDDEN, text))
        pieces = _WEB_ADDRESS.split(text)
        pieces[::2] = map(self._without_homes, pieces[::2])
        return "".join(pieces)

    def everything_in(self, view: T) -> T:
        """A struct with each of its strings scrubbed, so that no field can be forgotten."""
        scrubbed = _map_strings(cache(self.text), msgspec.to_builtins(view))
        return msgspec.convert(scrubbed, type(view))

    def _without_homes(self, text: str) -> str:
        for folder, stand_in in self._folders:
            text = folder.sub(stand_in, text)
        return _HOME.sub("~", text)


def scrub_imported(text: str) -> str:
    """Another machine's folders are unknown, so a path is cut down to its name or its package's."""
    return _ABSOLUTE.sub(_shorten, Scrubber({}, ()).text(text))


def _shorten(found: re.Match[str]) -> str:
    path = re.sub(r"[\\/]+", "/", found[0])
    if not _REAL_PATH.search(path):
        return found[0]
    kept = _PACKAGE.match(path) or _SOURCE_TREE.search(path)
    return kept[1] if kept else path.rpartition("/")[2]


def _map_strings(change: Callable[[str], str], value: Any) -> Any:
    if isinstance(value, dict):
        return {change(key): _map_strings(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(change, item) for item in value]
    return change(value) if isinstance(value, str) else value
