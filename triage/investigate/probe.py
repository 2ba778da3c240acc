"""Trying what a triager would on some failures, and saving what each attempt showed."""

import dataclasses
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from runner.case import FLAG_FIELDS, Options, all_flags
from runner.errors import TriageError
from runner.files import typed_path
from runner.results import STAGES, Result
from runner.routes import find_route
from runner.routes.ort_ep import option_flags
from runner.sources.given_ir import is_given_ir, is_torch
from runner.targets import find_target
from runner.toolchain.toolchain import Toolchain
from triage.findings.records import UNCHANGED, ProbeOutcome, record
from triage.investigate.lab import Lab, NotPreparedError, prepared
from triage.investigate.probe_list import Meaning, Probe, load_probes
from triage.investigate.subject import Subject
from triage.investigate.trial import Trial, Trials

_CONTROL_VERDICTS = {
    "passes": "did not fail when it was run again unchanged",
    "different": "failed in another way when it was run again unchanged",
    "unknown": "could not be run again",
}


class Probed(NamedTuple):
    case: str
    found: ProbeOutcome


def probe(
    lab: Lab, results: Sequence[Result], probes: Sequence[Probe] | None = None
) -> list[Probed]:
    """By case, then in the order of the list. Each outcome is saved as soon as it is known.

    A probe that can't bear on a case is left out. So is every probe of a case that does not fail
    as it did when nothing is changed, since they would all get the credit.
    """
    listed = load_probes(lab.workspace)
    probes = listed if probes is None else probes
    ranks = {one.label: rank for rank, one in enumerate(listed, 1)}
    subjects, found = lab.available(results), []
    with lab.trials() as trials:
        sound = set()
        controls = trials.each(trials.run, [subject.up_to_failure() for subject in subjects])
        for done, (_, trial) in enumerate(controls, 1):
            result, control = trial.variant.result, _control(trial)
            record(lab.snapshot, result, control)
            lab.observer.advanced(
                done, len(subjects), f"{result.case}, {UNCHANGED}: {trial.outcome}"
            )
            if trial.outcome == "same":
                sound.add(result.case)
            else:
                found.append(Probed(result.case, control))
        work = [(s, p) for s in subjects if s.result.case in sound for p in probes if applies(p, s)]
        prober = _Prober(lab, trials, [one for _, one in work])
        for done, ((subject, one), outcome) in enumerate(trials.each(prober.run, work), 1):
            case = subject.result.case
            if outcome:
                outcome = _portable(replace(outcome, rank=ranks.get(one.label, 0)), subject)
                record(lab.snapshot, subject.result, outcome)
                found.append(Probed(case, outcome))
            told = outcome.outcome if outcome else "does not apply"
            lab.observer.advanced(done, len(work), f"{case}, {one.label}: {told}")
    return sorted(found, key=lambda one: (one.case, one.found.rank, one.found.probe))


def applies(one: Probe, subject: Subject) -> bool:
    """Whether a probe changes anything on the way to a failure."""
    result, settings = subject.result, subject.settings
    stage = result.stage or "setup"
    if stage == "reference" or (one.stages and stage not in one.stages):
        return False
    if STAGES.index(stage) < STAGES.index(one.first_stage(subject.route)):
        return False
    route = find_route(one.route or settings.route)
    if not _suits_provider(one, subject):
        return False
    if not route.compiles_with_iree and (one.compile_flags or one.target):
        return False
    if is_given_ir(subject.case) and not _bears_on_ir(one, subject):
        return False
    if not route.takes(subject.case) or one.frontend not in (None, subject.route.frontend):
        return False
    if route.frontend != "onnx" and (one.opset or one.rewrite or one.import_flags):
        return False
    given = set(all_flags(settings.target, subject.case.options))
    if one.only_if_set and not {*map(_flag_name, given)} & {*map(_flag_name, one.flags)}:
        return False
    opset = result.opset or (result.model.opset if result.model else None) or 0
    backend = find_target(one.target, {})[1].compile_flags if one.target else ()
    static_already = one.rewrite == "static-shapes" and result.model and not result.model.dynamic
    return any(
        (
            not given.issuperset((*one.flags, *backend, *option_flags(one.provider_options))),
            (one.opset or 0) > opset,
            route is not subject.route,
            one.rewrite and not static_already,
            one.iree or one.torch_mlir,
        )
    )


def _suits_provider(one: Probe, subject: Subject) -> bool:
    """What IREE's tools and routes show says nothing of an execution provider, and the reverse."""
    if not subject.route.uses_provider:
        return not (one.provider or one.provider_options or find_route(one.route).uses_provider)
    for_iree = one.flags or one.route or one.iree or one.torch_mlir
    return not for_iree and one.provider.lower() in ("", subject.provider.lower())


def _bears_on_ir(one: Probe, subject: Subject) -> bool:
    """Nothing is imported, and torch-mlir has no part in other dialects."""
    if one.opset or one.import_flags or one.rewrite:
        return False
    if one.route and "compile" not in find_route(one.route).ir_stages:
        return False
    return is_torch(subject.result.model) or not (one.route or one.torch_mlir)


