"""Loads networks in PyTorch and exports them to ONNX."""

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision

from harness.tensors import Tensors

CALIBRATION_BATCH = 16
BATCH_NORMS = torch.nn.BatchNorm1d | torch.nn.BatchNorm2d
VANISHING = 1e-3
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
    network, caveat = load(name)
    write(network, exporter, inputs, [output], path)
    return caveat


def write(
    network: Any,
    exporter: str,
    inputs: Tensors,
    outputs: Sequence[str],
    path: Path,
    open_axes: dict[str, dict[int, str]] | None = None,
) -> None:
    """`open_axes` names the dynamic sizes of each input."""
    options: dict[str, Any] = {"dynamo": exporter == "dynamo"}
    if open_axes and exporter == "dynamo":
        # The networks with open axes take `*inputs`, which is one argument to the exporter.
        options["dynamic_shapes"] = (tuple(open_axes.get(name) for name in inputs),)
    elif open_axes:
        options["dynamic_axes"] = open_axes
    # Standard output belongs to the caller's report, which may be JSON.
    with contextlib.redirect_stdout(sys.stderr):
        torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            str(path),
            input_names=list(inputs),
            output_names=list(outputs),
            **options,
        )


def untrained(library: str, name: str) -> Any:
    """An architecture of timm or torchvision."""
    if library == "timm":
        return timm.create_model(name)
    return torchvision.models.get_model(name, weights=None)


@functools.cache
def load(name: str) -> tuple[Any, str]:
    if name == "bert_base":
        transformers = importlib.import_module("transformers")
        bert = transformers.AutoModel.from_pretrained(BERT_CHECKPOINT, add_pooling_layer=False)
        return _LastHiddenState(bert), ""
    try:
        with contextlib.redirect_stdout(sys.stderr):
            return _classifier(name, pretrained=True), ""
    except OSError:
        return calibrated(lambda: _classifier(name, pretrained=False)), (
            f"{name} has seeded random weights with calibrated norms: "
            "its pretrained ones could not be downloaded."
        )


def _classifier(name: str, pretrained: bool) -> Any:
    if name in TORCHVISION_MODELS:
        weights = "DEFAULT" if pretrained else None
        return torchvision.models.get_model(TORCHVISION_MODELS[name], weights=weights)
    return timm.create_model(TIMM_CHECKPOINTS[name], pretrained=pretrained)


def calibrated(create: Callable[[], Any], image_size: int = 224) -> Any:
    """With the initial norms and scales, branches vanish and comparisons prove little."""
    torch.manual_seed(0)
    network = create()
    for name, parameter in network.named_parameters():
        # Exporters would merge the zero biases into one tensor, or drop them.
        if name.endswith("bias"):
            torch.nn.init.normal_(parameter, 0, 0.02)
        elif parameter.abs().max() < VANISHING:
            if parameter.squeeze().ndim <= 1:  # A layer scale, or a norm's.
                torch.nn.init.uniform_(parameter, 0.2, 0.8)
            else:
                torch.nn.init.normal_(parameter, 0, 0.02)
    hooks = []
    for layer in network.modules():
        if isinstance(layer, BATCH_NORMS | torch.nn.LayerNorm) and layer.weight is not None:
            torch.nn.init.uniform_(layer.weight, 0.5, 1.5)
        if isinstance(layer, BATCH_NORMS):
            if layer.bias is not None:
                torch.nn.init.normal_(layer.bias, 0.5, 0.5)
            layer.momentum = 1.0  # One batch then sets the running statistics outright.
            hooks.append(layer.register_forward_pre_hook(_damp_after_relu))
    if hooks:
        with torch.no_grad():
            network.train()(torch.randn(CALIBRATION_BATCH, 3, image_size, image_size))
    for hook in hooks:
        hook.remove()
    return network


def _damp_after_relu(norm: Any, inputs: tuple[Any]) -> None:
    """Scaling up the channels that a ReLU nearly silenced would make rounding errors explode."""
    if (inputs[0] == 0).float().mean() > 1 / 4:
        norm.eps = inputs[0].var().item()


class _LastHiddenState(torch.nn.Module):  # type: ignore[misc]
    """An encoder with plain tensors for ports, as the exporters need."""

    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Any, mask: Any, types: Any) -> Any:
        states = self.encoder(input_ids=tokens, attention_mask=mask, token_type_ids=types)
        return states.last_hidden_state
