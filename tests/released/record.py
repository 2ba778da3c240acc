"""Writes this checkout's public surface to a new file: python -m tests.released.record COMMIT"""

import sys
import tempfile
from contextlib import closing
from pathlib import Path

import tomlkit

from tests.github_sync.emulator import Emulator
from tests.github_sync.emulator.proxy import Proxy
from tests.github_sync.team import Hub
from tests.released import declared, printed


def surface():
    with closing(Emulator()) as emulator, closing(Proxy()) as proxy:
        return {
            "commands": declared.commands(),
            "python_names": declared.python_names(),
            "stored_run": _in_a_new_folder(printed.stored_run),
            "nights": _in_a_new_folder(printed.nights),
            "whole_night": _in_a_new_folder(printed.whole_night),
            "experiments": _in_a_new_folder(printed.experiments),
            "github": _in_a_new_folder(printed.github, Hub(emulator, proxy)),
        }


def _in_a_new_folder(scenario, *args):
    with tempfile.TemporaryDirectory() as folder:
        return scenario(Path(folder), *args)


def main(release):
    path = Path(__file__).with_name(f"{release}.toml")
    if path.exists():
        sys.exit(f"{path}: a release is recorded only once")
    parts = {
        part: {name: tomlkit.item(facts).multiline(True) for name, facts in subjects.items()}
        for part, subjects in surface().items()
    }
    path.write_text(
        f"# What release {release} made public. Never edit it.\n\n{tomlkit.dumps(parts)}"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
