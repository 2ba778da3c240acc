"""How a case was run, as far as its result tells: for snapshots that were made elsewhere."""

import contextlib
import re
import shlex

import msgspec
from msgspec.structs import replace

from runner.case import Case, Options
from runner.results import Result, Stage
from runner.targets import Target, find_target

# Flags that say where another machine's files go, or that the target already sets.
_NOT_CARRIED = re.compile(
    r"\$\{|^--?(?:o|output)(?:=|$)|-dump-|^--mlir-print-ir|crash-reproducer"
    r"|^--iree-hal-(?:target-(?:backends|device)|local-target-device-backends)="
)


def recorded_case(result: Result) -> Case:
    """The case with its options. Where its model is remains to be found."""
    setup, compare = _words(result, "setup"), _words(result, "compare")
    fields: dict[str, object] = {
        "opset": result.opset or _after(_words(result, "import"), "--opset-version"),
        "compile_flags": [flag for flag in result.flags if not _NOT_CARRIED.search(flag)],
        "externalize": "--externalize-params" in _words(result, "import") or None,
        "cosine": _after(compare, "--cosine"),
        "top_k": _after(compare, "--top-k"),
    }
    if "--tolerance" in compare:
        fields["tolerance"] = compare[compare.index("--tolerance") + 1 :][:2]
    options = Options()
    with contextlib.suppress(msgspec.DecodeError):
        made_up = msgspec.json.decode(_after(setup, "--options") or "{}", type=Options)
        options = Options(seed=made_up.seed, dims=made_up.dims, inputs=made_up.inputs)
    for name, value in fields.items():
        with contextlib.suppress(msgspec.ValidationError):
            options = options.then(msgspec.convert({name: value}, Options, strict=False))
    sha256, file = _after(setup, "--sha256"), _after(setup, "--file")
    return Case(result.case, result.source, options, sha256=sha256, file=file)


def recorded_target(text: str) -> Target:
    """The target from a snapshot's `NAME` or `NAME/CHIP`."""
    name, _, chip = text.partition("/")
    target = find_target("cpu" if name in ("refback", "local") else name, {})[1]
    return replace(target, chip=chip or target.chip)


def _words(result: Result, stage: Stage) -> list[str]:
    try:
        return [
            w for step in result.steps if step.stage == stage for w in shlex.split(step.command)
        ]
    except ValueError:
        return []


def _after(words: list[str], flag: str) -> str | None:
    return words[words.index(flag) + 1] if flag in words[:-1] else None
