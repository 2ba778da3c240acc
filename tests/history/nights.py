"""Nightlies written as one letter a night for each case."""

from msgspec.structs import replace

from runner.results import Result
from tests.support import failing, legalize_error, passing, write_snapshot
from triage.history.index import open_index
from triage.snapshots import list_snapshots

LETTERS = {
    ".": passing(""),
    "E": failing("", legalize_error("Expand")),
    "R": failing("", legalize_error("Resize", 'torch.onnx.mode = "cubic"')),
    "L": failing("", legalize_error("Resize", 'torch.onnx.mode = "linear"')),
    "I": failing("", "error: the importer gave up", "import"),
    "D": failing("", "error: device lost", "run"),
    "d": failing("", "error: device lost", "run", flaky=True),
    ",": passing("", flaky=True),
    "s": Result("", "skip", reason="in the skip list"),
    "c": passing("", passed=("setup", "import", "compile"), reason="no device"),
}
EXPAND = "failed to legalize onnx.Expand"
RESIZE = "failed to legalize onnx.Resize"


def write_night(workspace, night, letters, **info):
    results = [
        replace(LETTERS[letter], case=case) for case, letter in letters.items() if letter != " "
    ]
    details = {"day": night, "tools": {"iree-compiler": f"3.{night}.0"}, **info}
    return write_snapshot(workspace, details.pop("name", f"n{night}"), results, **details)


def write_nights(workspace, steady=5, **stories):
    """`steady` cases always pass, so that a few failures are no mass failure."""
    nights = len(next(iter(stories.values())))
    stories |= {f"steady{number}": "." * nights for number in range(steady)}
    return [
        write_night(workspace, night, {case: story[night] for case, story in stories.items()})
        for night in range(nights)
    ]


def last_diff(workspace):
    return open_index(workspace).diff(*list_snapshots(workspace)[-2:])


def changes(diff):
    return {change.case: change.change for change in diff.cases}
