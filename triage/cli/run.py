"""Running models."""

import math
import shlex
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from runner.errors import InputError, TriageError
from runner.machine import cache_bound, usable_cores
from runner.results import Stage
from runner.targets import BUILTIN_TARGETS
from triage.cli import causes, completion
from triage.cli.browse import print_buckets
from triage.cli.common import INTERRUPTED, tell, workspace_of
from triage.cli.lab import NoCacheOption
from triage.cli.opening import open_snapshot
from triage.cli.progress import Indexing
from triage.text import one_of, plural
from triage.text.times import parse_time
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.running.request import RunRequest
    from triage.snapshots import Snapshot

app = typer.Typer()

_DEMO_SUITE = Path(__file__).parent.parent / "running" / "demo.toml"
_BUCKETS_SHOWN = 10


def _option(metavar: str, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False, **more)


def _route_names() -> list[str]:
    from runner.routes import ROUTES

    return list(ROUTES)


CaseJobsOption = Annotated[
    int | None, _option("N", "Cases at once. Default: one per core.", "-j", "--jobs", min=1)
]
Flags = list[str] | None
ProviderOption = Annotated[
    str | None, _option("PACKAGE|LIBRARY", "The execution provider, for --route ort-ep.")
]
ProviderOptionsOption = Annotated[Flags, _option("KEY=VALUE", "For that provider; repeatable.")]


def provider_options(typed: Flags) -> dict[str, str | int]:
    pairs = [word.partition("=") for word in typed or ()]
    for key, equals, _ in pairs:
        if not (key and equals):
            raise InputError(f"--provider-option {key}: write it as KEY=VALUE")
    return {key.strip(): value for key, _, value in pairs}


