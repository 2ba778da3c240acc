"""Runs the compiled model on its inputs."""

from runner.attempt import Attempt
from runner.jobs import Job
from runner.machine import host_cpu
from runner.stages.compile import LLVM_IR, MODULE
from runner.stages.importing import PARAMETERS


def run(attempt: Attempt) -> None:
    settings, manifest = attempt.settings, attempt.manifest
    if settings.route == "refback":
        tool, args = attempt.toolchain.refback, ["run", LLVM_IR]
    else:
        tool = attempt.toolchain.iree_run_module
        args = [f"--module={MODULE}", f"--device={settings.target.device}"]
        # Left to choose, the tool passes over such names as internal ones.
        if manifest.function.startswith("__") or "$" in manifest.function:
            args.append(f"--function={manifest.function}")
        if PARAMETERS in attempt.folder.digests:
            args.append(f"--parameters=model={PARAMETERS}")
        args += [*settings.target.run_flags, *attempt.options.run_flags]
    args += [f"--input={tensor.argument}" for tensor in manifest.inputs]
    args += [f"--output=@{file}" for file in manifest.output_files]
    reads = (MODULE, LLVM_IR, PARAMETERS, *(tensor.file for tensor in manifest.inputs))
    machine = (host_cpu(), settings.devices)
    attempt.require(Job("run", tool, tuple(args), reads, ("output_*",), machine))
