"""Element types, and tensors as the raw bytes that IREE reads and writes."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from runner.manifest import EXPECTED, Expected, Tensor

Array = NDArray[Any]

_IREE_NAMES = {
    "BOOL": "i1",
    "INT2": "i2",
    "INT4": "i4",
    "INT8": "i8",
    "INT16": "i16",
    "INT32": "i32",
    "INT64": "i64",
    "UINT2": "ui2",
    "UINT4": "ui4",
    "UINT8": "ui8",
    "UINT16": "ui16",
    "UINT32": "ui32",
    "UINT64": "ui64",
    "FLOAT16": "f16",
    "BFLOAT16": "bf16",
    "FLOAT": "f32",
    "DOUBLE": "f64",
    "COMPLEX64": "cf32",
    "COMPLEX128": "cf64",
    "FLOAT8E4M3FN": "f8E4M3FN",
    "FLOAT8E4M3FNUZ": "f8E4M3FNUZ",
    "FLOAT8E5M2": "f8E5M2",
    "FLOAT8E5M2FNUZ": "f8E5M2FNUZ",
    "FLOAT8E8M0": "f8E8M0FNU",
    "FLOAT4E2M1": "f4E2M1FN",
}
_PACKED_BITS = {"i2": 2, "ui2": 2, "i4": 4, "ui4": 4, "f4E2M1FN": 4}

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    name: helper.tensor_dtype_to_np_dtype(getattr(TensorProto, onnx_name))
    for onnx_name, name in _IREE_NAMES.items()
    if hasattr(TensorProto, onnx_name)
}
_NAMES = {dtype: name for name, dtype in NUMPY_TYPES.items()}


def onnx_type_name(element_type: int) -> str:
    """IREE's name for an ONNX element type, else ONNX's own in lower case."""
    known = element_type in TensorProto.DataType.values()
    name = TensorProto.DataType.Name(element_type) if known else f"type {element_type}"
    return _IREE_NAMES.get(name, name.lower())


def type_name(array: Array) -> str:
    return _NAMES.get(array.dtype, str(array.dtype))


def is_integer(dtype: str) -> bool:
    return dtype.startswith(("i", "ui"))


def format_shape(shape: Sequence[int | str]) -> str:
    return "x".join(str(dim) or "?" for dim in shape) or "a scalar"


def misfit(array: Array, declared: Sequence[int | str] | None) -> str:
    """Such as `is 6, not 2x3`; empty when the array has a shape that the model allows."""
    if declared is None or (
        len(declared) == array.ndim
        and all(isinstance(d, str) or d == n for d, n in zip(declared, array.shape, strict=True))
    ):
        return ""
    return f"is {format_shape(array.shape)}, not {format_shape(declared)}"


def byte_count(dtype: str, shape: tuple[int, ...]) -> int:
    bits = _PACKED_BITS.get(dtype, NUMPY_TYPES[dtype].itemsize * 8)
    return -(-math.prod(shape) * bits // 8)


def write_tensor(name: str, array: Array, path: Path) -> Tensor:
    """Types narrower than a byte are packed, first element in the lowest bits."""
    dtype = type_name(array)
    raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
    if bits := _PACKED_BITS.get(dtype):
        each = np.unpackbits(raw[:, None], axis=1, count=bits, bitorder="little")
        raw = np.packbits(each.reshape(-1), bitorder="little")
    # A file restored from the cache may share its bytes with the cache's copy.
    path.unlink(missing_ok=True)
    path.write_bytes(raw.data)
    return Tensor(name, dtype, array.shape, path.name)


def read_raw(path: Path, dtype: str, shape: tuple[int, ...]) -> Array:
    raw = np.fromfile(path, np.uint8)
    if bits := _PACKED_BITS.get(dtype):
        each = np.unpackbits(raw, count=math.prod(shape) * bits, bitorder="little")
        raw = np.packbits(each.reshape(-1, bits), axis=1, bitorder="little").reshape(-1)
    return raw.view(NUMPY_TYPES[dtype]).reshape(shape)


def read_tensor(tensor: Tensor, folder: Path) -> Array:
    return read_raw(folder / tensor.file, tensor.dtype, tensor.shape)


def write_expected(outputs: list[tuple[str, Array]], answered_by: str, folder: Path) -> None:
    tensors = tuple(
        write_tensor(name, array, folder / f"expected_{index}.bin")
        for index, (name, array) in enumerate(outputs)
    )
    (folder / EXPECTED).write_bytes(msgspec.json.encode(Expected(answered_by, tensors)))
