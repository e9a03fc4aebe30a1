"""What is checked, and for which GPUs it is compiled."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from gpu_check import networks
from gpu_check.networks import Formula
from harness.accuracy import MAX_RELATIVE_ERROR
from harness.tensors import Tensors

# Below float32: ten times the rounding error of one factor.
ERROR_BOUNDS = {
    "f32": MAX_RELATIVE_ERROR,
    "tf32": 10 * 2.0**-11,
    "f16": 10 * 2.0**-11,
    "bf16": 10 * 2.0**-8,
}
# 128 MiB of floats: more than a GPU's cache holds.
LARGE = (8192, 4096)


@dataclass(frozen=True)
class Variant:
    target: str
    architecture: str = ""
    precision: str = "f32"

    @property
    def name(self) -> str:
        return f"{self.architecture}-{self.precision}" if self.architecture else self.target

    @property
    def options(self) -> list[str]:
        architecture = ["--gpu-arch", self.architecture] if self.architecture else []
        return ["--target", self.target, "--precision", self.precision, *architecture]


VARIANTS = (
    Variant("vulkan"),
    *(
        Variant("cuda", name, precision)
        for name in ("sm_80", "sm_90")
        for precision in ERROR_BOUNDS
    ),
)


@dataclass(frozen=True)
class Case:
    build: Callable[[], Any]
    shapes: tuple[tuple[int, ...], ...]
    kind: str
    """One of network, product and memory. Only a network's tensors are small enough to pack."""

    @property
    def variants(self) -> list[Variant]:
        return [each for each in VARIANTS if self.kind != "memory" or each.precision == "f32"]

    def sample_inputs(self) -> Tensors:
        random = np.random.default_rng(0)
        return {
            f"x{index}": random.standard_normal(shape, np.float32)
            for index, shape in enumerate(self.shapes)
        }


def _formula(function: Callable[..., Any], kind: str, *shapes: tuple[int, ...]) -> Case:
    return Case(lambda: Formula(function), shapes, kind)


CASES = {
    "resnet18": Case(networks.resnet18, ((1, 3, 224, 224),), "network"),
    "resnet50": Case(networks.resnet50, ((1, 3, 224, 224),), "network"),
    "mobilenet_v2": Case(networks.mobilenet_v2, ((1, 3, 224, 224),), "network"),
    "minilm": Case(networks.minilm, ((1, 128, 384),), "network"),
    "add": _formula(torch.add, "memory", LARGE, LARGE),
    "gelu": _formula(torch.nn.functional.gelu, "memory", LARGE),
    "transpose": _formula(lambda x: x.t().contiguous(), "memory", LARGE),
    "row_sums": _formula(lambda x: x.sum(1), "memory", LARGE),
    "column_sums": _formula(lambda x: x.sum(0), "memory", LARGE),
    "softmax": _formula(lambda x: x.softmax(1), "memory", LARGE),
    "layer_norm": _formula(lambda x: torch.nn.functional.layer_norm(x, LARGE[1:]), "memory", LARGE),
    "matmul": _formula(torch.matmul, "product", (4096, 4096), (4096, 4096)),
}
