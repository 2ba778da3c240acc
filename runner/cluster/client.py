"""Hands cases to a Dask cluster, and brings back their results and logs."""

import contextlib
import logging
import queue
import shutil
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence, Sized
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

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
_QUEUED_SECONDS = 2
_MAX_QUEUED = 256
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

    def order(self, run_id: str) -> worker.Order:
        small = self.bundle.size < _ENCLOSE_BELOW
        enclosed = {path: Path(path).read_bytes() for path in self.bundle.sizes} if small else {}
        return worker.Order(run_id, self.case, self.bundle, enclosed)


class _Done(NamedTuple):
    future: Any


class _Answered(NamedTuple):
    future: Any
    answer: worker.Finished | worker.NeedsFiles | None  # None if the future holds an error.


_Event = _Done | _Answered | _Task | Exception  # A task comes back when its files are sent.


@contextlib.contextmanager
def connect(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
        from distributed.comm import CommClosedError
    except ImportError as error:
        raise InputError("--cluster needs Dask: install triage with its `cluster` extra") from error
    # It logs tracebacks as it tries to reconnect, and what matters of them is raised too.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False, name="triage")
    except (OSError, ValueError) as error:
        raise TriageError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            yield client
        except Exception as error:
            if isinstance(error, CommClosedError | CancelledError) or client.status != "running":
                raise TriageError(f"the Dask scheduler at {address} dropped the run") from error
            raise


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
        invitation: worker.Invitation,
        settings: Settings,
        costs: Mapping[str, Cost],
        tell: Callable[[str], None],
    ) -> None:
        self._client, self._settings, self._costs = client, settings, costs
        self._run_id = invitation.run_id
        self._admission = Admission(client, invitation, worker.comparable_versions(settings), tell)
        self._running: dict[Any, _Task] = {}  # By Dask's future.
        self._sending = 0
        self._places: dict[str, int] = {}
        # Dask blames a worker's death on every case that was waiting there. So the blamed run
        # last, one at a time, and only one that is blamed again gets that for its result.
        self._suspects: deque[_Task] = deque()
        self._finish_times: deque[float] = deque(maxlen=_MAX_QUEUED)
        self._events: queue.SimpleQueue[_Event] = queue.SimpleQueue()
        # Whatever can wait on a worker is done aside, so that new workers are still admitted.
        self._senders, self._collectors = ThreadPoolExecutor(2), ThreadPoolExecutor(32)

    def results(self, cases: Sequence[Case], cases_folder: Path) -> Generator[Result, None, None]:
        """Yields results as they finish, the cases having started in their order."""
        waiting = deque(cases)
        self._places = {case.name: place for place, case in enumerate(cases)}
        try:
            while waiting or self._running or self._sending or self._suspects:
                self._admission.update()
                self._free_the_stranded()
                self._submit([self._task(waiting.popleft()) for _ in range(self._room(waiting))])
                if self._suspects and not (waiting or self._running or self._sending):
                    suspect = self._suspects.popleft()
                    if suspect.alone:
                        yield _killer(suspect.case)
                        continue
                    self._submit([_Task(suspect.case, suspect.bundle, alone=True)])
                for finished in self._handle_events():
                    self._finish_times.append(time.monotonic())
                    _store(finished, cases_folder)
                    yield finished.result
        finally:
            for helpers in (self._senders, self._collectors):
                helpers.shutdown(wait=False, cancel_futures=True)
            self._running.clear()
            self._admission.dismiss()
            self._settings.hashes.save()

    def _task(self, case: Case) -> _Task:
        return _Task(case, bundle_for(case, self._settings.target, self._settings.hashes))

    def _room(self, waiting: Sized) -> int:
        """Few slow cases are queued. Quick ones go in batches, as each message has its cost."""
        while self._finish_times and self._finish_times[0] < time.monotonic() - _QUEUED_SECONDS:
            self._finish_times.popleft()
        threads = sum(about["nthreads"] for about in self._admission.workers.values())
        wanted = threads and max(threads * _QUEUED_PER_THREAD, len(self._finish_times))
        room = wanted - len(self._running) - self._sending
        return min(room, len(waiting)) if room >= wanted / 4 else 0

    def _submit(self, tasks: list[_Task]) -> None:
        for placement, alike in groupby(tasks, self._placement):
            batch = list(alike)
            futures = self._client.map(
                worker.run_remotely,
                [task.order(self._run_id) for task in batch],
                pure=False,
                **placement,
            )
            for future, task in zip(futures, batch, strict=True):
                self._running[future] = task
                future.add_done_callback(lambda done: self._events.put(_Done(done)))

    def _placement(self, task: _Task) -> dict[str, Any]:
        offers = [about["resources"] for about in self._admission.workers.values()]
        cost = self._costs[task.case.name]
        wanted = resources_for(offers, self._settings.target.device, cost.memory)
        return {
            "resources": wanted | {self._run_id: 1},
            "workers": [task.holder] if task.holder else None,
            "priority": -self._places[task.case.name],
        }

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
                    self._submit([task])

    def _handle_events(self) -> Iterator[worker.Finished]:
        events = []
        with contextlib.suppress(queue.Empty):
            events.append(self._events.get(timeout=_POLL_SECONDS))
            while True:
                events.append(self._events.get_nowait())
        if done := [event.future for event in events if isinstance(event, _Done)]:
            self._collectors.submit(self._collect, done)
        for event in events:
            if isinstance(event, Exception):
                raise event
            if isinstance(event, _Task):
                self._sending -= 1
                self._submit([event])
            elif isinstance(event, _Answered) and (finished := self._take(event)):
                yield finished

    def _collect(self, futures: list[Any]) -> None:
        """This waits if an answer was lost with its worker, until the case has run again."""
        try:
            answers = self._client.gather({f.key: f for f in futures}, errors="skip")
        except Exception as error:
            self._events.put(error)
            return
        for future in futures:
            self._events.put(_Answered(future, answers[future.key]))

    def _take(self, answered: _Answered) -> worker.Finished | None:
        from distributed import KilledWorker

        if (task := self._running.pop(answered.future, None)) is None:
            return None
        try:
            answer = answered.answer or answered.future.result()
        except KilledWorker:
            self._suspects.append(task)
            return None
        except OSError as error:
            raise TriageError(f"a worker could not run {task.case.name}: {error}") from error
        if isinstance(answer, worker.NeedsFiles):
            self._sending += 1
            self._senders.submit(self._send, task, answer.worker)
            return None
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
