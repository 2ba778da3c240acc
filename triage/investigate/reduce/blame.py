"""Names the op that a reduced model comes down to."""

from onnx import GraphProto, ModelProto, NodeProto

from runner.tasks.facts import describe
from runner.tasks.graphs import all_nodes
from triage.investigate.reduce import hints
from triage.investigate.reduce.piece import Piece
from triage.investigate.trial import Trial

# These usually remain only to bring another op its operands in a certain form.
_GLUE = frozenset(
    "Cast CastLike Concat Constant ConstantOfShape Flatten Identity Reshape Shape Size Squeeze Unsqueeze".split()  # noqa: SIM905, E501
)
_FEW = 4


def blame(piece: Piece, trial: Trial) -> tuple[str, dict[str, str]]:
    """The op, as `onnx.Resize`, and its node's facets. Empty while too many could be at fault."""
    if not (suspects := _suspects(piece, trial)):
        return "", {}
    alone = describe(ModelProto(graph=GraphProto(node=map(_without_bodies, suspects))))
    op = f"onnx.{suspects[0].op_type}"
    return op, {"onnx_op": op} | {f"attrs.{name}": value for name, value in alone.attrs.items()}


def _suspects(piece: Piece, trial: Trial) -> list[NodeProto]:
    named = trial.signature and trial.signature.op
    if found := [node for node in all_nodes(piece.model) if f"onnx.{node.op_type}" == named]:
        return found
    local = {function.name for function in piece.model.functions}
    nodes = [node for node in all_nodes(piece.model) if node.op_type not in local]
    working = [node for node in nodes if node.op_type not in _GLUE]
    for group in (nodes, working):
        if len({node.op_type for node in group}) == 1:
            return group
    if located := hints.located(piece, trial):
        return [piece.nodes[located[0]]]
    # In a chain from which nothing can go, the others prepare what the last one fails on.
    return (working or nodes)[-1:] if len(nodes) <= _FEW else []


def _without_bodies(node: NodeProto) -> NodeProto:
    return NodeProto(
        op_type=node.op_type, attribute=[a for a in node.attribute if not a.HasField("g")]
    )
