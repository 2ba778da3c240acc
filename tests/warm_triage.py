"""Runs `triage` in children of a process that has loaded it, as start-up is most of its time.

Each child is a whole process, with its own folder, environment, files and exit. Tests of start-up
itself, of signals and of terminals use the installed script instead.
"""

import atexit
import functools
import gc
import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

STREAMS = ("in", "out", "err")
# Only libraries beyond what every command loads, so that no import of ours is done for it.
LIBRARIES = ("github", "jinja2", "markdown_it", "rich.table", "sqlite3", "tomlkit")


@functools.cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-P", __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    atexit.register(server.communicate)
    return server


def run(argv, folder, variables, stdin):
    """As `subprocess.run` with captured text, for one thread."""
    with tempfile.TemporaryDirectory() as scratch:
        given, out, err = (Path(scratch, name) for name in STREAMS)
        for path, text in ((given, stdin), (out, ""), (err, "")):
            path.write_text(text)
        request = [argv, str(Path(folder).absolute()), variables, scratch]
        print(json.dumps(request), file=_server().stdin, flush=True)
        status = int(_server().stdout.readline())
        return subprocess.CompletedProcess(argv, status, out.read_text(), err.read_text())


def _serve():
    """Returns only in a child."""
    for line in iter(sys.stdin.buffer.readline, b""):
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        sys.argv, folder, environment, scratch = json.loads(line)
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        for number, name in enumerate(STREAMS):
            os.dup2(os.open(Path(scratch, name), os.O_RDWR | os.O_APPEND), number)
        return
    sys.exit()


if __name__ == "__main__":
    from triage.cli import main, sections

    sections._sections()
    for library in LIBRARIES:
        importlib.import_module(library)
    gc.freeze()
    _serve()
    main.main()
