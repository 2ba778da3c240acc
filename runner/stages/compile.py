"""MLIR to something that executes: with IREE, or with torch-mlir's reference back end."""

from runner.attempt import Attempt
from runner.jobs import Job
from runner.machine import host_cpu
from runner.stages.importing import IR
from runner.stages.lower import LINALG

MODULE = "model.vmfb"
LLVM_IR = "llvm.mlir"


def run(attempt: Attempt) -> None:
    settings = attempt.settings
    args: tuple[str, ...]
    if settings.route == "refback":
        args = ("compile", LINALG, "-o", LLVM_IR)
        job = Job("compile", attempt.toolchain.refback, args, (LINALG,), (LLVM_IR,))
    else:
        source = IR if settings.route == "iree" else LINALG
        args = (source, *settings.target_flags, *attempt.options.compile_flags, "-o", MODULE)
        job = Job("compile", attempt.toolchain.iree_compile, args, (source,), (MODULE,), host_cpu())
    attempt.require(job)
