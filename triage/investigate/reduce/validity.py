"""Which of ONNX's rules a model breaks. A candidate may break none that the original keeps."""

import re

from onnx import ModelProto, checker, defs, shape_inference

from triage.investigate.reduce import weights
from triage.investigate.reduce.graphs import copy_of, is_complete, reads, value_types

_INNERMOST = re.compile(r".*\(op_type:(\w+)(?:, node name: .*?)?\): (?:\[\w+\] )?")


def faults(model: ModelProto) -> dict[str, str]:
    """What onnx's full check objects to, each by a key that holds no sizes or node names."""
    model, said = copy_of(model), list[str]()
    with weights.as_inputs(model):
        for check_type in (True, False):  # A wrong element type ends the check at once.
            try:
                if check_type:
                    checker.check_model(model)
                    _drop_foreign_nodes(model)
                shape_inference.infer_shapes(model, check_type, strict_mode=True)
                break
            except (checker.ValidationError, shape_inference.InferenceError, ValueError) as error:
                said += filter(None, str(error).splitlines())
    texts = (_INNERMOST.sub(r"\1: ", line).rstrip(". ") for line in said)
    return {re.sub(r"\d+", "", text): text for text in texts}


def _drop_foreign_nodes(model: ModelProto) -> None:
    """onnx keeps quiet about everything after an op that it doesn't know."""
    local = {(function.domain, function.name) for function in model.functions}
    types, untyped, gone = value_types(model.graph), set[str](), []
    for index, node in enumerate(model.graph.node):
        known = defs.has(node.op_type, node.domain) or (node.domain, node.op_type) in local
        if not known or (untyped and not untyped.isdisjoint(reads(node))):
            untyped.update(name for name in node.output if not is_complete(types.get(name)))
            gone.append(index)
    for index in reversed(gone):
        del model.graph.node[index]
