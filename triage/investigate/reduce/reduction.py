"""`triage reduce`, for any front end: it prints nothing, and can be stopped from another thread."""

import contextlib
import dataclasses
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import onnx
from msgspec import Struct, structs

from classifiers import classify
from runner.control import Cancel, CancelledError, Observer
from runner.errors import TriageError
from runner.results import Result, folder_name
from runner.sources.given_ir import is_given_ir
from runner.stages.importing import IR
from runner.tasks.tensors import Array
from runner.toolchain.ort_ep import FOLDER_VARIABLE
from triage.findings import records
from triage.investigate.case_files import CaseFiles
from triage.investigate.lab import Lab
from triage.investigate.reduce.bench import UnfitError, Workbench
from triage.investigate.reduce.blame import blame
from triage.investigate.reduce.commands import commands_of
from triage.investigate.reduce.folder import ReproducerIndex, check_destination, install, read_index
from triage.investigate.reduce.fx.cutter import Cutter, FailingPiece
from triage.investigate.reduce.fx.source import program_in
from triage.investigate.reduce.ir.given_module import NO_REFERENCE, GivenModule
from triage.investigate.reduce.packing import Packed, add_lit_test, pack
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.search import Search, is_same
from triage.investigate.reduce.shortcut import AFTER_CODE_GENERATION, AFTER_LOWERING
from triage.investigate.reduce.starting_point import as_recorded, reproduce
from triage.investigate.reduce.strategy import reduce_model
from triage.investigate.reduce.validity import faults
from triage.investigate.reduce.values import Values
from triage.investigate.reduce.wrong_dispatch import first_wrong_dispatch
from triage.investigate.trial import Trial, Trials
from triage.text import one_line, plural

REPRODUCERS = "reproducers"
INVALID = "like the original, it breaks a rule of ONNX"

_LEAST_BUDGET = 600.0
_BUDGET_IN_RUNS = 20
_REPEATS = 2
_QUICK_SECONDS = 5
_LEAST_FOR_IR = 10.0  # Seconds, even if the model has taken the whole budget.
_IR_IN_PASSING = 1.0  # Seconds, for a reproducer that is only a by-product.

Ending = Literal["finished", "out-of-time", "interrupted"]


class Reduction(Struct, frozen=True, kw_only=True):
    """Also the form of `triage reduce --json`."""

    case: str
    signature: str
    title: str
    folder: str
    nodes: int
    original_nodes: int
    op: str | None  # The op to blame, if it can be told.
    ending: Ending
    confirmed: bool  # `repro.sh` was run, and showed the failure.
    flaky: bool
    notes: tuple[str, ...]
    files: tuple[str, ...]
    trials: int
    seconds: float
    lit_test: records.LitTest | None = None
    wrong_dispatch: records.WrongDispatch | None = None


def reduce_failure(
    lab: Lab,
    results: Sequence[Result],
    output: Path | None = None,
    budget: float | None = None,
    iree: str | None = None,
) -> Reduction:
    """Reduce the cheapest of these failures, and save the finding with the snapshot.

    `budget` bounds the search, in seconds. When that is spent or `lab.cancel` is set, the best
    model so far is the result. `CancelledError` means that there was none yet.
    """
    if output:
        check_destination(output)
    began = time.monotonic()
    with lab.trials() as trials:
        recorded = None if iree else as_recorded(lab, results, trials)
        baseline, flaky = (recorded, False) if recorded else reproduce(lab, results, trials, iree)
        bench = Workbench(baseline.variant, trials, lab.cancel)
        with contextlib.closing(bench):
            if is_given_ir(baseline.variant.case) and CaseFiles(baseline).ran:
                # Only ONNX has a reference that can compute the values in between.
                with contextlib.suppress(UnfitError):
                    baseline = GivenModule(baseline, trials, bench).as_onnx() or baseline
            work = _work_on(lab, bench, baseline, flaky)
            work.search(trials, budget)
            if recorded and work.found_nothing:  # Perhaps it no longer fails, which this raises.
                reproduce(lab, [recorded.variant.result], trials, None)
            packed = work.pack(trials)
            work.go_below(packed, max(work.deadline - time.monotonic(), _LEAST_FOR_IR))
            with contextlib.suppress(CancelledError, UnfitError):
                packed.wrong_dispatch = work.wrong_dispatch(trials)
            return work.deliver(packed, output, time.monotonic() - began)


