"""What `make fuzz` has found. Each input is so long that quadratic work would take minutes."""

from pathlib import Path

import pytest

from classifiers import classify
from classifiers.parsers import numerics
from runner.errors import InputError
from runner.ir_text import split_outside_brackets
from runner.machine import parse_size
from runner.sources.suite import read_suite
from runner.tasks.ir_facts import describe_ir, public_functions
from runner.tasks.prepare_ir import _read_value
from tests.fuzz.targets import GENERIC
from tests.support import failing
from triage.adoption import clues, columns, mentions, reading, vocabulary
from triage.adoption import tables as tracker_tables
from triage.github import region
from triage.importers import alt_run, e2eshark_run, printed_values, tables
from triage.importers.runners import junit, lit
from triage.investigate.reduce.ir.generic_form import UnreadableIrError, parse_generic
from triage.issue_map.names import parse_issues

MANY = 100_000


@pytest.mark.parametrize(
    ("find", "start", "piece", "end", "right"),
    [
        (clues._LEGALIZE.search, "", "faila", "x", "failure to legalize Pad"),
        (clues._LEGALIZE.search, "failed to legalize", ".", "", "failed to legalize op 'onnx.Pad'"),
        (tracker_tables._EMPTY.fullmatch, "", "-", "x", "(none)"),
        (printed_values._NUMBER.search, "", "1", "x", "[1.5e-3]"),
        (numerics._VALUE.search, "", "1", "x", "[1.5e-3]"),
        (numerics._BOTH_SIDES[3].search, "", "\n x: \n y: ", "x", "\n x: array(1)\n y: array(2)"),
        (columns._NOT_RUN.fullmatch, "", "-", "x", "- skipped -"),
        (mentions._COUNT.search, "1/", "1", "x", "3/10 models"),
        (mentions._MORE.search, "", ".", "x", "and 3 more."),
        (reading._COMMAND.match, "", "iree-a", "x", "build/iree-compile a.mlir -o a"),
        (vocabulary.quotes_an_error, "", "assertion ", "x", "Assertion `rank` failed"),
        (alt_run._MATCHING.search, "", "matching values", "x", "matching values with (a): 1 of 2"),
        (e2eshark_run._REDIRECTION.search, "", " ", "x", "run  1> inference.log 2>&1"),
        (printed_values._NOT_VALUES.search, "", "a", "x", "1.0, dtype=torch.float16"),
        (lit._RESULT.match, "", "PASS: a :: a", "x", "FAIL: IREE :: a :: b.mlir (1 of 2)"),
        (tables._WRAPPED.fullmatch, "", "`", "x", "``resnet``"),
    ],
)
def test_a_long_run_that_leads_nowhere_is_passed_over(find, start, piece, end, right):
    assert not find(f"{start}{piece * MANY}{end}")
    assert find(right)


def test_a_cell_of_nothing_but_emphasis_is_read():
    assert tables._clean("**[`resnet`](a.md)**") == "resnet"
    assert "resnet" in tables._clean(f"{'**' * MANY}resnet{'**' * MANY}")


def test_names_may_lie_far_apart():
    assert mentions.model_list(f"resnet_50{' ' * MANY}vgg_16") == ["resnet_50", "vgg_16"]


def test_values_are_found_among_blank_lines():
    def title(gap):
        log = f"Not equal to tolerance rtol=1\n{gap} x: array([0., 0.])\n y: array([1., 2.])"
        return classify(failing("a", f"AssertionError: \n{log}", "compare")).title

    assert title(" \n" * 10_000) == title("") == "wrong values: all zeros"


def test_mlir_with_blank_lines_or_an_open_string_is_read():
    assert describe_ir("\n" * MANY + "{\n  %0 = arith.addi %a, %b : i32").ops == ("arith.addi",)
    assert split_outside_brackets('a, "' + '\\"' * MANY, ",")[0] == "a"


def test_a_dimension_without_end_is_left_for_the_compiler_to_refuse():
    text = f"func.func @main(%x: tensor<{'9' * 5000}xf32>) -> tensor<2xf32> {{"
    assert public_functions(text)["main"] == ([None], [("f32", (2,))])


def test_an_op_with_more_results_than_types_is_refused():
    with pytest.raises(UnreadableIrError):
        parse_generic(GENERIC.replace("%0:2", f"%0:{10**15}"))


def test_long_values_that_are_wrong_are_refused():
    with pytest.raises(ValueError, match="is not a tensor"):
        _read_value("1x" * MANY + "!", Path("flags.txt"))
    with pytest.raises(InputError, match="size"):
        parse_size(f"1{' ' * MANY}!")


def test_a_suite_may_have_long_gaps_but_no_endless_number(tmp_path):
    suite = tmp_path / "suite.toml"
    suite.write_text(f'[[case]]\nsource = "a.onnx"\ncompile_flags = ["--a={" " * MANY}b --c"]')
    assert read_suite(suite)
    suite.write_text(f"version = {'9' * 5000}")
    with pytest.raises(InputError, match=r"suite\.toml: not valid TOML"):
        read_suite(suite)


def test_issues_may_lie_far_apart():
    assert list(map(str, parse_issues([f"a/b #1{' ' * 4 * MANY}a/b#2"]))) == ["a/b#1", "a/b#2"]


def test_an_xml_tag_may_take_many_lines():
    session = junit.JUnitSession(None)
    for line in ("<testsuite\n", *(f' a{n}="x"\n' for n in range(MANY)), "></testsuite>\n"):
        session.feed(line)
    session.close()
    assert session.finished and not session.problems


@pytest.mark.parametrize("path", ["x" * 5000, "~nobody-has-this-name/data"], ids=["long", "home"])
def test_a_path_that_cannot_exist_is_refused_with_the_suites_name(tmp_path, path):
    suite = tmp_path / "suite.toml"
    suite.write_text(f'[defaults]\ndata = "{path}"\n[[case]]\nsource = "a.onnx"')
    with pytest.raises(InputError, match=r"suite\.toml.*no such file"):
        read_suite(suite)


def test_a_marker_that_nests_without_end_is_damaged():
    with pytest.raises(region.RegionError, match="damaged"):
        region._decode(f'<!-- triage:state v1 {{"kind":"bucket","x":{"[" * MANY}}} -->')
