"""Published releases, each installed once into an environment of its own."""

import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock, Timeout

from runner.control import Cancel, CancelledError
from runner.errors import InputError, TriageError
from runner.files import typed_path
from runner.machine import user_cache

_DISTRIBUTIONS = {
    "iree": ("iree-base-compiler", "iree-base-runtime"),
    "torch-mlir": ("torch-mlir",),
}
_RELEASE = re.compile(r"v?(\d+(?:\.\d+)*(?:rc\d+|\.dev\d+)?)")
_POLL_SECONDS = 0.1


def releases_folder() -> Path:
    return user_cache() / "releases"


def locate(
    project: str,
    choice: str | None,
    tell: Callable[[str], None],
    stop: Cancel | None = None,
) -> Path | None:
    """The folder that `--iree` or `--torch-mlir` means, installing a release if need be.

    Once `stop` is set, an installation is given up with `CancelledError`.
    """
    if choice is None:
        return None
    folder = typed_path(choice)
    if release := None if folder.is_dir() else _RELEASE.fullmatch(choice):
        return _install(project, release[1], tell, stop or Cancel())
    if not folder.is_dir():
        raise InputError(f"--{project} {choice}: neither a folder nor a release number")
    return folder.absolute()


def is_installed(project: str, choice: str, version_of: Callable[[str], str]) -> bool:
    """Whether `choice`, as `locate` takes it, is the release that an environment has already."""
    release = None if typed_path(choice).is_dir() else _RELEASE.fullmatch(choice)
    return release is not None and all(
        version_of(name) == release[1] for name in _DISTRIBUTIONS[project]
    )


def _install(project: str, release: str, tell: Callable[[str], None], stop: Cancel) -> Path:
    folder = releases_folder() / f"{project}-{release}"
    # An environment can't be moved into place, so a mark says that it is complete.
    complete = folder / "complete"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _locked(Path(f"{folder}.lock"), stop):
        if complete.exists() and (folder / "bin" / "python").exists():
            return folder
        tell(f"Installing {project} {release} into {folder}")
        shutil.rmtree(folder, ignore_errors=True)
        wanted = [f"{name}=={release}" for name in _DISTRIBUTIONS[project]]
        # The same onnx as ours, so that only the chosen project differs between runs.
        wanted += [f"onnx=={version('onnx')}", "packaging"]
        pip = (str(folder / "bin" / "python"), "-I", "-m", "pip", "install", "--no-compile")
        try:
            for command in ((sys.executable, "-I", "-m", "venv", str(folder)), (*pip, *wanted)):
                if cause := _failure_of(command, stop):
                    raise TriageError(f"could not install {project} {release}:\n{cause}")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        complete.touch()
    return folder


def _locked(path: Path, stop: Cancel) -> AbstractContextManager[object]:
    """Another process may hold the lock for as long as its own installation takes."""
    lock = FileLock(path)
    while not stop.is_set():
        with suppress(Timeout):
            return lock.acquire(_POLL_SECONDS)
    raise CancelledError


def _failure_of(command: Sequence[str], stop: Cancel) -> str:
    """Runs it. Empty if it succeeds."""
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        errors="replace",
        process_group=0,  # So that its own children can be ended with it.
    ) as child:
        try:
            while not stop.is_set():
                with suppress(subprocess.TimeoutExpired):
                    out, err = child.communicate(timeout=_POLL_SECONDS)
                    return _cause(err.strip() or out.strip()) if child.returncode else ""
            raise CancelledError
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)


def _cause(output: str) -> str:
    lines = output.splitlines() or ["it ended without a word"]
    return "\n".join([line for line in lines if line.startswith("ERROR")][-2:] or lines[-5:])
