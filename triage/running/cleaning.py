"""Freeing the disk. Results and findings go only with their whole snapshot."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from filelock import Timeout

from runner.errors import InputError
from runner.machine import format_size, user_cache
from triage.findings.records import FINDINGS_FILE
from triage.snapshots import Snapshot
from triage.snapshots.snapshot import INFO_FILE
from triage.snapshots.writer import run_lock
from triage.text import plural
from triage.workspace import Workspace

# What triage keeps in the user's cache, which TRIAGE_CACHE_DIR may share with other things.
_SHARED_FOLDERS = ("downloads", "hub", "releases", "suites", "worker")


class Disposable(NamedTuple):
    what: str
    folder: Path
    size: int


def disposables(
    workspace: Workspace, snapshots: list[Snapshot], *, cache: bool, downloads: bool
) -> Iterator[Disposable]:
    """A file that several of them link to is counted once."""
    folders = [(f"logs and IR of {s.id}", s.folder / "cases") for s in snapshots]
    folders += [("the stage cache", workspace.state / "cache")] if cache else []
    folders += [("the logs of `triage verify`", workspace.state / "verify")] if cache else []
    folders += [(f"shared {n}", user_cache() / n) for n in _SHARED_FOLDERS if downloads]
    counted: set[tuple[int, int]] = set()
    for what, folder in folders:
        if folder.is_dir() and any(folder.iterdir()):
            yield Disposable(what, folder, _size(folder, counted))


def is_being_written(snapshot: Snapshot) -> bool:
    if snapshot.info.finished:
        return False
    try:
        with run_lock(snapshot.folder):
            return False
    except Timeout:
        return True


def dispose(item: Disposable) -> None:
    # A case's links to its model and weights are removed, never followed.
    try:
        shutil.rmtree(item.folder.resolve())
    except OSError as error:  # Its own file name has no folder.
        raise OSError(error.errno, error.strerror, str(item.folder)) from error


def lost_with(folder: Path) -> str:
    """What deleting a snapshot would lose. One that is being written is refused."""
    try:
        snapshot = Snapshot.open(folder)
    except InputError:
        return "it can't be opened"
    if is_being_written(snapshot):
        raise InputError(f"{folder.name} is still running; stop it before deleting it")
    if folder.is_symlink():
        return "only a link; the folder that it leads to stays"
    lost = f"{plural(len(snapshot.results), 'result')}, {format_size(_size(folder, set()))}"
    learned = (folder / FINDINGS_FILE).exists()
    return lost + ", and its proofs and other findings, which other runs may show too" * learned


def delete_snapshot(folder: Path) -> None:
    """If this is stopped halfway, the snapshot either still opens or is no longer listed."""
    if folder.is_symlink():
        folder.unlink()
        return
    shutil.rmtree(folder / "cases", ignore_errors=True)
    (folder / INFO_FILE).unlink()
    dispose(Disposable(folder.name, folder, 0))


def _size(folder: Path, counted: set[tuple[int, int]]) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            status = Path(parent, name).lstat()
            if (status.st_dev, status.st_ino) not in counted:
                total += status.st_size
            if status.st_nlink > 1:
                counted.add((status.st_dev, status.st_ino))
    return total
