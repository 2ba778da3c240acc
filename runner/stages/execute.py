"""Runs the compiled model on its inputs."""

from collections.abc import Sequence

from runner.attempt import Attempt
from runner.jobs import Job
from runner.machine import host_cpu
from runner.stages.compile import MODULE
from runner.stages.crash_site import locate_crash
from runner.stages.importing import PARAMETERS
from runner.toolchain.tool import Tool


def run(attempt: Attempt) -> None:
    runtime, devices = attempt.toolchain.iree_run_module, attempt.settings.devices
    job = _job(attempt, runtime, module_flags(attempt), (MODULE, PARAMETERS), devices)
    outcome = attempt.run(job)
    if site := locate_crash(attempt, job, outcome):
        attempt.folder.add_log("run.log", f"{site}\n".encode())
    attempt.check(job, outcome, site)


def module_flags(attempt: Attempt, *, name_function: bool = False) -> list[str]:
    """What to run and where, for any of IREE's runtime tools."""
    settings, function = attempt.settings, attempt.manifest.function
    args = [f"--module={MODULE}", f"--device={settings.target.device}"]
    # Left to choose, the tool passes over such names as internal ones.
    internal = function.startswith("__") or "$" in function
    if name_function or attempt.manifest.names_function or internal:
        args.append(f"--function={function}")
    if PARAMETERS in attempt.folder.digests:
        args.append(f"--parameters=model={PARAMETERS}")
    return [*args, *settings.target.run_flags, *attempt.options.run_flags]


def input_flags(attempt: Attempt) -> list[str]:
    return [f"--input={tensor.argument}" for tensor in attempt.manifest.inputs]


def feed(
    attempt: Attempt, tool: Tool, args: Sequence[str], reads: Sequence[str], devices: str
) -> None:
    """Run a tool that takes its inputs and outputs as `iree-run-module` does."""
    attempt.require(_job(attempt, tool, args, reads, devices))


def _job(
    attempt: Attempt, tool: Tool, args: Sequence[str], reads: Sequence[str], devices: str
) -> Job:
    manifest = attempt.manifest
    outputs = [f"--output=@{file}" for file in manifest.output_files]
    files = (*reads, *(tensor.file for tensor in manifest.inputs))
    words = (*args, *input_flags(attempt), *outputs)
    return Job("run", tool, words, files, ("output_*",), (host_cpu(), devices))
