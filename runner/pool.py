"""Runs cases in parallel on this machine."""

import queue
import threading
import time
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path

from runner.case import Case
from runner.isolation.launcher import Launcher, StoppedError
from runner.pipeline import run_case
from runner.results import Result
from runner.scheduling import Schedule
from runner.settings import Settings

_STOP_SECONDS = 3


def run_all(
    schedule: Schedule,
    settings: Settings,
    cases_folder: Path,
    jobs: int,
    started: Callable[[Case], None] = lambda case: None,
) -> Generator[Result, None, None]:
    """Yields results as they finish. Closing the generator stops every child process."""
    settings.tools()
    stopping = threading.Event()
    # None says that a worker is done.
    finished: queue.SimpleQueue[Result | BaseException | None] = queue.SimpleQueue()

    def work() -> None:
        launcher = Launcher(stopping)
        try:
            while case := schedule.take():
                started(case)
                resize = partial(schedule.resize, case)
                finished.put(run_case(case, settings, cases_folder, launcher, resize))
                schedule.release(case)
        except StoppedError:
            pass
        except BaseException as error:
            finished.put(error)
        finally:
            launcher.close()
            finished.put(None)

    # Daemons, because one that is waiting for a download can't be told to stop.
    count = min(jobs, len(schedule.costs))
    workers = [threading.Thread(target=work, daemon=True) for _ in range(count)]
    for worker in workers:
        worker.start()
    try:
        for _ in workers:
            while (item := finished.get()) is not None:
                if isinstance(item, BaseException):
                    raise item
                yield item
    finally:
        stopping.set()
        schedule.close()
        deadline = time.monotonic() + _STOP_SECONDS
        for worker in workers:
            worker.join(max(deadline - time.monotonic(), 0))
        settings.hashes.save()
    if settings.cache:
        settings.cache.trim()
