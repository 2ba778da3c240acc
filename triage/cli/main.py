"""Where `triage` starts, and where errors are turned into exit statuses."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from runner.errors import TriageError

if TYPE_CHECKING:
    import typer

_INTERRUPTED = 130


def __getattr__(name: str) -> "typer.Typer":
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from triage.cli.root import app

    return app


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Whatever the locale: JSON and Markdown are UTF-8, and names can hold anything.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="warning: %(message)s", level=logging.WARNING)
    try:
        _start(sys.argv[1:])
    except TriageError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except BrokenPipeError:
        # `triage results | head` is no error, and Python must not flush the pipe again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(1)


def _start(words: list[str]) -> None:
    """Typer takes a sixth of the time to open the interface, so a plain call goes round it."""
    options = dict(zip(words[::2], words[1::2], strict=False))
    plain = len(words) == 2 * len(options) and options.keys() <= {"-C", "--snapshot"}
    folder = Path(options["-C"]) if "-C" in options else None
    # A shell that asks for completions gives no terminal.
    if plain and sys.stdin.isatty() and sys.stdout.isatty():
        from triage.cli.opening import open_snapshot
        from triage.workspace import Workspace

        try:
            open_snapshot(Workspace.find(folder), options.get("--snapshot"))
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
    else:
        from triage.cli.root import app

        app()
