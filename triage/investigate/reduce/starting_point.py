"""Choosing what to reduce, and seeing that it still fails."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from runner.errors import InputError, TriageError
from runner.results import Result
from triage.investigate.lab import Lab
from triage.investigate.reduce.search import FLAKY_TRIES, is_same
from triage.investigate.subject import MissingModelError, Subject
from triage.investigate.trial import Trial, Trials
from triage.text import one_line

_BEFORE_ANY_COMPILER = {
    "setup": "there is no valid model to reduce",
    "export": "there is no exported graph to reduce",
    "reference": "no compiler is at fault",
}
_MEMBERS_TRIED = 3
_SLOW_SECONDS = 20
_SIZE_STEP = 10 * 2**20

_log = logging.getLogger(__name__)


class NotReproducedError(TriageError):
    """The case does not fail here and now as it did in the snapshot."""


def cheapest_first(results: Sequence[Result]) -> list[Result]:
    def cost(result: Result) -> tuple[object, ...]:
        facts = result.model
        size, nodes = (facts.size, facts.nodes) if facts else (0, 0)
        return result.flaky, bool(result.limit), size // _SIZE_STEP, nodes, result.seconds

    return sorted(results, key=cost)


def is_costly(result: Result) -> bool:
    return bool(result.limit) or result.seconds > _SLOW_SECONDS


def as_recorded(lab: Lab, results: Sequence[Result], trials: Trials) -> Trial | None:
    """A slow compile error that these very tools gave for this very model needs no second look.

    Only its import is run, for the IR that the error points into.
    """
    result = cheapest_first(results)[0]
    plain = result.stage == "compile" and result.model and not (result.limit or result.flaky)
    if not (plain and is_costly(result) and "import" in result.passed):
        return None
    with suppress(MissingModelError):
        subject = lab.subjects.of(result).up_to_failure()
        if subject.route.frontend == "onnx" and subject.versions == lab.snapshot.info.tools:
            lab.observer.advanced(0, 0, f"importing {result.case}")
            imported = trials.run(subject.vary(until="import"), keep_files=True)
            now = imported.result
            if now and now.status == "pass" and now.model == result.model:
                return Trial(subject, "same", "", result, subject.signature, imported.folder)
    return None


def reproduce(
    lab: Lab, results: Sequence[Result], trials: Trials, iree: str | None
) -> tuple[Trial, bool]:
    """The trial of the cheapest case that still fails, and whether it does so only at times."""
    reducible = [result for result in results if result.stage not in _BEFORE_ANY_COMPILER]
    if not reducible:
        name, stage = results[0].case, results[0].stage or "setup"
        raise InputError(f"{name!r} failed at {stage}, so {_BEFORE_ANY_COMPILER[stage]}")
    subjects = lab.available(cheapest_first(reducible))[:_MEMBERS_TRIED]
    toolchain = lab.toolchain(iree) if iree else None
    problems: list[str] = []
    for subject in (subject.vary(toolchain=toolchain) for subject in subjects):
        if problems:
            lab.observer.tell(problems[-1])
        lab.observer.advanced(0, 0, f"reproducing {subject.result.case}")
        for attempt in range(FLAKY_TRIES):
            trial = trials.run(subject.up_to_failure(), keep_files=True, afresh=attempt > 0)
            if shows_failure(subject, trial):
                _warn_of_change(subject.result, trial)
                return _judged_by_itself(trial), attempt > 0 or subject.result.flaky
            if trial.outcome == "unknown":
                break
        problems.append(_explain(lab, subject, trial))
    raise NotReproducedError(problems[-1])


def shows_failure(subject: Subject, trial: Trial) -> bool:
    """A report that gives only the stage is borne out by any failure there."""
    old, new = subject.result, trial.result
    silent = not (old.evidence or old.limit or old.exit_code)
    same_stage = trial.outcome == "different" and new is not None and new.stage == old.stage
    return is_same(trial) or (silent and same_stage)


def _judged_by_itself(trial: Trial) -> Trial:
    """Candidates must match what was just seen, which an imported result may have told loosely."""
    assert trial.signature
    variant = trial.variant
    subject = Subject(variant.result, trial.signature, variant.case, variant.settings)
    return Trial(subject, "same", "", trial.result, trial.signature, trial.folder)


def _warn_of_change(old: Result, trial: Trial) -> None:
    new = trial.result
    if old.model and new and new.model and old.model.sha256 not in ("", new.model.sha256):
        _log.warning("the model of %r has changed since the snapshot was made", old.case)


def _explain(lab: Lab, subject: Subject, trial: Trial) -> str:
    why = one_line(trial.why)
    instead = {
        "passes": f"it gets past {subject.result.stage} in {FLAKY_TRIES} runs of {FLAKY_TRIES}",
        "different": f"it now fails differently: {why}",
    }.get(trial.outcome, f"it gave no answer: {why}")
    text = (
        f"can't reproduce {subject.result.case!r} ({one_line(subject.signature.title)}): {instead}"
    )
    then = lab.snapshot.info.tools.get("iree-compiler", "")
    now = subject.versions.get("iree-compiler") if trial.result else None
    if then and now and now != then:
        return f"{text}. The snapshot was made with IREE {then}, and this is {now}; try --iree"
    return f"{text}. It may be flaky" if trial.outcome == "passes" else text
