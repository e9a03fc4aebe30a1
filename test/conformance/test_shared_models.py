"""The published ONNX models of ../shared/models, against ONNX Runtime."""

import json

import numpy as np
import pytest

from comparisons import model_violations
from environment import SHARED, needs_shared

pytestmark = needs_shared("models")
MODELS = SHARED / "models"
MANIFEST = json.loads((MODELS / "manifest.json").read_text()) if MODELS.is_dir() else []
INPUTS = {entry["file"]: entry["inputs"] for entry in MANIFEST if entry["file"].endswith(".onnx")}


def sample(port, rng):
    shape = port["run_shape"]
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


@pytest.mark.parametrize("file", sorted(INPUTS))
def test_matches_onnx_runtime(cli, file):
    rng = np.random.default_rng(0)
    inputs = {port["name"]: sample(port, rng) for port in INPUTS[file]}
    assert model_violations(cli, MODELS / file, [inputs]) == []
