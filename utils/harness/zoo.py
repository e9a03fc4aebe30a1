"""Real models, exported or downloaded on first use. `python -m harness.zoo` fetches them all."""

import importlib
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.accuracy import violations
from harness.channels_last import channels_last, write_twin
from harness.paths import MODEL_CACHE
from harness.reference import Reference
from harness.tensors import Tensors

CHANNELS_LAST_TWINS = (
    "resnet50",
    "mobilenet_v3",
    "efficientnet_b0",
    "densenet121",
    "shufflenet_v2",
    "convnext_tiny",
)
CLASSIFIERS = ("resnet18", "mobilenet_v2", *CHANNELS_LAST_TWINS, "vit_small", "swin_tiny")
EXPORTERS = ("torchscript", "dynamo")
IMAGE_SHAPE = (1, 3, 224, 224)
BERT_TOKENS = 128
VOCABULARY_SIZE = 30522


@dataclass(frozen=True)
class ZooModel:
    path: Path
    caveat: str = ""
    """What a report must say about the model, such as that its weights are not the trained ones."""


def classifier(name: str, exporter: str) -> ZooModel:
    """An image classifier as one of PyTorch's exporters writes it at its default settings."""
    return _exported(name, exporter, image_inputs(), "logits")


def channels_last_twin(name: str) -> ZooModel:
    """A CNN as tf2onnx would leave it. It takes `channels_last_inputs`."""
    original = classifier(name, EXPORTERS[0])

    def write(path: Path) -> None:
        write_twin(original.path, image_inputs(), path)
        expected = Reference(original.path).run(image_inputs())
        if faults := violations(Reference(path).run(channels_last_inputs()), expected):
            raise RuntimeError(f"the channels-last twin of {name} differs: {faults[0]}")

    return ZooModel(cached(f"{name}.channels_last.onnx", write), original.caveat)


def bert_base(exporter: str) -> ZooModel:
    """The BERT-base encoder, for one sentence that is padded to `BERT_TOKENS`."""
    return _exported("bert_base", exporter, token_inputs(BERT_TOKENS), "last_hidden_state")


def minilm() -> ZooModel:
    """all-MiniLM-L6-v2 as published, with dynamic batch size and sequence length."""
    return ZooModel(downloaded("minilm.onnx", "Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def image_inputs() -> Tensors:
    return {"image": np.random.default_rng(0).standard_normal(IMAGE_SHAPE, dtype=np.float32)}


def channels_last_inputs() -> Tensors:
    return {name: channels_last(image) for name, image in image_inputs().items()}


def token_inputs(*lengths: int) -> Tensors:
    """A batch for MiniLM or BERT with one sentence of each length, padded to the longest."""
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    tokens = np.random.default_rng(0).integers(1, VOCABULARY_SIZE, mask.shape)
    return {
        "input_ids": tokens * mask,
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }


def cached(file_name: str, write: Callable[[Path], object]) -> Path:
    """The model of that name in the cache, which `write` makes if it is not there."""
    path = MODEL_CACHE / file_name
    if not path.exists():
        MODEL_CACHE.mkdir(parents=True, exist_ok=True)
        # On the cache's file system, so that moving a file out of it is atomic.
        with tempfile.TemporaryDirectory(dir=MODEL_CACHE, prefix=".staging-") as folder:
            staged = Path(folder, file_name)
            write(staged)
            # The model goes last, so that it is never in the cache without its external weights.
            for file in [*staged.parent.glob(f"{file_name}.*"), staged]:
                file.replace(MODEL_CACHE / file.name)
    return path


def downloaded(file_name: str, repository: str, remote_path: str) -> Path:
    def write(path: Path) -> None:
        hub = importlib.import_module("huggingface_hub")
        shutil.copyfile(hub.hf_hub_download(repository, remote_path), path)

    return cached(file_name, write)


def _exported(name: str, exporter: str, inputs: Tensors, output: str) -> ZooModel:
    caveat_path = MODEL_CACHE / f"{name}.{exporter}.caveat"

    def write(path: Path) -> None:
        # PyTorch takes seconds to import, and a cached model does not need it.
        pytorch_models = importlib.import_module("harness.pytorch_models")
        caveat_path.write_text(pytorch_models.export(name, exporter, inputs, output, path))

    return ZooModel(cached(f"{name}.{exporter}.onnx", write), caveat_path.read_text())


def main() -> None:
    models = [classifier(name, exporter) for name in CLASSIFIERS for exporter in EXPORTERS]
    models += [*map(channels_last_twin, CHANNELS_LAST_TWINS), *map(bert_base, EXPORTERS)]
    for model in [*models, minilm()]:
        print(model.path, model.caveat)


if __name__ == "__main__":
    main()
