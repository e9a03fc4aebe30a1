"""The wide set: models of many kinds, as users export them. `python -m harness.wide` fetches it."""

import importlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from harness import zoo
from harness.graph import Source, feed, given
from harness.tensors import Tensors

ARCHITECTURES = Path(__file__).with_name("architectures.json")
CACHE_PARTS = [f"{layer}.{part}" for layer in range(6) for part in ("key", "value")]

Sizes = dict[str, int]


@dataclass(frozen=True)
class WideModel:
    name: str
    fetch: Callable[["WideModel"], Path]
    ports: dict[str, Source]
    sizes: tuple[Sizes, ...] = ({},)
    """Values for the open sizes: those to time, then others. Exporters trace the last."""
    complete: Callable[[Tensors], Tensors] = dict
    """Sets the inputs whose values depend on the sizes."""

    @property
    def path(self) -> Path:
        return self.fetch(self)

    @property
    def is_dynamic(self) -> bool:
        return bool(self.sizes[0])

    def inputs(self, sizes: Sizes) -> Tensors:
        rng = np.random.default_rng(0)
        return self.complete({name: port.sample(rng, sizes) for name, port in self.ports.items()})


def _module(name: str) -> Any:
    """PyTorch takes seconds to import, and a cached model does not need it."""
    return importlib.import_module(f"harness.{name}")


def _export(model: WideModel, load: Callable[[], Any], exporter: str, outputs: list[str]) -> Path:
    def write(path: Path) -> None:
        axes = {
            name: {axis: size for axis, size in enumerate(port.shape) if isinstance(size, str)}
            for name, port in model.ports.items()
        }
        inputs, open_axes = model.inputs(model.sizes[-1]), axes if model.is_dynamic else None
        _module("pytorch_models").write(load(), exporter, inputs, outputs, path, open_axes)

    return zoo.cached(f"{model.name}.{exporter}.onnx", write)


def _transformer(exporter: str, *outputs: str) -> Callable[[WideModel], Path]:
    return lambda model: _export(
        model, lambda: _module("transformer_models").load(model.name), exporter, list(outputs)
    )


def _drawn(name: str, library: str, image_size: int, exporter: str, **_: object) -> WideModel:
    def load() -> Any:
        models = _module("pytorch_models")
        return models.calibrated(lambda: models.untrained(library, name), image_size)

    return WideModel(
        f"{library}.{name}",
        lambda model: _export(model, load, exporter, ["logits"]),
        {"image": _signal(1, 3, image_size, image_size)},
    )


def _piper(model: WideModel) -> Path:
    voice = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
    return zoo.downloaded(f"{model.name}.onnx", "rhasspy/piper-voices", voice)


def _signal(*shape: int | str) -> Source:
    return feed(*shape, low=-1.7, high=1.7)  # Of about unit variance.


def _tokens(*shape: int | str, vocabulary: int = 30000) -> Source:
    return feed(*shape, dtype="int64", low=1, high=vocabulary)


def _mask(*shape: int | str) -> Source:
    return feed(*shape, dtype="int64", low=1, high=2)


def _with_lengths(inputs: Tensors) -> Tensors:
    batch, phonemes = inputs["input"].shape
    return inputs | {"input_lengths": np.full(batch, phonemes)}


def _with_positions(inputs: Tensors) -> Tensors:
    positions = inputs["attention_mask"].cumsum(axis=1) - 1
    return inputs | {"position_ids": positions[:, -inputs["input_ids"].shape[1] :].copy()}


GPT2 = WideModel(
    "distilgpt2",
    _transformer("dynamo", "logits", *(f"present.{part}" for part in CACHE_PARTS)),
    {
        "input_ids": _tokens("batch", "tokens"),
        "attention_mask": _mask("batch", "total"),
        "position_ids": _tokens("batch", "tokens"),
        **{f"past.{part}": _signal("batch", 12, "past", 64) for part in CACHE_PARTS},
    },
    (
        {"batch": 1, "tokens": 1, "past": 40, "total": 41},
        {"batch": 1, "tokens": 9, "past": 0, "total": 9},
        {"batch": 2, "tokens": 3, "past": 5, "total": 8},
    ),
    _with_positions,
)

PRETRAINED = (
    WideModel(
        "vit_base",
        _transformer("torchscript", "logits"),
        {"image": _signal("batch", 3, 224, 224)},
        ({"batch": 1}, {"batch": 2}),
    ),
    WideModel(
        "dinov2_small",
        _transformer("torchscript", "states"),
        {"image": _signal("batch", 3, "height", "width")},
        ({"batch": 1, "height": 224, "width": 224}, {"batch": 2, "height": 126, "width": 182}),
    ),
    WideModel(
        "detr",
        _transformer("torchscript", "logits", "boxes"),
        {"image": _signal("batch", 3, "height", "width")},
        ({"batch": 1, "height": 480, "width": 640}, {"batch": 2, "height": 200, "width": 267}),
    ),
    WideModel(
        "whisper_encoder",
        _transformer("dynamo", "states"),
        {"features": feed("batch", 80, 3000, low=-1, high=1)},
        ({"batch": 1}, {"batch": 2}),
    ),
    WideModel(
        "whisper_decoder",
        _transformer("dynamo", "logits"),
        {"input_ids": _tokens("batch", "tokens"), "states": _signal("batch", 1500, 384)},
        ({"batch": 1, "tokens": 16}, {"batch": 1, "tokens": 1}, {"batch": 2, "tokens": 5}),
    ),
    WideModel(
        "wav2vec2",
        _transformer("torchscript", "logits"),
        {"audio": _signal("batch", "samples")},
        ({"batch": 1, "samples": 32000}, {"batch": 2, "samples": 9001}),
    ),
    WideModel(
        "t5_small",
        _transformer("torchscript", "logits"),
        {
            "input_ids": _tokens("batch", "tokens"),
            "attention_mask": _mask("batch", "tokens"),
            "decoder_input_ids": _tokens("batch", "answer"),
        },
        ({"batch": 1, "tokens": 64, "answer": 32}, {"batch": 2, "tokens": 19, "answer": 7}),
    ),
    WideModel(
        "piper",
        _piper,
        {
            "input": _tokens("batch_size", "phonemes", vocabulary=130),
            "input_lengths": _mask("batch_size"),
            "scales": given([0, 1, 0]),  # Noise, length, and noise of durations.
        },
        ({"batch_size": 1, "phonemes": 50}, {"batch_size": 1, "phonemes": 13}),
        _with_lengths,
    ),
    GPT2,
)

DRAWN = tuple(_drawn(**entry) for entry in json.loads(ARCHITECTURES.read_text()))
MODELS = {model.name: model for model in (*PRETRAINED, *DRAWN)}


def main() -> None:
    for model in MODELS.values():
        print(model.path)


if __name__ == "__main__":
    main()
