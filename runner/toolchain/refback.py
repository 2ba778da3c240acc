"""Executes a module that torch-mlir's reference back end lowered to LLVM.

Usage: python refback.py MODULE.mlir --input=2x3xf32=@input_0.bin --output=@output_0.npy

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


def main() -> None:
    from torch_mlir import ir, runtime
    from torch_mlir.execution_engine import ExecutionEngine

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("--input", action="append", default=[])
    parser.add_argument("--output", action="append", default=[])
    args = parser.parse_args()
    inputs = [read_input(argument) for argument in args.input]

    module = ir.Module.parse(args.module.read_text(), ir.Context())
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
    for argument, array in zip(args.output, outputs):  # noqa: B905
        np.save(argument.removeprefix("@"), array)


if __name__ == "__main__":
    main()
