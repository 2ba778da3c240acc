"""Brings a model into the form in which it is cut: typed, and with its weights set aside.

This runs in a child process, since onnx's native code can crash on an unusual model.
"""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import onnx
from onnx import ModelProto, helper, inliner, shape_inference, version_converter

from runner.tasks.graphs import all_tensors, fed_inputs
from triage.investigate.reduce import weights
from triage.investigate.reduce.graphs import copy_of

# Before this version, every initializer also had to be an input.
_FREE_INITIALIZERS = 4


def survey(path: Path, target: Path, opset: int | None, inline: bool) -> None:
    """Its nodes and types end up as the importer sees them, so that diagnostics can be placed."""
    model = onnx.load_model(path, format="protobuf", load_external_data=False)
    _lighten(model, path.parent, target.with_suffix(".weights"))
    own = next((o.version for o in model.opset_import if o.domain in ("", "ai.onnx")), 0)
    with _weights_as_inputs(model):
        if inline:
            model.CopyFrom(inliner.inline_local_functions(model))
        if opset and opset > own:
            model.CopyFrom(version_converter.convert_version(model, opset))
            _constants_to_initializers(model)
        with contextlib.suppress(shape_inference.InferenceError):
            model.CopyFrom(shape_inference.infer_shapes(model, data_prop=True))
    target.write_bytes(model.SerializeToString())


def is_consistent(model: ModelProto) -> bool:
    """Whether every declared type agrees with what its op gives, as onnx's full check asks."""
    model = copy_of(model)
    with _weights_as_inputs(model):
        try:
            onnx.checker.check_model(model, full_check=True)
        except (onnx.checker.ValidationError, shape_inference.InferenceError, ValueError):
            return False
    return True


def _lighten(model: ModelProto, folder: Path, store: Path) -> None:
    model.ir_version = max(model.ir_version, _FREE_INITIALIZERS)
    fed = fed_inputs(model.graph)
    model.graph.ClearField("input")
    model.graph.input.extend(fed)
    _constants_to_initializers(model)
    for tensor in all_tensors(model):
        weights.anchor(tensor, folder)
    own = len(model.graph.initializer)  # They come first.
    with store.open("wb") as file:
        for index, tensor in enumerate(all_tensors(model)):
            if index >= own or not weights.is_large(tensor):
                weights.embed(tensor)
            elif not weights.is_on_disk(tensor):
                weights.move_out(tensor, file, str(store))


def _constants_to_initializers(model: ModelProto) -> None:
    """The importer treats them alike, and they should not count as nodes."""
    graph = model.graph
    outputs = {value.name for value in graph.output}
    for index in reversed(range(len(graph.node))):
        node = graph.node[index]
        plain = node.op_type == "Constant" and [a.name for a in node.attribute] == ["value"]
        if plain and not node.domain and node.output[0] not in outputs:
            graph.initializer.append(node.attribute[0].t)
            graph.initializer[-1].name = node.output[0]
            del graph.node[index]


@contextlib.contextmanager
def _weights_as_inputs(model: ModelProto) -> Iterator[None]:
    """onnx's own passes would look for the weights beside a model that has no folder."""
    aside = {}
    for index in reversed(range(len(model.graph.initializer))):
        if weights.is_large(model.graph.initializer[index]):
            tensor = model.graph.initializer.pop(index)
            aside[tensor.name] = tensor
            value = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            model.graph.input.append(value)
    yield
    for index in reversed(range(len(model.graph.input))):
        if model.graph.input[index].name in aside:
            del model.graph.input[index]
    model.graph.initializer.extend(reversed(aside.values()))
