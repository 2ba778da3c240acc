"""A place where tools are installed: a Python environment, or a build folder."""

import os
import re
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from runner.errors import InputError, TriageError
from runner.hashing import FileHashes
from runner.toolchain.asking import ask
from runner.toolchain.parts import identify, is_script, libraries_in, parts_of
from runner.toolchain.tool import Identity, Tool

_DESCRIBE = str(Path(__file__).with_name("describe_python.py"))
_PROGRAM_FOLDERS = ("tools", "bin", ".")
_BUILT_PYTHON_FOLDERS = (
    "compiler/bindings/python",
    "python_packages/iree_compiler",
    "python_packages/torch_mlir",
    "tools/torch-mlir/python_packages/torch_mlir",
)


class _Description(msgspec.Struct):
    scripts: str
    folders: dict[str, str]
    versions: dict[str, str]


@dataclass(frozen=True)
class Installation:
    python: str
    python_path: str
    description: _Description
    build: Path | None = None  # A build's programs are used instead of the wheels'.

    @classmethod
    def at(cls, folder: Path | None) -> "Installation":
        """A virtual environment, a build folder, or with None, triage's own environment."""
        if folder is None:
            return cls._describe(sys.executable, "", None)
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder")
        if (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir():
            return cls._describe(str(folder / "bin" / "python"), "", None)
        bindings = [str(folder / f) for f in _BUILT_PYTHON_FOLDERS if (folder / f).is_dir()]
        return cls._describe(_python_of_build(folder), os.pathsep.join(bindings), folder)

    @classmethod
    def _describe(cls, python: str, python_path: str, build: Path | None) -> "Installation":
        env = {**os.environ, "PYTHONPATH": python_path} if python_path else None
        answer = ask(python, _DESCRIBE, env=env)
        if answer.returncode:
            raise TriageError(f"{python} does not work: {answer.stderr.strip()[-300:]}")
        description = msgspec.json.decode(answer.stdout.splitlines()[-1], type=_Description)
        return cls(python, python_path, description, build)

    def version(self, distribution: str) -> str:
        return self.description.versions.get(distribution, "")

    def package(self, name: str) -> Path | None:
        folder = self.description.folders.get(name)
        return Path(folder) if folder else None

    def find_program(self, name: str, package: str) -> Path | None:
        """The native program, rather than the wheel's slow script that wraps it."""
        if self.build:
            folders = [self.build / folder for folder in _PROGRAM_FOLDERS]
        elif root := self.package(package):
            folders = [root / "_mlir_libs", root]
        else:
            folders = []
        return next((folder / name for folder in folders if (folder / name).is_file()), None)

    def program(self, path: Path, hashes: FileHashes, question: str, *facts: object) -> Tool:
        """`question` is a flag that it answers at once."""
        script = Path(self.description.scripts, path.name)
        shown = script if not self.build and script.is_file() else path
        if self.build or is_script(path):
            identity = identify(path, hashes, question, *facts)
        else:
            identity = Identity.of(parts_of(path), hashes, *facts)
        return Tool((str(path),), (str(shown),), identity)

    def importer(self, script: str, package: str, hashes: FileHashes) -> Tool | None:
        """An ONNX importer, which is Python code on top of the compiler's library."""
        root = self.package(package)
        if root is None or not (root / "tools" / "import_onnx").is_dir():
            return None
        module = f"{package}.tools.import_onnx"
        installed = Path(self.description.scripts, script)
        shown = (
            (str(installed),)
            if installed.is_file() and not self.python_path
            else (*self.python_command, "-m", module)
        )
        files = [*root.glob("tools/import_onnx/*.py"), *root.glob("extras/onnx_importer.py")]
        identity = Identity.of([*files, *self.libraries(package)], hashes, self.version("onnx"))
        entry = importer_entry(module)
        # MLIR's first context does one-off work, which is a third of a small model's import.
        warm = (f"{package}.dialects.builtin", f"{package}.ir:Context")
        return Tool((script,), shown, identity, entry, self.python, self.python_path, warm)

    def libraries(self, package: str) -> list[Path]:
        root = self.package(package)
        return libraries_in(root / "_mlir_libs", "*") if root else []

    @property
    def python_command(self) -> tuple[str, ...]:
        if self.python_path:
            return (shutil.which("env") or "env", f"PYTHONPATH={self.python_path}", self.python)
        return (self.python,)


def importer_entry(module: str) -> str:
    """The function that an importer's console script calls, which IREE and torch-mlir keep private.

    It is named here because a build folder has no metadata to read it from.
    """
    return f"{module}.__main__:_cli_main"


def _python_of_build(folder: Path) -> str:
    """The Python that a build's bindings were made for, if it says and still exists."""
    cache = folder / "CMakeCache.txt"
    text = cache.read_text(errors="replace") if cache.is_file() else ""
    named = re.search(r"^_?Python3_EXECUTABLE:\w+=(.+)$", text, re.MULTILINE)
    has_bindings = any((folder / f).is_dir() for f in _BUILT_PYTHON_FOLDERS)
    return named[1] if named and has_bindings and Path(named[1]).is_file() else sys.executable
