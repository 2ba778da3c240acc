"""`triage bisect`: the first release, or commit, that fails in a case's way."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from runner.errors import InputError
from runner.files import write_atomic
from runner.results import Result
from triage.buckets.board import Board
from triage.buckets.verdicts import describe_bisection, reproduced
from triage.cli.common import JsonOption, SnapshotOption, print_json, tell, workspace_of
from triage.cli.lab import ModelsOption, NoCacheOption, find_failures, open_board, open_lab
from triage.cli.terminal import echo
from triage.findings.records import Bisection
from triage.text import one_line, one_of

if TYPE_CHECKING:
    from triage.investigate.lab import Lab

app = typer.Typer()


@app.command()
def bisect(
    context: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="CASE", help="Or a bucket, for its smallest member.")
    ],
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Where --script writes. Default: standard output."),
    ] = None,
    good: Annotated[
        str | None, typer.Option(metavar="VERSION", help="An IREE release without the failure.")
    ] = None,
    bad: Annotated[
        str | None,
        typer.Option(metavar="VERSION", help="A later one with it. Default: the snapshot's."),
    ] = None,
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Find where this grew, such as dispatches, size or inference-time. "
            "Default, for a case that passes: its latest slowdown.",
        ),
    ] = None,
    script: Annotated[
        bool, typer.Option("--script", help="Write a predicate for `git bisect run` instead.")
    ] = False,
    check: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION|PATH",
            help="Try one release or build, and print passes, same, different or unknown.",
        ),
    ] = None,
    whole: Annotated[
        bool, typer.Option("--whole", help="Use the whole model, even if it has a reproducer.")
    ] = False,
    models: ModelsOption = None,
    no_cache: NoCacheOption = False,
    snapshot: SnapshotOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find the first IREE release with a failure or a slowdown, installing releases as needed.

    Examples:
      triage bisect test_dequantizelinear_uint16 --good 3.0.0 --bad 3.14.0
      triage bisect resnet50 --measure inference-time --good 3.10.0
    """
    if file and not script:
        raise InputError(f"give one case; {str(file)!r} can only be a file for --script")
    if script and check is not None:
        raise InputError("give --script or --check, not both")
    if good is None and not script and check is None:
        raise InputError("give --good VERSION, a release without the failure; or use --script")
    if measure is not None and (script or check is not None):
        raise InputError("--measure searches releases, so not with --script or --check")
    from triage.history.figures.measures import MEASURES
    from triage.investigate.bisect import bisect as run_bisection

    measure = None if measure is None else one_of(measure, list(MEASURES), "measure")
    workspace = workspace_of(context)
    board = open_board(workspace, snapshot, [name], any_status=bool(measure))
    result = board.snapshot.results.get(name)
    of_figures = measure or (result and result.status == "pass" and not script and check is None)
    if not (result and of_figures):
        result = _case(board, name)
    with open_lab(workspace, board, models, 1, no_cache) as lab:
        if script:
            said = _script(lab, result, whole, file)
        elif check is not None:
            said = _check(lab, result, whole, check)
        elif of_figures:
            said = _slowdown(lab, result, measure, good or "", bad or _release_of(board))
        else:
            bad = bad or _release_of(board)
            said = _summary(result, run_bisection(lab, result, good or "", bad, whole=whole))
    data, lines = said
    if as_json:
        print_json({"case": result.case, **data})
    elif script and not file:
        print(data["script"], end="")
    for line in () if as_json else lines:
        echo(one_line(line))


_Said = tuple[dict[str, object], list[str]]  # For scripts, and for people.


def _case(board: Board, name: str) -> Result:
    bucket, failures = find_failures(board, name)
    small = reproduced(failures)
    chosen = (small[0] if small else bucket and bucket.example) or failures[0]
    if bucket:
        tell(f"Using {one_line(chosen.result.case)}")
    return chosen.result


def _release_of(board: Board) -> str:
    release = board.snapshot.iree_release
    if not release or "local" in release:
        raise InputError(f"give --bad VERSION: {board.snapshot.id} was not made with a release")
    return release


def _summary(result: Result, found: Bisection) -> _Said:
    from triage.investigate.bisect import describe_try

    data = {
        "last_good": found.last_good,
        "first_bad": found.first_bad,
        "unsure": [tried.release for tried in found.unsure],
        "releases": [
            {"release": t.release, "outcome": t.outcome, "detail": t.detail} for t in found.tried
        ],
        "reproducer": found.used_reproducer,
        "measure": None,
    }
    verdict = f"{result.case}: {describe_bisection(found)}"
    return dict(data), [*map(describe_try, found.tried), "", verdict]


def _slowdown(lab: "Lab", result: Result, name: str | None, good: str, bad: str) -> _Said:
    from triage.history.figures.measures import MEASURES
    from triage.investigate.bisect_figures import bisect_measure, latest_slowdown

    measure = MEASURES[name] if name else latest_slowdown(lab, result)
    lab.observer.tell(f"Measuring its {measure.label}")
    data, lines = _summary(result, bisect_measure(lab, result, measure, good, bad))
    return data | {"measure": measure.name}, [*lines[:-1], f"{lines[-1]} ({measure.label})"]


def _check(lab: "Lab", result: Result, whole: bool, choice: str) -> _Said:
    from triage.investigate.bisect import choose_subject, describe_try, try_toolchain

    with lab.trials() as trials:
        tried = try_toolchain(lab, trials, choose_subject(lab, trials, result, whole)[0], choice)
    lab.observer.tell(describe_try(tried))
    return {"outcome": tried.outcome, "detail": tried.detail}, [tried.outcome]


def _script(lab: "Lab", result: Result, whole: bool, file: Path | None) -> _Said:
    from triage.investigate.bisect import whole_subject
    from triage.investigate.bisect_script import predicate

    whole_subject(lab, result)  # Better to hear of a missing model now than at every commit.
    text = predicate(lab.workspace, lab.snapshot, result.case, lab.models, whole)
    if file:
        if file.is_dir():
            raise InputError(f"{file}: is a folder; give a file for --script")
        write_atomic(file, text)
        file.chmod(file.stat().st_mode | 0o111)
        lab.observer.tell(f"In IREE's checkout: git bisect run {file.absolute()} BUILD_FOLDER")
    return {"script": text}, []
