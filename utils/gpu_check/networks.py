"""Well-known architectures in plain PyTorch, with seeded weights and their batch norms folded."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn


class Formula(nn.Module):  # type: ignore[misc]
    """Calls `function` with its parts, and then the inputs."""

    def __init__(self, function: Callable[..., Any], *parts: Any) -> None:
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, *inputs: Any) -> Any:
        return self.function(*self.parts, *inputs)


def resnet18() -> Any:
    def block(inputs: int, width: int, stride: int) -> list[Any]:
        return [_conv(inputs, width, 3, stride), nn.ReLU(), _conv(width, width, 3)]

    return _resnet(block, (2, 2, 2, 2))


def resnet50() -> Any:
    def block(inputs: int, width: int, stride: int) -> list[Any]:
        middle = _conv(width, width, 3, stride)
        return [_conv(inputs, width, 1), nn.ReLU(), middle, nn.ReLU(), _conv(width, 4 * width, 1)]

    return _resnet(block, (3, 4, 6, 3))


def mobilenet_v2() -> Any:
    layers, channels = [_conv(3, 32, 3, 2), nn.ReLU6()], 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for width, blocks, first_stride in stages:
        for stride in [first_stride] + [1] * (blocks - 1):
            inner = channels if width == 16 else 6 * channels
            branch = nn.Sequential(
                *([] if inner == channels else [_conv(channels, inner, 1), nn.ReLU6()]),
                _conv(inner, inner, 3, stride, groups=inner),
                nn.ReLU6(),
                _conv(inner, width, 1),
            )
            layers.append(_sum(branch, nn.Identity()) if width == channels else branch)
            channels = width
    return _classifier([*layers, _conv(channels, 1280, 1), nn.ReLU6()], 1280)


def minilm() -> Any:
    """The six layers of MiniLM-L6, without its embeddings."""
    width, heads = 384, 12

    def attend(project: Any, merge: Any, x: Any) -> Any:
        split = project(x).reshape(1, -1, 3, heads, width // heads).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(split[0], split[1], split[2])
        return merge(mixed.transpose(1, 2).reshape(1, -1, width))

    layers = []
    for _ in range(6):
        for branch in (
            Formula(attend, nn.Linear(width, 3 * width), nn.Linear(width, width)),
            nn.Sequential(nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)),
        ):
            layers += [_sum(branch, nn.Identity()), nn.LayerNorm(width)]
    return _seeded(nn.Sequential(*layers), gain=1)


def _resnet(block: Callable[[int, int, int], list[Any]], depths: tuple[int, ...]) -> Any:
    layers, channels = [_conv(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], 64
    for stage, depth in enumerate(depths):
        for stride in [2 if stage else 1] + [1] * (depth - 1):
            branch = block(channels, 64 << stage, stride)
            width = branch[-1].out_channels
            shortcut = nn.Identity() if width == channels else _conv(channels, width, 1, stride)
            layers += [_sum(nn.Sequential(*branch), shortcut), nn.ReLU()]
            channels = width
    return _classifier(layers, channels)


def _conv(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> Any:
    return nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups)


def _sum(first: Any, second: Any) -> Any:
    return Formula(lambda f, g, x: f(x) + g(x), first, second)


def _classifier(layers: list[Any], channels: int) -> Any:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 1000)]
    return _seeded(nn.Sequential(*layers, *head), gain=1.5)


def _seeded(network: Any, gain: float) -> Any:
    """A layer's weights take four values, so that artifacts compress well."""
    # Unlike NumPy's newer generators and PyTorch's, this gives the same numbers in every release.
    random = np.random.RandomState(0)
    for name, parameter in network.named_parameters():
        if parameter.dim() > 1:
            levels = 2.0 * random.randint(0, 4, parameter.shape) - 3
            values = levels * math.sqrt(gain / 5 / parameter[0].numel())
        else:
            values = random.normal(float(name.endswith("weight")), 0.05, parameter.shape)
        parameter.data = torch.from_numpy(values.astype(np.float32))
    return network
