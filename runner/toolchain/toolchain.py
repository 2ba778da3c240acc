"""The tools of one run. Each is looked for only when the route needs it."""

import copy
import os
import re
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

from msgspec.structs import replace

from runner.errors import NEEDS_PYTORCH, InputError, TriageError
from runner.hashing import FileHashes
from runner.machine import user_cache
from runner.toolchain.asking import ask
from runner.toolchain.installation import Installation
from runner.toolchain.provider import Provider
from runner.toolchain.releases import locate
from runner.toolchain.tool import Identity, Tool

T = TypeVar("T")

_RUNNER = Path(__file__).parent.parent
_TORCH_TASKS = "runner.tasks.pytorch"


class Toolchain:
    def __init__(self, iree: Path | None = None, torch_mlir: Path | None = None) -> None:
        # Tools are hundreds of megabytes, and the same for every workspace.
        self.hashes = FileHashes(user_cache() / "tool-hashes")
        self.folders = {n: f for n, f in (("IREE", iree), ("TORCH_MLIR", torch_mlir)) if f}
        self._devices: dict[str, str] = {}
        self.own = Installation.at(None)
        self.iree = Installation.at(iree) if iree else self.own
        self._torch_mlir = Installation.at(torch_mlir) if torch_mlir else self.own
        self._provider: Provider | None = None

    @classmethod
    def chosen(cls, iree: str | None, torch_mlir: str | None, tell: Callable[[str], None]) -> Self:
        """What `--iree` and `--torch-mlir` mean. A release is installed if need be."""
        return cls(locate("iree", iree, tell), locate("torch-mlir", torch_mlir, tell))

    def with_provider(self, source: str, device: str) -> Self:
        """These tools and an execution provider: a package, or a library's absolute path."""
        extended = copy.copy(self)
        extended._provider = provider = Provider(source, device, self.hashes)
        extended.folders = self.folders | ({"PROVIDER": provider.folder} if provider.folder else {})
        return extended

    @property
    def provider(self) -> Provider:
        if self._provider is None:
            raise InputError("no execution provider was given")
        return self._provider

    @cached_property
    def iree_importer(self) -> Tool:
        # A build without Python bindings has no importer, so the installed one serves.
        found = self.iree.importer("iree-import-onnx", "iree.compiler", self.hashes)
        return self._need(found, "iree-import-onnx", "IREE", "iree-base-compiler")

    @cached_property
    def iree_compile(self) -> Tool:
        return self.iree.program(
            self._compiler_path, self.hashes, "--version", self._compiler_banner
        )

    @cached_property
    def iree_opt(self) -> Tool:
        found = self.iree.find_program("iree-opt", "iree.compiler")
        path = self._need(found, "iree-opt", "IREE", "iree-base-compiler")
        return self.iree.program(path, self.hashes, "--version")

    @cached_property
    def iree_run_module(self) -> Tool:
        found = self.iree.find_program("iree-run-module", "iree._runtime_libs")
        path = self._need(found, "iree-run-module", "IREE", "iree-base-runtime")
        return self.iree.program(path, self.hashes, "--list_devices=local-sync")

    @cached_property
    def iree_benchmark_module(self) -> Tool:
        found = self.iree.find_program("iree-benchmark-module", "iree._runtime_libs")
        path = self._need(found, "iree-benchmark-module", "IREE", "iree-base-runtime")
        return self.iree.program(path, self.hashes, "--list_devices=local-sync")

    @cached_property
    def torch_mlir_importer(self) -> Tool:
        found = self._torch_mlir.importer("torch-mlir-import-onnx", "torch_mlir", self.hashes)
        return self._need(found, "torch-mlir-import-onnx", "TORCH_MLIR", "torch-mlir")

    @cached_property
    def torch_mlir_opt(self) -> Tool:
        found = self._torch_mlir.find_program("torch-mlir-opt", "torch_mlir")
        path = self._need(found, "torch-mlir-opt", "TORCH_MLIR", "torch-mlir")
        return self._torch_mlir.program(path, self.hashes, "--version")

    @cached_property
    def refback(self) -> Tool:
        script = _RUNNER / "toolchain" / "refback.py"
        libraries = self._torch_mlir.libraries("torch_mlir")
        installation = self._torch_mlir
        return Tool(
            (script.name,),
            (*installation.python_command, str(script)),
            Identity.of([script, *libraries], self.hashes),
            entry="refback:main",
            python=installation.python,
            python_path=os.pathsep.join(
                filter(None, (installation.python_path, str(script.parent)))
            ),
            preload=("torch_mlir.passmanager", "torch_mlir.execution_engine", "torch_mlir.runtime"),
            may_skip=True,
        )

    @cached_property
    def harness(self) -> Tool:
        """`triage-stage`: the stages that are our own code."""
        shared: tuple[str, ...] = ("case.py", "manifest.py", "results.py", "stored_data.py")
        shared += ("sources/given_ir.py", "ir_text.py", "criterion.py")
        sources = [*_RUNNER.glob("tasks/*.py"), *(_RUNNER / name for name in shared)]
        versions = [self.own.version(name) for name in ("onnx", "onnxruntime", "numpy")]
        script = Path(self.own.description.scripts, "triage-stage")
        module = (sys.executable, "-P", "-m", "runner.tasks.cli")
        return Tool(
            ("triage-stage",),
            (str(script),) if script.is_file() else module,
            Identity.of(sources, self.hashes, versions),
            entry="runner.tasks.cli:main",
            python=sys.executable,
            preload=("runner.tasks.prepare", "runner.tasks.compare"),
            may_skip=True,
        )

    def onnx_exporter(self, also_loading: tuple[str, ...]) -> Tool:
        """Loading PyTorch takes longer than most exports, so a fork server does it once."""
        return replace(self.harness, preload=(f"{_TORCH_TASKS}.warm_for_onnx", *also_loading))

    def fx_exporter(self, also_loading: tuple[str, ...]) -> Tool:
        preload = (f"{_TORCH_TASKS}.warm_for_mlir", *also_loading)
        sources = [*_RUNNER.glob("tasks/pytorch/*.py"), _RUNNER / "sources/tiny_architectures.toml"]
        facts = (self.harness.identity.digest, self._fx_importer.digest)
        identity = Identity.of(sources, self.hashes, facts, self.own.version("transformers"))
        return replace(self.harness, preload=preload, identity=identity)

    def fx_script(self, name: str) -> Tool:
        """A Python program that exports a model and imports it."""
        return Tool((sys.executable, name), (sys.executable, name), self._fx_importer)

    @cached_property
    def _fx_importer(self) -> Identity:
        if not (torch := self.own.version("torch")):
            raise TriageError(f"PyTorch is not installed; {NEEDS_PYTORCH}")
        files: list[Path] = []
        for package, name in (
            ("iree.compiler", "iree-base-compiler"),
            ("torch_mlir", "torch-mlir"),
        ):
            if not (root := self.own.package(package)):
                raise TriageError(f"{name} is not installed; run `pip install {name}`")
            files += root.glob("extras/fx_*.py")
        return Identity.of(files, self.hashes, torch, self.own.version("iree-base-compiler"))

    def accepts(self, flag: str) -> bool:
        """Whether this release of the compiler knows a flag."""
        return re.search(rf"{re.escape(flag)}\b(?!-)", self._compiler_help) is not None

    def importer_accepts(self, flag: str) -> bool:
        """Its source tells, where asking it would take seconds."""
        files = (Path(file) for file in self.iree_importer.identity.stamps if file.endswith(".py"))
        return any(f'"{flag}"'.encode() in file.read_bytes() for file in files)

    def devices(self, driver: str) -> str:
        """A description of the driver's devices; empty when there is none."""
        if driver not in self._devices:
            listed = ask(*self.iree_run_module.argv, f"--list_devices={driver}")
            self._devices[driver] = listed.stdout.strip() if listed.returncode == 0 else ""
        return self._devices[driver]

    def versions(self, *, iree: bool, torch_mlir: bool) -> dict[str, str]:
        found = {}
        if iree:
            found["iree-compiler"] = self._iree_version("iree-base-compiler")
            found["iree-runtime"] = self._iree_version("iree-base-runtime")
        if torch_mlir:
            built = self._torch_mlir.build
            found["torch-mlir"] = (
                _build_label(self.torch_mlir_opt)
                if built
                else self._torch_mlir.version("torch-mlir")
            )
        found["onnx"] = (self.iree if iree else self._torch_mlir).version("onnx")
        found["onnxruntime"] = self.own.version("onnxruntime")
        return {name: version for name, version in found.items() if version}

    @property
    def compiler_commit(self) -> str:
        """Empty for a build that was not told its own."""
        found = re.search(r"compiler version \S+ @ ([0-9a-f]{7,40})\b", self._compiler_banner)
        return found[1] if found else ""

    def _iree_version(self, distribution: str) -> str:
        if not self.iree.build:
            return self.iree.version(distribution)
        stated = re.search(r"compiler version (\d\S*)", self._compiler_banner)
        label = _build_label(self.iree_compile)
        return f"{stated[1]}+{label}" if stated else label

    @cached_property
    def _compiler_path(self) -> Path:
        found = self.iree.find_program("iree-compile", "iree.compiler")
        return self._need(found, "iree-compile", "IREE", "iree-base-compiler")

    @cached_property
    def _compiler_banner(self) -> str:
        answer = ask(self._compiler_path, "--version")
        if answer.returncode:
            cause = answer.stderr.strip()[-300:] or f"exit status {answer.returncode}"
            raise TriageError(f"{self._compiler_path} does not start: {cause}")
        return answer.stdout

    @cached_property
    def _compiler_help(self) -> str:
        return ask(self._compiler_path, "--help").stdout

    def _need(self, found: T | None, tool: str, project: str, distribution: str) -> T:
        if found is not None:
            return found
        if folder := self.folders.get(project):
            raise InputError(f"{folder}: no {tool} in this build folder or environment")
        raise TriageError(f"{tool} is not installed; run `pip install {distribution}`")


def _build_label(tool: Tool) -> str:
    """Local builds share a version string, so their content tells them apart."""
    return f"local.{tool.identity.digest[:8]}"
