"""The one kernel that code generation fails on, as IR that compiles by itself."""

import shutil
from pathlib import Path

from msgspec.structs import replace

from classifiers import classify
from runner.evidence import excerpt_text
from triage.investigate.case_files import CaseFiles
from triage.investigate.reduce.bench import Workbench
from triage.repro.commands import DISPATCH, Command, compile_flags, dispatch_command

_BEFORE_CODE_GENERATION = ("model", "importer", "torch-mlir")
_MOST_TRIED = 8


def extract_dispatch(
    case: CaseFiles, compile_command: Command, folder: Path, bench: Workbench
) -> Command | None:
    """Writes it into the reproducer's `folder`, if it fails alone as the model does."""
    signature = classify(case.result)
    in_iree = case.route.compiles_with_iree and signature.layer not in _BEFORE_CODE_GENERATION
    if case.result.stage != "compile" or case.result.limit or not in_iree:
        return None
    compiler, dumps = case.settings.toolchain.iree_compile, bench.new_folder()
    flags = compile_flags(compile_command.words)
    dumping = (f"--iree-hal-dump-executable-sources-to={dumps}", "--compile-to=executable-sources")
    bench.run(compiler, (compile_command.words[1], *flags, *dumping, "-o", "/dev/null"), folder)
    alone = Command("compile", dispatch_command(compile_command.words))
    for source in _likeliest_first(dumps, case.result.evidence):
        shutil.copyfile(source, folder / DISPATCH)
        ending, output = bench.run(compiler, alone.words[1:], folder)
        (folder / "dispatch.bin").unlink(missing_ok=True)
        evidence = excerpt_text(output.decode(errors="replace"))
        seen = replace(case.result, evidence=evidence, exit_code=ending.exit_code)
        if ending.exit_code and classify(seen).id == signature.id:
            return alone
        (folder / DISPATCH).unlink()
    return None


def _likeliest_first(dumps: Path, evidence: str) -> list[Path]:
    def unnamed(source: Path) -> bool:
        return f"_dispatch_{source.stem.rpartition('_')[2]}_" not in evidence

    return sorted(sorted(dumps.glob("*.mlir")), key=unnamed)[:_MOST_TRIED]
