"""What a node reads, and what is known of a value's type."""

import math
from collections.abc import Collection, Iterable, Sequence

from onnx import GraphProto, ModelProto, NodeProto, TensorProto, TypeProto, helper

from runner.tasks.graphs import all_nodes, subgraphs


def reads(node: NodeProto) -> list[str]:
    """Its inputs, and the outer values that its subgraphs use without listing them."""
    names = [*node.input, *(name for graph in subgraphs(node) for name in captured(graph))]
    return list(dict.fromkeys(filter(None, names)))


def captured(graph: GraphProto) -> list[str]:
    own = {value.name for value in graph.input} | {tensor.name for tensor in graph.initializer}
    own |= {sparse.values.name for sparse in graph.sparse_initializer}
    own |= {name for node in graph.node for name in node.output}
    used = [name for node in graph.node for name in reads(node)]
    return [name for name in (*used, *(value.name for value in graph.output)) if name not in own]


def ancestors(
    nodes: Sequence[NodeProto], names: Iterable[str], known: Collection[str] = ()
) -> list[int]:
    """The positions of the nodes that it takes to compute `names`, given the `known` values."""
    needed, found = set(names).difference(known), []
    for index in reversed(range(len(nodes))):
        if needed.intersection(nodes[index].output):
            found.append(index)
            needed.update(name for name in reads(nodes[index]) if name not in known)
    return found[::-1]


def count_nodes(model: ModelProto) -> int:
    """Those in subgraphs and local functions count too."""
    return sum(1 for _ in all_nodes(model))


def value_types(graph: GraphProto) -> dict[str, TypeProto]:
    types = {value.name: value.type for value in (*graph.value_info, *graph.output, *graph.input)}
    for tensor in graph.initializer:
        types[tensor.name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
    return types


def is_complete(type_: TypeProto | None) -> bool:
    """Whether a model's input or output may have this type: a tensor needs its rank."""
    if type_ is None or not (kind := type_.WhichOneof("value")):
        return False
    tensor = type_.tensor_type
    return kind != "tensor_type" or bool(tensor.elem_type and tensor.HasField("shape"))


def static_shape(type_: TypeProto | None) -> tuple[int, ...] | None:
    if type_ is None or not type_.tensor_type.HasField("shape"):
        return None
    dims = type_.tensor_type.shape.dim
    known = all(dim.HasField("dim_value") and dim.dim_value >= 0 for dim in dims)
    return tuple(dim.dim_value for dim in dims) if known else None


def elements(tensor: TensorProto) -> int:
    return math.prod(tensor.dims)


def copy_of(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def unused_name(stem: str, taken: set[str]) -> str:
    """A new name, which joins `taken`."""
    name = stem
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def all_names(model: ModelProto) -> set[str]:
    graphs = [model.graph, *(graph for node in all_nodes(model) for graph in subgraphs(node))]
    names = {name for node in all_nodes(model) for name in (*node.input, *node.output)}
    names |= {value.name for graph in graphs for value in graph.input}
    return names | {tensor.name for graph in graphs for tensor in graph.initializer}


def with_graph(model: ModelProto, graph: GraphProto) -> ModelProto:
    """Another graph, with the model's opsets and those of its functions that the graph calls."""
    made = ModelProto(ir_version=model.ir_version, graph=graph, opset_import=model.opset_import)
    waiting = {(f.domain, f.name, f.overload): f for f in model.functions}
    while called := waiting.keys() & {(n.domain, n.op_type, n.overload) for n in all_nodes(made)}:
        made.functions.extend(waiting.pop(key) for key in sorted(called))
    return made
