"""Loads networks in PyTorch and exports them to ONNX."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision

from harness.tensors import Tensors

CALIBRATION_BATCH = (16, 3, 224, 224)
BERT_CHECKPOINT = "google-bert/bert-base-uncased"
TIMM_CHECKPOINTS = {
    "resnet18": "resnet18.a1_in1k",
    "resnet50": "resnet50.a1_in1k",
    "mobilenet_v3": "mobilenetv3_large_100.ra_in1k",
    "efficientnet_b0": "efficientnet_b0.ra_in1k",
    "densenet121": "densenet121.ra_in1k",
    "convnext_tiny": "convnext_tiny.fb_in1k",
    "vit_small": "vit_small_patch16_224.augreg_in21k_ft_in1k",
    "swin_tiny": "swin_tiny_patch4_window7_224.ms_in1k",
}
TORCHVISION_MODELS = {"mobilenet_v2": "mobilenet_v2", "shufflenet_v2": "shufflenet_v2_x1_0"}


def export(name: str, exporter: str, inputs: Tensors, output: str, path: Path) -> str:
    """Writes the model to `path`. Returns a caveat about its weights, or an empty string."""
    # Standard output belongs to the caller's report, which may be JSON.
    with contextlib.redirect_stdout(sys.stderr):
        network, caveat = _load(name)
        torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            str(path),
            input_names=list(inputs),
            output_names=[output],
            dynamo=exporter == "dynamo",
        )
    return caveat


@functools.cache
def _load(name: str) -> tuple[Any, str]:
    if name == "bert_base":
        transformers = importlib.import_module("transformers")
        bert = transformers.AutoModel.from_pretrained(BERT_CHECKPOINT, add_pooling_layer=False)
        return _LastHiddenState(bert), ""
    try:
        return _classifier(name, pretrained=True), ""
    except OSError:
        return _calibrated(lambda: _classifier(name, pretrained=False)), (
            f"{name} has seeded random weights with calibrated norms: "
            "its pretrained ones could not be downloaded."
        )


def _classifier(name: str, pretrained: bool) -> Any:
    if name in TORCHVISION_MODELS:
        weights = "DEFAULT" if pretrained else None
        return torchvision.models.get_model(TORCHVISION_MODELS[name], weights=weights)
    return timm.create_model(TIMM_CHECKPOINTS[name], pretrained=pretrained)


def _calibrated(create: Callable[[], Any]) -> Any:
    """With the initial norms and scales, branches vanish and comparisons prove little."""
    torch.manual_seed(0)
    network = create()
    for name, parameter in network.named_parameters():
        # Exporters would merge the zero biases into one tensor, or drop them.
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, 0, 0.02)
        elif name.endswith("gamma"):  # A layer scale.
            torch.nn.init.uniform_(parameter, 0.2, 0.8)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d | torch.nn.LayerNorm):
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.normal_(layer.bias, 0.5, 0.5)
            layer.momentum = 1.0  # One batch then sets the running statistics outright.
    if any(isinstance(layer, torch.nn.BatchNorm2d) for layer in network.modules()):
        with torch.no_grad():
            network.train()(torch.randn(CALIBRATION_BATCH))
    return network


class _LastHiddenState(torch.nn.Module):  # type: ignore[misc]
    """An encoder with plain tensors for ports, as the exporters need."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Any, mask: Any, types: Any) -> Any:
        states = self.encoder(input_ids=tokens, attention_mask=mask, token_type_ids=types)
        return states.last_hidden_state
