"""Native operators that are written in Python."""

import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from opweave import _runtime
from opweave._arrays import Array

Shape = tuple[int, ...]
_MAX_SIZE = 2**32 - 1


class Operator:
    """A subclass sets `name` and defines `forward`. All tensors are float32 arrays.

    A method gives one value if there is one to give, and otherwise a sequence of them.
    """

    name: str
    """DIALECT.NAME, such as "acme.Median"."""
    onnx_domain: str = ""
    """The default is the dialect's name."""
    arguments: Sequence[str] = ("x",)
    outputs: Sequence[str] = ("y",)

    def infer_shape(self, *shapes: Shape) -> Any:
        """The outputs' shapes. By default each is the first input's."""
        return shapes[0] if len(self.outputs) == 1 else [shapes[0]] * len(self.outputs)

    def forward(self, *inputs: Array) -> Any:
        """The outputs."""
        raise NotImplementedError

    def backward(self, *tensors: Array) -> Any:
        """The inputs' gradients, from the inputs, the outputs and the outputs' gradients."""
        raise NotImplementedError


class Adapter:
    """What `_runtime` calls. It checks all that the operator gives."""

    def __init__(self, op: Operator) -> None:
        if not isinstance(op, Operator):
            raise TypeError(f"an operator is an instance of opweave.Operator, not {op!r}")
        if isinstance(op.arguments, str) or isinstance(op.outputs, str):
            raise TypeError(f"the arguments and outputs of {op.name} must be lists of names")
        self.op, self.name, self.onnx_domain = op, op.name, op.onnx_domain
        self.arguments, self.outputs = list(op.arguments), list(op.outputs)
        self.has_backward = type(op).backward is not Operator.backward

    def infer_shape(self, shapes: list[list[int]]) -> list[list[int]]:
        given = _one_for_each(self.outputs, self.op.infer_shape(*map(tuple, shapes)))
        inferred = [[operator.index(size) for size in shape] for shape in given]
        if not all(0 <= size <= _MAX_SIZE for shape in inferred for size in shape):
            raise ValueError(f"a size in {inferred} is out of range")
        return inferred

    def forward(self, tensors: list[Array], shapes: list[list[int]]) -> list[Array]:
        return _dense(self.outputs, self.op.forward(*tensors), shapes)

    def backward(self, tensors: list[Array], shapes: list[list[int]]) -> list[Array]:
        return _dense(self.arguments, self.op.backward(*tensors), shapes)


def _one_for_each(names: list[str], given: Any) -> list[Any]:
    if len(names) == 1:
        return [given]
    if not isinstance(given, list | tuple) or len(given) != len(names):
        raise ValueError(f"it must give a value for each of {', '.join(names)}")
    return list(given)


def _dense(names: list[str], given: Any, shapes: list[list[int]]) -> list[Array]:
    arrays = []
    for name, value, shape in zip(names, _one_for_each(names, given), shapes, strict=True):
        array = np.asarray(value).astype(np.float32, "C", "same_kind", copy=False)
        if list(array.shape) != shape:
            raise ValueError(f"it gives the shape {list(array.shape)} for {name}, not {shape}")
        arrays.append(array)
    return arrays


def gather(
    plugins: Iterable[str | os.PathLike[str]], operators: Iterable[Operator]
) -> _runtime.Operators:
    if isinstance(plugins, str | os.PathLike):
        raise TypeError("the option 'plugins' takes a list")
    gathered = _runtime.Operators()
    for path in plugins:
        gathered.add_plugin(os.fsencode(path))
    for op in operators:
        gathered.add_python(Adapter(op))
    return gathered
