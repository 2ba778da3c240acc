"""`triage reduce`: the smallest model that still fails in the same way."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner.control import CancelledError
from runner.files import typed_path
from triage.buckets.verdicts import describe_dispatch, describe_lit_test
from triage.cli.common import (
    INTERRUPTED,
    JsonOption,
    SnapshotOption,
    print_json,
    tell,
    workspace_of,
)
from triage.cli.lab import (
    JobsOption,
    ModelsOption,
    NoCacheOption,
    find_failures,
    interrupts_set,
    open_board,
    open_lab,
)
from triage.cli.progress import Progress, clock
from triage.cli.terminal import print_fields
from triage.text import plural
from triage.text.times import parse_time

if TYPE_CHECKING:
    from triage.investigate.reduce.reduction import Reduction

_REMINDER_SECONDS = 30

app = typer.Typer()


@app.command()
def reduce(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="CASE|BUCKET", help="For a bucket, its cheapest case is used.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="DIR", help="Put a copy of the reproducer here."),
    ] = None,
    budget: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Stop searching after this long, such as 90s or 5m. "
            "Default: 10m, or 20 times what the case takes.",
        ),
    ] = None,
    iree: Annotated[
        str | None,
        typer.Option(metavar="VERSION|PATH", help="Use this IREE release or build folder."),
    ] = None,
    models: ModelsOption = None,
    jobs: JobsOption = None,
    no_cache: NoCacheOption = False,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Cut a failing model down to a minimal reproducer, and check that it is the same bug.

    Ctrl-C keeps the best result so far.

    Example: triage reduce light_squeezenet_small_stack -o repro
    """
    seconds = None if budget is None else parse_time(budget, "--budget")
    workspace = workspace_of(context)
    board = open_board(workspace, snapshot, [name])
    results = [failure.result for failure in find_failures(board, name)[1]]
    with open_lab(workspace, board, models, jobs, no_cache, _Steps) as lab:
        from triage.investigate.reduce.reduction import reduce_failure

        folder = output and typed_path(output).absolute()
        try:
            with interrupts_set(lab.cancel):
                reduction = reduce_failure(lab, results, folder, seconds, iree)
        except CancelledError:
            tell("Stopped before the failure was reproduced, so nothing was written.")
            raise typer.Exit(INTERRUPTED) from None
    if as_json:
        print_json(reduction)
    else:
        _print(reduction)
    if lab.cancel.is_set():
        raise typer.Exit(INTERRUPTED)
    if not reduction.confirmed:
        raise typer.Exit(1)


class _Steps(Progress):
    """A reduction has no total to count up to, so each step and each gain gets a line."""

    def __init__(self) -> None:
        super().__init__()
        self._began, self._last, self._last_time = time.monotonic(), "", 0.0

    def advanced(self, done: int, total: int, what: str) -> None:
        now = time.monotonic() - self._began
        if what != self._last or now - self._last_time > _REMINDER_SECONDS:
            self._last, self._last_time = what, now
            self.tell(f"[{clock(now)}, {plural(done, 'trial')}] {what}")


def _print(reduction: "Reduction") -> None:
    folder = Path(reduction.folder)
    if folder.is_relative_to(Path.cwd()):
        folder = folder.relative_to(Path.cwd())
    effort = f"{plural(reduction.trials, 'trial')}, {reduction.seconds:.0f} s"
    fields = [
        ("case", reduction.case),
        ("failure", reduction.title),
        ("nodes", f"{reduction.original_nodes:,} → {reduction.nodes:,} ({effort})"),
        ("op", reduction.op or ""),
        ("pass", describe_lit_test(reduction.lit_test) if reduction.lit_test else ""),
        ("dispatch", describe_dispatch(wrong) if (wrong := reduction.wrong_dispatch) else ""),
        ("folder", str(folder)),
        ("files", " ".join(reduction.files)),
        ("checked", "repro.sh shows the same failure" if reduction.confirmed else "no"),
        ("note", "\n".join(reduction.notes)),
    ]
    print_fields([(label, text) for label, text in fields if text])
