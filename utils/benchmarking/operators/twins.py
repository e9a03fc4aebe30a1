"""One computation written twice over the same values: for DirectML and for ONNX."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from harness.dxdispatch import DispatchModel, View
from harness.graph import Graph, Operand, Source
from harness.tensors import Tensors

Shape = tuple[int, ...]


class Twins:
    """A tensor has the same name in both models."""

    def __init__(self) -> None:
        self.directml = DispatchModel()
        self.onnx = Graph()
        self.inputs: Tensors = {}
        self.should_agree = True
        self._rng = np.random.default_rng(0)
        self._outputs: list[str] = []

    def add(self, source: Source) -> View:
        values = source.sample(self._rng, {})
        name = self.onnx.add(replace(source, values=values))
        if not source.is_constant:
            self.inputs[name] = values
        return self.directml.add(name, values, source.is_constant)

    def result(self, *sizes: int, dtype: DTypeLike = "float32") -> View:
        name = f"y{len(self._outputs)}"
        self._outputs.append(name)
        self.onnx.returning(*self._outputs)
        return self.directml.add(name, np.zeros(sizes, dtype))

    def dispatch(self, operator: str, **fields: Any) -> None:
        self.directml.dispatch(operator, **fields)

    def node(
        self, op_type: str, *operands: View | Operand, into: View | None = None, **attributes: Any
    ) -> str:
        """Appends an ONNX node, and returns the name of its result."""
        names = [item.resource if isinstance(item, View) else item for item in operands]
        return self.onnx.op(op_type, *names, name=into.resource if into else "", **attributes)


def rank4(view: View) -> View:
    """DirectML wants leading ones where ONNX has a lower rank."""
    return replace(view, sizes=(1,) * (4 - len(view.sizes)) + view.sizes)


def per_channel(view: View) -> View:
    return replace(view, sizes=(1, *view.sizes, 1, 1))


def repeated(scalar: View, sizes: Shape) -> View:
    return replace(scalar, sizes=sizes, strides=(0,) * len(sizes))


def sliding(stride: int, padding: int) -> dict[str, list[int]]:
    """DirectML's fields for a window that treats height and width alike."""
    return {"Strides": [stride] * 2, "StartPadding": [padding] * 2, "EndPadding": [padding] * 2}


def onnx_sliding(stride: int, padding: int) -> dict[str, Any]:
    return {"strides": [stride] * 2, "pads": [padding] * 4}


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    build: Callable[[Twins, Shape], None]
    shapes: tuple[Shape, Shape]
    """The small one, then the large one. `build` says what the numbers mean."""

    def twins(self, shape: Shape) -> Twins:
        twins = Twins()
        self.build(twins, shape)
        return twins
