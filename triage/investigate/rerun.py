"""Running some of a snapshot's cases again, into a partial snapshot."""

import dataclasses
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from runner.errors import InputError, TriageError
from runner.reach import got_past
from runner.results import Result
from triage.investigate.lab import Lab
from triage.investigate.subject import Subject
from triage.investigate.trial import Trial, Trials
from triage.snapshots import Snapshot, SnapshotInfo, SnapshotWriter
from triage.text import plural
from triage.text.times import time_in_id

RerunOutcome = Literal["passes", "same", "different", "skipped", "not-executed"]

_WORDS: dict[RerunOutcome, tuple[str, str]] = {
    "passes": ("passes", "pass"),
    "not-executed": ("was not executed", "were not executed"),
    "same": ("fails as before", "fail as before"),
    "different": ("fails in a new way", "fail in a new way"),
    "skipped": ("was skipped", "were skipped"),
}


@dataclass(frozen=True)
class Rerun:
    snapshot: Snapshot
    outcomes: dict[str, RerunOutcome]  # By case, in name order.
    past: set[str]  # The cases that got past their failure, as `diff` judges it.

    def __str__(self) -> str:
        counts = Counter(self.outcomes.values())
        parts = [plural(counts[name], *words) for name, words in _WORDS.items() if counts[name]]
        if short := sum(self.outcomes[case] != "passes" for case in self.past):
            parts.append(f"and {short:,} got past the old failure without passing")
        if weak := sum(result.inconclusive for result in self.snapshot.results.values()):
            parts.append(f"and {plural(weak, 'pass is', 'passes are')} inconclusive")
        return f"{', '.join(parts)}; the results are in snapshot {self.snapshot.id}"


def rerun(lab: Lab, results: Sequence[Result], name: str | None = None) -> Rerun:
    """With the run's settings and today's tools. If stopped, the finished cases are kept."""
    if name and (lab.workspace.snapshots / name).exists():
        raise InputError(f"snapshot {name!r} exists already; choose another --name")
    subjects = [_as_in_a_run(lab, subject) for subject in lab.available(results)]
    if not subjects:
        raise InputError("there is no case to run again")
    info = _info(lab.snapshot, subjects)
    outcomes: dict[str, RerunOutcome] = {}
    writer = None
    with lab.trials() as trials, ExitStack() as stack:
        for trial, result in run_again(lab, trials, subjects):
            # Made only now, so that a rerun which never got going leaves no empty snapshot.
            writer = writer or _begin(lab, info, name, stack)
            keep_if_failed(trial, writer.snapshot.case_folder(result.case))
            writer.append(result)
            outcomes[result.case] = _outcome(trial, result)
    assert writer
    now = writer.snapshot.results
    failures = (s.result for s in subjects if s.result.status == "fail")
    past = {old.case for old in failures if got_past(old, now[old.case])}
    return Rerun(writer.snapshot, dict(sorted(outcomes.items())), past)


def run_again(
    lab: Lab, trials: Trials, subjects: Sequence[Subject]
) -> Iterator[tuple[Trial, Result]]:
    """Each as it ends, with its files. Nothing is stored. A tool that won't start is an error."""
    if subjects:
        lab.observer.advanced(0, len(subjects), subjects[0].case.name)
    submitted = [trials.submit(subject, keep_files=True) for subject in subjects]
    for done, pending in enumerate(as_completed(submitted), 1):
        trial = pending.result()
        if (result := trial.result) is None:
            raise TriageError(trial.why)
        yield trial, result
        told = f"{result.case} {_WORDS[_outcome(trial, result)][0]}"
        lab.observer.advanced(done, len(subjects), told)


def keep_if_failed(trial: Trial, target: Path) -> None:
    """A failure's logs and IR move to `target`. Any other trial's are deleted."""
    if trial.folder and trial.folder.is_dir():
        if trial.result and trial.result.status == "fail":
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(trial.folder, target)
        else:
            shutil.rmtree(trial.folder, ignore_errors=True)


def _as_in_a_run(lab: Lab, subject: Subject) -> Subject:
    settings = dataclasses.replace(subject.settings, until=lab.subjects.until, locates_crashes=True)
    return dataclasses.replace(subject, settings=settings)


def _info(old: Snapshot, subjects: Sequence[Subject]) -> SnapshotInfo:
    commit, host = subjects[0].settings.origins(with_iree=subjects[0].route.compiles_with_iree)
    return replace(
        old.info,
        time=datetime.now(UTC),
        finished=False,
        partial=True,
        planned=len(subjects),
        tools=subjects[0].versions,
        compiler_commit=commit,
        host_cpu=host,
        imported_from="",
        fingerprint="",
    )


def _begin(lab: Lab, info: SnapshotInfo, name: str | None, stack: ExitStack) -> SnapshotWriter:
    by_time = f"rerun-{time_in_id(info.time)}"
    writer = SnapshotWriter.create(lab.workspace, name or by_time, info, or_similar=not name)
    stack.enter_context(writer)
    stack.callback(writer.finish)  # It is partial anyway, and is not for `run --resume`.
    writer.save_local(lab.snapshot.local)
    return writer


def _outcome(trial: Trial, result: Result) -> RerunOutcome:
    if result.status == "pass":
        return "passes" if result.executed else "not-executed"
    if result.status == "skip":
        return "skipped"
    failed_before = trial.variant.result.status == "fail"
    return "same" if failed_before and trial.outcome == "same" else "different"
