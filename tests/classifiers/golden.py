"""The golden logs: one failure a file, below a header that says what to expect."""

from pathlib import Path
from typing import NamedTuple

from runner.results import Result

FOLDER = Path(__file__).with_name("logs")


class Golden(NamedTuple):
    name: str
    expected: dict
    result: Result


def read(path):
    header, _, log = path.read_text(encoding="utf-8").partition("\n\n")
    expected = dict(line.split(": ", 1) for line in header.splitlines())
    exit_code = int(expected["exit code"])
    result = Result(path.stem, "fail", expected["stage"], exit_code=exit_code, evidence=log)
    return Golden(path.stem, expected, result)


GOLDEN = {path.stem: read(path) for path in sorted(FOLDER.glob("*.txt"))}
