"""Where IREE's runtime crashed, found by running the case again. By itself it prints nothing."""

import re
import shutil
from pathlib import Path

from runner.attempt import Attempt
from runner.evidence import clip
from runner.follow_ups import CRASH_SITE
from runner.jobs import Job, JobResult
from runner.signals import signal_of
from runner.stages.compile import MODULE
from runner.toolchain.tool import Identity, Tool

MOST_LOCATED = 50  # For each run: when every case crashes, more would say no more.

_CRASHES = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "SIGTRAP")
_SLOWEST_COMPILE = 120.0  # Seconds. Tracing compiles again, and prints every tensor.
_TRACED = "traced.vmfb"
_TRACE_FLAG = "--iree-flow-trace-dispatch-tensors"
_TRACE = re.compile(
    r"^(?:=== (\S+) (inputs|outputs) ===|\[\.\.\. [\d,]+ bytes of output left out \.\.\.\])$", re.M
)
_MOST_FRAMES = 16
_GDB = (
    *("-quiet", "-nx", "-batch"),
    *("-iex", "set debuginfod enabled off", "-iex", "set auto-load off"),
    *("-ex", "run", "-ex", f"backtrace {_MOST_FRAMES}", "--args"),
)
_FRAME = re.compile(r"^(#\d+) +(?:0x\w+ in )?(.+)", re.M)


def locate_crash(attempt: Attempt, job: Job, outcome: JobResult) -> str:
    """For the evidence. Only what was seen in a run that died of the same signal."""
    signal, settings = signal_of(outcome.record.exit_code), attempt.settings
    if outcome.limit or signal not in _CRASHES or not settings.locates_crashes:
        return ""
    if next(settings.crashes_seen) >= MOST_LOCATED:
        return ""
    lines = [*_dispatch(attempt, job, signal), *_backtrace(attempt, job, signal)]
    return "\n".join([CRASH_SITE, *(clip(line, 300) for line in lines)]) if lines else ""


def last_dispatch(trace: str) -> str:
    """In words. Empty if none began, or if the log lost its last one."""
    executable, side = "", ""
    for found in _TRACE.finditer(trace):
        executable, side = found[1] or "", found[2]
    if not (name := executable.rpartition("::")[2]):
        return ""
    if side == "inputs":
        return f"in dispatch {name}: it began, and did not end"
    return f"after dispatch {name}: it was the last to run, and it ended"


def frames_in(output: str, signal: str) -> list[str]:
    """Without addresses, which differ from run to run."""
    _, stopped, rest = output.rpartition(f"received signal {signal},")
    return [f"{number} {where}" for number, where in _FRAME.findall(rest)] if stopped else []


def _dispatch(attempt: Attempt, job: Job, signal: str) -> list[str]:
    compiling, seconds = attempt.jobs_done["compile"]
    if seconds > _SLOWEST_COMPILE:
        return []
    args = (*(_TRACED if word == MODULE else word for word in compiling.args), _TRACE_FLAG)
    try:
        if not attempt.outcome_of(compiling._replace(args=args, writes=(_TRACED,))).succeeded:
            return []
        args = tuple(word.replace(f"={MODULE}", f"={_TRACED}") for word in job.args)
        again = attempt.outcome_of(job._replace(args=args, reads=(*job.reads, _TRACED)))
    finally:
        attempt.folder.drop(_TRACED)
    same = not again.limit and signal_of(again.record.exit_code) == signal
    where = last_dispatch(again.record.log.decode(errors="replace")) if same else ""
    return [f"Compiled with {_TRACE_FLAG}, it crashes {where}."] if where else []


def _backtrace(attempt: Attempt, job: Job, signal: str) -> list[str]:
    if not (gdb := shutil.which("gdb")):
        return []
    identity = Identity.of([Path(gdb)], attempt.toolchain.hashes, job.tool.identity.digest)
    debugger = Tool((gdb, *_GDB, *job.tool.argv), ("gdb",), identity)
    output = attempt.outcome_of(job._replace(tool=debugger)).record.log
    frames = frames_in(output.decode(errors="replace"), signal)
    return ["Backtrace from gdb:", *frames] if frames else []
