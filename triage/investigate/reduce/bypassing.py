"""Dropping a node that only connects two that matter, and connecting those directly."""

from collections.abc import Collection

from onnx import GraphProto, TypeProto

from runner.tasks.graphs import subgraphs
from triage.investigate.reduce.cutting import cut, rebuild
from triage.investigate.reduce.graphs import captured, copy_of, value_types
from triage.investigate.reduce.piece import Piece


def stand_ins(graph: GraphProto) -> dict[int, str]:
    """For each node that has one, a computed operand that can take the place of its result."""
    layouts = {name: _layout(type_) for name, type_ in value_types(graph).items()}
    computed = {name for node in graph.node for name in node.output if name}
    replaceable = {name for node in graph.node for name in node.input}
    replaceable -= {value.name for value in graph.output}
    replaceable -= {n for node in graph.node for body in subgraphs(node) for n in captured(body)}
    found = {}
    for position, node in enumerate(graph.node):
        if len(node.output) == 1 and (made := node.output[0]) in replaceable:
            alike = (n for n in node.input if n in computed and layouts.get(n) == layouts.get(made))
            if source := next(alike, None):
                found[position] = source
    return found


def rewire(graph: GraphProto, position: int, source: str) -> None:
    made = graph.node.pop(position).output[0]
    for node in graph.node:
        node.input[:] = [source if name == made else name for name in node.input]


def bypassed(piece: Piece, position: int, source: str, lost: Collection[int]) -> Piece:
    """`lost` are the positions of that node and of those that go with it."""
    model = copy_of(piece.model)
    rewire(model.graph, position, source)
    keep = [i - (i > position) for i in range(len(piece.nodes)) if i not in lost]
    left = cut(Piece(model, piece.values), keep)
    return rebuild(piece, left.model, piece.values.available(left.inputs))


def _layout(type_: TypeProto) -> object:
    """A type without the names of its dynamic dimensions, most of which inference made up."""
    if not type_.tensor_type.HasField("shape"):
        return type_
    return type_.tensor_type.elem_type, [dim.dim_value for dim in type_.tensor_type.shape.dim]
