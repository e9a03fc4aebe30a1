"""Real models, exported or downloaded on first use. `python -m harness.zoo` fetches them all."""

import importlib
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.paths import MODEL_CACHE
from harness.tensors import Tensors

CLASSIFIERS = ("resnet18", "resnet50", "mobilenet_v2")
EXPORTERS = ("torchscript", "dynamo")
IMAGE_SHAPE = (1, 3, 224, 224)
MINILM_VOCABULARY_SIZE = 30522


@dataclass(frozen=True)
class ZooModel:
    path: Path
    caveat: str = ""
    """What a report must say about the model, such as that its weights are not the trained ones."""


def classifier(name: str, exporter: str) -> ZooModel:
    """An image classifier as one of PyTorch's exporters writes it at its default settings."""
    path = MODEL_CACHE / f"{name}.{exporter}.onnx"
    caveat_path = path.with_suffix(".caveat")
    if not path.exists():
        # PyTorch takes seconds to import, and a cached model does not need it.
        pytorch_models = importlib.import_module("harness.pytorch_models")
        with _staging_folder() as folder:
            staged = Path(folder, path.name)
            caveat_path.write_text(pytorch_models.export(name, exporter, IMAGE_SHAPE, staged))
            _publish(staged)
    return ZooModel(path, caveat_path.read_text())


def minilm() -> ZooModel:
    """all-MiniLM-L6-v2 as published, with dynamic batch size and sequence length."""
    path = MODEL_CACHE / "minilm.onnx"
    if not path.exists():
        hub = importlib.import_module("huggingface_hub")
        download = hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
        with _staging_folder() as folder:
            _publish(shutil.copyfile(download, Path(folder, path.name)))
    return ZooModel(path)


def image_inputs() -> Tensors:
    return {"image": np.random.default_rng(0).standard_normal(IMAGE_SHAPE, dtype=np.float32)}


def token_inputs(*lengths: int) -> Tensors:
    """A batch for MiniLM with one sentence of each length, padded to the longest."""
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    tokens = np.random.default_rng(0).integers(1, MINILM_VOCABULARY_SIZE, mask.shape)
    return {
        "input_ids": tokens * mask,
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(mask),
    }


def _staging_folder() -> tempfile.TemporaryDirectory[str]:
    """A folder on the cache's file system, so that moving a file out of it is atomic."""
    MODEL_CACHE.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=MODEL_CACHE, prefix=".staging-")


def _publish(staged: Path) -> None:
    """Moves the model last, so that it is never in the cache without its external weights."""
    for file in [*staged.parent.glob(f"{staged.name}.*"), staged]:
        file.replace(MODEL_CACHE / file.name)


def main() -> None:
    models = [classifier(name, exporter) for name in CLASSIFIERS for exporter in EXPORTERS]
    for model in [*models, minilm()]:
        print(model.path, model.caveat)


if __name__ == "__main__":
    main()
