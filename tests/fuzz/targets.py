"""The parsers that are fuzzed, each with seeds from the tests. A refusal is a right answer."""

import ast
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from runner.arguments import format_command, parse_command
from runner.errors import InputError, TriageError
from runner.module_facts import read_module_facts
from runner.results import STAGES, Result
from runner.sources.given_ir import FLAG_FILE
from runner.sources.name_lists import picked_suite, read_name_list
from runner.sources.suite import read_suite
from runner.stages.crash_site import frames_in, last_dispatch
from runner.tasks import prepare_ir
from runner.tasks.ir_facts import describe_ir
from runner.timing import read_inference_time
from tests.importers import harnesses
from tests.support import ROOT
from triage import issue_map
from triage.adoption.reading import read_rows
from triage.adoption.today import Today
from triage.buckets import classify_all, regroup
from triage.buckets.error_excerpt import error_excerpt
from triage.buckets.query import Selector, parse_query
from triage.github import region
from triage.github.errors import RegionError
from triage.github.revising import DraftText
from triage.github.state import TrackerState
from triage.github.threads import closed_by_words
from triage.history.figures.limits import parse_limits
from triage.importers import ImportOptions, import_paths
from triage.importers.log_text import evidence_of
from triage.investigate.reduce.ir.generic_form import UnreadableIrError, parse_generic
from triage.issue_map import edits
from triage.issue_map.muting import parse_until
from triage.text import markdown
from triage.tui.mlir import highlighted, position_in
from triage.workspace import Workspace

REFUSALS = (InputError, TriageError, RegionError, UnreadableIrError)
TESTS = ROOT / "tests"


class Target(NamedTuple):
    parse: Callable[[str], object]
    seeds: Callable[[], list[str]]

    def run(self, text):
        with suppress(*REFUSALS):
            self.parse(text)


def files(*globs):
    return [file.read_text() for glob in globs for file in sorted(ROOT.glob(glob))]


def strings(glob, pattern):
    """The string literals in some tests that hold `pattern`."""
    nodes = (node for source in files(f"tests/{glob}") for node in ast.walk(ast.parse(source)))
    texts = (node.value for node in nodes if isinstance(node, ast.Constant))
    return sorted({text for text in texts if isinstance(text, str) and re.search(pattern, text)})


@cache
def _scratch():
    return Path(tempfile.mkdtemp())


def _saved(contents):
    """A folder that holds only these files."""
    shutil.rmtree(folder := _scratch() / "given", ignore_errors=True)
    return harnesses.write(folder, contents)


@cache
def _today():
    shutil.copytree(ROOT / "snapshots/sample", _scratch() / "night/snapshots/sample")
    return Today.open(Workspace(_scratch() / "night"))


@cache
def _failures():
    return classify_all(_today().night.runs[0].snapshot.results.values())


def log(text):
    """In the form of a golden log, whose header has the stage and the exit code."""
    header, _, body = text.partition("\n\n")
    stage = next((stage for stage in STAGES if f"stage: {stage}" in header), "compile")
    code = re.search(r"exit code: (-?\d{1,10})", header, re.ASCII)
    for evidence in dict.fromkeys((body, evidence_of(body))):
        result = Result("a", "fail", stage, exit_code=code and int(code[1]), evidence=evidence)
        [failure] = classify_all([result])
        for line in error_excerpt(failure, 3, 3).lines:
            highlighted(line.text), position_in(line.text), markdown.prose(line.text)


def _imported(contents, path=""):
    folder = _saved({f"in/{name}": text for name, text in contents.items()})
    with patch("os.fsync"):
        import_paths(Workspace(folder), [folder / "in" / path], ImportOptions())


def imported_file(text):
    _imported({"given.txt": text}, "given.txt")


def run_folder(text):
    """A case of each harness, with the text in every file that is parsed."""
    logs = [*harnesses.alt_failure("a", "compilation", ""), "b/inference_comparison.log"]
    logs = [f"alt/{name}" for name in logs]
    names = ("commands", "model-run", "iree-compile", "failedinference")
    _imported(dict.fromkeys([*logs, *(f"old/onnx/ops/a/{name}.log" for name in names)], text))


def _reports():
    statuses = {"resnet": "PASS", "vgg": "compilation", "gpt": "Numerics"}
    failed = harnesses.invoking("iree-compile", harnesses.EXPAND)
    from tests.importers.test_nights import ERRORS

    return [
        ERRORS,
        harnesses.alt_markdown(statuses),
        harnesses.alt_json(statuses),
        harnesses.status_table({"onnx/models/a": "passed passed failed notrun notrun"}),
        harnesses.pytest_log(harnesses.pytest_test("test_pad", "failed", failed)),
        '{"config_name": "cpu", "expected_compile_failures": ["onnx/node/generated/test_a"],\n'
        '// Slow.\n"skip_run_tests": ["test_b"], "tests_and_expected_outcomes": {"c": "pass"}}',
        'Test,Exit Status,Notes\nvgg,compilation,"a\nb"\n',
        "<table><tr><th>Test</th><th>Exit Status</th></tr><tr><td>a</td><td>PASS</td></tr></table>",
    ]


