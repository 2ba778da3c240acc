"""The predicate for `git bisect run`."""

import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from triage.snapshots import Snapshot
from triage.text import one_line
from triage.workspace import Workspace

_TEMPLATE = """\
#!/bin/sh
# For `git bisect run`: does this commit fail like {case}?
#
#     git bisect start BAD GOOD
#     git bisect run /path/to/this-script [BUILD_FOLDER]
#
# Exits 0 if the failure is absent, 1 if it is there, and 125 if there is no telling: the commit
# doesn't build, or it fails in another way. Keep this file outside the repository.

build=${{1:-${{IREE_BUILD_DIR:-}}}}
if [ -z "$build" ]; then
    compiler=$(command -v iree-compile) || {{
        echo "$0: give the build folder, or put iree-compile on PATH" >&2
        exit 255  # Ends the bisection, as no commit would do better.
    }}
    build=$(dirname "$compiler")
    case $build in */tools) build=$(dirname "$build") ;; esac
fi

if [ -n "${{IREE_BUILD_COMMAND+set}}" ]; then
    sh -c "$IREE_BUILD_COMMAND" || exit 125
elif [ -f "$build/CMakeCache.txt" ]; then
    git submodule update || exit 125
    cmake --build "$build" || exit 125
fi

[ -d "$build" ] || {{ echo "$0: $build is not a folder" >&2; exit 255; }}
answer=$({command})
case $answer in
    passes) exit 0 ;;
    same) exit 1 ;;
    *) exit 125 ;;  # Trouble of triage's own included: that must never mark a commit as bad.
esac
"""


def predicate(
    workspace: Workspace, snapshot: Snapshot, case: str, models: Sequence[str], whole: bool
) -> str:
    """A shell script. It asks triage, since only that can tell this failure from another."""
    words = [sys.executable, "-P", "-m", "triage", "-C", str(workspace.root), "bisect"]
    words += ["--snapshot", snapshot.id, *(["--whole"] if whole else [])]
    words += [f"--models={Path(s).absolute() if Path(s).exists() else s}" for s in models]
    command = f'{shlex.join(words)} --check "$build" -- {shlex.quote(case)}'
    return _TEMPLATE.format(case=one_line(case), command=command)
