"""From a seed to a valid model, with inputs and the outputs that they must give."""

import contextlib
from dataclasses import dataclass

import numpy as np
import onnx

from harness.graph import Graph, Source
from harness.tensors import Tensors
from hunting.draft import Draft, Recipes
from hunting.oracle import CONTRIB, Step, UnsuitableError
from hunting.recipes import (
    control,
    layers,
    movement,
    pointwise,
    quantized,
    rare,
    reductions,
    weight_only,
)
from hunting.values import ALL_TYPES, Value

# With their usual shares of the recipes that are drawn.
FAMILIES: dict[str, tuple[Recipes, float]] = {
    "pointwise": (pointwise.RECIPES, 6),
    "movement": (movement.RECIPES, 6),
    "reductions": (reductions.RECIPES, 2.5),
    "layers": (layers.RECIPES, 3),
    "quantized": (quantized.RECIPES, 1.2),
    "weight_only": (weight_only.RECIPES, 0.4),
    "rare": (rare.RECIPES, 0.6),
    "control": (control.RECIPES, 0.3),
}
MIN_NODES = 2


@dataclass(frozen=True)
class Case:
    opset: int
    steps: list[Step]
    outputs: list[Value]

    def sources(self) -> list[Value]:
        """What the nodes read and do not define."""
        defined = {y for step in self.steps for y in step.results}
        return list(dict.fromkeys(x for s in self.steps for x in s.reads if x not in defined))

    def model(self) -> onnx.ModelProto:
        graph = Graph(self.opset)
        for x in self.sources():
            shape = tuple(n if isinstance(n, int) else f"n{n[0]}_{n[1]}" for n in x.shape)
            graph.add(Source(shape, x.dtype, values=x.runs[0], is_constant=_is_constant(x)), x.name)
        for step in self.steps:
            results = [y.name for y in step.results]
            graph.node(step.op_type, *step.operand_names, results=results, **step.attributes)
        return graph.returning(*(y.name for y in self.outputs)).model(CONTRIB)

    def runs(self) -> list[tuple[Tensors, Tensors]]:
        """The inputs and the expected outputs of each."""
        inputs = [x for x in self.sources() if not _is_constant(x)]
        return [
            ({x.name: x.runs[run] for x in inputs}, {y.name: y.runs[run] for y in self.outputs})
            for run in range(len(self.outputs[0].runs))
        ]

    def single_nodes(self) -> list["Case"]:
        return [Case(self.opset, [step], step.results) for step in self.steps]


def _is_constant(x: Value) -> bool:
    return x.role in ("weight", "literal")


def draw_case(seed: int, favorite: str | None = None) -> Case:
    """Half the recipes come from the family `favorite`, if there is one."""
    d = Draft(seed)
    # Graphs that lean to a few families pile up their interactions.
    shares = {name: share * d.choice([0, 1, 1, 3]) for name, (_, share) in FAMILIES.items()}
    shares["pointwise"] += 1
    if favorite:
        shares[favorite] = sum(shares.values())
    wanted = MIN_NODES + int((d.scale.max_nodes - MIN_NODES + 1) * d.random() ** 2.5)
    with np.errstate(all="ignore"):
        while len(d.steps) < wanted:
            recipes, _ = FAMILIES[d.choices(list(shares), list(shares.values()))[0]]
            with contextlib.suppress(UnsuitableError):
                d.choices(list(recipes), list(recipes.values()))[0](d)
    steps = d.steps[: d.scale.max_nodes]
    read = {x for step in steps for x in step.reads}
    results = [y for step in steps for y in step.results if y.dtype in ALL_TYPES]
    return Case(d.opset, steps, [y for y in results if y not in read or d.chance(0.12)])
