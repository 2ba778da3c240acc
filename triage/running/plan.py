"""Everything that a run needs, worked out and checked before anything is written."""

import dataclasses
import logging
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from msgspec.structs import replace

from classifiers import follow_ups
from runner.case import Case, all_flags
from runner.commands import Folders, name_folders, standard_folders
from runner.control import Observer
from runner.errors import InputError, TriageError
from runner.hashing import hash_parts
from runner.named_paths import files_named_by
from runner.routes import DEFAULT_ROUTE, ROUTES, find_route
from runner.routes.ort_ep import option_flags
from runner.routes.route import Route
from runner.settings import RunSpec, Settings
from runner.sources.syntax import is_local
from runner.targets import DEFAULT_TARGET, Target, find_target
from runner.toolchain.provider import installed_providers
from runner.toolchain.toolchain import Toolchain
from triage.running.request import RunRequest
from triage.running.selection import Selection, select
from triage.running.shards import split
from triage.snapshots import SnapshotInfo, named_snapshot
from triage.snapshots.snapshot import Shard
from triage.workspace import Workspace

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunPlan:
    request: RunRequest
    cases: list[Case]
    spec: RunSpec
    settings: Settings
    info: SnapshotInfo
    local_folders: dict[str, Path]  # The placeholders that only this machine can fill in.
    urgent: tuple[str, ...] = ()  # Cases to start with, in this order.

    def narrowed(self, names: tuple[str, ...]) -> "RunPlan":
        """For a run of only these cases, which `request.pick` chose."""
        wanted = set(names)
        cases = [case for case in self.cases if case.name in wanted]
        fingerprint = hash_parts(self.info.fingerprint, sorted(wanted))[:16]
        info = replace(
            self.info, partial=True, picked=True, planned=len(cases), fingerprint=fingerprint
        )
        request = replace(self.request, picked=names)
        return dataclasses.replace(self, request=request, cases=cases, info=info)

    def confirming(self, reached: dict[str, int]) -> "RunPlan":
        """See `RunSpec.reached`."""
        spec = dataclasses.replace(self.spec, reached=reached)
        settings = dataclasses.replace(self.settings, reached=reached)
        return dataclasses.replace(self, spec=spec, settings=settings)


def plan_run(
    workspace: Workspace, request: RunRequest, observer: Observer, cache_size: int | None
) -> RunPlan:
    """With no `cache_size`, the cache is neither read nor written."""
    _check_storable(request)
    whole = select(request, observer)
    selection, shard = _take_shard(workspace, request, whole)
    route = find_route(selection.config.route)
    provider = _provider(request, selection, route)
    target_name, target = _target(selection, route)
    if request.until not in route.stages:
        having = (name for name, other in ROUTES.items() if request.until in other.stages)
        raise InputError(f"--until {request.until} needs --route {' or '.join(having)}")
    toolchain = Toolchain.chosen(*request.tools, observer.tell)
    if provider:
        toolchain = toolchain.with_provider(provider, target.device)
    standard = standard_folders(workspace.root)
    # Of all shards, so that a placeholder means the same in each.
    local = _local_folders(request, whole, target, toolchain, standard)
    spec = RunSpec(
        target=target,
        route=route.name,
        placeholders=local | standard,
        follow_ups=follow_ups(),
        cache_size=cache_size,
        until=request.until,
        retries=request.retries,
        keep_passing=request.keep_passing,
        provider=provider,
    )
    settings = spec.settings(toolchain, workspace.state, observer)
    toolchain = settings.toolchain
    identities = [tool.identity.digest for tool in route.tools(settings)]
    if request.benchmark:
        _check_timeable(settings, route)
    toolchain.hashes.save()
    if route.compiles_with_iree:
        _check_cpu_device(settings)
    defaults = (DEFAULT_TARGET, DEFAULT_ROUTE.name)
    variant = [name for name in (target_name, route.name) if name not in defaults]
    chip = f"/{target.chip}" if target.chip not in ("", "host") else ""
    place = target_name + chip if route.compiles_with_iree else route.name
    if provider:
        name = toolchain.provider.device.name.replace("ExecutionProvider", "").lower()
        place = "/".join(filter(None, (name, target.device)))
        variant = [route.name, name, *re.findall(r"[^\W_]+", target.device.lower())]
    commit, host = settings.origins(with_iree=route.compiles_with_iree)
    info = SnapshotInfo(
        suite=selection.suite,
        config=request.config or "-".join(variant) or "default",
        time=datetime.now(UTC),
        partial=selection.partial,
        picked=selection.picked,
        planned=len(selection.cases),
        shard=shard,
        tools=route.versions(toolchain),
        compiler_commit=commit,
        host_cpu=host,
        target=place,
        route=route.name,
        flags=tuple(map(settings.folders.text, _shown_flags(selection, route))),
        command=request.shown_as
        or settings.folders.shell(["triage", "run", *request.arguments(workspace.root)]),
        fingerprint=_fingerprint(selection, settings, identities),
    )
    return RunPlan(request, selection.cases, spec, settings, info, local)


def _check_storable(request: RunRequest) -> None:
    try:
        msgspec.json.encode(request)
    except UnicodeEncodeError as error:
        raise InputError(
            f"{error.object!a} is not UTF-8; rename it, or give the folder above it"
        ) from None


