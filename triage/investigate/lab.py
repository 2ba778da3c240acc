"""What all experiments share: many cases at once, with progress and a way to stop."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from runner.control import Cancel, Observer
from runner.errors import InputError
from runner.manifest import MANIFEST
from runner.results import Result
from runner.sources.syntax import is_pytorch
from runner.toolchain.releases import is_installed, locate
from runner.toolchain.toolchain import Toolchain
from triage.findings.records import COMPILERS
from triage.investigate.subject import MissingModelError, Subject, Subjects
from triage.investigate.trial import Trials
from triage.snapshots import Snapshot
from triage.text import plural
from triage.workspace import Workspace

if TYPE_CHECKING:
    from triage.investigate.case_files import CaseFiles


class NotPreparedError(Exception):
    """A case's model could not be read. The message says why."""


@dataclass(frozen=True)
class Lab:
    """Where experiments run. Once `cancel` is set they raise `CancelledError`."""

    workspace: Workspace
    snapshot: Snapshot
    models: Sequence[str] = ()  # Sources for a snapshot that lacks its models.
    jobs: int | None = None
    use_cache: bool = True
    observer: Observer = field(default_factory=Observer)
    cancel: Cancel = field(default_factory=Cancel)

    @cached_property
    def subjects(self) -> Subjects:
        return Subjects(self.workspace, self.snapshot, self.models, self.observer, self.use_cache)

    def trials(self) -> Trials:
        return Trials(self.workspace, self.jobs, self.cancel)

    def toolchain(self, iree: str | None = None, torch_mlir: str | None = None) -> Toolchain:
        """The run's tools, but for a release (installed if it is not ours) or a folder."""
        run = self.subjects.settings.toolchain
        if self.subjects.settings.provider:
            if iree or torch_mlir:
                raise InputError("this run used an execution provider, not IREE's own tools")
            return run

        def folder(project: str, choice: str | None, name: str) -> Path | None:
            if choice is None:
                return run.folders.get(name)
            if is_installed(project, choice, run.own.version):
                return None
            return locate(project, choice, self.observer.tell, self.cancel)

        return Toolchain(
            folder("iree", iree, "IREE"), folder("torch-mlir", torch_mlir, "TORCH_MLIR")
        )

    def other_compilers(self, subject: Subject) -> str:
        """How the compilers that experiments run differ from the snapshot's; empty if not."""
        then, now = self.snapshot.info.tools, subject.versions
        return "; ".join(
            f"the snapshot was made with {name} {then[name]}, and this is {now[name]}"
            for name in COMPILERS
            if name in then and now.get(name, then[name]) != then[name]
        )

    def available(self, results: Iterable[Result]) -> list[Subject]:
        """Those whose models are at hand. Raises `MissingModelError` only if none is."""
        found, missing = [], []
        for result in results:
            try:
                found.append(self.subjects.of(result))
            except MissingModelError as error:
                missing.append(error)
        if missing and not found:
            raise missing[0]
        if missing:
            self.observer.tell(f"Leaving out {plural(len(missing), 'case')}: {missing[0]}")
        return found


@contextmanager
def prepared(trials: Trials, subject: Subject) -> Iterator["CaseFiles"]:
    """The subject's model, downloaded or exported if need be, and the inputs that it fails on."""
    from triage.investigate.case_files import CaseFiles

    if subject.result.stage in ("run", "compare"):  # They may be a later set, or a later draw.
        variant = subject.up_to_failure()
    else:
        variant = subject.vary(until="export" if is_pytorch(subject.case.source) else "setup")
    trial = trials.run(variant, keep_files=True)
    try:
        if not (trial.folder and (trial.folder / MANIFEST).is_file()):
            raise NotPreparedError(trial.why or subject.signature.title)
        yield CaseFiles(trial)
    finally:
        if trial.folder:
            shutil.rmtree(trial.folder, ignore_errors=True)
