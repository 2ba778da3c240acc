"""Making what is left small and plain: outputs, shapes, weights and dimensions."""

import math
from collections.abc import Collection, Mapping
from functools import partial

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from runner.tasks.graphs import all_nodes
from runner.tasks.tensors import Array
from triage.investigate.reduce import weights
from triage.investigate.reduce.bench import UnfitError
from triage.investigate.reduce.cutting import cut, forget_shapes, rebuild
from triage.investigate.reduce.graphs import ancestors, copy_of, elements, static_shape
from triage.investigate.reduce.piece import Piece
from triage.investigate.reduce.search import Search

# Sizes up to this are kernels, colours and ranks, which attributes depend on.
_SMALL_SIZE = 4
_SMALL_TENSOR = 64
_SMALLEST = 2  # A size of 1 is a special case to most compilers.
_SIZE_ATTRIBUTES = ("group", "hidden_size", "num_groups", "axis_size")
_INDEXED = ("Gather", "GatherElements", "GatherND", "ScatterElements", "ScatterND")
# The importer prints these as numbers, and anything raw as hexadecimal at the end of the file.
_READABLE = (TensorProto.FLOAT, TensorProto.INT32, TensorProto.INT64)


def drop_outputs(search: Search) -> None:
    piece = search.piece
    if 1 < len(piece.outputs) <= 2 * _SMALL_SIZE:
        search.first(partial(_only_output, piece, name) for name in reversed(piece.outputs))


def fix_shapes(search: Search) -> None:
    """Dynamic dimensions that remain are then part of the cause."""
    piece = search.piece
    tensors = [name for name in piece.inputs if piece.types[name].HasField("tensor_type")]
    if any(static_shape(piece.types[name]) is None for name in tensors):
        search.begin("trying the real shapes")
        search.first([partial(_with_real_shapes, piece)])


def drop_weights(search: Search, one_by_one: bool = True) -> None:
    """A weight whose values the compiler doesn't need to see becomes an input."""
    large = [name for name, t in search.piece.initializers.items() if weights.is_large(t)]
    if large:
        search.begin("turning weights into inputs")
        if not search.first([partial(_as_inputs, search.piece, large)]) and one_by_one:
            for name in large:
                search.first([partial(_as_inputs, search.piece, [name])])


def shrink_dimensions(search: Search) -> None:
    """Equal sizes shrink together, as most of them have to agree."""
    if not (sizes := _sizes(search.piece)):
        return
    search.begin("shrinking dimensions")
    if search.first([partial(resized, search.piece, dict.fromkeys(sizes, _SMALLEST))]):
        return
    if search.hits_limit:  # A size that only just hits it would not on another machine.
        return
    for size in sizes:
        piece = search.piece
        ladder = [2**power for power in range(1, (size - 1).bit_length())]
        low, high = 0, len(ladder)
        while low < high:
            middle = (low + high) // 2
            if search.first([partial(resized, piece, {size: ladder[middle]})]):
                high = middle
            else:
                low = middle + 1


def tidy(search: Search) -> None:
    search.begin("making it readable")
    search.first([partial(_tidied, search.piece)])


def _only_output(piece: Piece, name: str) -> Piece:
    return cut(piece, ancestors(piece.nodes, [name]), outputs=[name])


def _with_real_shapes(piece: Piece) -> Piece:
    model, inputs = copy_of(piece.model), piece.values.available(piece.inputs)
    forget_shapes(model)
    for value in model.graph.input:
        if value.name in inputs:
            element, shape = value.type.tensor_type.elem_type, inputs[value.name].shape
            value.type.CopyFrom(helper.make_tensor_type_proto(element, shape))
    return _with_real_outputs(rebuild(piece, model, inputs), piece.outputs)


def _with_real_outputs(piece: Piece, names: Collection[str]) -> Piece:
    model, facts = copy_of(piece.model), piece.values.facts(names)
    for value in model.graph.output:
        if fact := facts.get(value.name):
            value.type.CopyFrom(helper.make_tensor_type_proto(fact.element_type, fact.shape))
    return Piece(model, piece.values)


def _as_inputs(piece: Piece, names: Collection[str]) -> Piece:
    model = copy_of(piece.model)
    for index in reversed(range(len(model.graph.initializer))):
        if model.graph.initializer[index].name in names:
            del model.graph.initializer[index]
    model.graph.input.extend(helper.make_value_info(name, piece.types[name]) for name in names)
    return Piece(model, piece.values)


def _sizes(piece: Piece) -> list[int]:
    """Those worth shrinking, largest first."""
    shapes = [fact.shape for fact in piece.values.facts(piece.inputs).values()]
    shapes += [tuple(tensor.dims) for tensor in piece.initializers.values()]
    large = [shape for shape in shapes if math.prod(shape) > _SMALL_TENSOR]
    return sorted({size for shape in large for size in shape if size > _SMALL_SIZE}, reverse=True)


def resized(piece: Piece, sizes: Mapping[int, int]) -> Piece:
    model = copy_of(piece.model)
    forget_shapes(model)
    indices = {node.input[1] for node in piece.nodes if node.op_type in _INDEXED}
    shrink = partial(_shrunk, sizes=sizes, indices=indices)
    inputs = {name: shrink(name, a) for name, a in piece.values.require(piece.inputs).items()}
    for value in model.graph.input:
        for dim in value.type.tensor_type.shape.dim:
            if dim.dim_value in sizes:
                dim.dim_value = sizes[dim.dim_value]
    for tensor in model.graph.initializer:
        array = shrink(tensor.name, weights.array_of(tensor))
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    for attribute in (a for node in model.graph.node for a in node.attribute):
        if attribute.name in _SIZE_ATTRIBUTES:
            attribute.i = sizes.get(attribute.i, attribute.i)
    smaller = rebuild(piece, model, inputs)
    # Inference misses many misfits, and a compiler may refuse one in the very same words.
    ran = piece.values.facts(piece.outputs)
    results = smaller.values.require(ran)
    if any(not array.size and 0 not in ran[name].shape for name, array in results.items()):
        raise UnfitError("an output would be empty")
    static = [name for name in ran if static_shape(piece.types[name]) is not None]
    return _with_real_outputs(smaller, static)


def _shrunk(name: str, array: Array, sizes: Mapping[int, int], indices: Collection[str]) -> Array:
    array = np.array(array[tuple(slice(sizes.get(size, size)) for size in array.shape)])
    if name in indices:
        return np.asarray(array % min(sizes.values()))
    if array.dtype == np.int64 and array.ndim <= 1 and array.size <= 2 * _SMALL_SIZE:  # A shape.
        sized = [sizes.get(size, size) for size in array.reshape(-1).tolist()]
        return np.array(sized, np.int64).reshape(array.shape)
    return array


def _tidied(piece: Piece) -> Piece:
    model = copy_of(piece.model)
    for node in all_nodes(model):
        node.ClearField("doc_string")
        node.ClearField("metadata_props")  # PyTorch's exporter leaves its user's paths there.
    _drop_unused_opsets(model)
    for tensor in model.graph.initializer:
        if tensor.data_type in _READABLE and 0 < elements(tensor) <= weights.LARGE:
            values = weights.array_of(tensor).reshape(-1).tolist()
            tensor.CopyFrom(helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, values))
    return Piece(model, piece.values)


def _drop_unused_opsets(model: ModelProto) -> None:
    used = {"", "ai.onnx", *(node.domain for node in all_nodes(model))}
    for index in reversed(range(len(model.opset_import))):
        if model.opset_import[index].domain not in used:
            del model.opset_import[index]
