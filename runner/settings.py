"""What holds for every case of a run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from pathlib import Path

from runner.cache import StageCache
from runner.case import DEFAULT_TIMEOUT, Options
from runner.commands import Folders
from runner.control import Observer
from runner.follow_ups import FollowUp
from runner.hashing import FileHashes
from runner.isolation.launcher import Limits
from runner.machine import memory_for_cases
from runner.results import STAGES, Stage
from runner.sources.fetcher import Fetcher
from runner.surroundings import Surroundings
from runner.targets import Target
from runner.toolchain.host_target import describe_host
from runner.toolchain.toolchain import Toolchain


@dataclass(frozen=True, kw_only=True)
class RunSpec:
    """A run's settings as plain data, from which this machine or a worker makes its own."""

    target: Target
    route: str  # See `runner.routes`.
    placeholders: dict[str, Path]
    follow_ups: tuple[FollowUp, ...]
    locates_crashes: bool = True  # An experiment asks only whether it crashes.
    cache_size: int | None  # With none, the cache is neither read nor written.
    until: Stage = "compare"
    retries: int = 0
    # By case, a `depth` that it once reached. A failure short of that is tried at least twice.
    reached: dict[str, int] = field(default_factory=dict)
    keep_passing: bool = False
    provider: str = ""  # An execution provider: a package, or a library's absolute path.

    def settings(self, toolchain: Toolchain, state: Path, observer: Observer) -> "Settings":
        """`state` is the folder for what is kept between runs."""
        hashes = FileHashes(state / "hashes")
        if self.provider:
            toolchain = toolchain.with_provider(self.provider, self.target.device)
        return Settings(
            **vars(self),
            toolchain=toolchain,
            folders=Folders(self.placeholders),
            hashes=hashes,
            fetcher=Fetcher(hashes, observer),
            cache=StageCache(state / "cache", self.cache_size) if self.cache_size else None,
        )


@dataclass(frozen=True, kw_only=True)
class Settings(RunSpec):
    toolchain: Toolchain
    folders: Folders
    hashes: FileHashes
    fetcher: Fetcher
    cache: StageCache | None
    memory: int = field(default_factory=memory_for_cases)

    def limits(self, options: Options) -> Limits:
        return Limits(options.timeout or DEFAULT_TIMEOUT, options.memory_bytes or self.memory)

    def reaches(self, stage: Stage) -> bool:
        return STAGES.index(stage) <= STAGES.index(self.until)

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.hashes)

    @cached_property
    def target_flags(self) -> tuple[str, ...]:
        return self.target.flags_for_compiler(self.toolchain.accepts)

    @cached_property
    def crashes_seen(self) -> Iterator[int]:
        return count()

    def origins(self, *, with_iree: bool) -> tuple[str, str]:
        """The compiler's commit, and what `host` stands for. Each is empty if it doesn't apply."""
        if not with_iree:
            return "", ""
        for_host = any(flag.endswith("=host") for flag in self.target_flags)
        host = describe_host(self.toolchain.iree_compile) if for_host else ""
        return self.toolchain.compiler_commit, host

    @cached_property
    def devices(self) -> str:
        """A description of the devices that cases run on; empty when there is none."""
        driver = self.target.device.partition("://")[0]
        return self.toolchain.devices(driver) if driver else ""
