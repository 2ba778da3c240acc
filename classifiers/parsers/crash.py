"""Assertions, fatal errors, sanitizer reports and stack dumps."""

import re

from classifiers.finding import Finding
from classifiers.log import Log
from classifiers.masking import mask, shorten
from classifiers.parsers import mlir, status
from classifiers.parsers.frames import DISPATCH, Frame, culprit, frames
from classifiers.parsers.process import signal_name
from classifiers.rules import rules
from runner.results import Result

_ASSERTIONS = (
    re.compile(r"(?P<file>[\w.+-]+):\d+: (?P<scope>.*?): Assertion [`'‘](?P<test>.*)['’] failed"),
    re.compile(
        r"Assertion failed: \((?P<test>.*)\), function (?P<scope>.*), file (?P<file>.*), line \d"
    ),
    re.compile(r"Assertion failed: (?P<test>.*), file (?P<file>.*), line \d(?P<scope>)"),
    re.compile(r"Assertion [`'‘](?P<test>.*)['’] failed(?P<file>)(?P<scope>)"),
)
# The preprocessor leaves a space where the source was wrapped, which reformatting changes.
_LINE_BREAK = re.compile(r"(?<=\() | (?=\))|(?<=[\w)]) (?=\.\w|->)")
_EXPLANATION = re.compile(r'(?:&& *\(?|^!)"(.+)"')
_CAST = re.compile(r"cast<Ty>\(\)|^isa<[TU]>\(|dyn_cast on a non-existent")
_CAST_TARGET = re.compile(
    r"\b(?:To|[TU]) = ([^;,\]]+)|\bllvm::(?:dyn_)?cast(?:_if_present)?<([^,>]+)"
)
_FATAL = re.compile(r"LLVM ERROR: *(.+)")
_UNREACHABLE = re.compile(r"UNREACHABLE executed(?: at (.*?):\d+)?")
_UNCAUGHT = re.compile(
    r"terminate called after throwing an instance of '(.+)'"
    r"|terminating (?:with|due to) uncaught exception of type (\S+?):? (.*)"
)
_SANITIZER = re.compile(
    r"(?:ERROR|WARNING): (\w+Sanitizer): (?:attempting )?(detected memory leaks|data race|[\w-]+)"
)
_UNDEFINED = re.compile(r"([\w.+-]+\.(?:c|cc|cpp|h|inc)):\d+:\d+: runtime error: (.+)")
_NUMBERED = re.compile(r"#?\d+ ")
_DUMP_MARKERS: tuple[str, ...] = (
    "Stack dump",
    "PrintStackTrace",
    "crash backtrace",
    "Exception Code:",
    "#0 ",
)
_DUMP_MARKERS += ("frame #0:", " Crashed:")  # lldb, and macOS's crash reports.


def parse(log: Log, result: Result) -> Finding | None:
    """A crash, unless it says little and an error came first: then that error says more."""
    finding = _sanitizer(log) or _assertion(log) or _fatal_error(log) or _stack_dump(log, result)
    if finding is None:
        return None
    generic = rules().generic_assertions.fullmatch(finding.facets.get("file", ""))
    if (finding.weak or generic) and _error_above(log, result, finding.lines[0]):
        return None
    return finding


def _error_above(log: Log, result: Result, at: int) -> bool:
    """A diagnostic, or a status: constant evaluation prints the runtime's and then aborts."""
    error = mlir.parse(log, result) or status.parse(log, result)
    return error is not None and error.lines[0] < at


def _sanitizer(log: Log) -> Finding | None:
    for at, report in log.matches(_SANITIZER, "Sanitizer: "):
        finding = Finding("crash", log.line(at), (at,), why="A sanitizer's report and its frame")
        return _with_frame(finding, f"{report[1]}: {report[2]}", culprit(log, at))
    for at, report in log.matches(_UNDEFINED, "runtime error: "):
        prefix = f"undefined behaviour in {report[1]}: "
        return Finding("crash", report[2], (at,), prefix=prefix, why="A sanitizer's report")
    return None


def _assertion(log: Log) -> Finding | None:
    for at in log.having("Assertion "):
        for form in _ASSERTIONS:
            if found := form.search(log.lines[at]):
                return _read_assertion(log, at, found)
    return None


