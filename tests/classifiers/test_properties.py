import json
import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from classifiers import classify, current_id, witness
from runner.results import STAGES, Result
from tests.classifiers.golden import GOLDEN
from tests.support import failing, legalize_error

# The runner's own reports are never wrapped, and a wrapper around nothing is another log.
TOOL_OUTPUT = [
    golden.result
    for golden in GOLDEN.values()
    if golden.result.evidence
    and golden.result.stage != "setup"
    and golden.name not in ("harness", "cannot-start")
]


def each_line(form):
    return lambda log: "\n".join(form.format(line) for line in log.split("\n"))


WRAPPERS = {
    "github": each_line("2026-03-11T04:24:12.3234302Z {}"),
    "gh": each_line("test (linux)\tRun models\t2026-03-11T04:24:12.3234302Z {}"),
    "jenkins": each_line("[2026-03-11T04:24:12.323Z] {}"),
    "gitlab": each_line("2026-03-11T04:24:12.323430Z 01E {}"),
    "teamcity": each_line("[04:24:12]W:\t [Step 2/3] {}"),
    "glog": each_line("E0311 04:24:12.323430  4121 harness.py:88] {}"),
    "basic logging": each_line("ERROR:nightly:{}"),
    "stream": each_line("[stderr] {}"),
    "docker": each_line("#14 52.31 {}"),
    "ctest": each_line("187: {}"),
    "lit": each_line("# | {}"),
    "compose": each_line("job-1  | {}"),
    "syslog": each_line("Dec  3 04:05:06 runner nightly[22]: {}"),
    "logging": each_line("2026-06-01 02:00:01,123 - nightly - INFO - {}"),
    "pytest": each_line("E   {}"),
    "nested pytest": each_line("E           {}"),
    "colour": each_line("\x1b[1m{}\x1b[0m"),
    "crlf": each_line("{}\r"),
    "severity colour": lambda log: log.replace("error: ", "\x1b[0;1;31merror: \x1b[0m"),
    "bom": lambda log: "\ufeff" + log,
    "warning": lambda log: (
        "a.mlir:1:1: warning: failed to fold, error: none\n  %0 = x\n  ^\n" + log
    ),
    "python": lambda log: (
        'Traceback (most recent call last):\n  File "t.py", line 1, in <module>\n    go()\n'
        "iree.compiler.tools.binaries.CompilerToolError: Error invoking IREE compiler tool "
        f"iree-compile\nDiagnostics:\n{log}"
    ),
}
MESSAGES = (
    "'tensor.pad' op specified type '{type}' does not match the inferred type '{type}'",
    "'linalg.generic' op expected operand rank ({n}) to match the result rank of indexing_map #{n}",
    "'flow.dispatch' op refers to an undefined entry point: @{name}::@{name}",
    "use of value '%{name}' expects different type than prior uses: '{type}' vs '{type}'",
    "cannot tile dispatch main$async_dispatch_{n}_matmul_{n}x{n}_f32 with sizes [{n}, {n}]",
    "could not read weights from {path}/{name}.irpa at offset 0x{n}",
    "'scf.for' op types ({type}, {type}) don't match ({type})",
    'global "{name}" of {n} bytes has shape {n}x{n}x?x{n}',
    "'func.call' op '{name}' does not reference a valid function",
)
TYPES = st.sampled_from(
    [
        "f32",
        "ui8",
        "f8E4M3FNUZ",
        "tensor<?x4xbf16>",
        "vector<[4]x8xi1>",
        "complex<f32>",
        "!torch.vtensor<[1,?],si64>",
        "!torch.list<vtensor<[],f16>>",
        "memref<4xf32, affine_map<(d0) -> (d0)>, #hal.descriptor_type<storage_buffer>>",
    ]
)
PATHS = st.sampled_from(["/a", "out/x.y", "C:\\ci\\run-3", "/mnt/ci work/iree", "../../é", "~/m"])
PARTS = {
    "type": TYPES,
    "path": PATHS,
    "n": st.integers(0, 10**9).map(str),
    "name": st.from_regex(r"[a-z][a-zA-Z0-9_]{0,12}", fullmatch=True),
}
OPS = st.from_regex(r"[A-Z][A-Za-z0-9]{1,14}", fullmatch=True)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_wrappers_never_change_a_signature(wrapper):
    for result in TOOL_OUTPUT:
        wrapped = replace(result, evidence=WRAPPERS[wrapper](result.evidence))
        assert classify(wrapped).id == classify(result).id, result.case


@pytest.mark.parametrize("name", ["crash-debug-build", "key-error", "legalize-onnx-expm1"])
def test_a_prefix_of_no_known_form_is_seen_through(name):
    result = GOLDEN[name].result
    lines = (f"<node {n}> t={n * 7} :: {x}" for n, x in enumerate(result.evidence.split("\n")))
    assert classify(replace(result, evidence="\n".join(lines))).id == classify(result).id


