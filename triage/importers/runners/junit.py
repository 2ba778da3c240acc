"""JUnit XML, with the tests of pytest, lit and ctest named as those runners print them."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from io import StringIO
from pathlib import Path
from xml.parsers import expat

from triage.importers.runners.session import (
    Reported,
    RunnerSession,
    SpooledOutput,
    expected_failure,
)
from triage.importers.tables import number

_MOST_HELD = 2**20
_FAILURES = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_OUTPUTS = ("system-out", "system-err")
# Tools' colours and crashes put these into reports, though XML forbids them.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*1[bB]|0*27|x?0+);")
_ROOT = re.compile(r"<testsuites?(?=[\s>]|$)")
_PROLOGUE = r"\s*(?:<\?.*?\?>\s*|<!--.*?-->\s*|<!DOCTYPE[^>]*>\s*)*+"


def is_report(text: str) -> bool:
    return re.match(rf"(?s){_PROLOGUE}{_ROOT.pattern}", text) is not None


class JUnitSession(RunnerSession):
    begins = re.compile(rf"\s*(?:<\?xml[^>]*>\s*)?{_ROOT.pattern}")
    markers = ("<testsuite",)
    form = "JUnit XML"
    harness = "junit"

    def __init__(self, folder: Path | None) -> None:
        super().__init__(folder)
        # It is given the root element only, so no entity can be declared or fetched.
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler = self._open
        self._parser.EndElementHandler = self._shut
        self._parser.CharacterDataHandler = self._text
        self._elements: list[str] = []
        self._suite = ""
        self._name = ""
        self._case: Reported | None = None
        self._message = ""
        self._explained = False
        self._begun = self._broken = False
        self._held = StringIO()

    def feed(self, line: str) -> bool:
        if self.finished or self._broken:
            return False
        if not self._begun and (root := _ROOT.search(line)):
            line, self._begun = line[root.start() :], True
        # Older expats read an unfinished tag again for each piece of it that they are given.
        self._held.write(line)
        if ">" not in line and self._held.tell() < _MOST_HELD:
            return True
        text, self._held = self._held.getvalue(), StringIO()
        try:
            self._parser.Parse(_FORBIDDEN.sub("", text))
        except expat.ExpatError as error:
            self._broken = not self.finished
            self.problems += [f"not valid XML: {error}"] * self._broken
        return True

    def close(self) -> None:
        with suppress(expat.ExpatError):  # Expat may be holding the last lines back.
            self._parser.Parse(_FORBIDDEN.sub("", self._held.getvalue()), True)

    def _open(self, element: str, attributes: dict[str, str]) -> None:
        self._elements.append(element)
        if element == "testsuite":
            self._suite = attributes.get("name", "")
            with suppress(ValueError):
                time = datetime.fromisoformat(attributes.get("timestamp", ""))
                self.started = self.started or time.replace(tzinfo=time.tzinfo or UTC)
        elif element == "testcase":
            self._name = self._name_of(attributes)
            seconds = max(number(attributes.get("time", "")), 0.0)
            self._case = Reported(SpooledOutput(self.folder), "pass", "", seconds=seconds)
            if (said := attributes.get("status")) in ("disabled", "notrun", "fail"):
                self._case.status = "fail" if said == "fail" else "skip"
                self._case.reason = "" if said == "fail" else said
        elif self._case and element in (*_FAILURES, "skipped"):
            self._outcome(self._case, element, attributes)
        elif self._case and element in _RETRIES:
            self._case.flaky = element.startswith("flaky")

    def _outcome(self, test: Reported, element: str, attributes: dict[str, str]) -> None:
        message = self._message = attributes.get("message", "")
        self._explained = False
        if element == "skipped" and attributes.get("type") == "pytest.xfail":
            test.status = "skip" if "[NOTRUN]" in message else "fail"
            test.reason = expected_failure(message)
        elif element == "skipped" and message != "Unable to find executable":
            test.status, test.reason = "skip", message or "skipped"
        elif message.startswith("failed on teardown"):
            self.problems.append(f"the teardown of {self._name!r} failed; its result stands")
        else:
            test.status, test.reason = "fail", ""
            test.timed_out = message == "Timeout"
            if element == "skipped" or message.startswith(("failed on setup", "collection fail")):
                test.stage = "setup"

    def _text(self, text: str) -> None:
        if (
            self._case
            and self._elements[-2:-1] == ["testcase"]
            and self._elements[-1] in (*_FAILURES, *_OUTPUTS)
        ):
            self._case.output.write(text)
            self._explained |= bool(text.strip())

    def _shut(self, element: str) -> None:
        self._elements.pop()
        self.finished = not self._elements
        if self._case and element in (*_FAILURES, *_OUTPUTS):
            bare = element in _FAILURES and not self._explained and self._message != "Failed"
            self._case.output.write(f"{self._message}\n" if bare else "\n")
        elif self._case and element == "testcase":
            self._keep(self._case)
            self._case = None

    def _keep(self, test: Reported) -> None:
        test.close()
        if earlier := self.tests.get(self._name):
            if self.harness == "pytest" and earlier.status == "fail" and test.status == "pass":
                return  # It lists a failed test again for a failed teardown.
            test.flaky |= earlier.flaky or {earlier.status, test.status} == {"pass", "fail"}
            self.problems.append(f"{self._name!r} is listed twice; kept the later result")
        self.tests[self._name] = test

    def _name_of(self, attributes: dict[str, str]) -> str:
        group, name = attributes.get("classname", ""), attributes.get("name", "") or "unnamed"
        if self._suite == "pytest":
            self.harness = "pytest"
            return _node_id(group, name)
        if group == name:
            self.harness = "ctest" if "status" in attributes else self.harness
            return name
        suite, _, folder = group.partition(".")
        if suite == self._suite and folder and re.search(r"\.[a-z]{1,5}$", name):
            self.harness, self.usual_stage = "lit", "compile"
            return f"{suite} :: {'' if folder == suite else f'{folder}/'}{name}"
        return ".".join(filter(None, [group or self._suite, name]))


def _node_id(group: str, name: str) -> str:
    """pytest writes `tests/test_a.py::TestB` as `tests.test_a.TestB`."""
    if not group:  # A file that could not be collected.
        return f"{name.replace('.', '/')}.py"
    if op_test := re.fullmatch(r"(.+)\.(\w+\.txt)(?:\.(\w+\.mlir))?", group):
        return "::".join(
            filter(None, [f"{op_test[1].replace('.', '/')}/{op_test[2]}", op_test[3], name])
        )
    parts = group.split(".")
    end = max(
        (at for at, part in enumerate(parts, 1) if not part[:1].isupper()), default=len(parts)
    )
    return "::".join([f"{'/'.join(parts[:end])}.py", *parts[end:], name])