def keep_as_reproducer(
    lab: Lab, bench: Workbench, original: Trial, smaller: Trial, op: str
) -> None:
    """Save a small model that another search has seen to fail as the case does."""
    work = _work_on(dataclasses.replace(lab, observer=Observer()), bench, original, flaky=False)
    packed = work.take(smaller, op)
    if smaller.result and smaller.result.seconds < _QUICK_SECONDS:
        work.go_below(packed, _IR_IN_PASSING)
    work.deliver(packed, None, 0)


def _work_on(lab: Lab, bench: Workbench, baseline: Trial, flaky: bool) -> "_Work":
    kind = _IrWork if is_given_ir(baseline.variant.case) else _Work
    return kind(lab, bench, baseline, flaky)


class _Work:
    def __init__(self, lab: Lab, bench: Workbench, baseline: Trial, flaky: bool) -> None:
        self._lab, self._bench, self._flaky = lab, bench, flaky
        self._failure = baseline.variant.result
        self._original = self._best = CaseFiles(baseline)
        self._start: Piece | None = None
        self._piece: Piece | None = None
        self._ending: Ending = "finished"
        self._notes: list[str] = []
        self._trials = 0
        self._on_fx = baseline.variant.route.frontend == "fx"
        self._blamed: tuple[str, dict[str, str]] = "", {}
        self.deadline = 0.0

    @property
    def found_nothing(self) -> bool:
        return self._ending == "finished" and self._best.trial is self._original.trial

    def search(self, trials: Trials, budget: float | None) -> None:
        lab, original = self._lab, self._original
        budget = budget or max(_LEAST_BUDGET, _BUDGET_IN_RUNS * original.result.seconds)
        deadline = self.deadline = time.monotonic() + budget
        self._bench.stop = Cancel(lab.cancel.is_set, lambda: time.monotonic() > deadline)
        search = None
        try:
            if self._on_fx:
                self._search_fx(trials)
                return
            self._start = self._piece = self._read_model()
            search = Search(
                original.trial, self._start, trials, self._bench, lab.observer, self._flaky
            )
            reduce_model(search)
            if not search.adopted:
                self._notes.append(self._why_unreduced())
            elif not search.executes:
                search.piece.values.available(search.piece.inputs)
        except UnfitError as error:
            self._notes.append(f"not reduced, because onnx can't rewrite the model: {error}")
        except CancelledError:
            if self._on_fx and not self._trials:
                raise  # There is no program to show yet.
            self._ending = "interrupted" if lab.cancel.is_set() else "out-of-time"
            cause = "interrupted" if lab.cancel.is_set() else f"stopped after {budget:g} s"
            self._notes.append(f"{cause}, so a smaller model may fail too")
        finally:
            self._bench.stop = lab.cancel
        if search:
            self._piece, self._best = search.piece, CaseFiles(search.trial)
            self._trials = search.trials_run
            self._blamed = blame(search.piece, search.trial, search.culprit)
            if fault := next(iter(faults(search.piece.model).values()), None):
                self._notes.append(f"{INVALID} ({one_line(fault)})")

    def _search_fx(self, trials: Trials) -> None:
        cutter = Cutter(self._original.trial.variant, trials, self._bench)

        def adopt(best: FailingPiece) -> None:
            self._best, self._trials = CaseFiles(best.trial), cutter.trials_run
            ops = {node.op for node in best.piece.ops}
            self._blamed = ops.pop() if len(ops) == 1 else "", {}
            self._lab.observer.advanced(self._trials, 0, plural(len(best.piece.ops), "node"))

        # Like reproducing the failure, writing the graph as a program is outside the budget.
        spent, self._bench.stop = self._bench.stop, self._lab.cancel
        try:
            whole = cutter.whole(self._original.trial)
        except UnfitError as error:
            raise TriageError(f"can't reduce {self._failure.case!r}: {error}") from None
        adopt(whole)
        self._original, self._bench.stop = self._best, spent
        adopt(cutter.plainest(cutter.fewest_ops(whole, adopt)))

    def take(self, smaller: Trial, op: str) -> Packed:
        self._best, self._blamed = CaseFiles(smaller), (op, {})
        if self._on_fx or is_given_ir(smaller.variant.case):
            return self._pack()
        model = onnx.load(self._best.model, load_external_data=False)
        self._piece = Piece(
            model, Values(self._bench, model, self._best.inputs if self._best.ran else {})
        )
        return self._pack()

    def pack(self, trials: Trials) -> Packed:
        packed = self._pack()
        if packed.runs and not packed.failures and self._best.trial is not self._original.trial:
            self._notes.append(
                "a smaller model failed once but not again, so this is the whole one"
            )
            self._piece, self._best, self._flaky = self._start, self._original, True
            self._blamed = "", {}
            packed = self._pack()
        if not packed.failures:
            unseen = f"did not show the failure in {plural(packed.runs, 'run')}"
            self._notes.append(f"repro.sh {unseen if packed.runs else 'has not been run'}")
            return packed
        again = self._repeat(trials)
        failures, runs = packed.failures + sum(again), packed.runs + len(again)
        if self._flaky or failures < runs:
            self._flaky = True
            self._notes.append(f"flaky: the reproducer failed in {failures} of {runs} runs")
        return packed

    def go_below(self, packed: Packed, seconds: float) -> None:
        """Says the failure in the compiler's own terms."""
        if self._best.route.runs_passes(self._best.result.stage):
            self._lab.observer.advanced(self._trials, 0, "cutting the IR before the failing pass")
        if note := add_lit_test(self._best, packed, self._bench, seconds):
            self._notes.append(note)

    def wrong_dispatch(self, trials: Trials) -> records.WrongDispatch | None:
        """One node that is wrong alone says more than its dispatch does."""
        best, piece = self._best, self._piece
        if not (best.result.comparison and best.route.compiles_with_iree):
            return None
        if self._sizes()[0] < 2 or self._ending != "finished":
            return None
        if self._on_fx:
            values = Cutter(best.trial.variant, trials, self._bench).reference_values()
            return first_wrong_dispatch(best, values, trials)
        if not piece or best.trial is self._original.trial:
            return None
        names = [name for node in piece.nodes for name in node.output if name]
        return first_wrong_dispatch(best, piece.values.available(names).values(), trials)

    def _repeat(self, trials: Trials) -> list[bool]:
        """The cache would hide a failure that comes and goes, so a quick one runs again."""
        variant, seen = self._best.trial.variant, []
        with contextlib.suppress(CancelledError):
            for _ in range(_REPEATS if self._best.result.seconds < _QUICK_SECONDS else 0):
                seen.append(is_same(trials.run(variant, afresh=True)))
        return seen

    def deliver(self, packed: Packed, output: Path | None, seconds: float) -> Reduction:
        failure, signature = self._failure, classify(self._failure)
        op, facets = self._blamed
        nodes, before = self._sizes()
        index = ReproducerIndex(
            case=failure.case,
            signature=signature.id,
            own_signature=classify(self._best.result).id,
            nodes=nodes,
            original_nodes=before,
        )
        home = self._lab.snapshot.folder / REPRODUCERS / folder_name(failure.case)
        earlier = read_index(home)
        credible = packed.failures > 0 or not packed.runs
        if not earlier or (credible and (self._ending == "finished" or nodes < earlier.nodes)):
            install(packed.folder, home, index)
            if credible:
                fact = self._finding(packed, index, home, "" if signature.op else op, facets)
                records.record(self._lab.snapshot, failure, fact)
        elif not output:
            home = home.with_name(f"{home.name}+unfinished")
            install(packed.folder, home, index)
        if output:
            install(packed.folder, output, index)
        return Reduction(
            case=failure.case,
            signature=signature.id,
            title=signature.title,
            folder=str(output or home),
            nodes=index.nodes,
            original_nodes=index.original_nodes,
            op=op or None,
            ending=self._ending,
            confirmed=packed.failures > 0,
            flaky=self._flaky,
            notes=tuple(self._notes),
            files=tuple(sorted(entry.name for entry in packed.folder.iterdir())),
            trials=self._trials,
            seconds=round(seconds, 1),
            lit_test=records.bounded_test(packed.lit_test),
            wrong_dispatch=packed.wrong_dispatch,
        )

    def _read_model(self) -> Piece:
        case = self._original
        self._lab.observer.advanced(0, 0, "reading the model")
        # An import may fail in the upgrade itself, which candidates then have to go through too.
        opset = None if case.result.stage == "import" else case.options.opset
        model = self._bench.normalize(case.model, opset)
        return Piece(model, Values(self._bench, model, case.arrays(case.manifest.inputs)))

    def _why_unreduced(self) -> str:
        if self._original.result.comparison and self._original.result.reference == "stored":
            return "not reduced: it differs only from its stored outputs, not from the reference"
        return "not reduced: it fails only exactly as it was saved"

    def _pack(self) -> Packed:
        nodes, before = self._sizes()
        self._lab.observer.advanced(self._trials, 0, f"{plural(nodes, 'node')}: running repro.sh")
        tools = self._best.trial.variant.versions
        about = [
            classify(self._best.result).title,
            f"Reduced from {self._failure.case}: {nodes:,} of {plural(before, 'node')}.",
            f"Seen with {', '.join(f'{name} {version}' for name, version in tools.items())}.",
        ]
        if "PROVIDER" in self._best.settings.toolchain.folders:
            about.append(f"Set {FOLDER_VARIABLE} to the folder of the provider's library.")
        commands = commands_of(self._best, without=self._shortcuts())
        return pack(self._best, commands, self._inputs(), about, self._bench, self._flaky)

    def _shortcuts(self) -> set[str]:
        """The flags that only the search added."""
        return {AFTER_LOWERING, AFTER_CODE_GENERATION} - set(self._original.options.compile_flags)

    def _inputs(self) -> dict[str, Array]:
        """A compile failure needs none, but with them the model can be run once it is fixed."""
        case = self._best
        if case.ran or case.trial is self._original.trial or not self._piece:
            return case.arrays(case.manifest.inputs)
        known = self._piece.values.known(self._piece.inputs)
        return known if len(known) == len(self._piece.inputs) else {}

    def _sizes(self) -> tuple[int, int]:
        """The best model's nodes, and the original's as it was saved, nested ones included."""
        if self._on_fx:
            return self._best.manifest.facts.nodes, self._original.manifest.facts.nodes
        nested = self._start.size - len(self._start.nodes) if self._start else 0
        before = self._original.manifest.facts.nodes + nested
        reduced = self._best.trial is not self._original.trial
        return self._piece.size if self._piece and reduced else before, before

    def _finding(
        self, packed: Packed, index: ReproducerIndex, home: Path, op: str, facets: dict[str, str]
    ) -> records.Reproducer:
        path = packed.folder / IR
        readable = path.exists() and path.stat().st_size <= records.MAX_MLIR_CHARACTERS
        # The IR can be pasted into an issue, so commands start from it where they can.
        from_ir = readable and not any("--parameters=" in str(c) for c in packed.commands)
        commands = [c for c in packed.commands if not (from_ir and c.stage == "import")]
        start = (IR,) if self._on_fx and path.exists() else () if self._on_fx else ("model.onnx",)
        return records.Reproducer(
            nodes=index.nodes,
            original_nodes=index.original_nodes,
            folder=records.stored_folder(self._lab.workspace, home),
            signature=index.own_signature,
            op=op,
            facets=facets,
            mlir=path.read_text(encoding="utf-8", errors="replace") if readable else "",
            commands=tuple(map(str, commands)),
            files=(*(() if from_ir else start), *packed.files),
            python=program_in(packed.folder) if self._on_fx else "",
            note="; ".join(self._notes),
            lit_test=packed.lit_test,
            wrong_dispatch=packed.wrong_dispatch,
        )


