"""Which case is looked into next, and saving what is learned."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from msgspec.structs import replace

from runner.errors import TriageError
from runner.evidence import clip
from runner.results import Result
from runner.sources.given_ir import is_given_ir
from triage.buckets import Failure
from triage.buckets.board import Board
from triage.buckets.verdicts import known_of
from triage.findings.causes import Cause, Experiment, Trigger
from triage.findings.lookup import Findings
from triage.findings.records import Causes, record
from triage.investigate.causes.adjustments import Adjustments
from triage.investigate.causes.catalog import Catalog
from triage.investigate.causes.fx_inquiry import FxInquiry
from triage.investigate.causes.inquiry import Inquiry, unknown
from triage.investigate.causes.ir_inquiry import IrInquiry, inquiry_for_ir
from triage.investigate.causes.rig import Rig
from triage.investigate.lab import Lab
from triage.investigate.probe_list import load_probes
from triage.investigate.reduce.reduction import keep_as_reproducer
from triage.investigate.reduce.starting_point import cheapest_first, is_costly, shows_failure
from triage.investigate.subject import Subject
from triage.investigate.trial import Trials
from triage.text import one_line

_DETAIL = 300
_DRIVERS_PER_JOB = 2  # A case's thread mostly waits, for trials or for another's study of its op.


class Work:
    def __init__(self, lab: Lab, board: Board) -> None:
        self._lab, self._board = lab, board
        earlier = Findings.open(lab.workspace).causes_on(lab.snapshot.backend)
        found = (cause for _, causes in earlier for cause in causes.found)
        passing = (r.model for r in board.snapshot.results.values() if r.status == "pass")
        self._catalog = Catalog(
            (cause for cause in found if cause.kind in ("op", "combination", "flag")),
            {op for model in passing if model for op in model.ops},
        )
        self._adjustments = Adjustments(load_probes(lab.workspace), lab.workspace.root)
        self._reproduced = {
            failure.cause.id
            for failure in board.failures.values()
            if failure.cause and known_of(failure).reproducer
        }
        self._found: dict[str, tuple[Subject, Causes]] = {}
        self._lock = threading.Lock()

    def carry_out(self, failures: Sequence[Failure]) -> None:
        """Every case's first cause comes before anything that is behind one."""
        lab = self._lab
        plain = {f.result.case: causes for f in failures if (causes := _without_experiments(f))}
        for case, causes in plain.items():
            record(lab.snapshot, self._board.failures[case].result, causes)
        left = self._most_valuable_first([f for f in failures if f.result.case not in plain])
        subjects = [s.vary(until=lab.subjects.until) for s in lab.available(left)]
        if subjects and (other := lab.other_compilers(subjects[0])):
            lab.observer.tell(f"warning: {other}, so the causes will show as unconfirmed")
        begun = {f.result.case for f in failures if f.causes and f.causes.ending == "open"}
        behind = [subject for subject in subjects if subject.case.name in begun]
        fresh = [subject for subject in subjects if subject.case.name not in begun]
        with ExitStack() as stack:
            stack.callback(self._widen_triggers)
            trials = stack.enter_context(lab.trials())
            for queue, deep in ((fresh, False), (behind, True)):
                work = partial(self._look_into, trials, deep)
                done = trials.each(work, queue, _DRIVERS_PER_JOB * trials.jobs)
                for number, (subject, causes) in enumerate(done, 1):
                    behind += [subject] if causes.ending == "open" and not deep else []
                    shown = causes.found[1:] if deep else causes.found[:1]
                    told = "; ".join(cause.title for cause in shown) or causes.note or "nothing"
                    what = f"{'behind ' * deep}{subject.case.name}: {told}"
                    lab.observer.advanced(number, len(queue), what)

    def _most_valuable_first(self, failures: Sequence[Failure]) -> list[Result]:
        """The cheapest case of each bucket, the largest bucket first, as its cause is likely to be
        the others' too. Then those others. A case that hit a limit costs that for every trial.
        """
        by_bucket: dict[str, list[Result]] = {}
        for failure in failures:
            bucket = self._board.bucket_of[failure.result.case]
            by_bucket.setdefault(bucket.id, []).append(failure.result)
        groups = sorted(map(cheapest_first, by_bucket.values()), key=len, reverse=True)
        others = cheapest_first([result for group in groups for result in group[1:]])
        return sorted([*(group[0] for group in groups), *others], key=is_costly)

    def _look_into(self, trials: Trials, deep: bool, subject: Subject) -> Causes:
        with closing(Rig(subject, trials)) as rig:
            failing = rig.run(subject.up_to_failure())
            if failing.result is None:
                raise TriageError(failing.why)
            if not shows_failure(subject, failing):
                row = Experiment("run again unchanged", failing.outcome, one_line(failing.why))
                note = "it does not fail in this way when it is run again"
                return self._saved(subject, Causes((unknown(subject, [row]),), "stuck", note))
            on_graph = FxInquiry if subject.route.frontend == "fx" else Inquiry
            kind = inquiry_for_ir if is_given_ir(subject.case) else on_graph
            inquiry = kind(rig, self._catalog, self._adjustments, subject, failing)
            try:
                inquiry.run(lambda causes: not deep)
                self._keep_reproducer(rig, inquiry)
            finally:
                if inquiry.causes.found and (
                    inquiry.causes.ending != "open" or self._adds(subject, inquiry.causes)
                ):
                    self._saved(subject, inquiry.causes)
            return inquiry.causes

    def _adds(self, subject: Subject, causes: Causes) -> bool:
        """Going over old ground again must not replace what was found further on."""
        earlier = self._board.failures[subject.case.name].causes
        current = earlier and earlier.confirmed_with(subject.versions)
        return not (earlier and current and len(earlier.found) >= len(causes.found))

    def _saved(self, subject: Subject, causes: Causes) -> Causes:
        text = subject.settings.folders.text

        def portable(rows: tuple[Experiment, ...]) -> tuple[Experiment, ...]:
            return tuple(replace(row, detail=clip(text(row.detail), _DETAIL)) for row in rows)

        found = (
            replace(
                c,
                message=clip(text(c.message), _DETAIL),
                proof=portable(c.proof),
                variants=portable(c.variants),
            )
            for c in causes.found
        )
        causes = Causes(
            tuple(found), causes.ending, clip(text(causes.note), _DETAIL), subject.versions
        )
        record(self._lab.snapshot, subject.result, causes)
        self._found[subject.case.name] = subject, causes
        return causes

    def _widen_triggers(self) -> None:
        """The buckets must not depend on which case happened to be studied first."""
        for subject, causes in list(self._found.values()):
            widest = [self._catalog.widest_form(cause) for cause in causes.found]
            if widest != list(causes.found):
                once = (c for n, c in enumerate(widest) if c.id not in [e.id for e in widest[:n]])
                self._saved(subject, replace(causes, found=tuple(once)))

    def _keep_reproducer(self, rig: Rig, inquiry: Inquiry | FxInquiry | IrInquiry) -> None:
        """One for each cause, for its issue."""
        cause, smallest = inquiry.causes.first, inquiry.first and inquiry.first.smallest
        with self._lock:
            if not (cause and smallest) or cause.id in self._reproduced:
                return
            self._reproduced.add(cause.id)
        keep_as_reproducer(self._lab, rig.bench, inquiry.failing, smallest, cause.op or "")


def _without_experiments(failure: Failure) -> Causes | None:
    """Some failures come before any compiler, and their own message is the check."""
    result, signature = failure.result, failure.signature
    if result.flaky:
        return Causes((unknown(failure),), "stuck", "it is flaky, so any change could be luck")
    if failure.stage not in ("setup", "export", "reference"):
        return None
    if signature.layer not in ("model", "reference") or failure.stage == "export":
        return Causes(
            (unknown(failure),),
            "stuck",
            f"it fails at {failure.stage}, before there is a model to try",
        )
    trigger = Trigger(remedy=signature.id)
    check = "ONNX's checker" if failure.stage == "setup" else "the references"
    proof = (Experiment(check, "same", clip(signature.message, _DETAIL)),)
    cause = Cause(
        trigger.id("model"),
        "model",
        signature.title,
        failure.stage,
        signature.layer,
        trigger,
        proof=proof,
    )
    return Causes((cause,), "stuck", "the model has to be mended first")
