"""Models put through ONNX Runtime's quantizers. `python -m harness.quantized` caches them all."""

import logging
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

from harness import zoo
from harness.graph import Graph, feed, weights
from harness.tensors import Tensors

CALIBRATION_INPUTS = 4
PER_CHANNEL_OPSET = 13
BLOCK_SIZE = 32
INT8_ACCURACY_LEVEL = 4
LAYER_SIZES = (4096, 11008)
"""Those of the feed-forward layers of a language model with 7 billion weights."""


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, samples: Iterable[Tensors]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Tensors | None:
        return next(self._samples, None)


def write_static(source: Path, path: Path, samples: Iterable[Tensors], **options: Any) -> None:
    quantization.quantize_static(source, path, _Calibration(samples), **options)


def write_weight_only(source: Path, path: Path, **options: Any) -> None:
    # Its import is slow, and configures logging.
    from onnxruntime.quantization import matmul_nbits_quantizer

    logging.getLogger(matmul_nbits_quantizer.__name__).setLevel(logging.WARNING)
    quantizer = matmul_nbits_quantizer.MatMulNBitsQuantizer(onnx.load(source), **options)
    quantizer.process()
    onnx.save(quantizer.model.model, path)


def float_model(name: str) -> Path:
    if name == "minilm":
        return zoo.minilm().path
    if name == "feed_forward":
        return zoo.cached(f"{name}.onnx", lambda path: onnx.save(_feed_forward(), path))
    return zoo.classifier(name, "torchscript").path


def quantized_model(name: str, form: str) -> Path:
    return zoo.cached(f"{name}.{form}.onnx", partial(FORMS[form], name))


def _feed_forward() -> onnx.ModelProto:
    graph, (width, inner) = Graph(), LAYER_SIZES
    x = graph.add(feed("rows", width), "x")
    up = graph.op("MatMul", x, weights(width, inner, low=-0.03, high=0.03))
    down = weights(inner, width, low=-0.03, high=0.03)
    y = graph.op("MatMul", graph.op("Mul", up, graph.op("Sigmoid", up)), down)
    return graph.returning(graph.op("Add", x, y, name="y")).model()


def _samples(name: str) -> list[Tensors]:
    if name == "minilm":
        return [zoo.token_inputs(32 * (n + 1)) for n in range(CALIBRATION_INPUTS)]
    rng = np.random.default_rng(1)
    images = rng.standard_normal((CALIBRATION_INPUTS, *zoo.IMAGE_SHAPE), dtype=np.float32)
    return [{"image": image} for image in images]


def _after_preprocessing(name: str, write: Callable[[Path], None]) -> None:
    model = onnx.load(float_model(name))
    if model.opset_import[0].version < PER_CHANNEL_OPSET:
        model = onnx.version_converter.convert_version(model, PER_CHANNEL_OPSET)
    with tempfile.TemporaryDirectory() as folder:
        prepared = Path(folder, "prepared.onnx")
        quantization.quant_pre_process(model, prepared, auto_merge=True)
        write(prepared)


def _static(name: str, path: Path, **options: Any) -> None:
    if name == "minilm":
        # Eight bits cannot hold the sum of the scores and their mask.
        options["op_types_to_quantize"] = ["MatMul"]
    write = partial(write_static, path=path, samples=_samples(name), per_channel=True, **options)
    _after_preprocessing(name, write)


def _dynamic(name: str, path: Path) -> None:
    write = partial(quantization.quantize_dynamic, model_output=path, per_channel=True)
    _after_preprocessing(name, write)


def _weight_only(name: str, path: Path, **options: Any) -> None:
    write_weight_only(float_model(name), path, block_size=BLOCK_SIZE, is_symmetric=True, **options)


FORMS: dict[str, Callable[[str, Path], None]] = {
    "qdq": _static,
    "qlinear": partial(
        _static, quant_format=QuantFormat.QOperator, activation_type=QuantType.QUInt8
    ),
    "dynamic": _dynamic,
    "w4": partial(_weight_only, bits=4),
    "w8": partial(_weight_only, bits=8),
    "w4a8": partial(_weight_only, bits=4, accuracy_level=INT8_ACCURACY_LEVEL),
}
INTEGER_MODELS = (
    ("resnet50", "qdq"),
    ("resnet50", "qlinear"),
    ("mobilenet_v2", "qdq"),
    ("mobilenet_v2", "qlinear"),
    ("minilm", "dynamic"),
    ("minilm", "qdq"),
)
WEIGHT_ONLY_MODELS = (
    ("feed_forward", "w4"),
    ("feed_forward", "w4a8"),
    ("feed_forward", "w8"),
    ("minilm", "w4"),
)


def main() -> None:
    for name, form in (*INTEGER_MODELS, *WEIGHT_ONLY_MODELS):
        print(quantized_model(name, form))


if __name__ == "__main__":
    main()