def read_outcome(one: Probe, trial: Trial) -> ProbeOutcome:
    """What a trial of a probe means."""
    subject = trial.variant
    if one.opset and trial.result and trial.result.not_upgraded:
        return ProbeOutcome(one.label, "unknown", trial.result.not_upgraded)
    fails_in = trial.result.stage if trial.result and trial.signature else None
    other = trial.signature.id if trial.signature and trial.outcome == "different" else ""
    if trial.outcome in ("same", "different") and one.answers_in and fails_in not in one.answers_in:
        why = f"it failed at {fails_in}: {trial.why or subject.signature.title}"
        return ProbeOutcome(one.label, "unknown", why)
    found = ProbeOutcome(one.label, trial.outcome, trial.why, other)
    if subject.result.flaky:
        return found  # A change may be luck.

    def fits(meaning: Meaning) -> bool:
        tests = (
            (meaning.outcome, trial.outcome),
            (meaning.stages, subject.result.stage),
            (meaning.layers, subject.signature.layer),
            (meaning.fails_in, fails_in),
        )
        return all(not wanted or value in wanted for wanted, value in tests)

    meaning = next(filter(fits, one.means), Meaning(()))
    passes = trial.outcome == "passes"
    plain = f"passes with `{one.label}`" if passes else ""
    verdict = " ".join(meaning.verdict.split()) or plain
    return replace(found, cures=passes and one.workaround, verdict=verdict, layer=meaning.layer)


class _Prober:
    """Turns a probe into a variant, and tries it."""

    def __init__(self, lab: Lab, trials: Trials, probes: Sequence[Probe]) -> None:
        self._root, self._trials = lab.workspace.root, trials
        self._toolchains: dict[tuple[str, str], Toolchain | TriageError] = {}
        for choice in {(p.iree, p.torch_mlir) for p in probes if p.iree or p.torch_mlir}:
            try:
                self._toolchains[choice] = lab.toolchain(*map(self._place, choice))
            except TriageError as error:
                self._toolchains[choice] = error

    def run(self, work: tuple[Subject, Probe]) -> ProbeOutcome | None:
        """None if it turns out that there is nothing to change."""
        subject, one = work
        try:
            variant = self._variant(subject, one)
            if not one.rewrite:
                return read_outcome(one, self._trials.run(variant))
            from triage.investigate.probe_rewrites import rewrite

            with tempfile.TemporaryDirectory(dir=self._trials.scratch) as scratch:
                with prepared(self._trials, subject) as case:
                    model = rewrite(one.rewrite, case, Path(scratch))
                if model is None:
                    return None
                return read_outcome(one, self._trials.run(variant.vary(model=model)))
        except (NotPreparedError, TriageError) as error:
            return ProbeOutcome(one.label, "unknown", str(error))

    def _variant(self, subject: Subject, one: Probe) -> Subject:
        toolchain = self._toolchains.get((one.iree, one.torch_mlir), subject.settings.toolchain)
        if isinstance(toolchain, TriageError):
            raise toolchain
        return with_probe(subject.vary(toolchain=toolchain), one, self._root)

    def _place(self, choice: str) -> str | None:
        folder = self._root / typed_path(choice)
        return (str(folder) if folder.is_dir() else choice) if choice else None


def with_probe(subject: Subject, one: Probe, workspace: Path) -> Subject:
    """Under a probe's opset, target, route and flags."""
    variant = subject.vary(
        options=Options(opset=one.opset), target=one.target or None, route=one.route
    )
    if one.provider_options:
        old = variant.settings.target
        given = dict(flag.split("=", 2)[1:] for flag in old.run_flags)
        variant = variant.vary(
            target=replace(old, run_flags=option_flags(given | one.provider_options))
        )
    for field in FLAG_FIELDS:
        flags = [flag.replace("${WORKSPACE}", str(workspace)) for flag in getattr(one, field)]
        variant = _with_flags(variant, field, flags)
    return variant


def _with_flags(subject: Subject, field: str, flags: list[str]) -> Subject:
    """They replace the case's own of the same name, as tools differ on which of two wins."""
    names = set(map(_flag_name, flags))
    kept = [flag for flag in getattr(subject.case.options, field) if _flag_name(flag) not in names]
    options = replace(subject.case.options, **{field: (*kept, *flags)})
    return dataclasses.replace(subject, case=replace(subject.case, options=options))


def _flag_name(flag: str) -> str:
    return flag.partition("=")[0].lstrip("-")


def _control(trial: Trial) -> ProbeOutcome:
    verdict = _CONTROL_VERDICTS.get(trial.outcome, "")
    detail = trial.why if trial.outcome != "passes" else ""
    return _portable(ProbeOutcome(UNCHANGED, trial.outcome, detail, verdict=verdict), trial.variant)


def _portable(outcome: ProbeOutcome, subject: Subject) -> ProbeOutcome:
    return replace(outcome, detail=" ".join(subject.settings.folders.text(outcome.detail).split()))
