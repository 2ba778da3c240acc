"""One pass of a case through the stages: what they share, and the result that they build."""

import re
from collections.abc import Callable
from itertools import islice
from typing import Any, NoReturn

import msgspec

from runner.arguments import parse_command
from runner.case import Case
from runner.case_folder import CaseFolder
from runner.commands import CASE, IN_CASE_FOLDER
from runner.evidence import DEFAULT_LIMIT, clip, excerpt_text
from runner.isolation.launcher import Launcher
from runner.jobs import Job, JobResult, JobRunner
from runner.machine import format_size
from runner.manifest import SKIP_STATUS, Manifest
from runner.results import Limit, ModelFacts, Result, Stage, Status, Step
from runner.settings import Settings
from runner.sources.syntax import without_secrets
from runner.stored_data import StoredData

_FOLLOW_UP_LIMIT = 12_000
_FOLLOW_UP_LINES = 100
_FOLLOW_UP_WIDTH = 400
_REASON_LIMIT = 600


class EndedError(Exception):
    """The case goes no further, and has its result."""

    def __init__(self, result: Result) -> None:
        self.result = result


class Attempt:
    def __init__(
        self,
        case: Case,
        settings: Settings,
        folder: CaseFolder,
        launcher: Launcher,
        reserve_memory: Callable[[int], None],
        redo: Stage | None = None,
    ) -> None:
        """`redo` is a stage to execute, with all that follow it, even if they are cached."""
        self.case, self.options = case, case.options
        self.settings, self.toolchain = settings, settings.toolchain
        self.folder = folder
        self.reserve_memory = reserve_memory
        limits = settings.limits(case.options)
        self.jobs = JobRunner(folder, launcher, limits, settings.surroundings, settings.cache)
        self.manifest = Manifest(ModelFacts())
        self.model_file = ""  # Its real name, which in the case's folder is always model.onnx.
        self.objects: tuple[str, ...] = ()  # The paths that a case's own MLIR links in.
        self.learned: dict[str, Any] = {}  # Fields of the result that stages fill in.
        self.passed: list[Stage] = []
        self.held_over: JobResult | None = None  # A failure that belongs to the next stage.
        self.stored = StoredData([], [])
        self.repeating = False  # Its first inputs have passed, and it has gone on to others.
        self.draw = 0  # Which set of generated inputs to make.
        # Writes the case's inputs again, without getting or exporting its model again.
        self.prepare_again: Callable[[], None] | None = None
        self.jobs_done: dict[Stage, tuple[Job, float]] = {}  # Each stage's last, and its seconds.
        self._steps: list[Step] = []
        self._places: dict[Stage, int] = {}  # Of each stage's last step.
        self._redo = redo
        self._afresh = False

    def require(self, job: Job) -> None:
        """Run a job, and end the case unless it succeeds."""
        self.check(job, self.run(job))

    def run(self, job: Job) -> JobResult:
        outcome = self.outcome_of(job)
        self.note(job, outcome)
        return outcome

    def outcome_of(self, job: Job) -> JobResult:
        """Run a job without making it a step."""
        self._afresh = self._afresh or job.stage == self._redo
        return self.jobs.run(job, afresh=self._afresh)

    def note(self, job: Job, outcome: JobResult) -> None:
        """Make it a step of the result, and keep its log."""
        record = outcome.record
        self.jobs_done[job.stage] = job, record.seconds
        self.folder.add_log(f"{job.stage}.log", record.log)
        command, program_words = self._command(job), len(job.tool.shown)
        # A job that is repeated on other data takes its own place, so the steps show the last set.
        if not self.repeating:
            self._places[job.stage] = len(self._steps)
        place = self._places.get(job.stage, len(self._steps))
        replaced = self._steps[place : place + 1]
        self._steps[place : place + 1] = [
            Step(
                job.stage,
                round(record.seconds + sum(step.seconds for step in replaced), 3),
                command,
                record.exit_code,
                record.peak_memory,
                outcome.cached and all(step.cached for step in replaced),
                parse_command(command)[program_words:] if program_words > 1 else None,
                self.settings.folders.text(outcome.uncached) if outcome.uncached else "",
            )
        ]

    def check(self, job: Job, outcome: JobResult, addition: str = "") -> None:
        """`addition` goes below the evidence of a failure."""
        if outcome.succeeded:
            return
        log = outcome.record.log.decode(errors="replace")
        if job.tool.may_skip and outcome.record.exit_code == SKIP_STATUS and log.strip():
            self.skip(job.stage, log.splitlines()[-1])
        if outcome.limit:
            addition = self.describe_limit(outcome.limit)
        elif job.stage in ("lower", "compile"):
            addition = self._follow_up(job, log)
        self.fail(job.stage, log, addition, outcome.record.exit_code, outcome.limit)

    def fail(
        self,
        stage: Stage,
        log: str,
        addition: str = "",
        exit_code: int | None = None,
        limit: Limit | None = None,
    ) -> NoReturn:
        if exit_code is None:
            self.folder.add_log(f"{stage}.log", f"{log}\n".encode(errors="replace"))
        addition = self._without_folders(addition)
        room = DEFAULT_LIMIT - len(addition.encode()) - 1
        parts = (excerpt_text(self._without_folders(log), room).rstrip("\n"), addition)
        evidence = "\n".join(filter(None, parts))
        raise EndedError(
            self.result("fail", stage=stage, evidence=evidence, exit_code=exit_code, limit=limit)
        )

    def skip(self, stage: Stage, reason: str) -> NoReturn:
        reason = clip(self._without_folders(reason), _REASON_LIMIT)
        raise EndedError(self.result("skip", stage=stage, reason=reason))

    def result(self, status: Status, **fields: Any) -> Result:
        folders, ended = self.settings.folders, fields.get("stage")
        # The steps after the one that stopped it were for earlier data.
        steps = [s for s in self._steps if not self.repeating or s.stage in (*self.passed, ended)]
        return Result(
            self.case.name,
            status,
            passed=tuple(self.passed),
            steps=tuple(steps),
            source=folders.text(without_secrets(self.case.source)).removeprefix("${WORKSPACE}/"),
            flags=tuple(map(folders.text, self.options.compile_flags)),
            cached=bool(self._steps) and all(step.cached for step in self._steps),
            import_flags=tuple(map(folders.text, self.options.import_flags)),
            run_flags=tuple(map(folders.text, self.options.run_flags)),
            timeout=self.options.timeout,
            memory_limit=self.options.memory_limit,
            **self.learned,
            **fields,
        )

    def read_json(self, name: str, schema: type[Any]) -> Any:
        return msgspec.json.decode(self.folder.read(name), type=schema)

    def _command(self, job: Job) -> str:
        folders = self.settings.folders
        if job.shown_args is None:
            return IN_CASE_FOLDER + folders.shell([*job.tool.shown, *job.args])
        return f"{folders.shell([*job.tool.shown, *job.shown_args])} -o {CASE}"

    def _follow_up(self, job: Job, log: str) -> str:
        parts = []
        for follow_up in self.settings.follow_ups:
            if re.search(follow_up.pattern, log):
                again = job._replace(args=(*job.args, *follow_up.flags), writes=())
                output = self.jobs.run(again, afresh=self._afresh).record.log
                self.folder.add_log("follow-up.log", output)
                keep = re.compile(follow_up.keep)
                kept = filter(keep.search, output.decode(errors="replace").splitlines())
                lines = [clip(line, _FOLLOW_UP_WIDTH) for line in islice(kept, _FOLLOW_UP_LINES)]
                parts += [follow_up.heading, excerpt_text("\n".join(lines), _FOLLOW_UP_LIMIT)]
        return "\n".join(parts)

    def describe_limit(self, limit: Limit) -> str:
        if limit == "time":
            return f"timed out after {self.jobs.limits.seconds:g} s"
        return f"exceeded the memory limit of {format_size(self.jobs.limits.memory)}"

    def _without_folders(self, text: str) -> str:
        return self.settings.folders.text(text.replace(f"{self.folder.path}/", ""))
