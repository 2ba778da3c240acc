"""Takes one case through its stages."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from runner.attempt import Attempt, EndedError
from runner.case import Case
from runner.case_folder import CaseFolder
from runner.isolation.launcher import Launcher
from runner.results import Result, Stage, folder_name
from runner.settings import Settings
from runner.sources.syntax import is_pytorch
from runner.stages import compare, compile, execute, export, importing, lower, reference, setup

_STAGES: dict[Stage, Callable[[Attempt], None]] = {
    "setup": setup.run,
    "export": export.run,
    "import": importing.run,
    "lower": lower.run,
    "compile": compile.run,
    "reference": reference.run,
    "run": execute.run,
    "compare": compare.run,
}


def run_case(
    case: Case,
    settings: Settings,
    cases_folder: Path,
    launcher: Launcher,
    reserve_memory: Callable[[int], None] = lambda model_size: None,
) -> Result:
    """A case's result, with its logs left under `cases_folder`.

    A failure is tried again up to `settings.retries` times. If its outcome changes, the case is
    flaky, and the last outcome stands.
    """

    def attempt_once(redo: Stage | None) -> tuple[Attempt, Result]:
        folder = CaseFolder(cases_folder / folder_name(case.name))
        attempt = Attempt(case, settings, folder, launcher, reserve_memory, redo)
        result = _go_through_stages(attempt)
        folder.close(keep_files=result.status == "fail" or settings.keep_passing)
        return attempt, result

    attempt, first = attempt_once(None)
    result = first
    for _ in range(settings.retries if first.status == "fail" else 0):
        # Comparing the same outputs again could never differ.
        attempt, result = attempt_once("run" if first.stage == "compare" else first.stage)
        if _outcome(result) != _outcome(first):
            attempt.jobs.forget()
            return replace(result, flaky=True, reason=f"flaky: first failed at {first.stage}")
    return result


def _go_through_stages(attempt: Attempt) -> Result:
    settings = attempt.settings
    left_out = {"export": not is_pytorch(attempt.case.source), "lower": settings.route == "iree"}
    for stage, perform in _STAGES.items():
        if left_out.get(stage):
            continue
        if not settings.reaches(stage):
            return attempt.result("pass", reason=f"stopped after {attempt.passed[-1]}")
        if stage == "reference" and settings.reaches("run") and (lack := settings.lacking_device):
            return attempt.result("pass", reason=f"compiled but not executed: {lack}")
        try:
            perform(attempt)
        except EndedError as ended:
            return ended.result
        attempt.passed.append(stage)
    random = any(output.random for output in attempt.manifest.outputs)
    return attempt.result("pass", reason="random values were not compared" if random else "")


def _outcome(result: Result) -> object:
    return result.status, result.stage, result.exit_code, result.limit
