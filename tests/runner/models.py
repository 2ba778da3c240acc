"""Small models, written in ONNX's text form."""

import numpy as np
import onnx
from onnx import numpy_helper

ADD = "(float[2,3] x, float[2,3] y) => (float[2,3] z) { z = Add(x, y) }"
RELU = "(float[N,3] x) => (float[N,3] y) { y = Relu(x) }"
# These fail early in iree-compile, which makes them quick.
EXPAND = "(float[3,1] x, int64[n] shape) => (float[?,?,?] y) { y = Expand(x, shape) }"
CUMSUM = "(float[5] x, int32 axis) => (float[5] y) { y = CumSum(x, axis) }"


def parse(graph, opset=17, functions=""):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    model = onnx.parser.parse_model(f"{header}\nmain {graph}\n{functions}")
    if not functions:
        del model.opset_import[1]
    return model


def save(path, model, inputs=(), outputs=(), **options):
    """Writes a model, given as text or as a proto, and any stored tensors beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(parse(model) if isinstance(model, str) else model, path, **options)
    for kind, arrays in (("input", inputs), ("output", outputs)):
        for index, array in enumerate(arrays):
            file = path.parent / "test_data_set_0" / f"{kind}_{index}.pb"
            file.parent.mkdir(exist_ok=True)
            onnx.save_tensor(numpy_helper.from_array(np.asarray(array)), file)
    return path


def with_weights(graph, **weights):
    model = parse(graph)
    model.graph.initializer.extend(numpy_helper.from_array(a, n) for n, a in weights.items())
    return model
