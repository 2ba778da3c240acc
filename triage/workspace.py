"""The folder that holds a team's snapshots and decisions."""

from dataclasses import dataclass
from pathlib import Path

from runner.errors import InputError
from runner.files import write_atomic

ISSUE_MAP = "issue_map.toml"


@dataclass(frozen=True)
class Workspace:
    """Only names places: whoever writes creates what is missing."""

    root: Path

    @classmethod
    def find(cls, chosen: Path | None = None) -> "Workspace":
        """`chosen`, else the nearest folder upward with an issue map, else the current one."""
        if chosen is not None:
            if chosen.exists() and not chosen.is_dir():
                raise InputError(f"{chosen}: not a folder")
            return cls(chosen.resolve())
        here = Path.cwd()
        return cls(next((f for f in (here, *here.parents) if (f / ISSUE_MAP).is_file()), here))

    @property
    def issue_map(self) -> Path:
        return self.root / ISSUE_MAP

    @property
    def snapshots(self) -> Path:
        return self.root / "snapshots"

    @property
    def state(self) -> Path:
        """Indexes and caches: disposable, and rebuilt on demand."""
        return self.root / ".triage"

    def ensure_state(self) -> Path:
        """The state folder, created if need be and ignored by git."""
        ignore = self.state / ".gitignore"
        if not ignore.exists():
            write_atomic(ignore, "*\n", durable=False)
        return self.state