@pytest.mark.parametrize("quote", [repr, json.dumps])
def test_output_captured_in_a_string_is_read_and_keeps_its_line(quote):
    result = GOLDEN["crash-debug-build"].result
    signature = classify(replace(result, evidence=f"start\nstderr={quote(result.evidence)}\nend"))
    assert (signature.id, signature.line) == (classify(result).id, 1)


@given(PATHS, st.integers(1, 10**6))
def test_positions_addresses_and_ssa_names_never_change_a_signature(folder, number):
    for result in TOOL_OUTPUT[number % 4 :: 4]:
        log = re.sub(
            r"(?m)^[\w/.]+\.mlir:\d+", lambda _: f"{folder}/n.mlir:{number}", result.evidence
        )
        log = re.sub(r"%\w+", f"%v{number}", log)
        log = re.sub(r"0x0000[0-9a-f]{12}", f"0x{number:016x}", log)
        log = re.sub(r"\$_\d+", f"$_{number}", log)
        assert classify(replace(result, evidence=log)).id == classify(result).id, result.case


@given(st.sampled_from(MESSAGES), st.data())
def test_the_variable_parts_of_an_unknown_message_never_change_its_signature(form, data):
    def variant():
        message = re.sub(r"\{(\w+)\}", lambda part: data.draw(PARTS[part[1]]), form)
        return classify(failing("a", f"m.mlir:1:1: error: {message}")).title

    assert variant() == variant()


def test_unknown_messages_stay_apart():
    values = {"type": "f32", "path": "/a", "n": "1", "name": "x"}
    logs = [f"m.mlir:1:1: error: {form.format(**values)}" for form in MESSAGES]
    assert len({classify(failing("a", log)).id for log in logs}) == len(MESSAGES)


@given(st.lists(OPS, min_size=2, max_size=2, unique=True))
def test_changing_the_op_always_changes_a_signature(ops):
    for form in (
        legalize_error,
        "m.mlir:1:1: error: failed to legalize operation 'torch.aten.{}'".format,
        "m.mlir:1:1: error: 'acme.{}' op requires one operand".format,
        "m.mlir:1:1: error: no lowering for 'linalg.{}'".format,
        "OpError: Exporting the operator 'aten::{}' is not supported".format,
        "m.mlir:1:1: error: illegal operations still remain:\n\ttosa.{} (count: 1)".format,
        'm:1:1: error: found an op\nm:1:1: note: see current operation: "torch.{}"()'.format,
        "RuntimeError: Unsupported nodes: {{'call': ['aten.{}.default']}}".format,
        "lld: error: undefined symbol: {}".format,
        "[ONNXRuntimeError] : 1 : FAIL : while running {} node. Status Message: bad axis".format,
    ):
        assert len({classify(failing("a", form(op))).id for op in ops}) == 2


FRAGMENTS = st.sampled_from([line for one in TOOL_OUTPUT for line in one.evidence.split("\n")])
BROKEN_LINES = st.builds(lambda line, cut: line[:cut], FRAGMENTS, st.integers(0, 300))


@given(
    st.lists(BROKEN_LINES | st.text(max_size=40), max_size=12).map("\n".join),
    st.sampled_from([*STAGES, None]),
    st.sampled_from([None, 0, 1, -11, 139, -(2**31), 2**32]),
)
def test_any_evidence_gets_a_signature_that_can_be_followed(log, stage, exit_code):
    result = Result("a", "fail", stage, exit_code=exit_code, evidence=log)
    signature = classify(result)
    assert signature.title and not re.search(r"[\x00-\x08\x0a-\x1f]", signature.title)
    assert current_id("an-older-id", witness(result)) == signature.id


@pytest.mark.parametrize(
    "filler", ["'", "<", "(", "a", " ", "1,", "a.", "/a ", "::", "\ud800", "error: "]
)
def test_repetitive_input_does_not_hang(filler):
    start = time.process_time()
    for opening in ("", "m:1:1: error: ", "#0 0x10 ", "a.h:1: Assertion `", "XError: ", "loc("):
        assert classify(failing("a", opening + filler * 200_000)).title
    assert time.process_time() - start < 30  # A guard against runaway patterns, not a target.


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("unable to compute {}", ("maxpool2d", "sumpool2d")),
        ("value `{}` should be constant", ("int_min", "int_max")),
        ("expected '{}' to have no users", ("AtenAppendTOp", "AtenCopyOp")),
        ("requires attribute '{}'", ("strides", "dilations")),
        ("expected '{}'", (")", "{")),
        ("size must be {} 0", (">", ">=")),
        ("name '{}' is not defined", ("tokens", "inputs")),
        ("cannot call <function {} at 0x7f10>", ("sym_float", "sym_max")),
        ("range [0, 4) {}", ("is not mapped", "overlaps another")),
        ("no register is left ({} bank overflow)", ("ref", "int")),
        ("Input {} is invalid", ("rank", "type")),
    ],
)
def test_the_tools_own_vocabulary_is_not_masked(form, names):
    logs = [f"m.mlir:1:1: error: {form.format(name)}" for name in names]
    assert len({classify(failing("a", log)).id for log in logs}) == 2
