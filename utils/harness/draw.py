"""Draws the wide set's architectures. `python -m harness.draw` rewrites architectures.json.

The families of timm and of torchvision's classifiers are shuffled together. Each in turn gives one
of its architectures under the cap, at random, and an exporter, until there are enough.
"""

import json
import random
from collections import defaultdict
from typing import Any

import timm
import torch
import torchvision

from harness.pytorch_models import untrained
from harness.wide import ARCHITECTURES
from harness.zoo import EXPORTERS, IMAGE_SHAPE

SEED = 0
COUNT = 30
MAX_PARAMETERS = 25_000_000
# TorchScript's exporter refuses its adaptive pooling.
NEEDS_DYNAMO = {"csatv2"}


def families() -> dict[tuple[str, str], list[str]]:
    """The architectures that each module of a library defines."""
    found = defaultdict(list)
    for module in timm.list_modules():
        # Those named test_ are toys for timm's own tests.
        found["timm", module] = timm.list_models(module=module, exclude_filters="test_*")
    for name in torchvision.models.list_models(torchvision.models):
        found["torchvision", torchvision.models.get_model_builder(name).__module__].append(name)
    return found


def draw_from(library: str, names: list[str], rng: random.Random) -> dict[str, Any] | None:
    for name in rng.sample(sorted(names), len(names)):
        with torch.device("meta"):  # Sizes only.
            network = untrained(library, name)
        parameters = sum(parameter.numel() for parameter in network.parameters())
        if parameters <= MAX_PARAMETERS:
            shape = getattr(network, "pretrained_cfg", {}).get("input_size", IMAGE_SHAPE)
            exporter = rng.choice(EXPORTERS)
            return {
                "name": name,
                "library": library,
                "image_size": shape[-1],
                "parameters": parameters,
                "exporter": "dynamo" if name in NEEDS_DYNAMO else exporter,
            }
    return None


def main() -> None:
    rng = random.Random(SEED)
    candidates = sorted(families().items())
    rng.shuffle(candidates)
    drawn: list[dict[str, Any]] = []
    for (library, _), names in candidates:
        if len(drawn) < COUNT and (architecture := draw_from(library, names, rng)):
            drawn.append(architecture)
    ARCHITECTURES.write_text("[\n  " + ",\n  ".join(map(json.dumps, drawn)) + "\n]\n")


if __name__ == "__main__":
    main()
