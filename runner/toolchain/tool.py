"""One program that a stage runs."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from runner.hashing import FileHashes, Stamp, hash_parts, stamp


class Identity(Struct, frozen=True):
    """What a tool really is: the content of its files, whatever its version string says."""

    digest: str
    stamps: dict[str, Stamp]
    # What a wrapper reads besides: it decides outcomes, but makes no other build of the tool.
    consults: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    unknown: str = ""  # Why `digest` may miss a change.

    @classmethod
    def of(cls, files: Iterable[Path], hashes: FileHashes, *facts: object) -> "Identity":
        stamps = {str(file): stamp(file) for file in sorted({f.resolve() for f in files})}
        return cls(hash_parts(sorted(map(hashes.of, stamps)), facts), stamps)

    def still_holds(self) -> bool:
        """False once the tool has been rebuilt, as happens in the middle of long runs."""
        try:
            return all(stamp(file) == known for file, known in self.stamps.items())
        except OSError:
            return False


class Tool(Struct, frozen=True):
    argv: tuple[str, ...]
    shown: tuple[str, ...]  # What a person would type for the same effect.
    identity: Identity
    # A Python tool is called as `module:function` in a child of a process that has loaded it.
    entry: str = ""
    python: str = ""
    python_path: str = ""
    preload: tuple[str, ...] = ()  # More for it to load; `module:function` is called too.
    may_skip: bool = False  # It is ours, and says "no verdict" with `SKIP_STATUS`.

    def environment(self) -> dict[str, str]:
        environment = dict(os.environ)
        if self.entry:
            # A pool of threads does not survive a fork.
            environment["OPENBLAS_NUM_THREADS"] = "1"
            environment["PYTHONUNBUFFERED"] = "1"
        if self.python_path:
            environment["PYTHONPATH"] = self.python_path
        return environment
