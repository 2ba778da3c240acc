"""What a run was asked to do."""

from pathlib import Path

from msgspec import Struct

from runner.files import typed_path
from runner.results import Stage
from runner.sources.suite_schema import Config
from runner.sources.syntax import is_local, without_secrets
from runner.toolchain.provider import is_library

_FLAG_OPTIONS = {
    "import_flags": "--import-flag",
    "compile_flags": "--compile-flag",
    "run_flags": "--run-flag",
}


class RunRequest(Struct, frozen=True, kw_only=True, omit_defaults=True):
    sources: tuple[str, ...]
    base: str  # The folder from which relative paths start.
    keywords: tuple[str, ...] = ()
    tests_file: str | None = None
    skip_file: str | None = None
    suite: str | None = None
    config: str | None = None
    overrides: Config = Config()
    iree: str | None = None
    torch_mlir: str | None = None
    until: Stage = "compare"
    retries: int = 0
    shard: str | None = None
    timings: str | None = None  # The snapshot by which shards are balanced.
    keep_passing: bool = False
    benchmark: bool = False
    pick: str | None = None  # A time or a share; see `triage.picking`.
    picked: tuple[str, ...] = ()  # What that came to, so that a resumed run has the same cases.
    shown_as: str = ""  # The command that repeats it, when that is not `triage run`.

    def path(self, name: str) -> Path:
        return Path(self.base) / typed_path(name)

    @property
    def tools(self) -> tuple[str | None, str | None]:
        """`--iree` and `--torch-mlir`, each as an absolute folder, or as it is if it names none."""
        iree, torch_mlir = (
            str(self.path(choice).resolve()) if choice and self.path(choice).is_dir() else choice
            for choice in (self.iree, self.torch_mlir)
        )
        return iree, torch_mlir

    def arguments(self, workspace: Path) -> list[str]:
        """The arguments of `triage run` that repeat this request from the workspace's root."""

        def portable(name: str | None) -> str | None:
            if name is None or not is_local(name):
                return name and without_secrets(name)
            path = self.path(name).resolve()
            return str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)

        def toolchain(choice: str | None) -> str | None:
            return portable(choice) if choice and self.path(choice).is_dir() else choice

        overrides, provider = self.overrides, self.overrides.provider
        if provider and is_library(provider):
            provider = portable(provider)
        valued = {
            "--tests-file": portable(self.tests_file),
            "--skip-file": portable(self.skip_file),
            "--pick": self.pick,
            "--suite": self.suite,
            "--config": self.config,
            "--iree": toolchain(self.iree),
            "--torch-mlir": toolchain(self.torch_mlir),
            "--route": overrides.route,
            "--provider": provider,
            "--target": overrides.target,
            "--chip": overrides.chip,
            "--device": overrides.device,
            "--opset": overrides.opset,
            "--until": None if self.until == "compare" else self.until,
            "--timeout": overrides.timeout and f"{overrides.timeout:g}",
            "--memory-limit": overrides.memory_limit,
            "--cosine": overrides.cosine,
            "--top-k": overrides.top_k,
            "--retries": self.retries,
        }
        words = [str(portable(source)) for source in self.sources]
        words += [word for keyword in self.keywords for word in ("-k", keyword)]
        words += [word for flag, value in valued.items() if value for word in (flag, str(value))]
        words += ["--tolerance", *map(str, overrides.tolerance)] if overrides.tolerance else []
        words += ["--benchmark"] if self.benchmark else []
        words += [f"--provider-option={k}={v}" for k, v in overrides.provider_options.items()]
        for field, option in _FLAG_OPTIONS.items():
            words += [f"{option}={flag}" for flag in getattr(overrides, field)]
        return words
