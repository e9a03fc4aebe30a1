"""The published models of ../shared/models, and inputs of the kind that its manifest gives."""

import json
from typing import Any

import numpy as np

from harness.paths import ROOT
from harness.tensors import Tensor, Tensors

MODELS = ROOT.parent / "shared" / "models"
MANIFEST = json.loads((MODELS / "manifest.json").read_text()) if MODELS.is_dir() else []
INPUTS = {entry["file"]: entry["inputs"] for entry in MANIFEST}


def files_with(suffix: str) -> list[str]:
    return sorted(file for file in INPUTS if file.endswith(suffix))


def sample_inputs(file: str, seed: int = 0) -> Tensors:
    rng = np.random.default_rng(seed)
    return {port["name"]: _sample(port, rng) for port in INPUTS[file]}


def shape_options(inputs: Tensors) -> list[str]:
    """The options of `opweave compile` that fix a model's sizes to those of `inputs`."""
    return [f"--shape={name}={'x'.join(map(str, array.shape))}" for name, array in inputs.items()]


def _sample(port: dict[str, Any], rng: np.random.Generator) -> Tensor:
    shape = port["run_shape"]
    values: Tensor
    match port["fill"]:
        case "normal":
            values = rng.standard_normal(shape)
        case "uniform01":
            values = rng.random(shape)
        case "zeros":
            values = np.zeros(shape)
        case {"int_range": [low, high]}:
            values = rng.integers(low, high, shape, endpoint=True)
        case fill:
            values = np.full(shape, fill["value"])
    return values.astype(port["dtype"])
