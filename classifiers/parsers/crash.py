"""Assertions, fatal errors, sanitizer reports and stack dumps."""

import re

from classifiers.finding import Finding
from classifiers.log import Log
from classifiers.masking import mask, shorten
from classifiers.parsers import mlir, status
from classifiers.parsers.frames import DISPATCH, Frame, aborted, culprit, frames, is_frame
from classifiers.parsers.process import signal_name
from classifiers.rules import rules
from runner.results import Result

_ASSERTIONS = (
    re.compile(r"(?P<file>[\w.+-]+):\d+: (?P<scope>.*?): Assertion [`'‘](?P<test>.*)['’] failed"),
    re.compile(
        r"Assertion failed: \((?P<test>.*)\), function (?P<scope>.*), file (?P<file>.*), line \d"
    ),
    re.compile(r"Assertion failed: (?P<test>.*), file (?P<file>.*), line \d(?P<scope>)"),
    re.compile(
        r"(?P<file>[\w.]+)\(\d+\) : Assertion failed: (?P<test>.*)(?P<scope>)"
    ),  # MSVC's STL.
    re.compile(r"Assertion [`'‘](?P<test>.*)['’] failed(?P<file>)(?P<scope>)"),
)
# The preprocessor leaves a space where the source was wrapped, which reformatting changes.
_LINE_BREAK = re.compile(r"(?<=\() | (?=\))|(?<=[\w)]) (?=\.\w|->)")
_EXPLANATION = re.compile(r'(?:&& *\(?|^!)"(.+)"')
_CAST = re.compile(r"cast<Ty>\(\)|^isa<[TU]>\(|dyn_cast on a non-existent")
# Building any invalid type or attribute fails one assertion, as any invalid cast does.
_BUILT = re.compile(r"\bConcreteT = (?:\w+::)*(\w+)")
_CAST_TARGET = re.compile(
    r"\b(?:To|[TU]) = ([^;,\]]+)|\bllvm::(?:dyn_)?cast(?:_if_present)?<([^,>]+)"
)
_ELEMENT = re.compile(r"\b(?:T|_Tp) = ([^;,\]]+)")
_FATAL = re.compile(r"LLVM ERROR: *(.+)")
_UNREACHABLE = re.compile(r"UNREACHABLE executed(?: at (.*?):\d+)?")
_NO_MESSAGE = re.compile(r"^\^|:\d+: |:$|iree-compile|torch-mlir-opt")  # Someone else's line.
_UNCAUGHT = re.compile(
    r"terminate called after throwing an instance of '(.+)'"
    r"|terminating (?:with|due to) uncaught exception of type (\S+?):? (.*)"
)
_SANITIZER = re.compile(
    r"(?:ERROR|WARNING): (\w+Sanitizer): (?:attempting )?(detected memory leaks|data race|[\w-]+)"
)
_UNDEFINED = re.compile(r"([\w.+-]+\.(?:c|cc|cpp|h|inc)):\d+:\d+: runtime error: (.+)")
_PASS = re.compile(
    r"""Running pass ['"]([\w >-]{1,80})"""
    r"""|Pipeline failed while executing \[?`(?:[\w:() ]+::)?(\w+)`"""
)
_NUMBERED = re.compile(r"#?\d+ ")
_DUMP_MARKERS = (
    *("Stack dump", "PrintStackTrace", "crash backtrace", "Exception Code:", "#0 "),
    *("frame #0:", " Crashed:"),  # lldb, and macOS's crash reports.
    *(".exe!", ".dll!", ".pyd!"),  # Visual Studio.
)


def parse(log: Log, result: Result) -> Finding | None:
    """A crash, unless it says little and an error came first: then that error says more."""
    finding = _sanitizer(log) or _assertion(log) or _fatal_error(log) or _stack_dump(log, result)
    if finding is None:
        return None
    generic = rules().generic_assertions.fullmatch(finding.facets.get("file", ""))
    says_little = finding.weak or generic
    if not (says_little or finding.kind == "crash") or not _error_above(log, result, finding):
        return finding
    return None if says_little or aborted(log, min(finding.lines)) else finding


