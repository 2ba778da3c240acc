"""Carries out a plan, into a new snapshot or an unfinished one."""

import uuid
from contextlib import closing
from dataclasses import replace
from typing import Any

import msgspec

from runner.case import Case
from runner.cluster.client import ClusterRun
from runner.cluster.worker import Invitation
from runner.control import Observer
from runner.errors import InputError
from runner.pipeline import run_all
from runner.results import Result
from runner.routes import find_route
from runner.scheduling import Cost, Schedule, memory_for
from triage.running.plan import RunPlan
from triage.running.request import RunRequest
from triage.running.unused_options import unapplied_opsets, untimed_passes, unused_dims
from triage.snapshots import Snapshot, SnapshotWriter, find_snapshot, list_snapshots
from triage.snapshots.snapshot import LocalDetails
from triage.text.times import time_in_id
from triage.workspace import Workspace

_SNAPSHOTS_FOR_COSTS = 3
_MEMORY_MARGIN = 1.25


class RunObserver(Observer):
    """Ignores everything; a front end overrides what it shows."""

    def began(self, snapshot: Snapshot, expected_seconds: dict[str, float]) -> None:
        """The cases still to run are known, each with a guess at its time."""

    def started(self, case: Case) -> None:
        """Called from the thread that runs the case."""

    def finished(self, result: Result) -> None:
        """The result is in the snapshot."""


def execute(
    workspace: Workspace,
    plan: RunPlan,
    observer: RunObserver,
    jobs: int,
    name: str | None = None,
    resume: bool = False,
    cluster: Any = None,
) -> Snapshot:
    """Run every case that the snapshot lacks. If interrupted, it stays open to `resume`.

    `cluster` is a connected Dask client, whose workers then take the place of `jobs`.
    """
    snapshots = list_snapshots(workspace)
    here = {"jobs": 0, "host_cpu": ""} if cluster else {"jobs": jobs}  # Workers have their own.
    plan = replace(plan, info=msgspec.structs.replace(plan.info, **here))
    with _open_writer(workspace, plan, snapshots, name, resume) as writer:
        folders = {key: str(folder) for key, folder in plan.local_folders.items()}
        writer.save_local(LocalDetails(folders=folders, request=msgspec.to_builtins(plan.request)))
        workspace.ensure_state()
        done = {result.case for result in writer.snapshot.iter_results()}
        cases = [case for case in plan.cases if case.name not in done]
        costs = _measured_costs(snapshots, plan)
        schedule = Schedule(cases, costs, plan.settings.memory, plan.urgent, jobs)
        observer.began(writer.snapshot, {n: cost.seconds for n, cost in schedule.costs.items()})
        folder = writer.snapshot.folder / "cases"
        if cluster:
            invitation = Invitation(
                f"triage-{uuid.uuid4().hex[:12]}", plan.spec, *plan.request.tools
            )
            remote = ClusterRun(cluster, invitation, plan.settings, schedule.costs, observer.tell)
            results = remote.results(schedule.order, folder)
        else:
            route = find_route(plan.settings.route)
            if plan.settings.reaches("run") and (lack := route.lacking_device(plan.settings)):
                observer.tell(f"Cases will be compiled but not executed: {lack}")
            results = run_all(
                schedule, plan.settings, folder, jobs, observer.started, plan.request.benchmark
            )
        with closing(results):
            told = {""}
            for result in results:
                writer.append(result)
                observer.finished(result)
                for step in (step for step in result.steps if step.uncached not in told):
                    told.add(step.uncached)
                    why = step.uncached.replace("${WORKSPACE}/", "")
                    observer.tell(f"warning: {step.stage} is not cached: {why}")
        for warnings in (unused_dims, unapplied_opsets, *[untimed_passes] * plan.request.benchmark):
            for warning in warnings(plan.cases, writer.snapshot.iter_results()):
                observer.tell(f"warning: {warning}")
        return writer.finish()


def unfinished_request(workspace: Workspace, name: str | None) -> tuple[str, RunRequest]:
    """The named snapshot, else the latest unfinished one, and what it was asked to do."""
    unfinished = [s for s in list_snapshots(workspace) if not s.info.finished]
    if not (name or unfinished):
        raise InputError(f"no unfinished snapshot in {workspace.root} to resume")
    snapshot = find_snapshot(workspace, name) if name else unfinished[-1]
    try:
        return snapshot.id, msgspec.convert(snapshot.local.request, RunRequest)
    except msgspec.ValidationError:
        raise InputError(
            f"snapshot {snapshot.id!r} was not started on this machine, so repeat its arguments: "
            f"{snapshot.info.command} --name {snapshot.id} --resume"
        ) from None


def _open_writer(
    workspace: Workspace, plan: RunPlan, snapshots: list[Snapshot], name: str | None, resume: bool
) -> SnapshotWriter:
    info = plan.info
    if name:
        earlier = [s for s in snapshots if s.id == name]
    else:
        earlier = [
            s for s in snapshots if not s.info.finished and s.info.fingerprint == info.fingerprint
        ]
    if earlier and resume:
        _check_same_run(earlier[-1], plan)
        return SnapshotWriter(earlier[-1])
    if earlier and name:
        mend = "" if earlier[0].info.finished else "finish it with --resume, or "
        raise InputError(f"snapshot {name!r} exists already; {mend}choose another --name")
    by_time = time_in_id(info.time)
    return SnapshotWriter.create(workspace, name or by_time, info, or_similar=not name)


def _check_same_run(snapshot: Snapshot, plan: RunPlan) -> None:
    old, new = snapshot.info, plan.info
    if old.fingerprint == new.fingerprint:
        return
    differing = [
        f"its {what} differ"
        for what, before, after in (
            ("tools", old.tools, new.tools),
            ("flags", (old.flags, old.target, old.route), (new.flags, new.target, new.route)),
            ("cases", old.planned, new.planned),
        )
        if before != after
    ]
    cause = " and ".join(differing) or "its tools, cases or their options have changed"
    raise InputError(f"can't resume {snapshot.id!r}: {cause}. It was started as: {old.command}")


def _measured_costs(snapshots: list[Snapshot], plan: RunPlan) -> dict[str, Cost]:
    """What each case took in the suite's latest runs. A case that stopped early may go further."""
    costs: dict[str, Cost] = {}
    wanted = {case.name for case in plan.cases}
    same_suite = [snapshot for snapshot in snapshots if snapshot.info.suite == plan.info.suite]
    for snapshot in reversed(same_suite[-_SNAPSHOTS_FOR_COSTS:]):
        if len(costs) == len(wanted):
            break
        for result in snapshot.iter_results():
            if result.case in wanted and (peaks := [step.peak_memory for step in result.steps]):
                size = result.model.size if result.model else 0
                memory = int(max(peaks) * _MEMORY_MARGIN)
                floor = 0 if result.executed else memory_for(size)
                costs.setdefault(result.case, Cost(result.seconds, max(memory, floor)))
    return costs
