"""MLIR to a module that IREE executes."""

from runner import module_facts
from runner.attempt import Attempt
from runner.jobs import Job, JobResult
from runner.machine import host_cpu, machine_id
from runner.module_facts import STATISTICS
from runner.stages.importing import IR

MODULE = "model.vmfb"


def run(attempt: Attempt, source: str = IR) -> None:
    args = (source, *attempt.settings.target_flags, *attempt.options.compile_flags, "-o", MODULE)
    compiler = attempt.toolchain.iree_compile
    job = Job("compile", compiler, args, (source,), (MODULE,), host_cpu(), names=attempt.objects)
    outcome = _with_statistics(attempt, job)
    files = outcome.record.files
    statistics = attempt.folder.read(STATISTICS) if STATISTICS in files else b""
    attempt.folder.drop(STATISTICS)
    # The recorded command is the plain one, which makes the same module.
    attempt.note(job, outcome)
    attempt.check(job, outcome)
    if MODULE in files:
        attempt.learned["module"] = module_facts.read_module_facts(files[MODULE].size, statistics)
        attempt.learned["machine"] = machine_id()


def _with_statistics(attempt: Attempt, job: Job) -> JobResult:
    """Asking must never be what fails a case."""
    source, *flags = job.args
    if not module_facts.asks_for_statistics(flags):
        args = (source, *module_facts.FLAGS, *flags)
        outcome = attempt.outcome_of(job._replace(args=args, writes=(MODULE, STATISTICS)))
        if outcome.limit or not module_facts.failed_for_asking(outcome.record):
            return outcome
    return attempt.outcome_of(job)
