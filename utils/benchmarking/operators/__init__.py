"""Times single operators against ONNX Runtime. utils/benchmark-operators runs it."""
