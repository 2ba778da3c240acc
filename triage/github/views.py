"""What an issue is to show, as plain data. Views are scrubbed whole before they are rendered."""

from msgspec import Struct

from triage.buckets.proofs import ProofTable
from triage.findings.records import LitTest
from triage.issue_map import IssueRef
from triage.snapshots import Snapshot
from triage.text.times import format_day


class RunView(Struct, frozen=True):
    suite: str
    config: str
    snapshot: str
    date: str
    whole: bool
    tools: dict[str, str]
    target: str
    flags: tuple[str, ...]
    command: str
    commit: str = ""  # The compiler's.
    host_cpu: str = ""

    @classmethod
    def of(cls, snapshot: Snapshot) -> "RunView":
        info = snapshot.info
        return cls(
            suite=info.suite,
            config=info.config,
            snapshot=snapshot.id,
            date=format_day(info.time),
            whole=snapshot.whole,
            tools=info.tools,
            target=info.target,
            flags=info.flags,
            command=info.command,
            commit=info.compiler_commit,
            host_cpu=info.host_cpu,
        )

    @property
    def setup(self) -> object:
        """What stays the same from one night to the next."""
        return self.suite, self.config, self.whole, self.tools, self.target, self.flags


class TrackerColumn(Struct, frozen=True):
    """One configuration of a tracker."""

    run: RunView
    funnel: dict[str, int]  # `models`, then the stages, `pass`, `inconclusive`, `fail`, `skip`.
    previous: RunView | None
    previous_funnel: dict[str, int]


class TrackerRow(Struct, frozen=True):
    """One bucket of a tracker. `cases` and `before` have an item for each column."""

    key: str  # A digest of the bucket's id.
    title: str
    stage: str
    cases: tuple[tuple[str, ...], ...]
    before: tuple[int | None, ...]
    owners: tuple[str, ...] = ()
    issues: tuple[IssueRef, ...] = ()
    managed: IssueRef | None = None
    note: str = ""
    caution: str = ""  # Such as `may mix causes`.
    muted: bool = False
    causes: str = ""  # What is proved or guessed of it, beyond its title.
    new_in: tuple[int, ...] = ()  # The columns whose previous run lacked its failure.
    in_outage: int = 0  # How many of its failures are an outage's, in a night's tracker.
    marks: dict[str, str] = {}  # There too, by configuration: its count as the overview has it.
    # For a bucket with no failures now:
    fixed: bool = False
    former: int = 0
    stuck: int = 0
    absent: int = 0
    elsewhere: int = 0
    inconclusive: int = 0

    @property
    def failures(self) -> int:
        return sum(map(len, self.cases))

    @property
    def count(self) -> int:
        return len({case for cases in self.cases for case in cases})


class ModelRow(Struct, frozen=True):
    case: str
    column: int
    status: str
    stage: str | None
    passed: tuple[str, ...]
    reason: str
    bucket: str  # A row's key, or empty.
    flaky: bool


class TrackerView(Struct, frozen=True):
    layout: str
    columns: tuple[TrackerColumn, ...]
    rows: tuple[TrackerRow, ...]  # Largest first.
    unshown: tuple[TrackerRow, ...] = ()  # The map's others, which an earlier write may have shown.
    models: tuple[ModelRow, ...] = ()  # Only for the layout that shows them.
    passing: tuple[IssueRef, ...] = ()  # The issues whose every bucket is fixed.
    logs_url: str = ""
    night: bool = False  # Whether its columns are of every suite.
    notices: tuple[tuple[str, str], ...] = ()  # The night's, each a kind and a text.
    labels: dict[str, str] = {}  # What the night calls its configurations.

    def label(self, column: TrackerColumn) -> str:
        run = column.run
        return f"{run.suite}/{self.labels[run.config]}" if self.night else run.config


class IssueStatus(Struct, frozen=True):
    """How a managed issue's failure stands in one suite and configuration."""

    run: RunView
    total: int
    sources: dict[str, tuple[str, ...]]  # The failing cases, by where to get them.
    former: int
    streak: int
    stuck: tuple[str, ...]
    absent: int
    fixed_in: dict[str, str]
    elsewhere: tuple[str, ...] = ()
    unproved: int = 0  # In its bucket, but left out of `sources`.
    inconclusive: int = 0

    @property
    def cases(self) -> list[str]:
        return sorted(case for cases in self.sources.values() for case in cases)

    @property
    def count(self) -> int:
        return sum(map(len, self.sources.values()))


class StatusView(Struct, frozen=True):
    statuses: tuple[IssueStatus, ...]
    close_after: int | None  # None when sync won't close it.
    logs_url: str = ""
    unchecked: tuple[str, ...] = ()  # Each `suite/config` where it failed, with no run at hand.


class IssueFiles(Struct, frozen=True):
    """Something smaller than a whole model that shows the failure."""

    files: dict[str, str]  # Text, by file name.
    binaries: tuple[str, ...] = ()  # Names only: the API takes no attachments.
    chosen: bool = False  # By a person, so it leads whatever its size.
    about: str = ""  # In our own words.
    doubt: str = ""  # Such as that it is flaky.


class CauseView(Struct, frozen=True):
    """What experiments showed of every model of a draft."""

    compilers_fault: bool
    trigger: str
    nearest: str
    unconfirmed: bool
    tables: tuple[ProofTable, ...]
    outlook: str  # What fixing it would bring.
    to_paste: str
    magnifier: str = ""  # For rounding, the node that magnifies most.
    in_some_uses: bool = False


class DraftView(Struct, frozen=True):
    """A new issue, told by one of the bucket's models."""

    title: str
    run: RunView
    count: int
    stage: str
    layer: str
    case: str
    source: str
    ending: str  # Such as `SIGSEGV`.
    error: str
    log: str
    commands: tuple[str, ...]
    model: str  # Its size, opset and checksum.
    shared: str  # Such as `all 9 have mode=cubic`.
    advice: str
    note: str
    related: tuple[IssueRef, ...]
    reproducer: IssueFiles | None
    findings: tuple[str, ...] = ()  # What experiments showed, a line each.
    cause: CauseView | None = None  # None while it is a symptom.
    parts: tuple[str, ...] = ()  # For a symptom, the causes that are proved for some of it.
    lit_test: LitTest | None = None
    tried: tuple[ProofTable, ...] = ()  # For a symptom that was investigated in vain.
    heading: str = ""  # For the issue, where that says more than `title`.
    dispatch: IssueFiles | None = None  # The failing kernel, and the command that compiles it.
    crash_site: str = ""
    # These tell one finding from another.
    cause_ids: tuple[str, ...] = ()
    finding_keys: dict[str, str] = {}  # By label, whichever models they were found for.
    reduced: str = ""  # A digest of what `reduce` left, shown or not.
    layer_is_learned: bool = False  # From an experiment or a person, rather than from the log.
