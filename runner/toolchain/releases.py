"""Published releases, each installed once into an environment of its own."""

import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from runner.errors import InputError, TriageError
from runner.machine import user_cache

_DISTRIBUTIONS = {
    "iree": ("iree-base-compiler", "iree-base-runtime"),
    "torch-mlir": ("torch-mlir",),
}
_RELEASE = re.compile(r"v?(\d+(?:\.\d+)*(?:rc\d+|\.dev\d+)?)")


def releases_folder() -> Path:
    return user_cache() / "releases"


def locate(project: str, choice: str | None, tell: Callable[[str], None]) -> Path | None:
    """The folder that `--iree` or `--torch-mlir` means, installing a release if need be."""
    if choice is None:
        return None
    folder = Path(choice).expanduser()
    if release := None if folder.is_dir() else _RELEASE.fullmatch(choice):
        return install(project, release[1], tell)
    if not folder.is_dir():
        raise InputError(f"--{project} {choice}: neither a folder nor a release number")
    return folder.absolute()


def install(project: str, release: str, tell: Callable[[str], None]) -> Path:
    folder = releases_folder() / f"{project}-{release}"
    # An environment can't be moved into place, so a mark says that it is complete.
    complete = folder / "complete"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if complete.exists() and (folder / "bin" / "python").exists():
            return folder
        tell(f"Installing {project} {release} into {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        wanted = [f"{name}=={release}" for name in _DISTRIBUTIONS[project]]
        # The same onnx as ours, so that only the chosen project differs between runs.
        wanted += [f"onnx=={version('onnx')}", "packaging"]
        pip = (str(folder / "bin" / "python"), "-I", "-m", "pip", "install", "--no-compile")
        for command in ((sys.executable, "-I", "-m", "venv", str(folder)), (*pip, *wanted)):
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            if done.returncode:
                shutil.rmtree(folder, ignore_errors=True)
                lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
                cause = "\n".join([n for n in lines if n.startswith("ERROR")][-2:] or lines[-5:])
                raise TriageError(f"could not install {project} {release}:\n{cause}")
        complete.touch()
    return folder
