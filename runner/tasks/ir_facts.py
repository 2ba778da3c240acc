"""What can be read off MLIR's text without a compiler, which may be about to crash on it."""

import re
from pathlib import Path
from typing import NamedTuple

from runner.ir_text import split_outside_brackets, up_to_closing
from runner.results import ModelFacts

_BYTECODE = b"ML\xefR"
_LONGEST_LINE = 200_000  # Only a constant's is longer.
_LONGEST_DIMENSION = 19  # In digits: MLIR's are 64-bit.
_OP = re.compile(
    r'^[ \t]*(?:%[^=\n]*= *)?"?([a-z_]\w*\.[\w.]+)"?(?![\w."]| *=)(?: "(onnx\.\w+)")?', re.MULTILINE
)
_SCAFFOLDING = re.compile(
    r"builtin\..*|onnx\.Constant|torch\.prim\.ListConstruct|.*\.constant\..*|tensor\.empty"
    r"|.*[._](?:func|return|yield|terminator|const|constant|literal)"
)
_FUNCTION = re.compile(r'\b(?:func|util)\.func\s+(?:public\s+)?@(?:"([^"]*)"|([\w$.-]+))\s*(?=\()')
_TENSOR = re.compile(r"tensor<((?:[\d?]+x)*)(\w+)>|!torch\.vtensor<\[([\d?, ]*)\], ?(\w+)>")
_OPSET = re.compile(r"torch\.onnx_meta\.opset_version = (\d{1,4})\b")


class DeclaredTensor(NamedTuple):
    dtype: str
    shape: tuple[int | str, ...]


class PublicFunction(NamedTuple):
    """None stands for a type that is no plain tensor."""

    inputs: list[DeclaredTensor | None]
    outputs: list[DeclaredTensor | None]


def ir_text(path: Path) -> str:
    """Without its comments and long constants. Empty for bytecode that can't be read."""
    with path.open("rb") as file:
        if file.read(len(_BYTECODE)) == _BYTECODE:
            return _from_bytecode(path)
        file.seek(0)
        pieces = iter(lambda: file.readline(_LONGEST_LINE), b"")
        lines = (line if len(line) < _LONGEST_LINE else line[:200] + b"\n" for line in pieces)
        return b"".join(line for line in lines if not line.lstrip().startswith(b"//")).decode(
            errors="replace"
        )


def _from_bytecode(path: Path) -> str:
    from iree.compiler import ir

    try:
        with ir.Context():
            module = ir.Module.parse(path.read_bytes()).operation
            return str(module.get_asm(large_elements_limit=8, assume_verified=True))
    except ir.MLIRError:
        return ""


def public_functions(text: str) -> dict[str, PublicFunction]:
    """Those that a module exports, and not the kernels inside its executables."""
    found = {}
    for match in _FUNCTION.finditer(text):
        arguments = up_to_closing(text, match.end())
        after = match.end() + len(arguments)
        arrow = re.compile(r"\s*->\s*").match(text, after)
        results = ""
        if arrow and text.startswith("(", arrow.end()):
            results = up_to_closing(text, arrow.end())[1:-1]
        elif arrow:
            results = text[arrow.end() : arrow.end() + 200].partition("{")[0].split("\n")[0]
        inputs = (one.partition(":")[2] for one in split_outside_brackets(arguments[1:-1], ","))
        outputs = split_outside_brackets(results, ",")
        if outputs:
            found[match[1] or match[2]] = PublicFunction(
                [*map(_declared, inputs)], [*map(_declared, outputs)]
            )
    return found


def _declared(type_: str) -> DeclaredTensor | None:
    if not (match := _TENSOR.match(type_.strip())):
        return None
    dims = re.findall(r"\d+|\?", match[1] or match[3] or "")
    if any(len(dim) > _LONGEST_DIMENSION for dim in dims):
        return None
    shape = tuple(int(dim) if dim != "?" else "" for dim in dims)
    return DeclaredTensor(re.sub("^si", "i", match[2] or match[4]), shape)


def is_scaffolding(op: str) -> bool:
    """Whether it only holds or serves the ops that compute."""
    return bool(_SCAFFOLDING.fullmatch(op))


def describe_ir(text: str) -> ModelFacts:
    """ONNX's ops go by their own names, so that the case fails as its model would."""
    names = (onnx or name for name, onnx in _OP.findall(text))
    ops = [name for name in names if not is_scaffolding(name)]
    functions = public_functions(text).values()
    tensors = [tensor for f in functions for tensor in (*f.inputs, *f.outputs) if tensor]
    return ModelFacts(
        opset=int(found[1]) if (found := _OPSET.search(text)) else None,
        nodes=len(ops),
        ops=tuple(sorted(set(ops))),
        dtypes=tuple(sorted({tensor.dtype for tensor in tensors})),
        dynamic=any(tensor and "" in tensor.shape for f in functions for tensor in f.inputs),
    )
