"""Reading one snapshot."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Struct

from runner.commands import expand_command, standard_folders
from runner.errors import InputError
from runner.files import numbered_lines, read_disposable, read_text
from runner.results import Result, Stage, Status, folder_name
from runner.toml_schema import check_version
from triage.snapshots.integrity import UNREADABLE, Seal, damage_of, decode_result

FORMAT_VERSION = 1
INFO_FILE = "snapshot.json"
RESULTS_FILE = "results.jsonl"
LOCAL_FILE = "local.json"

_log = logging.getLogger(__name__)


@cache
def warn_once(message: str, about: Path | None = None) -> None:
    """Once for each `about`."""
    _log.warning("%s", message)


class Shard(Struct, frozen=True):
    """One part of a run that was split between machines."""

    index: int  # From 1.
    count: int
    cases: int  # In all the shards together.
    split: str  # A hash of which case went where.
    partial: bool = False  # Even all the shards together are only some of the suite.
    options: str = ""  # Such as the tolerance, on which all the shards must agree.


class SnapshotInfo(Struct, frozen=True, kw_only=True):
    """The stored form of `snapshot.json`. It holds no absolute paths or user names."""

    version: int = FORMAT_VERSION
    suite: str
    config: str = "default"
    time: Annotated[datetime, msgspec.Meta(tz=True)]  # When the run began, not when imported.
    finished: bool = False
    partial: bool = False  # Only some of the suite was meant to run.
    picked: bool = False  # It is partial because `triage pick` chose its cases.
    planned: int = 0  # How many cases were meant to run.
    tools: dict[str, str] = {}  # Versions: iree-compiler, iree-runtime, torch-mlir, onnx, ...
    compiler_commit: str = ""  # From `iree-compile --version`.
    host_cpu: str = ""  # What `host` stood for, such as `znver3 (AMD EPYC 7763)`.
    target: str = ""
    route: str = ""
    flags: tuple[str, ...] = ()
    command: str = ""  # The `triage run` that repeats it.
    shard: Shard | None = None
    imported_from: str = ""  # The form it was imported from; empty for triage's own runs.
    fingerprint: str = ""  # Of the run's settings or the imported content, to know it again.
    # Set only if it is no run but a list of expected failures: what it expects of other cases.
    unlisted: Status | None = None
    seal: Seal | None = None  # Of its results when it finished. Earlier releases made none.
    jobs: int = 0  # How many cases ran at once, which bears on their times; 0 if unknown.


class Backend(NamedTuple):
    """What was learned of a failure on one holds for no other."""

    target: str
    route: str


class LocalDetails(Struct, frozen=True):
    """The stored form of `local.json`: what holds only on the machine that made the run."""

    version: int = FORMAT_VERSION
    folders: dict[str, str] = {}  # The values of placeholders in commands.
    request: dict[str, Any] = {}  # What was asked for, so that `--resume` needs no arguments.


@dataclass(frozen=True)
class Snapshot:
    folder: Path
    info: SnapshotInfo

    @classmethod
    def open(cls, folder: Path) -> "Snapshot":
        path = folder / INFO_FILE
        try:
            data = msgspec.json.decode(read_text(path))
            if isinstance(data, dict):
                check_version(data.get("version"), FORMAT_VERSION, path)
            return cls(folder, msgspec.convert(data, SnapshotInfo))
        except msgspec.DecodeError as error:
            raise InputError(f"{path}: damaged: {error}") from error

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def whole(self) -> bool:
        """Whether it covers its suite, and so can stand for it."""
        return self.info.finished and not self.info.partial and not self.damage

    @cached_property
    def damage(self) -> str:
        """What its results have lost, if anything. Whoever is the first to ask tells the user."""
        info = self.info
        if not info.finished:
            return ""
        # A rerun that was stopped, and shards with gaps, have fewer results than were planned.
        planned = info.planned if info.fingerprint or not info.partial else 0
        if not (found := damage_of(self.folder / RESULTS_FILE, info.seal or planned)):
            return ""
        damage = f"{self.id} is damaged: its {RESULTS_FILE} {found}"
        warn_once(f"{damage}. To mend it, {self.mending}", self.folder)
        return damage

    @property
    def mending(self) -> str:
        if self.info.imported_from:
            return "import its source again"
        if self.info.fingerprint and self.local.request:
            return f"restore that file, or repeat the run: triage run --resume --name {self.id}"
        return "restore that file"

    @property
    def kind(self) -> tuple[str, str]:
        """Its suite and configuration. Runs of one kind make a history."""
        return self.info.suite, self.info.config

    @property
    def kind_name(self) -> str:
        """As the map writes it: `suite/config`."""
        return "/".join(self.kind)

    @property
    def iree_release(self) -> str:
        """The compiler's version, without a build's remarks; empty if unknown."""
        return self.info.tools.get("iree-compiler", "").partition(" ")[0]

    @property
    def backend(self) -> Backend:
        return Backend(self.info.target, self.info.route)

    @cached_property
    def results(self) -> dict[str, Result]:
        """Results by case, in name order. Read once; `open` again to see a run's progress."""
        by_case = {result.case: result for result in self.iter_results()}
        return {case: by_case[case] for case in sorted(by_case)}

    def iter_results(self) -> Iterator[Result]:
        """Results as they were written, without holding them. Any damage is reported."""
        path, damaged = self.folder / RESULTS_FILE, bool(self.damage)
        for number, line in numbered_lines(path) if path.exists() else ():
            try:
                yield decode_result(line)
            except UNREADABLE as error:
                # A run that was killed, or is still writing, may end in half a line.
                if not damaged and (line.endswith(b"\n") or self.info.finished):
                    warn_once(f"{path}:{number}: left out a damaged result: {error}")

    def case_folder(self, case: str) -> Path:
        """Where a case's logs, IR and tensors are, unless they were deleted or not copied."""
        return self.folder / "cases" / folder_name(case)

    def log_path(self, case: str, stage: Stage) -> Path:
        return self.case_folder(case) / f"{stage}.log"

    def commands(self, result: Result) -> list[str]:
        """The commands that reproduce a result, in order, ready to paste on this machine."""
        folders = {name: Path(folder) for name, folder in self.local.folders.items()}
        folders |= standard_folders(self.folder.parent.parent)
        folders["CASE"] = self.case_folder(result.case)
        return [expand_command(step.command, folders) for step in result.steps if step.command]

    @cached_property
    def local(self) -> LocalDetails:
        """Empty for a snapshot that was imported, or came from another machine."""
        return read_disposable(self.folder / LOCAL_FILE, LocalDetails) or LocalDetails()
