"""A model's distinct kinds of node, each as a model of its own.

A node keeps its small constants, and the nodes that compute its small operands, because many
lowerings need to know an axis or a shape. Its types are those that the importer infers.
"""

import hashlib
import math
from collections import ChainMap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import onnx
import onnx.inliner
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper
from onnx.external_data_helper import load_external_data_for_tensor, uses_external_data

from runner.manifest import MODEL
from runner.tasks.graphs import subgraphs

_MAX_CONSTANT_ELEMENTS = 1024
_MAX_COMPUTED_ELEMENTS = 16
_MAX_HELPERS = 40
_SHAPE_TYPES = (TensorProto.INT64, TensorProto.INT32)
_FIRST_IR_WITH_PLAIN_WEIGHTS = 4  # Before it, an initializer had to be an input too.


@dataclass
class NodeKind:
    op: str
    model: bytes | None  # None if the type or rank of an operand is not known.
    helpers: set[str]  # The keys of the other nodes in `model`, those in its bodies included.
    count: int = 0


@dataclass
class _Scope:
    """The values that a graph can see."""

    types: ChainMap[str, TypeProto] = field(default_factory=ChainMap)
    constants: ChainMap[str, TensorProto] = field(default_factory=ChainMap)
    makers: ChainMap[str, NodeProto] = field(default_factory=ChainMap)
    fixed: set[str] = field(default_factory=set)  # Computed from constants alone.

    def inside(self, graph: GraphProto) -> "_Scope":
        declared = (*graph.input, *graph.output, *graph.value_info)
        types = {value.name: value.type for value in declared if value.type.WhichOneof("value")}
        for tensor in graph.initializer:
            types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        constants = {t.name: t for t in graph.initializer if _is_small(t)}
        fixed = self.fixed | constants.keys()
        for node in graph.node:
            if fixed.issuperset(_operands(node)):
                fixed.update(node.output)
        makers = {name: node for node in graph.node for name in node.output}
        return _Scope(
            self.types.new_child(types),
            self.constants.new_child(constants),
            self.makers.new_child(makers),
            fixed,
        )

    def is_worked_out(self, name: str) -> bool:
        """Whether a compiler could know this value, or at least its parts, from what makes it."""
        shape = _shape(self.types.get(name))
        if name not in self.makers or shape is None or None in shape:
            return False
        size = math.prod(dim or 0 for dim in shape)
        if name in self.fixed:
            return size <= _MAX_CONSTANT_ELEMENTS
        is_index = self.types[name].tensor_type.elem_type in _SHAPE_TYPES
        return is_index and len(shape) < 2 and size <= _MAX_COMPUTED_ELEMENTS


def node_kinds(case_folder: Path) -> dict[str, NodeKind]:
    """By a key that is the same wherever op, attributes and types are. In the model's order."""
    model = _typed(case_folder / MODEL)
    kinds: dict[str, NodeKind] = {}
    for node, scope in _walk(model.graph, _Scope()):
        if (key := _key(model, node, scope)) not in kinds:
            nodes = _with_helpers(node, scope)
            others = [(other, scope) for other in nodes[:-1]]
            others += [inner for body in subgraphs(node) for inner in _walk(body, scope)]
            helpers = {_key(model, *other) for other in others} - {key}
            kinds[key] = NodeKind(f"onnx.{node.op_type}", _alone(model, nodes, scope), helpers)
        kinds[key].count += 1
    return kinds


def _typed(path: Path) -> ModelProto:
    """With local functions inlined, large weights as inputs, and every type that can be known."""
    model = onnx.load(path, load_external_data=False)
    graph, fed = model.graph, {value.name for value in model.graph.input}
    for index in reversed(range(len(graph.initializer))):
        tensor = graph.initializer[index]
        if not _is_small(tensor):
            if tensor.name not in fed:
                value = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
                graph.input.append(value)
            del graph.initializer[index]
        elif uses_external_data(tensor):
            load_external_data_for_tensor(tensor, str(path.resolve().parent))
            tensor.data_location = TensorProto.DEFAULT
            del tensor.external_data[:]
    # What these can't do only leaves some nodes untested.
    with suppress(RuntimeError, ValueError, onnx.checker.ValidationError):
        model = onnx.inliner.inline_local_functions(model) if model.functions else model
    with suppress(RuntimeError, ValueError, onnx.shape_inference.InferenceError):
        model = onnx.shape_inference.infer_shapes(model, data_prop=True)
    return model


