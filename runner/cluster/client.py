"""Hands cases to a Dask cluster, and brings back their results and logs."""

import contextlib
import queue
import shutil
from collections import deque
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from runner.case import Case
from runner.cluster import worker
from runner.cluster.admission import Admission
from runner.cluster.bundle import Bundle, bundle_for
from runner.errors import InputError, TriageError
from runner.results import Result, folder_name
from runner.scheduling import Cost
from runner.settings import Settings

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.05
_QUEUED_PER_THREAD = 4
_ENCLOSE_BELOW = 2**19
_CHUNK = 16 * 2**20
_LARGE_MEMORY = 2 * 2**30


@dataclass
class _Task:
    case: Case
    bundle: Bundle
    alone: bool = False
    stranded: bool = False  # The worker with its files has died before.
    holder: str | None = None  # A worker that has been sent its files.


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask: install triage with its `cluster` extra") from error
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="triage")
    except (OSError, ValueError) as error:
        raise TriageError(f"no Dask scheduler answers at {address}: {error}") from error


def resources_for(offers: list[dict[str, float]], device: str, memory: int) -> dict[str, float]:
    """Asks only for what some worker offers, or the case would wait for ever."""
    wanted: dict[str, float] = {}
    with_gpu = [offer for offer in offers if offer.get("GPU")]
    if device and not device.startswith("local") and with_gpu:
        wanted["GPU"], offers = 1, with_gpu
    most = max((offer.get("MEMORY", 0) for offer in offers), default=0)
    if most and memory > _LARGE_MEMORY:
        wanted["MEMORY"] = min(memory, most)
    return wanted


class ClusterRun:
    def __init__(
        self,
        client: Any,
        spec: worker.RunSpec,
        settings: Settings,
        costs: Mapping[str, Cost],
        tell: Callable[[str], None],
    ) -> None:
        self._client, self._spec, self._settings, self._costs = client, spec, settings, costs
        self._admission = Admission(client, spec, worker.comparable_versions(settings), tell)
        self._running: dict[Any, _Task] = {}
        self._sending = 0
        # Dask blames a worker's death on every case that was waiting there. So the blamed run
        # last, one at a time, and only one that is blamed again gets that for its result.
        self._suspects: deque[_Task] = deque()
        # Dask's futures as they finish, and tasks whose files have been sent.
        self._events: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._senders = ThreadPoolExecutor(2)

    def results(self, cases: Sequence[Case], cases_folder: Path) -> Generator[Result, None, None]:
        """Yields results as they finish, the slowest cases having started first."""
        waiting = deque(sorted(cases, key=lambda case: -self._costs[case.name].seconds))
        try:
            while waiting or self._running or self._sending or self._suspects:
                self._admission.update()
                self._free_the_stranded()
                threads = sum(about["nthreads"] for about in self._admission.workers.values())
                while waiting and len(self._running) + self._sending < threads * _QUEUED_PER_THREAD:
                    case = waiting.popleft()
                    bundle = bundle_for(case, self._spec.target, self._settings.hashes)
                    self._submit(_Task(case, bundle))
                if self._suspects and not (waiting or self._running or self._sending):
                    suspect = self._suspects.popleft()
                    if suspect.alone:
                        yield _killer(suspect.case)
                        continue
                    self._submit(_Task(suspect.case, suspect.bundle, alone=True))
                with contextlib.suppress(queue.Empty):
                    if finished := self._handle(self._events.get(timeout=_POLL_SECONDS)):
                        _store(finished, cases_folder)
                        yield finished.result
        finally:
            self._senders.shutdown(wait=False, cancel_futures=True)
            self._running.clear()
            self._admission.dismiss()
            self._settings.hashes.save()

    def _submit(self, task: _Task) -> None:
        small = task.bundle.size < _ENCLOSE_BELOW
        enclosed = {path: Path(path).read_bytes() for path in task.bundle.sizes} if small else None
        future = self._client.submit(
            worker.run_remotely,
            self._spec.id,
            task.case,
            task.bundle,
            enclosed,
            pure=False,
            priority=self._costs[task.case.name].seconds,
            resources=self._resources(task),
            workers=[task.holder] if task.holder else None,
        )
        self._running[future] = task
        future.add_done_callback(self._events.put)

    def _free_the_stranded(self) -> None:
        """A case that waits for the worker with its files must not wait for a dead one."""
        present = self._admission.workers
        for future, task in list(self._running.items()):
            if task.holder and task.holder not in present:
                del self._running[future]
                future.cancel()
                task.holder, again, task.stranded = None, task.stranded, True
                if again:
                    self._suspects.append(task)
                else:
                    self._submit(task)

    def _resources(self, task: _Task) -> dict[str, float]:
        offers = [about["resources"] for about in self._admission.workers.values()]
        wanted = resources_for(offers, self._spec.target.device, self._costs[task.case.name].memory)
        return wanted | {self._spec.id: 1}

    def _handle(self, event: Any) -> worker.Finished | None:
        from distributed import KilledWorker

        if isinstance(event, BaseException):
            raise event
        if isinstance(event, _Task):
            self._sending -= 1
            self._submit(event)
            return None
        if (task := self._running.pop(event, None)) is None:
            return None
        try:
            answer = event.result()
        except KilledWorker:
            self._suspects.append(task)
            return None
        except CancelledError as error:
            raise TriageError("the Dask scheduler went away, or cancelled the run") from error
        except OSError as error:
            raise TriageError(f"a worker could not run {task.case.name}: {error}") from error
        if isinstance(answer, worker.NeedsFiles):
            self._sending += 1
            self._senders.submit(self._send, task, answer.worker)
            return None
        assert isinstance(answer, worker.Finished)
        return answer

    def _send(self, task: _Task, address: str) -> None:
        task.holder = address
        try:
            for path, size in task.bundle.sizes.items():
                with Path(path).open("rb") as file:
                    for offset in range(0, size or 1, _CHUNK):
                        piece = (task.bundle.digest, path, offset, file.read(_CHUNK))
                        self._client.run(worker.receive, *piece, workers=[address])
        except Exception as error:
            if address in self._client.nthreads():
                self._events.put(TriageError(f"could not send {path} to {address}: {error}"))
                return
            task.holder = None
        self._events.put(task)


def _killer(case: Case) -> Result:
    evidence = "harness error: every Dask worker that ran this case died, even with it alone"
    return Result(case.name, "fail", "setup", evidence=evidence)


def _store(finished: worker.Finished, cases_folder: Path) -> None:
    folder = cases_folder / folder_name(finished.result.case)
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in finished.files.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / Path(name).name).write_bytes(data)
