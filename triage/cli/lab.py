"""What the commands that run experiments share: options, finding the failures, and progress."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from runner.control import Cancel
from runner.errors import InputError
from runner.toml_schema import did_you_mean
from triage.buckets import Bucket, Failure, find_bucket
from triage.buckets.board import Board
from triage.buckets.describe import outcome
from triage.buckets.grouping import NoSuchBucketError
from triage.buckets.lookup import Lookup
from triage.cli.common import INTERRUPTED, tell, tell_of_other_runs
from triage.cli.progress import Progress, handling
from triage.text import one_line
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.investigate.lab import Lab


ModelsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--models",
        metavar="SOURCE",
        help="Where the models are, if the snapshot lacks them; as for `triage run`.",
    ),
]
JobsOption = Annotated[
    int | None,
    typer.Option("-j", "--jobs", metavar="N", min=1, help="Trials at once. Default: one per core."),
]
NoCacheOption = Annotated[bool, typer.Option("--no-cache", help="Run every stage afresh.")]


def open_board(
    workspace: Workspace, snapshot: str | None, names: Sequence[str], *, any_status: bool = False
) -> Board:
    """The run to experiment on: that of `--snapshot`, or one in which all of `names` fail."""
    lookup = Lookup(workspace, snapshot, latest=True)
    latest = lookup.require_board()
    if snapshot:
        return latest
    if not names:
        tell_of_other_runs(workspace, (run := lookup.last_run()).snapshot.id)
        return run
    places = {name: _runs_with(lookup, name, any_status) for name in names}
    ids = [{run.snapshot.id for run in runs} for runs in places.values()]
    shared = [run for run in places[names[0]] if all(run.snapshot.id in some for some in ids)]
    if not shared:
        where = ", ".join(f"{name!r} is in {runs[0].snapshot.id}" for name, runs in places.items())
        raise InputError(f"no one run has them all, so give them separately: {where}")
    shared.sort(key=lambda run: -sum(name in run.failures for name in names))
    if lookup.night or shared[0] is not latest:
        others = ", ".join(run.snapshot.id for run in shared[1:])
        choice = f"; --snapshot picks another of {others}" if others else ""
        tell(one_line(f"Using the run {shared[0].snapshot.id}{choice}"))
    return shared[0]


def _runs_with(lookup: Lookup, name: str, any_status: bool) -> list[Board]:
    """Never empty: of a name that fails nowhere, `find_failures` says why in the likeliest run."""
    try:
        failing = lookup.failing_in(name)
    except NoSuchBucketError:
        raise lookup.unknown(name) from None
    having = [run for run in lookup.current if name in run.snapshot.results]
    if any_status:
        failing += [run for run in having if name not in run.failures]
    return failing or having[:1] or [lookup.require_board()]


def find_failures(board: Board, name: str) -> tuple[Bucket | None, list[Failure]]:
    """A case's failure, or a bucket with all of its own."""
    results = board.snapshot.results
    if name in board.failures:
        return None, [board.failures[name]]
    if name in results:
        raise InputError(
            f"{name} {outcome(results[name])} in {board.snapshot.id}: it is no failure"
        )
    try:
        bucket = find_bucket(board.known, name)
    except NoSuchBucketError:
        hint = did_you_mean(name, [*results, *(bucket.id for bucket in board.known)])
        raise InputError(f"no bucket or case {name!r} in {board.snapshot.id}{hint}") from None
    if not bucket.failures:
        raise InputError(f"{bucket.id} has no failures in {board.snapshot.id}")
    return bucket, list(bucket.failures)


@contextmanager
def open_lab(
    workspace: Workspace,
    board: Board,
    models: list[str] | None,
    jobs: int | None,
    no_cache: bool,
    progress: type[Progress] = Progress,
) -> Iterator["Lab"]:
    """Shows progress on stderr, and stops cleanly on Ctrl-C or when CI cancels the job."""
    from triage.investigate.lab import Lab

    try:
        with progress() as shown:
            yield Lab(workspace, board.snapshot, models or (), jobs, not no_cache, shown)
    except KeyboardInterrupt:
        cached = " Finished trials are cached, so running it again goes on from here."
        tell("Stopped." + cached * (not no_cache))
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def interrupts_set(cancel: Cancel) -> Iterator[None]:
    """The first Ctrl-C asks for the best result so far. A second one gives up on that."""

    def stop(number: int, frame: object) -> None:
        if cancel.is_set():
            raise KeyboardInterrupt
        cancel.set()

    with handling(signal.SIGINT, stop), handling(signal.SIGTERM, stop):
        yield
