"""The expected outputs: stored ones, or else computed."""

from runner.attempt import Attempt
from runner.jobs import Job
from runner.machine import host_cpu
from runner.manifest import EXPECTED, MANIFEST, MODEL, Expected


def run(attempt: Attempt) -> None:
    if attempt.manifest.unfeedable:
        attempt.skip("reference", attempt.manifest.unfeedable)
    if EXPECTED not in attempt.folder.digests:
        reads = (MODEL, MANIFEST, *(tensor.file for tensor in attempt.manifest.inputs))
        writes = (EXPECTED, "expected_*.bin")
        harness = attempt.toolchain.harness
        attempt.require(Job("reference", harness, ("reference",), reads, writes, host_cpu()))
    attempt.learned["reference"] = attempt.read_json(EXPECTED, Expected).answered_by
