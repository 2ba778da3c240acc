"""From the best trial to a reproducer that has been seen to work."""

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runner.control import CancelledError
from runner.sources.given_ir import is_given_ir
from runner.tasks.tensors import Array
from triage.findings.records import LitTest, WrongDispatch
from triage.investigate.case_files import CaseFiles
from triage.investigate.reduce.bench import Workbench
from triage.investigate.reduce.dispatch import extract_dispatch
from triage.investigate.reduce.folder import fill, fill_given_ir
from triage.investigate.reduce.ir.failing_pass import NoLitTestError, find_lit_test
from triage.investigate.reduce.ir.lit_files import write_lit_test
from triage.investigate.reduce.script import SCRIPT, run_script, script_text
from triage.investigate.reduce.search import FLAKY_TRIES
from triage.repro.commands import DISPATCH, Command

ERROR = "error.txt"


@dataclass
class Packed:
    folder: Path
    commands: list[Command]
    files: list[str]  # What the commands read.
    runs: int = 0
    failures: int = 0  # The runs that showed the failure.
    lit_test: LitTest | None = None
    wrong_dispatch: WrongDispatch | None = None


def pack(
    case: CaseFiles,
    commands: list[Command],
    inputs: Mapping[str, Array],
    about: Sequence[str],
    bench: Workbench,
    flaky: bool,
) -> Packed:
    """If it is cancelled, the folder is still complete, but its script may not have been run."""
    folder = bench.new_folder() / "reproducer"
    folder.mkdir()
    is_ir = is_given_ir(case.trial.variant.case)
    files = fill_given_ir(folder, case) if is_ir else fill(folder, case, inputs)
    packed = Packed(folder, commands, files)
    (folder / ERROR).write_text(case.result.evidence + "\n", encoding="utf-8")
    with contextlib.suppress(CancelledError):
        if not bench.stop.is_set() and (
            alone := extract_dispatch(case, commands[-1], folder, bench)
        ):
            about = [*about, f"{DISPATCH} is the failing kernel alone: {alone}"]
    (folder / SCRIPT).write_text(script_text(case, commands, about, bench), encoding="utf-8")
    (folder / SCRIPT).chmod(0o755)
    with contextlib.suppress(CancelledError):
        if not bench.stop.is_set():
            _confirm(case, packed, bench, flaky)
    return packed


def add_lit_test(case: CaseFiles, packed: Packed, bench: Workbench, seconds: float) -> str:
    """For a compile error or crash, once the script has shown it. Gives the reason if it can't."""
    result = case.result
    if not (packed.failures and case.route.runs_passes(result.stage)) or result.limit:
        return ""
    command = packed.commands[-1]
    source = next(word for word in command.words if word.endswith((".mlir", ".mlirbc")))
    files = [case.folder / source, *(packed.folder / n for n in packed.files if n != source)]
    try:
        packed.lit_test = find_lit_test(
            result, command, files, case.route, case.settings.toolchain, bench, seconds
        )
    except NoLitTestError as reason:
        return f"no lit test: {reason}"
    except CancelledError:
        return "no lit test: stopped before it was found"
    write_lit_test(packed.lit_test, packed.folder)
    return ""


def _confirm(case: CaseFiles, packed: Packed, bench: Workbench, flaky: bool) -> None:
    """In a copy, which shows that the folder can be moved, and keeps it free of outputs."""
    copy = shutil.copytree(packed.folder, bench.new_folder() / "moved")
    while not packed.failures and packed.runs < FLAKY_TRIES * (2 if flaky else 1):
        same, output = run_script(case, copy, bench)
        packed.runs += 1
        if same:
            packed.failures += 1
            (packed.folder / ERROR).write_text(output, encoding="utf-8")
