"""Takes cases through their route's stages."""

from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from runner.attempt import Attempt, EndedError
from runner.case import Case
from runner.case_folder import CaseFolder
from runner.isolation.launcher import Launcher
from runner.other_data import or_later_crash, try_other_data
from runner.pool import Pool
from runner.reach import depth
from runner.results import Result, Stage, folder_name
from runner.routes import find_route
from runner.scheduling import Schedule
from runner.settings import Settings
from runner.timing import TimingQueue, can_be_timed


def run_all(
    schedule: Schedule,
    settings: Settings,
    cases_folder: Path,
    jobs: int,
    started: Callable[[Case], None] = lambda case: None,
    benchmark: bool = False,
) -> Generator[Result, None, None]:
    """Yields results as they finish. Closing the generator stops every child process.

    With `benchmark`, passes are held back, and timed in batches between which nothing else runs.
    """

    def run_next(launcher: Launcher) -> tuple[Attempt, Result] | None:
        if (case := schedule.take()) is None:
            return None
        try:
            started(case)
            reserve = partial(schedule.resize, case)
            attempt, result = attempt_case(case, settings, cases_folder, launcher, reserve)
            if not (benchmark and can_be_timed(result)):
                _close(attempt, result)
            return attempt, result
        finally:
            schedule.release(case)

    # A few more than can run, so that no thread waits while a result is stored.
    most = min(2 * jobs, len(schedule.costs))
    running: set[Future[tuple[Attempt, Result] | None]] = set()
    untimed, more = TimingQueue(), most > 0
    try:
        with Pool(jobs) as pool, closing(schedule):
            while more or running or untimed:
                while more and not untimed.is_full and len(running) < most:
                    running.add(pool.submit(run_next))
                if not running:
                    yield from untimed.time_each(pool)
                    continue
                done, running = wait(running, return_when=FIRST_COMPLETED)
                for ended in (finished.result() for finished in done):
                    if ended is None:
                        more = False
                    elif benchmark and can_be_timed(ended[1]):
                        untimed.add(*ended)
                    else:
                        yield ended[1]
    finally:
        settings.hashes.save()
    if settings.cache:
        settings.cache.trim()


def run_case(
    case: Case,
    settings: Settings,
    cases_folder: Path,
    launcher: Launcher,
    reserve_memory: Callable[[int], None] = lambda model_size: None,
) -> Result:
    """A case's result, with its logs left under `cases_folder`."""
    attempt, result = attempt_case(case, settings, cases_folder, launcher, reserve_memory)
    _close(attempt, result)
    return result


def attempt_case(
    case: Case,
    settings: Settings,
    cases_folder: Path,
    launcher: Launcher,
    reserve_memory: Callable[[int], None] = lambda model_size: None,
) -> tuple[Attempt, Result]:
    """The last attempt, whose folder is still open, and its result.

    A failure is tried again up to `settings.retries` times. If its outcome changes, the case is
    flaky, and the last outcome stands.
    """

    def attempt_once(redo: Stage | None) -> tuple[Attempt, Result]:
        folder = CaseFolder(cases_folder / folder_name(case.name))
        attempt = Attempt(case, settings, folder, launcher, reserve_memory, redo)
        return attempt, _go_through_stages(attempt)

    attempt, first = attempt_once(None)
    result = first
    retries = max(settings.retries, depth(first) < settings.reached.get(case.name, 0))
    for _ in range(retries if first.status == "fail" else 0):
        # Comparing the same outputs again could never differ.
        attempt, result = attempt_once("run" if first.stage == "compare" else first.stage)
        if _outcome(result) != _outcome(first):
            attempt.jobs.forget()
            reason = f"flaky: first failed at {first.stage}"
            return attempt, replace(result, flaky=True, reason=reason)
    return attempt, result


def _close(attempt: Attempt, result: Result) -> None:
    attempt.folder.close(keep_files=result.status == "fail" or attempt.settings.keep_passing)


def _go_through_stages(attempt: Attempt) -> Result:
    settings, route = attempt.settings, find_route(attempt.settings.route)
    stages = route.stages_of(attempt.case)
    for stage, perform in stages.items():
        if not settings.reaches(stage):
            if "run" in attempt.passed:  # Which has to hold for every stored set.
                break
            return attempt.result("pass", reason=f"stopped after {attempt.passed[-1]}")
        if (
            stage == "reference"
            and settings.reaches("run")
            and (lack := route.lacking_device(settings))
        ):
            return attempt.result("pass", reason=f"compiled but not executed: {lack}")
        try:
            perform(attempt)
        except EndedError as ended:
            return or_later_crash(attempt, stages, ended.result, attempt.stored.later)
        attempt.passed.append(stage)
    return try_other_data(attempt, stages)


def _outcome(result: Result) -> object:
    return result.status, result.stage, result.exit_code, result.limit