def _walk(graph: GraphProto, outer: _Scope) -> Iterator[tuple[NodeProto, _Scope]]:
    scope = outer.inside(graph)
    for node in graph.node:
        for body in subgraphs(node):
            yield from _walk(body, scope)
        if node.op_type != "Constant":
            yield node, scope


def _operands(node: NodeProto) -> list[str]:
    """Its inputs, and what its bodies take from outside."""
    names = list(node.input)
    for body in subgraphs(node):
        own = {value.name for value in body.input} | {tensor.name for tensor in body.initializer}
        own.update(name for inner in body.node for name in inner.output)
        used = [name for inner in body.node for name in _operands(inner)]
        names += [name for name in (*used, *(out.name for out in body.output)) if name not in own]
    return list(dict.fromkeys(filter(None, names)))


def _with_helpers(node: NodeProto, scope: _Scope) -> list[NodeProto]:
    """The node last, after those that work out its operands."""
    seen, ordered = {tuple(node.output)}, []

    def visit(current: NodeProto, depth: int) -> None:
        for name in filter(scope.is_worked_out, _operands(current)):
            maker = scope.makers[name]
            affordable = depth < _MAX_HELPERS or maker.op_type == "Constant"
            if affordable and (mark := tuple(maker.output)) not in seen:
                seen.add(mark)
                visit(maker, depth + 1)
        ordered.append(current)

    visit(node, 0)
    return ordered


def _alone(model: ModelProto, nodes: list[NodeProto], scope: _Scope) -> bytes | None:
    made = [name for node in nodes for name in node.output if name]
    needed = dict.fromkeys(name for node in nodes for name in _operands(node) if name not in made)
    inputs = [name for name in needed if name not in scope.constants]
    results = [name for name in nodes[-1].output if _is_complete(scope.types.get(name))]
    if not results or not all(_is_complete(scope.types.get(name)) for name in inputs):
        return None

    def values(names: list[str]) -> list[onnx.ValueInfoProto]:
        return [helper.make_value_info(n, scope.types[n]) for n in names if n in scope.types]

    graph = helper.make_graph(
        nodes,
        "node",
        values(inputs),
        values(results),
        [scope.constants[name] for name in needed if name in scope.constants],
        value_info=values([name for name in made if name not in results]),
    )
    version = max(model.ir_version, _FIRST_IR_WITH_PLAIN_WEIGHTS)
    alone = helper.make_model(graph, opset_imports=model.opset_import, ir_version=version)
    return bytes(alone.SerializeToString(deterministic=True))


def _key(model: ModelProto, node: NodeProto, scope: _Scope) -> str:
    def origin(name: str) -> str:
        maker = scope.makers.get(name)
        if name in scope.constants or (maker and maker.op_type == "Constant"):
            return "constant"
        return "worked out" if scope.is_worked_out(name) else "given"

    domains = ("", "ai.onnx") if node.domain in ("", "ai.onnx") else (node.domain,)
    parts = (
        domains[0],
        node.op_type,
        [entry.version for entry in model.opset_import if entry.domain in domains],
        sorted(attribute.SerializeToString(deterministic=True) for attribute in node.attribute),
        [name and (origin(name), _type_key(scope.types.get(name))) for name in node.input],
        [name and _type_key(scope.types.get(name)) for name in node.output],
    )
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _type_key(kind: TypeProto | None) -> object:
    """Sizes seldom decide whether an op lowers. Its rank does, and which sizes are known."""
    if kind is None or not kind.HasField("tensor_type"):
        return kind and kind.SerializeToString(deterministic=True)
    shape = _shape(kind)
    return kind.tensor_type.elem_type, shape and [dim is None for dim in shape]


def _shape(kind: TypeProto | None) -> list[int | None] | None:
    if kind is None or not kind.tensor_type.HasField("shape"):
        return None
    dims = kind.tensor_type.shape.dim
    return [d.dim_value if d.HasField("dim_value") and d.dim_value >= 0 else None for d in dims]


def _is_complete(kind: TypeProto | None) -> bool:
    if kind is None or not kind.HasField("tensor_type"):
        return kind is not None
    return bool(kind.tensor_type.elem_type) and kind.tensor_type.HasField("shape")


def _is_small(tensor: TensorProto) -> bool:
    return bool(math.prod(tensor.dims) <= _MAX_CONSTANT_ELEMENTS)
