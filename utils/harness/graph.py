"""Builds small ONNX models with seeded weights, and inputs to go with them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from harness.tensors import Tensor, Tensors

DEFAULT_OPSET = 19


@dataclass(frozen=True)
class Source:
    """A recipe for an input or an initializer: given values, or uniform ones in [low, high)."""

    shape: tuple[int | str, ...]
    dtype: np.dtype[Any]
    low: float = 0
    high: float = 0
    values: Tensor | None = None
    is_constant: bool = False

    def sample(self, rng: np.random.Generator, sizes: dict[str, int]) -> Tensor:
        if self.values is not None:
            return self.values
        shape = [sizes[size] if isinstance(size, str) else size for size in self.shape]
        if self.dtype.kind == "b":
            return np.asarray(rng.random(shape) < 0.5)
        low = max(self.low, 0) if self.dtype.kind == "u" else self.low
        values = rng.uniform(low, self.high, shape)
        return np.asarray(values if self.dtype.kind == "f" else np.floor(values)).astype(self.dtype)


def feed(
    *shape: int | str, dtype: DTypeLike = "float32", low: float = -3, high: float = 3
) -> Source:
    """A random input. A string in the shape names a dynamic size."""
    return Source(shape, np.dtype(dtype), low, high)


def weights(*shape: int, dtype: DTypeLike = "float32", low: float = -1, high: float = 1) -> Source:
    """A random initializer."""
    return Source(shape, np.dtype(dtype), low, high, is_constant=True)


def given(values: ArrayLike, dtype: DTypeLike = "float32") -> Source:
    """An input that always has these values."""
    array = np.asarray(values, dtype)
    return Source(array.shape, array.dtype, values=array)


def constant(values: ArrayLike, dtype: DTypeLike = "float32") -> Source:
    """An initializer with these values."""
    return replace(given(values, dtype), is_constant=True)


# A value's name, a new input or initializer, an omitted operand, or a literal: a float stands for
# a float32 constant, and integers for an int64 one.
Operand = str | Source | None | float | int | list[int]


class Graph:
    def __init__(self, opset: int = DEFAULT_OPSET) -> None:
        self._opset = opset
        self._rng = np.random.default_rng(0)
        self._inputs: dict[str, Source] = {}
        self._initializers: list[onnx.TensorProto] = []
        self._nodes: list[onnx.NodeProto] = []
        self._outputs: tuple[str, ...] = ()

    def add(self, source: Source, name: str = "") -> str:
        """Declares an input or an initializer, and returns its name."""
        if source.is_constant:
            name = name or f"w{len(self._initializers)}"
            self._initializers.append(numpy_helper.from_array(source.sample(self._rng, {}), name))
        else:
            name = name or f"x{len(self._inputs)}"
            self._inputs[name] = source
        return name

    def op(self, op_type: str, *operands: Operand, name: str = "", **attributes: Any) -> str:
        """Appends a node with one result, which is named as the node is."""
        name = name or f"{op_type.lower()}_{len(self._nodes)}"
        return self.node(op_type, *operands, results=[name], **attributes)[0]

    def node(
        self, op_type: str, *operands: Operand, results: list[str], **attributes: Any
    ) -> list[str]:
        names = [self._name_of(operand) for operand in operands]
        self._nodes.append(helper.make_node(op_type, names, results, results[0], **attributes))
        return results

    def returning(self, *outputs: str) -> Self:
        self._outputs = outputs
        return self

    @property
    def is_dynamic(self) -> bool:
        return any(isinstance(size, str) for x in self._inputs.values() for size in x.shape)

    def sample_inputs(self, **sizes: int) -> Tensors:
        rng = np.random.default_rng(1)
        return {name: source.sample(rng, sizes) for name, source in self._inputs.items()}

    def model(self, *other_opsets: onnx.OperatorSetIdProto, infers: bool = True) -> onnx.ModelProto:
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in self._inputs.items()
        ]
        outputs = [helper.make_empty_tensor_value_info(name) for name in self._outputs]
        graph = helper.make_graph(self._nodes, "graph", inputs, outputs, self._initializers)
        opsets = [helper.make_opsetid("", self._opset)]
        # From version 4 on, initializers need not be listed as inputs.
        ir_version = max(4, helper.find_min_ir_version_for(opsets))
        model = helper.make_model(
            graph, opset_imports=[*opsets, *other_opsets], ir_version=ir_version
        )
        if not infers:
            return model
        # Inference types the outputs. Inner shapes are left for the compiler to work out.
        model = onnx.shape_inference.infer_shapes(model)
        model.graph.ClearField("value_info")
        return model

    def _name_of(self, operand: Operand) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        if not isinstance(operand, Source):
            operand = constant(operand, "float32" if isinstance(operand, float) else "int64")
        return self.add(operand)