class _IrWork(_Work):
    """For a case that is MLIR already. Its ops count as nodes."""

    def search(self, trials: Trials, budget: float | None) -> None:
        cancel = self._lab.cancel
        budget = budget or max(_LEAST_BUDGET, _BUDGET_IN_RUNS * self._original.result.seconds)
        self.deadline = time.monotonic() + budget
        self._bench.stop = Cancel(cancel.is_set, lambda: time.monotonic() > self.deadline)
        try:
            if self._original.result.stage not in ("lower", "compile"):
                raise UnfitError(NO_REFERENCE)
            given = GivenModule(self._original.trial, trials, self._bench)
            given.cut(self._original.trial, given.generic, self._tried)
        except UnfitError as why:
            self._notes.append(f"not reduced: {why}")
        except CancelledError:
            self._ending = "interrupted" if cancel.is_set() else "out-of-time"
            self._notes.append("stopped early, so a smaller model may fail too")
        finally:
            self._bench.stop = cancel

    def _tried(self, best: Trial | None) -> None:
        self._trials += 1
        self._best = CaseFiles(best) if best else self._best
        self._lab.observer.advanced(self._trials, 0, plural(self._sizes()[0], "node"))

    def _sizes(self) -> tuple[int, int]:
        return self._best.manifest.facts.nodes, self._original.manifest.facts.nodes

    def _finding(
        self, packed: Packed, index: ReproducerIndex, home: Path, op: str, facets: dict[str, str]
    ) -> records.Reproducer:
        found = super()._finding(packed, index, home, op, facets)
        model: records.ModelFile = "model.mlir" if (packed.folder / IR).exists() else "model.mlirbc"
        files = (*(() if found.mlir else (model,)), *packed.files)
        commands = tuple(map(str, packed.commands))
        return structs.replace(found, model=model, commands=commands, files=files)
