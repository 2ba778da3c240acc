"""From a stored result back to a case that can run again."""

import dataclasses
import logging
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from classifiers import classify, follow_ups
from classifiers.signature import Signature
from runner.case import Case, Options
from runner.commands import standard_folders
from runner.control import Observer
from runner.criterion import own_tolerance
from runner.errors import InputError, TriageError
from runner.machine import cache_bound
from runner.manifest import EXPORTED, MODEL
from runner.other_data import is_of_a_later_draw
from runner.results import STAGES, Result, Stage
from runner.routes import DEFAULT_ROUTE, ROUTES, find_route
from runner.routes.route import Route
from runner.settings import RunSpec, Settings
from runner.sources.given_ir import ir_name
from runner.sources.syntax import is_builtin, is_local, is_pytorch, is_pytorch_suite
from runner.targets import Target, find_target
from runner.toolchain.toolchain import Toolchain
from triage.investigate.recorded import (
    recorded_case,
    recorded_provider,
    recorded_target,
    recover_data,
)
from triage.running.plan import RunPlan, plan_run
from triage.running.request import RunRequest
from triage.running.selection import select
from triage.snapshots import Snapshot
from triage.workspace import Workspace

_log = logging.getLogger(__name__)


class MissingModelError(InputError):
    """The snapshot tells of a case whose model is not on this machine."""


@dataclass(frozen=True)
class Subject:
    """A failure, and a way to run it. `vary` gives another way, judged by the same failure."""

    result: Result
    signature: Signature
    case: Case
    settings: Settings

    @property
    def route(self) -> Route:
        return find_route(self.settings.route)

    @property
    def versions(self) -> dict[str, str]:
        return self.route.versions(self.settings.toolchain)

    @property
    def provider(self) -> str:
        """The execution provider's name, on a route that has one."""
        return self.settings.toolchain.provider.device.name if self.route.uses_provider else ""

    def vary(
        self,
        *,
        model: Path | None = None,
        options: Options | None = None,
        target: str | Target | None = None,
        route: str | None = None,
        toolchain: Toolchain | None = None,
        until: Stage | None = None,
    ) -> "Subject":
        """`options` are laid over the case's own. Another `model` brings its own stored data."""
        case, old = self.case, self.settings
        if model:
            kept = replace(case.options, data=None, inputs={})
            own = case.own_tolerance or own_tolerance(self.result)
            case = Case(case.name, str(model), kept, model, own_tolerance=own)
        if options:
            case = replace(case, options=case.options.then(options))
        settings = old
        if target or route or toolchain or until:
            chosen = find_target(target, {})[1] if isinstance(target, str) else target
            settings = dataclasses.replace(
                old,
                target=chosen or old.target,
                route=route or old.route,
                toolchain=toolchain or old.toolchain,
                until=until or old.until,
            )
        return Subject(self.result, self.signature, case, settings)

    def up_to_failure(self) -> "Subject":
        """Stops after the stage that failed, which is all that it takes to see the failure."""
        # Only comparing the earlier draws leads to a later one.
        stage = "compare" if is_of_a_later_draw(self.result) else self.result.stage
        return self.vary(until=self.route.stage_for(stage or "compare"))


