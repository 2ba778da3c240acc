"""What a maintainer needs to see a failure on their own machine."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from runner.commands import portable_command
from runner.errors import InputError
from runner.files import decode_text, marked_encoding
from runner.results import Result
from runner.sources.syntax import is_url
from triage.github.views import Reproducer

MAX_REPRODUCER_FILES = 12
MAX_REPRODUCER_TEXT = 20_000

_PACKAGES = {
    "iree-compiler": "iree-base-compiler",
    "iree-runtime": "iree-base-runtime",
    "torch-mlir": "torch-mlir",
    "onnx": "onnx",
}
_NODE_CASE = (
    "import sys, onnx; from onnx.backend.test.case.node import collect_testcases; "
    "case = next(c for c in collect_testcases(None) if c.name == sys.argv[1]); "
    'onnx.save(case.model, "model.onnx")'
)


def commands_to_paste(result: Result) -> list[str]:
    """For an empty folder. Where stock tools can get the model, triage's own are not asked for."""
    commands = {s.stage: portable_command(s.command) for s in result.steps if s.command}
    needs_only_the_model = result.stage in ("import", "lower", "compile")
    has_weights_apart = "--data-dir" in commands.get("import", "")
    ours = commands.get("setup", "").startswith("triage-stage ")
    if ours and needs_only_the_model and not has_weights_apart:
        commands["setup"] = _stock_fetch(result.source) or commands["setup"]
    return list(commands.values())


def install_command(tools: Mapping[str, str], commands: tuple[str, ...]) -> str:
    """Empty unless every tool that the commands use is a published release."""
    used = ["iree-compiler"] if any("iree-" in command for command in commands) else []
    used += ["iree-runtime"] if any("iree-run-" in command for command in commands) else []
    used += ["torch-mlir"] if any("torch-mlir-" in command for command in commands) else []
    versions = {tool: tools.get(tool, "").partition(" ")[0] for tool in (*used, "onnx")}
    if not used or not all(re.fullmatch(r"\d+(\.\d+){0,3}", v) for v in versions.values()):
        return ""
    return "pip install " + " ".join(f"{_PACKAGES[tool]}=={v}" for tool, v in versions.items())


def web_address(source: str, view: str = "resolve") -> str | None:
    """Of a model that is on the web. On Hugging Face, the `view` "blob" is the file's page."""
    if found := re.fullmatch(r"hf:([^/]+/[^/@]+)(?:@([^/]+))?(/.+)?", source):
        file = f"/{view}/{found[2] or 'main'}{found[3]}" if found[3] else ""
        return f"https://huggingface.co/{quote(found[1] + file)}"
    return source if is_url(source) else None


def read_reproducer(path: Path) -> Reproducer:
    """From a file, or a folder of them. Short text goes into the issue; the rest is named."""
    paths = [path]
    if path.is_dir():
        paths = sorted(p for p in path.iterdir() if p.is_file() and not p.name.startswith("."))
    if not 0 < len(paths) <= MAX_REPRODUCER_FILES:
        raise InputError(f"{path}: a reproducer has 1 to {MAX_REPRODUCER_FILES} files")
    texts, others, left = {}, [], MAX_REPRODUCER_TEXT
    # The script matters most, so it is the last to be crowded out.
    for file in sorted(paths, key=lambda file: file.suffix != ".sh"):
        try:
            with file.open("rb") as stream:
                data = stream.read(4 * MAX_REPRODUCER_TEXT + 5)
        except OSError as error:
            raise InputError(f"{file}: {error.strerror}") from error
        is_text = marked_encoding(data) or not re.search(rb"[\x00-\x08]", data)
        if is_text and (length := len((text := decode_text(data)).encode())) <= left:
            texts[file.name], left = text, left - length
        else:
            others.append(file.name)
    return Reproducer(texts, tuple(others))


def _stock_fetch(source: str) -> str | None:
    if source.startswith("onnx:node/"):
        return shlex.join(["python", "-c", _NODE_CASE, source.removeprefix("onnx:node/")])
    if (address := web_address(source)) and address.lower().endswith(".onnx"):
        return shlex.join(["curl", "-fL", "-o", "model.onnx", address])
    return None
