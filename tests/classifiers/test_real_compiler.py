"""The facts in rules.toml, checked against the installed compiler."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from classifiers import classify, follow_ups
from classifiers.rules import rules
from runner.results import ModelFacts
from tests.support import failing

COMPILE = [
    str(Path(sys.executable).with_name("iree-compile")),
    "-",
    "--compile-to=input",
]
TENSOR = "!torch.vtensor<[3,2,2],f32>"


def compile_op(op, opset, operands="%x", types=TENSOR, result=TENSOR, flags=()):
    module = f"""func.func @main(%x: {TENSOR}, %axes: !torch.vtensor<[1],si64>) -> {result}
        attributes {{torch.onnx_meta.opset_version = {opset} : si64}} {{
      %0 = torch.operator "onnx.{op}"({operands}) : ({types}) -> {result}
      return %0 : {result}
    }}"""
    return subprocess.run([*COMPILE, *flags], input=module, capture_output=True, text=True)


def test_the_follow_up_names_the_op_behind_a_false_lead():
    types, result = f"{TENSOR}, !torch.vtensor<[1],si64>", "!torch.vtensor<[3,1,2],f32>"
    reduce_max = ("ReduceMax", 18, "%x, %axes", types, result)
    first = compile_op(*reduce_max).stderr
    assert classify(failing("a", first)).weak
    (follow_up,) = [one for one in follow_ups() if re.search(one.pattern, first)]
    second = compile_op(*reduce_max, flags=follow_up.flags).stderr
    kept = [line for line in second.splitlines() if re.search(follow_up.keep, line)]
    signature = classify(failing("a", "\n".join([first, follow_up.heading, *kept])))
    assert (signature.title, signature.weak) == ("failed to legalize torch.aten.amax", False)
    assert len(kept) <= 5


@pytest.mark.parametrize("op", ["Erf", "Softmax"])
def test_a_minimum_opset_is_where_the_compiler_starts_to_convert(op):
    minimum = rules().minimum_opsets[op]
    assert compile_op(op, minimum).returncode == 0
    log = compile_op(op, minimum - 1).stderr
    signature = classify(failing("a", log, model=ModelFacts(opset=minimum - 1)))
    assert (signature.title, signature.layer) == (f"failed to legalize onnx.{op}", "model")
