"""A driver for torch-mlir's reference back end, whose wheel has the passes but no tool for them.

    python refback.py compile linalg.mlir -o llvm.mlir
    python refback.py run llvm.mlir --input=2x3xf32=@input_0.bin --output=@output_0.npy

It runs under torch-mlir's own Python, and so uses nothing of triage's.
"""

from __future__ import annotations

import argparse
import ctypes
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

PASSES = (
    "func.func(linalg-generalize-named-ops,linalg-fuse-elementwise-ops)",
    "convert-shape-to-std",
    "func.func(refback-generalize-tensor-pad,refback-generalize-tensor-concat,tm-tensor-bufferize)",
    "one-shot-bufferize{copy-before-write bufferize-function-boundaries"
    " function-boundary-type-conversion=identity-layout-map}",
    "refback-mlprogram-bufferize,inline,refback-munge-calling-conventions",
    "func.func(tm-tensor-to-loops,refback-munge-memref-copy,convert-linalg-to-loops,lower-affine)",
    "convert-scf-to-cf",
    "func.func(refback-expand-ops-for-llvm,arith-expand,convert-math-to-llvm)",
    "convert-math-to-libm,expand-strided-metadata,finalize-memref-to-llvm,lower-affine",
    "convert-bufferization-to-memref,finalize-memref-to-llvm",
    "func.func(convert-arith-to-llvm)",
    "convert-vector-to-llvm,convert-func-to-llvm,convert-cf-to-llvm,convert-complex-to-llvm",
    "convert-ub-to-llvm,reconcile-unrealized-casts",
)
SKIP_STATUS = 77
RETURN_PREFIX = "refbackend_consume_func_return_"
TYPES = {"i1": np.bool_, "f16": np.float16, "f32": np.float32, "f64": np.float64}
TYPES |= {"cf32": np.complex64, "c32": np.complex64, "cf64": np.complex128, "c64": np.complex128}
for bits in (8, 16, 32, 64):
    TYPES |= {f"i{bits}": getattr(np, f"int{bits}"), f"ui{bits}": getattr(np, f"uint{bits}")}


def no_verdict(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(SKIP_STATUS)


def numpy_type(name: str) -> Any:
    if name not in TYPES:
        no_verdict(f"the reference back end can't be given {name} tensors")
    return TYPES[name]


def read_input(argument: str) -> Any:
    layout, file = argument.split("=@")
    *shape, dtype = layout.split("x")
    return np.fromfile(file, numpy_type(dtype)).reshape([int(size) for size in shape])


def lower_to_llvm(source: Path, target: Path) -> None:
    from torch_mlir import ir, passmanager
    from torch_mlir._mlir_libs._torchMlir import register_dialect

    def apply(passes: str, module: Any) -> None:
        passmanager.PassManager.parse(f"builtin.module({passes})").run(module.operation)

    with ir.Context() as context:
        register_dialect(context)
        # Python can load the tm_tensor dialect only by running a pass that depends on it.
        apply("func.func(convert-torch-to-tmtensor)", ir.Module.parse(""))
        try:
            module = ir.Module.parseFile(str(source))
            apply(",".join(PASSES), module)
        except ir.MLIRError as error:
            if limitation := re.search(r"(argument|return value) must be a memref .*", str(error)):
                no_verdict(f"the reference back end can't pass this type: {limitation[0]}")
            sys.exit(str(error))
        target.write_text(str(module))


def execute(source: Path, input_arguments: list[str], output_arguments: list[str]) -> None:
    from torch_mlir import ir, runtime
    from torch_mlir.execution_engine import ExecutionEngine

    inputs = [read_input(argument) for argument in input_arguments]
    module = ir.Module.parse(source.read_text(), ir.Context())
    names = [
        op.attributes["sym_name"].value for op in module.body if op.operation.name == "llvm.func"
    ]
    wrapped = [name.removeprefix("_mlir_ciface_") for name in names if "_mlir_ciface_" in name]
    consumer = next(name for name in wrapped if name.startswith(RETURN_PREFIX))
    entry = next(name for name in wrapped if not name.startswith(RETURN_PREFIX))
    dtypes = [numpy_type(name) for name in re.findall(r"_mr([^_]+)", consumer)]
    outputs = []

    def consume(*results: Any) -> None:
        for result, dtype in zip(results, dtypes):  # noqa: B905 - may be Python 3.9
            outputs.append(runtime.unranked_memref_to_numpy(result, dtype).copy())

    memref = ctypes.POINTER(runtime.UnrankedMemRefDescriptor)
    callback = ctypes.CFUNCTYPE(None, *[memref] * len(dtypes))(consume)
    engine = ExecutionEngine(module)
    engine.register_runtime(consumer, callback)
    try:
        engine.lookup(entry)
    except RuntimeError:
        no_verdict("the reference back end lacks a symbol that this model needs")
    descriptors = [runtime.get_unranked_memref_descriptor(array) for array in inputs]
    engine.invoke(entry, *[ctypes.pointer(ctypes.pointer(d)) for d in descriptors])
    for argument, array in zip(output_arguments, outputs):  # noqa: B905
        np.save(argument.removeprefix("@"), array)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("compile", "run"))
    parser.add_argument("module", type=Path)
    parser.add_argument("-o", dest="target", type=Path, default=Path("llvm.mlir"))
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--output", action="append", default=[])
    args = parser.parse_args()
    if args.action == "compile":
        lower_to_llvm(args.module, args.target)
    else:
        execute(args.module, args.input, args.output)


if __name__ == "__main__":
    main()
