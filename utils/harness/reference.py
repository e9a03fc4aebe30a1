"""ONNX Runtime with its optimizations off: the outside reference for results."""

from pathlib import Path

import onnxruntime

from harness.tensors import Tensors

ERRORS_ONLY, FATAL_ONLY = 3, 4


class Reference:
    def __init__(self, model: Path | bytes, is_silent: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1  # A pool would spin beside whatever runs next.
        options.log_severity_level = FATAL_ONLY if is_silent else ERRORS_ONLY
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(self, inputs: Tensors) -> Tensors:
        names = [output.name for output in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, inputs), strict=True))