def _read_assertion(log: Log, at: int, found: re.Match[str]) -> Finding:
    file, test = _base_name(found["file"]), _LINE_BREAK.sub("", found["test"])
    explanation = _EXPLANATION.search(test)
    finding = Finding("assertion", f"Assertion `{test}' failed", (at,), why="A failed assertion")
    if file:
        finding.facets["file"] = file
    if explanation:
        title = "assertion failed: " + explanation[1].replace('" "', "").rstrip("!. ")
    else:
        title = f"assertion failed in {file}: {test}" if file else f"assertion failed: {test}"
    if _CAST.search(test) and (target := _cast_target(log, at, found["scope"])):
        what = "cast of null" if "non-existent" in test else "invalid cast"
        finding.title = f"assertion failed: {what} to {target[1]}"
        finding.lines = (at, target[0])
        finding.why = "A generic assertion, told apart by the type that it casts to"
    elif rules().generic_assertions.fullmatch(file):
        finding.why = "A generic assertion, told apart by the frame that reached it"
        _with_frame(finding, title, culprit(log, at))
    else:
        finding.title = shorten(title)
    return finding


def _cast_target(log: Log, at: int, scope: str) -> tuple[int, str] | None:
    """Only GCC and Clang on Linux print the type in the assertion; elsewhere a frame has it."""
    places = [(at, scope), *((frame.at, log.lines[frame.at]) for frame in frames(log, at))]
    for place, text in places[:14]:
        if target := _CAST_TARGET.search(text):
            name = re.sub(r"\b(?:\w+::|class |struct |const )", "", target[1] or target[2]).strip()
            return place, name + ">" * (name.count("<") - name.count(">"))
    return None


def _fatal_error(log: Log) -> Finding | None:
    for at, fatal in log.matches(_FATAL, "LLVM ERROR"):
        # No prefix: LLVM prints the same message after `error:` where a handler is installed.
        return _fatal(log, fatal[1], (at,), "")
    for at, unreachable in log.matches(_UNREACHABLE, "UNREACHABLE executed"):
        said = log.line(at - 1)
        if said and not said.startswith(("^", "%")) and not re.search(r":\d+: |^EXEC", said):
            return _fatal(log, said, (at - 1, at), "unreachable: ")
        title = f"unreachable code in {_base_name(unreachable[1] or 'the compiler')}"
        return Finding("crash", log.line(at), (at,), title, why="A fatal error with no message")
    for at, uncaught in log.matches(_UNCAUGHT, "terminat"):
        what = log.line(at + 1).partition("what():")[2].strip() or uncaught[3] or ""
        return _fatal(log, f"{uncaught[1] or uncaught[2]}: {what}", (at, at + 1), "uncaught ")
    return None


def _fatal(log: Log, message: str, lines: tuple[int, ...], prefix: str) -> Finding:
    finding = Finding("fatal", message, lines, prefix=prefix, why="The message of a fatal error")
    finding.ir = message
    if frame := culprit(log, lines[0]):
        finding.facets["frame"] = frame.function
    finding.weak = not mask(message)
    return finding


def _stack_dump(log: Log, result: Result) -> Finding | None:
    marked = set(log.having(*_DUMP_MARKERS)) - _traces_of_diagnostics(log)
    start = next((at for at in sorted(marked) if _starts_dump(log, at)), None)
    if start is None:
        return None
    frame = culprit(log, start)
    if frame is None:
        how = signal_name(log, result)
        title = f"crash without usable symbols in {result.stage}" + (f" ({how})" if how else "")
        why = "The stack dump names no function that can be trusted"
        return Finding("crash", log.line(start), (start,), title, weak=True, why=why)
    why = "The innermost frame that is not signal handling, a library or a generic driver"
    finding = Finding("crash", log.line(frame.at), (frame.at, start), why=why)
    return _with_frame(finding, "crash", frame)


def _traces_of_diagnostics(log: Log) -> set[int]:
    """The lines of stacks that --mlir-print-stacktrace-on-diagnostic adds. They are no crash."""
    lines = set()
    for note in log.having("diagnostic emitted with trace"):
        at = note + 1
        if log.line(at).startswith("Stack dump without symbol names"):
            lines.add(at)
            at += 1
        while _NUMBERED.match(log.line(at)):
            lines.add(at)
            at += 1
    return lines


def _starts_dump(log: Log, at: int) -> bool:
    """`#0` also numbers operands, so it only counts on a frame."""
    return "#0 " not in log.lines[at] or log.line(at).lstrip("* ").startswith(("#0 ", "frame #0"))


def _with_frame(finding: Finding, what: str, frame: Frame | None) -> Finding:
    if frame is None:
        finding.title, finding.weak = shorten(what), True
        return finding
    finding.title = f"{shorten(what)} in {frame.name}"
    finding.facets["frame"] = frame.function
    finding.lines += (frame.at,)
    generic = rules().generic_frames.match(frame.function)
    finding.weak = bool(generic or rules().shared_frames.fullmatch(frame.name))
    if frame.function == DISPATCH:
        finding.layer, finding.weak = "iree-compiler", True
    return finding


def _base_name(path: str) -> str:
    return re.split(r"[/\\]", path)[-1]
