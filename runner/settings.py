"""What holds for every case of a run."""

from dataclasses import dataclass, field
from functools import cached_property

from runner.cache import StageCache
from runner.commands import Folders
from runner.follow_ups import FollowUp
from runner.hashing import FileHashes
from runner.machine import usable_memory
from runner.results import STAGES, Stage
from runner.sources.fetcher import Fetcher
from runner.targets import Route, Target
from runner.toolchain.tool import Tool
from runner.toolchain.toolchain import Toolchain


@dataclass(frozen=True)
class Settings:
    toolchain: Toolchain
    target: Target
    folders: Folders
    hashes: FileHashes
    fetcher: Fetcher
    cache: StageCache | None = None
    route: Route = "iree"
    until: Stage = "compare"
    follow_ups: tuple[FollowUp, ...] = ()
    retries: int = 0
    keep_passing: bool = False
    # What all running cases may use together, and so the default limit of any one stage.
    memory: int = field(default_factory=lambda: usable_memory() * 85 // 100)

    def reaches(self, stage: Stage) -> bool:
        return STAGES.index(stage) <= STAGES.index(self.until)

    @cached_property
    def target_flags(self) -> tuple[str, ...]:
        return self.target.flags_for_compiler(self.toolchain.accepts)

    @cached_property
    def devices(self) -> str:
        """A description of the devices that cases run on; empty when there is none."""
        driver = self.target.device.partition("://")[0]
        if self.route == "refback":
            return "host"
        return self.toolchain.devices(driver) if driver else ""

    @property
    def lacking_device(self) -> str:
        """Why cases can't be executed; empty when they can."""
        if self.devices:
            return ""
        device = self.target.device
        return f"no {device} device here" if device else "the target names no device"

    def versions(self) -> dict[str, str]:
        route = self.route
        return self.toolchain.versions(iree=route != "refback", torch_mlir=route != "iree")

    def tools(self) -> list[Tool]:
        """Every tool that the route needs. Raises if one is missing."""
        chain = self.toolchain
        if self.route == "refback":
            return [chain.harness, chain.torch_mlir_importer, chain.torch_mlir_opt, chain.refback]
        tools = [chain.harness, chain.iree_importer, chain.iree_compile]
        tools += [chain.torch_mlir_opt] if self.route == "torch-to-linalg" else []
        executes = self.reaches("run") and self.target.device
        return [*tools, chain.iree_run_module] if executes else tools