def _error_above(log: Log, result: Result, crash: Finding) -> bool:
    """A diagnostic, or a status: constant evaluation prints the runtime's and then aborts."""
    error = mlir.parse(log, result) or status.parse(log, result)
    return error is not None and error.lines[0] < crash.lines[0]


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
    said = explanation[1].replace('" "', "").rstrip("!. ") if explanation else test
    # A sentence is the same wherever the code moves. A condition or a word or two needs its file.
    alone = not file or (explanation and said.count(" ") >= 2)
    title = f"assertion failed: {said}" if alone else f"assertion failed in {file}: {said}"
    if _CAST.search(test) and (target := _cast_target(log, at, found["scope"])):
        what = "cast of null" if "non-existent" in test else "invalid cast"
        finding.title = f"assertion failed: {what} to {target[1]}"
        finding.lines = (at, target[0])
        finding.why = "A generic assertion, told apart by the type that it casts to"
    elif "ConcreteT::verify" in test and (built := _BUILT.search(found["scope"])):
        finding.title = f"assertion failed: invalid {built[1]} built"
        finding.why = "A generic assertion, told apart by the type that it builds"
    elif rules().generic_assertions.fullmatch(file):
        finding.why = "A generic assertion, told apart by the frame that reached it"
        frame = culprit(log, at)
        if frame is None and (element := _ELEMENT.search(found["scope"])):
            title += f", on {_type_name(element[1])}"
            finding.why = "A generic assertion with no stack, told apart by the type that it holds"
        _with_frame(finding, title, frame)
    else:
        finding.title = shorten(title)
    return finding


def _cast_target(log: Log, at: int, scope: str) -> tuple[int, str] | None:
    """Only GCC and Clang on Linux print the type in the assertion; elsewhere a frame has it."""
    places = [(at, scope), *((frame.at, log.lines[frame.at]) for frame in frames(log, at))]
    for place, text in places[:14]:
        if target := _CAST_TARGET.search(text):
            return place, _type_name(target[1] or target[2])
    return None


def _type_name(printed: str) -> str:
    """The same from every C++ compiler."""
    name = re.sub(
        r"\b(?:\w+::|class |struct |const )|(?<=long) int\b| (?=[*>])|&", "", printed
    ).strip()
    return name + ">" * (name.count("<") - name.count(">"))


def _fatal_error(log: Log) -> Finding | None:
    for at, fatal in log.matches(_FATAL, "LLVM ERROR"):
        # No prefix: LLVM prints the same message after `error:` where a handler is installed.
        return _fatal(log, fatal[1], (at,), "")
    for at, unreachable in log.matches(_UNREACHABLE, "UNREACHABLE executed"):
        said = log.line(at - 1)
        if said and not (_NO_MESSAGE.search(said) or rules().chatter.search(said)):
            return _fatal(log, said, (at - 1, at), "unreachable: ")
        title = f"unreachable code in {_base_name(unreachable[1] or 'the compiler')}"
        return Finding("crash", log.line(at), (at,), title, why="A fatal error with no message")
    for at, uncaught in log.matches(_UNCAUGHT, "terminat"):
        if "onnxruntime::" in uncaught[0] or "Ort::" in uncaught[0]:
            break  # The message is ONNX Runtime's usual one.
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
        # LLVM lists its passes outermost first.
        for at, running in reversed(list(log.matches(_PASS, "Running pass", "while executing"))):
            title = f"crash in pass {running[1] or running[2]}"
            why = "The stack names no function that can be trusted, but the pass is known"
            return Finding("crash", log.line(at), (at, start), title, weak=True, why=why)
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
    """`#0` also numbers operands, and `module!` is in DirectML's errors: both need a frame."""
    line = log.lines[at]
    return not ("#0 " in line or "!" in line) or "backtrace" in line or is_frame(line)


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
