"""Hunts for wrong results and crashes with random ONNX graphs. `utils/hunt` runs it."""

# It puts the built Python package on the path.
import harness  # noqa: F401