def _folder_logs():
    failure = harnesses.alt_failure("a", "compilation", harnesses.EXPAND)
    return [*failure.values(), *harnesses.alt_comparison("b", 1, "1.0, 3.5").values()]


def tracker(text):
    for row in _today().review(read_rows(text, "acme/compiler")).rows:
        row.as_json()


def suite(text):
    read_suite(_saved({"suite.toml": text}) / "suite.toml")


def name_list(text):
    path = _saved({"list.txt": text}) / "list.txt"
    picked_suite(path)
    read_name_list(path, {"resnet", "zoo/bert"})


def map_file(text):
    buckets = regroup(_failures(), issue_map.parse(text))
    edits.set_owners(buckets[0], ["ada"]).preview(Workspace(_saved({"issue_map.toml": text})))


def markers(text):
    region.without_markers(text), region.is_tracker(text), region.was_filed_as(text, "a")
    found = region.Region.find(text)
    filled = region.Region.find(found.filled(found.text, found.state or TrackerState()))
    assert filled.after == found.after


def mlir(text):
    describe_ir(text)


def run_flags(text):
    [double] = _one_function()
    folder = _saved({"model.mlir": double, FLAG_FILE: text})
    with patch.object(prepare_ir, "_LARGEST_WRITTEN_OUT", 2**16):
        prepare_ir.prepare_ir(folder / "model.mlir", folder / "case", None)


@cache
def _one_function():
    return strings("runner/test_mlir_cases.py", r"RUN: not.an_op")


GENERIC = """\
#map = affine_map<(d0) -> (d0)>
"builtin.module"() ({
  "func.func"() <{function_type = (i32) -> i32, sym_name = "f"}> ({
  ^bb0(%arg0: i32):
    %0:2 = "arith.addui_extended"(%arg0, %arg0) : (i32, i32) -> (i32, i1)
    "func.return"(%0#0) : (i32) -> ()
  }) : () -> ()
}) : () -> ()

{-#
  dialect_resources: {
    builtin: {
      weights: "0x04000000"
    }
  }
#-}
"""


def typed_filter(text):
    selector = Selector(regroup(_failures(), issue_map.IssueMap()), typing=True)
    selector.select(parse_query(text))
    selector.completions(text)


def command(text):
    format_command(parse_command(text))


def tool_figures(text):
    read_module_facts(1, text.encode()), read_inference_time(text.encode())


FIGURES = [
    '{"stream-aggregate": {"execution": {"dispatch-count": 2, "transient-memory-size": 496}}}',
    '{"benchmarks": [{"run_type": "iteration", "real_time": 8.8e-03, "time_unit": "ms"}]}',
]

TARGETS = {
    "slowdown-limits": Target(lambda text: parse_limits([text]), lambda: ["all,size=2.5%"]),
    "tool-figures": Target(tool_figures, lambda: FIGURES),
    "log": Target(log, lambda: files("tests/classifiers/logs/*.txt")),
    "crash-site": Target(
        lambda text: (last_dispatch(text), frames_in(text, "SIGSEGV")),
        lambda: ["=== a::b inputs ===\nreceived signal SIGSEGV, x\n#0  0x1f in main ()\n"],
    ),
    "draft": Target(DraftText.parse, lambda: ['A title\nLabels: a, "b, c"\n\nThe text.\n']),
    "pull-request": Target(
        lambda text: closed_by_words(text, "a/b"), lambda: ["Fixes #1, closes: c/d#2."]
    ),
    "report": Target(imported_file, _reports),
    "test-log": Target(
        imported_file, lambda: files("tests/importers/logs/*.log", "tests/importers/logs/*.xml")
    ),
    "run-folder": Target(run_folder, _folder_logs),
    "tracker": Target(tracker, lambda: strings("adoption/*.py", r"(?s)\n.*[#@|\t]")),
    "suite": Target(
        suite,
        lambda: [
            *files("tests/stored/v1/suite.toml", "examples/*.toml"),
            *strings("runner/*.py", r"\[\[case\]\]"),
        ],
    ),
    "name-list": Target(name_list, lambda: ["resnet  # Slow.\n'zoo\\Bert\\model.onnx',\n"]),
    "map": Target(
        map_file,
        lambda: [
            *files("tests/stored/v1/issue_map.toml"),
            *strings("*/*.py", r"\[\[(?:bucket|tracker|route|accepted)\]\]\n\w+ = "),
        ],
    ),
    "markers": Target(markers, lambda: files("tests/stored/v1/issues/*.md")),
    "mlir": Target(mlir, lambda: strings("runner/test_mlir_cases.py", r"func\.func")),
    "generic-mlir": Target(parse_generic, lambda: [GENERIC]),
    "run-flags": Target(
        run_flags,
        lambda: ['--function=double\n--input="2xi32=1 2"\n# Both.\n--expected_output=2xi32=[2,4]'],
    ),
    "filter": Target(typed_filter, lambda: strings("*/*.py", r"^-?(?:stage|op|is|owner|case):\w")),
    "mute-until": Target(
        lambda text: parse_until([text], ()), lambda: ["2999-01-31, 2 weeks growth"]
    ),
    "command": Target(command, lambda: ["cd ${CASE} && a --b='c d' \"e\" '$(printf '\\377')'"]),
}
