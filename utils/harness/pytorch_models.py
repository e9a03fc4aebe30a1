"""Loads image classifiers in PyTorch and exports them to ONNX."""

import contextlib
import sys
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision

CALIBRATION_BATCH = (16, 3, 224, 224)


def export(name: str, exporter: str, image_shape: tuple[int, ...], path: Path) -> str:
    """Writes the model to `path`. Returns a caveat about its weights, or an empty string."""
    # Standard output belongs to the caller's report, which may be JSON.
    with contextlib.redirect_stdout(sys.stderr):
        network, caveat = _load(name)
        torch.onnx.export(
            network.eval(),
            (torch.zeros(image_shape),),
            str(path),
            input_names=["image"],
            output_names=["logits"],
            dynamo=exporter == "dynamo",
        )
    return caveat


def _load(name: str) -> tuple[Any, str]:
    if name != "mobilenet_v2":
        return timm.create_model(f"hf-hub:timm/{name}.a1_in1k", pretrained=True), ""
    try:
        return torchvision.models.mobilenet_v2(weights="DEFAULT"), ""
    except OSError:
        return _calibrated_mobilenet(), (
            "mobilenet_v2 has seeded random weights with calibrated batch norms: "
            "torchvision's pretrained ones could not be downloaded."
        )


def _calibrated_mobilenet() -> Any:
    """With the initial statistics, activations shrink toward zero and comparisons prove little."""
    torch.manual_seed(0)
    network = torchvision.models.mobilenet_v2()
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
            torch.nn.init.normal_(layer.bias, 0.5, 0.5)
            layer.momentum = 1.0  # One batch then sets the running statistics outright.
    with torch.no_grad():
        network.train()(torch.randn(CALIBRATION_BATCH))
    return network