def _check_timeable(settings: Settings, route: Route) -> None:
    if not route.compiles_with_iree:
        raise InputError(f"--benchmark times IREE's modules, and --route {route.name} makes none")
    if not settings.reaches("run"):
        raise InputError(f"--benchmark times cases that ran, so not with --until {settings.until}")
    _ = settings.toolchain.iree_benchmark_module  # Better to miss it now than after the compiles.


def _check_cpu_device(settings: Settings) -> None:
    """Every machine has a CPU. Taking it for absent would let every case pass unexecuted."""
    device = settings.target.device
    if not (device.startswith("local") and settings.reaches("run")) or settings.devices:
        return
    if settings.toolchain.devices("local-sync"):
        raise InputError(f"no device {device!r}; the CPU's are local-sync and local-task")
    runtime = settings.toolchain.iree_run_module.argv[0]
    raise TriageError(f"{runtime} does not work: try it with --list_devices={device}")


def _take_shard(
    workspace: Workspace, request: RunRequest, selection: Selection
) -> tuple[Selection, Shard | None]:
    if request.shard is None:
        if request.timings:
            raise InputError("--timings balances shards, so it needs --shard")
        return selection, None
    timed = named_snapshot(workspace, request.timings).iter_results() if request.timings else ()
    names = [case.name for case in selection.cases]
    shard, own = split(names, request.shard, {r.case: r.seconds for r in timed}, selection.partial)
    shard = replace(shard, options=_judging_options(request, selection))
    cases = [case for case in selection.cases if case.name in own]
    return selection._replace(cases=cases, partial=True), shard


def _judging_options(request: RunRequest, selection: Selection) -> str:
    """What changes verdicts, and is not recorded elsewhere in a snapshot."""
    names = ("tolerance", "cosine", "top_k", "seed", "dims")
    chosen = {"until": request.until, **{name: getattr(selection.config, name) for name in names}}
    return " ".join(f"{name}={value}" for name, value in chosen.items() if value)


def _provider(request: RunRequest, selection: Selection, route: Route) -> str:
    config = selection.config
    if not route.uses_provider:
        routes = " or ".join(name for name, other in ROUTES.items() if other.uses_provider)
        if request.overrides.provider or request.overrides.provider_options:
            raise InputError(f"--provider and --provider-option need --route {routes}")
        if config.provider:
            _log.warning("the provider has no effect, as the route is not %s", routes)
        return ""
    if not config.provider:
        installed = f"; installed: {found}" if (found := ", ".join(installed_providers())) else ""
        raise InputError(f"--route {route.name} needs --provider PACKAGE|LIBRARY{installed}")
    if config.target or config.chip:
        raise InputError(f"--route {route.name} takes no target or chip; choose with --device")
    if all_flags(config):
        _log.warning("IREE's flags have no effect on a provider; use --provider-option")
    return config.provider


def _target(selection: Selection, route: Route) -> tuple[str, Target]:
    config = selection.config
    if route.uses_provider:
        flags = option_flags(config.provider_options)
        return DEFAULT_TARGET, Target(device=config.device or "", run_flags=flags)
    name, target = find_target(config.target or DEFAULT_TARGET, selection.targets)
    if not route.compiles_with_iree:
        if name != DEFAULT_TARGET or config.chip or config.device:
            raise InputError(
                f"--route {route.name} runs on this CPU: it takes no target, chip or device"
            )
        if config.compile_flags or config.run_flags:
            _log.warning(
                "the %s route uses no IREE, so compile and run flags have no effect", route.name
            )
    if config.chip and not target.chip_flag:
        raise InputError(f"target {name!r} has no choice of chip")
    chosen = replace(target, chip=config.chip or target.chip, device=config.device or target.device)
    return name, chosen


def _local_folders(
    request: RunRequest,
    selection: Selection,
    target: Target,
    toolchain: Toolchain,
    standard: dict[str, Path],
) -> dict[str, Path]:
    known = Folders(standard)
    tools = {name: folder for name, folder in toolchain.folders.items() if not known.covers(folder)}
    named = (*filter(is_local, request.sources), request.tests_file, request.skip_file)
    paths = [request.path(name).resolve() for name in named if name]
    paths = [path / "*" if path.is_dir() else path for path in paths]
    for case in selection.cases:
        paths += [Path(case.source)] if is_local(case.source) else []
        paths += [case.search_path / "*"] if case.search_path else []
    for options in {id(case.options): case.options for case in selection.cases}.values():
        files = (options.data, *(spec.file for spec in options.inputs.values()))
        paths += [Path(file) for file in files if file]
        paths += files_named_by(all_flags(target, options))
    return tools | name_folders(paths, Folders(tools | standard), "MODELS")


def _shown_flags(selection: Selection, route: Route) -> list[str]:
    config = selection.config
    opset = [f"--opset-version={config.opset}"] if config.opset else []
    if route.uses_provider:
        return [*opset, *(f"{k}={v}" for k, v in sorted(config.provider_options.items()))]
    return [*opset, *config.import_flags, *config.compile_flags, *config.run_flags]


def _fingerprint(selection: Selection, settings: Settings, identities: list[str]) -> str:
    """Covers what must not change within a snapshot. Limits may, to let a run finish."""
    distinct = {id(case.options): case.options for case in selection.cases}
    options = {
        key: settings.folders.text(repr(replace(value, timeout=None, memory_limit=None)))
        for key, value in distinct.items()
    }
    cases = sorted((case.name, options[id(case.options)]) for case in selection.cases)
    target = settings.folders.text(repr(settings.target))
    return hash_parts(cases, target, settings.route, settings.until, identities[1:])[:16]
