"""MLIR to something that executes: with IREE, or with torch-mlir's reference back end."""

from runner.attempt import Attempt
from runner.jobs import Job
from runner.machine import host_cpu
from runner.stages.importing import IR
from runner.stages.lower import LINALG

MODULE = "model.vmfb"
LLVM_IR = "llvm.mlir"

_REFBACK_PASSES = (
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


def run(attempt: Attempt) -> None:
    settings, flags = attempt.settings, attempt.options.compile_flags
    if settings.route == "refback":
        pipeline = f"-pass-pipeline=builtin.module({','.join(_REFBACK_PASSES)})"
        args = (LINALG, "-o", LLVM_IR, pipeline, *flags)
        job = Job("compile", attempt.toolchain.torch_mlir_opt, args, (LINALG,), (LLVM_IR,))
    else:
        source = IR if settings.route == "iree" else LINALG
        args = (source, *settings.target_flags, *flags, "-o", MODULE)
        job = Job("compile", attempt.toolchain.iree_compile, args, (source,), (MODULE,), host_cpu())
    attempt.require(job)
