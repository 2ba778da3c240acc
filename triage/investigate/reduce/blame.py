"""Names the op that a reduced model comes down to."""

from contextlib import closing
from functools import partial

from onnx import GraphProto, ModelProto, NodeProto

from runner.tasks.facts import describe
from runner.tasks.graphs import all_nodes, constants, nested_nodes, subgraphs
from triage.investigate.reduce import hints
from triage.investigate.reduce.bench import UnfitError
from triage.investigate.reduce.graphs import value_types, with_graph
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.search import Search, is_same
from triage.investigate.trial import Trial

# These usually remain only to bring another op its operands in a certain form.
_GLUE = frozenset(
    "Cast CastLike Concat Constant ConstantOfShape Flatten Identity Reshape Shape Size Squeeze Unsqueeze".split()  # noqa: SIM905, E501
)
_FEW = 4
_MOST_TRIED = 16


def find_culprit(search: Search) -> None:
    """Where several ops remain and the error names none, see which of them fails alone.

    The others often remain only because no valid model could give it the operands that it gets.
    """
    piece, signature = search.piece, search.trial.signature
    nodes = [n for n in nested_nodes(piece.nodes) if n.op_type != "Constant"]
    unclear = len({node.op_type for node in nodes}) > 1 and not (signature and signature.op)
    if search.executes or not unclear or len(nodes) > _MOST_TRIED:
        return
    search.begin("finding the op to blame")
    nodes = [node for node in nodes if not any(subgraphs(node))]
    recipes = (partial(_as_imported, piece, node) for node in nodes)
    with closing(search.results(recipes, valid=False)) as results:
        search.culprit = next((nodes[n] for n, _, trial in results if is_same(trial)), None)


def blame(piece: Piece, trial: Trial, culprit: NodeProto | None) -> tuple[str, dict[str, str]]:
    """The op, as `onnx.Resize`, and its node's facets. Empty while too many could be at fault."""
    if not (suspects := [culprit] if culprit else _suspects(piece, trial)):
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


def _as_imported(piece: Piece, node: NodeProto) -> Piece:
    """The node alone, with a scalar wherever the rank is unknown, as the importer has it."""
    graphs = [piece.model.graph, *(g for n in nested_nodes(piece.nodes) for g in subgraphs(n))]
    types = {name: type_ for graph in graphs for name, type_ in value_types(graph).items()}
    fixed = {name: tensor for graph in graphs for name, tensor in constants(graph).items()}
    alone = GraphProto(name="alone", node=[node])
    for name in filter(None, dict.fromkeys([*node.input, *node.output])):
        if name in fixed:
            alone.initializer.append(fixed[name])
            alone.initializer[-1].name = name
        elif name in types and types[name].HasField("tensor_type"):
            values = alone.output if name in node.output else alone.input
            values.add(name=name, type=types[name]).type.tensor_type.shape.SetInParent()
        else:
            raise UnfitError(f"the type of {name!r} is unknown")
    return Piece(with_graph(piece.model, alone), piece.values)


def _without_bodies(node: NodeProto) -> NodeProto:
    return NodeProto(
        op_type=node.op_type, attribute=[a for a in node.attribute if not a.HasField("g")]
    )
