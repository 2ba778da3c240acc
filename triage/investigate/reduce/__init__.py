"""From a failing model to the smallest one that fails in the same way.

Start at `reduction.reduce_failure`. It imports onnx, so front ends import it when it is needed.
"""
