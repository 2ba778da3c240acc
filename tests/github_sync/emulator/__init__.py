"""A stateful GitHub API on loopback: Vercel's `emulate`, installed on first use."""

import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

VERSION = "0.12.2"  # Version 1 of this name is an unrelated package.
HERE = Path(__file__).parent
SEED = HERE / "seed.json"
CACHE = HERE.parent / ".emulator_cache"


def missing_tool():
    return next((tool for tool in ("node", "npm") if not shutil.which(tool)), None)


def install():
    """The package's folder. Parallel test workers wait for whichever is installing it."""
    folder = CACHE / VERSION
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        if not (folder / "installed").exists():
            flags = [
                "--ignore-scripts",
                "--no-package-lock",
                "--no-save",
                "--no-audit",
                "--no-fund",
            ]
            command = ["npm", "install", "--prefix", str(folder), *flags, f"emulate@{VERSION}"]
            done = subprocess.run(command, capture_output=True, text=True, timeout=300)
            assert done.returncode == 0, f"could not install the emulator:\n{done.stderr}"
            (folder / "installed").touch()
    return folder / "node_modules" / "emulate"


class Emulator:
    def __init__(self):
        command = ["node", HERE / "launch.mjs", install(), SEED]
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def restart(self):
        """The port of a GitHub that holds only the seed."""
        print(file=self._process.stdin, flush=True)
        port = self._process.stdout.readline()
        assert port.strip().isdigit(), "the emulator did not start"
        return int(port)

    def close(self):
        self._process.communicate(timeout=10)