@app.command()
def run(
    context: typer.Context,
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="A .onnx, .mlir or .mlirbc file, a folder, a suite .toml, onnx:node, onnx:simple, "
            "onnx:light, a URL, hf:OWNER/NAME, pytorch:MODULE:FUNCTION, pytorch:hf:OWNER/NAME, "
            "pytorch:ops or pytorch:transformers.",
        ),
    ] = None,
    keywords: Annotated[
        list[str] | None, _option("GLOB", "Only cases with such a name; repeatable.", "-k")
    ] = None,
    tests_file: Annotated[str | None, _option("FILE", "Only the cases listed here.")] = None,
    skip_file: Annotated[str | None, _option("FILE", "Skip the cases listed here.")] = None,
    pick: Annotated[
        str | None,
        _option("TIME|SHARE", "Only the cases most likely to regress, such as 10m or 5% of them."),
    ] = None,
    baseline: Annotated[
        str | None,
        _option(
            "SNAPSHOT",
            "Report regressions since this one, as for `check`. Default: the last whole run.",
            autocompletion=completion.snapshots,
        ),
    ] = None,
    fail_fast: Annotated[
        bool,
        typer.Option(
            "--fail-fast", help="Exit with status 1 at the first regression that repeats."
        ),
    ] = False,
    name: Annotated[str | None, _option("ID", "The snapshot's name. Default: the time.")] = None,
    suite: Annotated[
        str | None, _option("NAME", "The suite's name. Default: from the sources.")
    ] = None,
    config: Annotated[
        str | None, _option("NAME", "A configuration of the suite file, or a label for this one.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Finish an interrupted run; needs no SOURCE.")
    ] = False,
    jobs: CaseJobsOption = None,
    cluster: Annotated[
        str | None, _option("ADDRESS", "Run on the workers of this Dask scheduler.")
    ] = None,
    shard: Annotated[str | None, _option("I/N", "Run only this part of the suite.")] = None,
    timings: Annotated[
        str | None, _option("SNAPSHOT", "Balance shards by this snapshot: an id or a folder.")
    ] = None,
    timeout: Annotated[float | None, _option("SECONDS", "For each stage. Default: 600.")] = None,
    memory_limit: Annotated[
        str | None, _option("SIZE", "For each stage, such as 8G. Default: 85% of memory.")
    ] = None,
    retries: Annotated[
        int, _option("N", "Try failures again; one whose outcome changes is flaky.", min=0)
    ] = 0,
    until: Annotated[
        Stage, _option("STAGE", "Stop after this stage.", case_sensitive=False)
    ] = "compare",
    route: Annotated[
        str | None,
        _option(
            "ROUTE",
            "Such as torch-to-linalg, pytorch-direct, refback or ort-ep. Default: iree.",
            autocompletion=_route_names,
        ),
    ] = None,
    target: Annotated[
        str | None,
        _option(
            "NAME",
            "cpu (the default), cuda, rocm, vulkan, metal, vmvx, or a suite's own.",
            autocompletion=lambda: list(BUILTIN_TARGETS),
        ),
    ] = None,
    chip: Annotated[str | None, _option("NAME", "Such as sm_80, gfx942 or znver4.")] = None,
    device: Annotated[
        str | None, _option("URI", "Such as local-task, hip://1, or a provider's GPU.")
    ] = None,
    opset: Annotated[int | None, _option("N", "Upgrade older models to this opset.", min=1)] = None,
    import_flag: Annotated[Flags, _option("FLAG", "For the importer; repeatable.")] = None,
    compile_flag: Annotated[Flags, _option("FLAG", "For iree-compile; repeatable.")] = None,
    run_flag: Annotated[Flags, _option("FLAG", "For iree-run-module; repeatable.")] = None,
    iree: Annotated[
        str | None, _option("VERSION|PATH", "A release, a build folder or a virtual environment.")
    ] = None,
    torch_mlir: Annotated[str | None, _option("VERSION|PATH", "Likewise for torch-mlir.")] = None,
    tolerance: Annotated[
        tuple[float, float] | None,
        _option(
            "ATOL RTOL",
            "Default: the case's own, else 1e-3 each, with ATOL less for small outputs.",
        ),
    ] = None,
    cosine: Annotated[float | None, _option("MIN", "Judge by cosine similarity instead.")] = None,
    top_k: Annotated[int | None, _option("K", "Judge by the top K indices instead.", min=1)] = None,
    keep_passing: Annotated[
        bool, typer.Option("--keep-passing", help="Keep the IR and tensors of passing cases.")
    ] = False,
    benchmark: Annotated[
        bool, typer.Option("--benchmark", help="Time each passing case's inference, one at a time.")
    ] = False,
    investigate: Annotated[
        str | None,
        _option("BUDGET", "Then prove the failures' causes, for this long, such as 10m."),
    ] = None,
    no_cache: NoCacheOption = False,
    cache_size: Annotated[
        str | None, _option("SIZE", "The cache's bound. Default: $TRIAGE_CACHE_SIZE, or 10G.")
    ] = None,
    provider: ProviderOption = None,
    provider_option: ProviderOptionsOption = None,
) -> None:
    """Run models through import, compile, run and compare, into a new snapshot.

    Examples:
      triage run onnx:node -k 'test_resize*' --name resize
      triage run onnx:node --iree path/to/build --pick 10m --fail-fast
    """
    from runner.sources.suite_schema import Config
    from triage.buckets.board import Board
    from triage.running.request import RunRequest
    from triage.running.session import unfinished_request

    workspace = workspace_of(context)
    _check_numbers(timeout, tolerance, cosine)
    budget = None if investigate is None else parse_time(investigate, "--investigate")
    request = RunRequest(
        sources=tuple(sources or ()),
        base=str(Path.cwd()),
        keywords=tuple(keywords or ()),
        tests_file=tests_file,
        skip_file=skip_file,
        pick=pick,
        suite=suite,
        config=config,
        overrides=Config(
            opset=opset,
            timeout=timeout,
            memory_limit=memory_limit,
            import_flags=tuple(import_flag or ()),
            compile_flags=tuple(compile_flag or ()),
            run_flags=tuple(run_flag or ()),
            tolerance=tolerance,
            cosine=cosine,
            top_k=top_k,
            target=target,
            chip=chip,
            device=device,
            route=route and one_of(route, _route_names(), "route"),
            provider=provider or None,
            provider_options=provider_options(provider_option),
        ),
        iree=iree,
        torch_mlir=torch_mlir,
        until=until,
        retries=retries,
        shard=shard,
        timings=timings,
        keep_passing=keep_passing,
        benchmark=benchmark,
    )
    if not sources:
        if not resume:
            context.fail("give a SOURCE: a .onnx file, a folder, a suite .toml, or onnx:node")
        if request != RunRequest(sources=(), base=request.base):
            context.fail("to change an option while resuming, repeat the run's sources too")
        name, request = unfinished_request(workspace, name)
    if request.benchmark and cluster:
        context.fail("--benchmark needs a machine to itself; use --shard, and not --cluster")
    size = None if no_cache else cache_bound(cache_size)
    snapshot = _carry_out(
        workspace, request, jobs, size, name, resume, cluster, baseline, fail_fast
    )
    board = Board.open(workspace, snapshot.id)
    if budget and board.failures:
        found = causes.carry_out(workspace, board, list(board.failures.values()), budget, jobs=jobs)
        causes.tell_summary(found)
        board = found.board
    print_buckets(board, board.buckets[:_BUCKETS_SHOWN])
    if len(board.buckets) > _BUCKETS_SHOWN:
        tell(f"Those are the largest of {len(board.buckets):,}. `triage` opens them all.")


