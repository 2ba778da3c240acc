"""Which outputs are random, and so can't be wrong in value."""

from collections.abc import Mapping

from onnx import ModelProto, NodeProto, TensorProto, numpy_helper

from runner.tasks.graphs import constants, nested_nodes
from runner.tasks.tensors import Array

RANDOM_OPS = frozenset(
    (
        "Bernoulli",
        "Multinomial",
        "RandomNormal",
        "RandomNormalLike",
        "RandomUniform",
        "RandomUniformLike",
    )
)


def random_outputs(model: ModelProto, inputs: Mapping[str, Array]) -> set[str]:
    """The graph's outputs that depend on a random op, for these inputs."""
    functions = {(function.domain, function.name): function for function in model.functions}
    stored = constants(model.graph)

    def known_zero(name: str) -> bool:
        if name in stored and stored[name].data_location != TensorProto.EXTERNAL:
            return not numpy_helper.to_array(stored[name]).any()
        return name in inputs and not inputs[name].any()

    def draws(node: NodeProto) -> bool:
        if function := functions.get((node.domain, node.op_type)):
            return any(map(draws, nested_nodes(function.node)))
        if node.op_type == "Dropout" and len(node.input) > 2 and node.input[2]:
            ratio, training = node.input[1:3]
            return not (known_zero(ratio) or known_zero(training))
        return node.op_type in RANDOM_OPS

    tainted: set[str] = set()
    for node in model.graph.node:
        inside = list(nested_nodes([node]))
        # A shape is the same whatever was drawn.
        reads_values = node.op_type not in ("Shape", "Size")
        if any(draws(n) or (reads_values and tainted.intersection(n.input)) for n in inside):
            tainted.update(filter(None, node.output))
    return tainted & {output.name for output in model.graph.output}