class Subjects:
    """Finds the models and settings of a snapshot's results. Make one, and ask it for many."""

    def __init__(
        self,
        workspace: Workspace,
        snapshot: Snapshot,
        models: Sequence[str] = (),
        observer: Observer | None = None,
        use_cache: bool = True,
    ) -> None:
        """`models` are sources, as for `triage run`, whose cases are matched by name."""
        self._workspace, self._snapshot, self._models = workspace, snapshot, tuple(models)
        self._observer = observer or Observer()
        self._cache_size = cache_bound() if use_cache else None

    def of(self, result: Result) -> Subject:
        """Raises `MissingModelError` if the model can't be found."""
        case = self.case(result)
        if result.not_upgraded:  # A piece of it could be, and would then be another model.
            case = replace(case, options=replace(case.options, opset=None))
        return Subject(result, classify(result), case, self.settings)

    def case(self, result: Result) -> Case:
        planned = self._planned.get(result.case)
        case = planned or recorded_case(result)
        if supplied := self._supplied.get(result.case):
            options = case.options if planned else supplied.options.then(case.options)
            return replace(supplied, options=options)
        if planned and (planned.path is None or planned.path.is_file()):
            return planned
        if found := self._find_again(case, result):
            return found
        raise MissingModelError(self._what_is_missing(result))

    @cached_property
    def settings(self) -> Settings:
        """The run's, but through every stage and with no retries."""
        state = self._workspace.ensure_state()
        if self._plan:
            return dataclasses.replace(
                self._plan.settings, until="compare", retries=0, locates_crashes=False
            )
        info = self._snapshot.info
        route = ROUTES.get(info.route, DEFAULT_ROUTE)
        provider, target = recorded_provider(info) if route.uses_provider else ("", None)
        spec = RunSpec(
            target=target or recorded_target(info.target),
            route=route.name,
            provider=provider,
            placeholders=standard_folders(self._workspace.root),
            follow_ups=follow_ups(),
            locates_crashes=False,
            cache_size=self._cache_size,
        )
        return spec.settings(Toolchain(), state, self._observer)

    @property
    def until(self) -> Stage:
        """How far the run was asked to go."""
        asked = self._snapshot.local.request.get("until")
        return next((stage for stage in STAGES if stage == asked), STAGES[-1])

    @cached_property
    def _plan(self) -> RunPlan | None:
        if not (stored := self._snapshot.local.request):
            return None
        try:
            request = msgspec.convert(stored, RunRequest)
            return plan_run(self._workspace, request, self._observer, self._cache_size)
        except (msgspec.ValidationError, TriageError) as error:
            _log.warning("using the settings that the results record, because %s", error)
            return None

    @cached_property
    def _planned(self) -> dict[str, Case]:
        return {case.name: case for case in self._plan.cases} if self._plan else {}

    @cached_property
    def _supplied(self) -> dict[str, Case]:
        if not self._models:
            return {}
        request = RunRequest(sources=self._models, base=str(Path.cwd()))
        return {case.name: case for case in select(request, self._observer).cases}

    def _find_again(self, case: Case, result: Result) -> Case | None:
        source = result.source
        if is_builtin(source):
            # Other harnesses name only the suite, and put folders before the case's name.
            whole = source if "/" in source else f"{source}/{result.case.rpartition('/')[2]}"
            try:
                return replace(case, source=whole, path=self.settings.fetcher.fetch(whole))
            except InputError:
                return None
        # A snapshot may come from anyone, so it does not get to name Python code to run.
        if is_pytorch_suite(source) or (source and not is_local(source) and not is_pytorch(source)):
            return replace(case, source=source, path=None)
        folder = self._snapshot.case_folder(result.case)
        for path in (self._local_path(source), folder / EXPORTED / MODEL):
            if path.is_file():
                return Case(case.name, str(path), case.options, path)
        if not (kept := folder / (ir_name(source) or MODEL)).is_file():
            return None
        kept = kept.resolve()  # A link leads to where its external data is.
        recovered = self._workspace.state / "recovered" / self._snapshot.id / folder.name
        options = replace(case.options, data=recover_data(folder, recovered))
        return Case(case.name, str(kept), options, kept, own_tolerance=own_tolerance(result))

    def _local_path(self, source: str) -> Path:
        folders = {**self._snapshot.local.folders, **standard_folders(self._workspace.root)}
        for name, folder in folders.items():
            source = source.replace(f"${{{name}}}", str(folder))
        return self._workspace.root / source

    def _what_is_missing(self, result: Result) -> str:
        snapshot, name = self._snapshot, result.case
        if self._models:
            cause = f"{shlex.join(self._models)} has no case of that name"
        elif snapshot.info.imported_from:
            cause = f"snapshot {snapshot.id!r} was imported without its models"
        else:
            cause = f"{result.source or 'its file'} is not on this machine"
        return (
            f"no model for case {name!r}: {cause}. Supply it with --models SOURCE: a folder that "
            f"holds {name}/model.onnx or {name}.onnx, or anything else that `triage run` takes"
        )