@app.command()
def demo(
    context: typer.Context, jobs: CaseJobsOption = None, no_cache: NoCacheOption = False
) -> None:
    """Run a built-in sample of real models, then open the result.

    Example: triage demo
    """
    from triage.running.request import RunRequest
    from triage.snapshots import unused_id

    workspace = workspace_of(context)
    request = RunRequest(sources=(str(_DEMO_SUITE),), base=str(Path.cwd()), shown_as="triage demo")
    size = None if no_cache else cache_bound()
    snapshot = _carry_out(workspace, request, jobs, size, unused_id(workspace, "demo"), False)
    open_snapshot(workspace, snapshot.id)


@app.command()
def combine(
    context: typer.Context,
    shards: Annotated[
        list[str],
        typer.Argument(metavar="SHARD", help="Snapshot ids, or folders with shards below them."),
    ],
    name: Annotated[str | None, _option("ID", "The new snapshot's name.")] = None,
    allow_missing: Annotated[
        bool, typer.Option("--allow-missing", help="Make a partial snapshot if shards are missing.")
    ] = False,
) -> None:
    """Join the shards of a run into one snapshot.

    Example: triage combine downloaded-shards/ --name nightly-1225
    """
    from triage.running import combining

    workspace = workspace_of(context)
    found = combining.find_shards(workspace, shards)
    snapshot, gaps = combining.combine(workspace, found, name, allow_missing)
    for gap in gaps:
        tell(f"warning: {gap}")
    cases = plural(len(snapshot.results), "case")
    print(f"{snapshot.id}: {cases} from {plural(len(found), 'shard')}")


def _carry_out(
    workspace: Workspace,
    request: "RunRequest",
    jobs: int | None,
    cache_size: int | None,
    name: str | None,
    resume: bool,
    cluster: str | None = None,
    baseline: str | None = None,
    fail_fast: bool = False,
) -> "Snapshot":
    from runner.cluster.client import connect
    from triage import issue_map
    from triage.cli.run_progress import RunProgress
    from triage.history.index import open_index
    from triage.picking.steering import steer
    from triage.running.plan import plan_run
    from triage.running.session import execute

    decisions = issue_map.load(workspace)  # A broken map should stop a run now, not after hours.
    progress = RunProgress()
    try:
        with progress:
            plan = plan_run(workspace, request, progress, cache_size)
            with connect(cluster) if cluster else nullcontext() as client:
                jobs = jobs or (client and sum(client.nthreads().values())) or usable_cores()
                index = open_index(workspace, decisions, observer=Indexing())
                plan, lookout = steer(index, plan, jobs, baseline, fail_fast)
                progress.look_out(lookout, fail_fast)
                snapshot = execute(workspace, plan, progress, jobs, name, resume, client)
    except (KeyboardInterrupt, OSError, TriageError) as error:
        if progress.snapshot:
            where = f" --cluster {cluster}" if cluster else ""
            where += f" --baseline {shlex.quote(baseline)}" if baseline else ""
            tell(f"Stopped. To finish: triage run --resume --name {progress.snapshot.id}{where}")
        if not isinstance(error, KeyboardInterrupt):
            raise
        raise typer.Exit(INTERRUPTED) from None
    progress.ended()
    return snapshot


def _check_numbers(
    timeout: float | None, tolerance: tuple[float, float] | None, cosine: float | None
) -> None:
    if timeout is not None and not 0 < timeout < math.inf:
        raise InputError("--timeout must be a number of seconds above 0")
    if tolerance and not all(0 <= margin < math.inf for margin in tolerance):
        raise InputError("--tolerance takes two numbers that are 0 or more")
    if cosine is not None and not 0 < cosine <= 1:
        raise InputError("--cosine must be above 0 and at most 1")
