"""Turns a CNN's ONNX file into what tf2onnx leaves of the same network in TensorFlow.

The input is NHWC, and so is each activation. Operators that ONNX defines only for NCHW stand
between two Transposes. The others work on the NHWC values, with their axes renumbered.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from harness.reference import Reference
from harness.tensors import Tensor, Tensors

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]
NCHW_ONLY = {"AveragePool", "BatchNormalization", "Conv", "MaxPool"}
ELEMENTWISE = {"Add", "Clip", "Div", "Erf", "Gelu", "HardSigmoid", "HardSwish", "Identity", "Mul"}
ELEMENTWISE |= {"Relu", "Sigmoid", "Sub"}


def channels_last(tensor: Tensor) -> Tensor:
    return np.ascontiguousarray(tensor.transpose(_stored_order(tensor.ndim)))


def write_twin(original: Path, inputs: Tensors, path: Path) -> None:
    """`inputs` are NCHW images of the one shape that the model takes."""
    model = onnx.load(original)
    rewriter = _Rewriter(_every_value(model, inputs, path), set(inputs))
    for node in model.graph.node:
        rewriter.rewrite(node)
    ports = [
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, channels_last(image).shape)
        for name, image in inputs.items()
    ]
    weights = list(rewriter.initializers.values())
    graph = helper.make_graph(rewriter.nodes, model.graph.name, ports, model.graph.output, weights)
    twin = helper.make_model(graph, opset_imports=model.opset_import, ir_version=model.ir_version)
    onnx.save(twin, path)


def _every_value(model: onnx.ModelProto, inputs: Tensors, scratch: Path) -> Tensors:
    """One run gives each activation's shape and each constant's value."""
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.ClearField("output")
    names = [name for node in model.graph.node for name in node.output]
    probe.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    onnx.save(probe, scratch)
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    return weights | inputs | Reference(scratch).run(inputs)


def _stored_order(rank: int) -> list[int]:
    """The batch, the two spatial axes, then the channels, which a shuffle splits in two."""
    return [0, rank - 2, rank - 1, *range(1, rank - 2)]


class _Rewriter:
    def __init__(self, values: Tensors, images: set[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: dict[str, onnx.TensorProto] = {}
        self._values = values
        # Each value that depends on an image is in one of the two, with its name in the twin.
        self._moved = {name: name for name in images}
        self._unmoved: dict[str, str] = {}

    def rewrite(self, node: onnx.NodeProto) -> None:
        if node.op_type == "Shape" or not any(map(self._varies, node.input)):
            return  # Its users take its value as a constant.
        attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
        if node.op_type == "Transpose" and attributes["perm"] == TO_NCHW:
            self._moved[node.output[0]] = self._plain(node.input[0])
        elif not any(name in self._moved for name in node.input):
            self._keep(node, attributes)
        elif node.op_type == "Transpose" and attributes["perm"] == TO_NHWC:
            self._unmoved[node.output[0]] = self._moved[node.input[0]]
        elif node.op_type in NCHW_ONLY:
            self._wrap(node, attributes)
        elif node.op_type in ELEMENTWISE:
            self._move(node, node.op_type, [self._last(name) for name in node.input], attributes)
        else:
            self._renumber(node, attributes)

    def _wrap(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> None:
        first, result = f"{node.name}/in", f"{node.name}/out"
        self._add("Transpose", [self._moved[node.input[0]]], [first], {"perm": TO_NCHW})
        self._add(node.op_type, [first, *map(self._plain, node.input[1:])], [result], attributes)
        self._move(node, "Transpose", [result], {"perm": TO_NHWC})

    def _renumber(self, node: onnx.NodeProto, attributes: dict[str, Any]) -> None:
        kind, source = node.op_type, self._moved[node.input[0]]
        before, after = self._values[node.input[0]].shape, self._values[node.output[0]].shape
        order = _stored_order(len(before))

        def stored(axes: Sequence[int] | Tensor) -> list[int]:
            return [order.index(axis % len(order)) for axis in axes]

        def renumbered(position: int) -> list[str]:
            operands = [source, *map(self._plain, node.input[1:position])]
            axes = stored(self._values[node.input[position]])
            operands.append(self._constant(f"{node.name}/axes", np.array(axes)))
            return operands + list(map(self._plain, node.input[position + 1 :]))

        if kind in ("Concat", "Split"):
            operands = list(map(self._last, node.input))
            self._move(node, kind, operands, attributes | {"axis": stored([attributes["axis"]])[0]})
        elif kind == "Slice":
            self._move(node, kind, renumbered(3), attributes)
        elif kind == "Transpose":
            self._move(node, kind, [source], {"perm": stored(np.take(attributes["perm"], order))})
        elif kind == "GlobalAveragePool":
            axes = self._constant(f"{node.name}/axes", np.array([1, 2]))
            self._move(node, "ReduceMean", [source, axes], {})
        elif kind == "ReduceMean" and len(after) == len(before):
            self._move(node, kind, renumbered(1), attributes)
        elif kind == "ReduceMean" and after == before[:2]:
            self._keep(node, attributes, renumbered(1))
        elif kind == "Reshape" and len(after) >= 4 and after[-2:] == before[-2:]:
            shape = np.take(after, _stored_order(len(after)))
            self._move(node, kind, [source, self._constant(f"{node.name}/shape", shape)], {})
        elif kind in ("Flatten", "Reshape") and before[-2:] == (1, 1):
            self._keep(node, attributes, [source, *map(self._plain, node.input[1:])])
        else:
            raise ValueError(f"{kind} '{node.name}' has no channels-last form here")

    def _move(
        self, node: onnx.NodeProto, kind: str, operands: list[str], attributes: dict[str, Any]
    ) -> None:
        self._add(kind, operands, node.output, attributes)
        self._moved |= {name: name for name in node.output}

    def _keep(
        self, node: onnx.NodeProto, attributes: dict[str, Any], operands: Sequence[str] = ()
    ) -> None:
        operands = operands or list(map(self._plain, node.input))
        self._add(node.op_type, operands, node.output, attributes)
        self._unmoved |= {name: name for name in node.output}

    def _add(
        self, kind: str, operands: Sequence[str], results: Sequence[str], attributes: dict[str, Any]
    ) -> None:
        self.nodes.append(helper.make_node(kind, operands, results, results[0], **attributes))

    def _varies(self, name: str) -> bool:
        return name in self._moved or name in self._unmoved

    def _plain(self, name: str) -> str:
        """A value that the twin holds as the original does."""
        if not name or self._varies(name):
            return name and self._unmoved[name]
        return self._constant(name, self._values[name])

    def _last(self, name: str) -> str:
        """An operand beside channels-last ones. Scalars and lists of sizes stay as they are."""
        if name in self._moved:
            return self._moved[name]
        if not name or self._values[name].ndim < 3:
            return self._plain(name)
        return self._constant(f"{name}/last", channels_last(np.array(self._values[name], ndmin=4)))

    def _constant(self, name: str, value: Tensor) -> str:
        self.initializers[name] = numpy_helper.from_array(value, name)
        return name
