"""The stages that are our own code. They load onnx and numpy, so they run only in children."""
