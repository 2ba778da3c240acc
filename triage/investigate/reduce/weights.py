"""Large tensors stay on disk, so that graphs are cheap to copy, check and compare."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import onnx
from onnx import ModelProto, TensorProto, helper, numpy_helper

from runner.manifest import MODEL
from runner.tasks.tensors import Array
from triage.investigate.reduce.graphs import copy_of, elements

# No shape, axis or scale is this long, so inference never needs the values of what is longer.
LARGE = 256
DATA_FILE = "model.onnx.data"

_EMBEDDED_BELOW = 2**31 - 2**26  # Protobuf's limit, with room for the graph.


def is_large(tensor: TensorProto) -> bool:
    return elements(tensor) > LARGE and tensor.data_type != TensorProto.STRING


def is_on_disk(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def stored_bytes(tensor: TensorProto) -> int:
    return _place(tensor)[2] if is_on_disk(tensor) else tensor.ByteSize()


def anchor(tensor: TensorProto, folder: Path) -> None:
    """Make an external tensor's location absolute, as the graph is about to move."""
    for entry in tensor.external_data:
        if entry.key == "location":
            entry.value = str(folder / entry.value)


def embed(tensor: TensorProto) -> None:
    if is_on_disk(tensor):
        tensor.raw_data = _read(tensor)
        tensor.ClearField("data_location")
        del tensor.external_data[:]


def move_out(tensor: TensorProto, file: BinaryIO, location: str) -> None:
    if is_on_disk(tensor):
        data = _read(tensor)
    else:
        data = tensor.raw_data or numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data
    place = {"location": location, "offset": file.tell(), "length": len(data)}
    file.write(data)
    tensor.CopyFrom(TensorProto(name=tensor.name, dims=tensor.dims, data_type=tensor.data_type))
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in place.items():
        tensor.external_data.add(key=key, value=str(value))


def array_of(tensor: TensorProto) -> Array:
    whole = TensorProto()
    whole.CopyFrom(tensor)
    embed(whole)
    return numpy_helper.to_array(whole)


def save_whole(model: ModelProto, folder: Path) -> Path:
    """Write a model that stands alone: one file, unless it is too large for that."""
    model = copy_of(model)
    weights = model.graph.initializer
    if sum(map(stored_bytes, weights)) < _EMBEDDED_BELOW:
        for tensor in weights:
            embed(tensor)
    else:
        with (folder / DATA_FILE).open("wb") as file:
            for tensor in filter(is_large, weights):
                move_out(tensor, file, DATA_FILE)
    onnx.save_model(model, folder / MODEL)
    return folder / MODEL


@contextmanager
def as_inputs(model: ModelProto) -> Iterator[None]:
    """onnx's own passes would look for the weights beside a model that has no folder."""
    aside = {}
    for index in reversed(range(len(model.graph.initializer))):
        if is_large(model.graph.initializer[index]):
            tensor = model.graph.initializer.pop(index)
            aside[tensor.name] = tensor
            value = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            model.graph.input.append(value)
    yield
    for index in reversed(range(len(model.graph.input))):
        if model.graph.input[index].name in aside:
            del model.graph.input[index]
    model.graph.initializer.extend(reversed(aside.values()))


def _place(tensor: TensorProto) -> tuple[Path, int, int]:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    path, offset = Path(entries["location"]), int(entries.get("offset", 0))
    return path, offset, int(entries.get("length") or path.stat().st_size - offset)


def _read(tensor: TensorProto) -> bytes:
    path, offset, length = _place(tensor)
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(length)
