"""A JSON graph of independent `armnn` nodes, each with the results that it should give."""

import functools
import json
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.accuracy import violations
from harness.graph import Graph, constant, given
from harness.paths import ROOT
from harness.reference import Reference
from json_files import definitions_of, graph_of, node, save_graph, tensor, with_definitions

DEFINITIONS = json.loads((ROOT / "dialects" / "armnn" / "definitions.json").read_text())
TYPE_NAMES = {"uint8": "QAsymmU8", "int8": "QAsymmS8", "int16": "QSymmS16", "int32": "Signed32"}
TRIALS = {}


@dataclass(frozen=True)
class Fixed:
    """An operand that is a constant. A plain array is an input of the graph."""

    values: np.ndarray


@dataclass(frozen=True)
class Near:
    """Expected values, which the result may miss by `distance`."""

    values: np.ndarray
    distance: float = 1


@dataclass(frozen=True)
class Quantization:
    """Arm NN's TensorInfo."""

    dtype: str
    scale: object
    offset: int = 0
    axis: int = 0

    @property
    def info(self):
        fields = {"Scales": np.atleast_1d(self.scale).tolist(), "Offsets": [self.offset]}
        return fields | {"DataType": TYPE_NAMES[self.dtype], "QuantizationDim": self.axis}

    def scales_for(self, x):
        scales = np.float32(self.scale)
        return scales.reshape(-1, *[1] * (x.ndim - 1 - self.axis)) if scales.ndim else scales

    def real(self, stored):
        return (stored.astype(np.float32) - self.offset) * self.scales_for(stored)

    def stored(self, real):
        steps = round_away(np.float32(real) / self.scales_for(real)) + self.offset
        limits = np.iinfo(self.dtype)
        return np.clip(steps, limits.min, limits.max).astype(self.dtype)


def round_away(x):
    return np.copysign(np.floor(np.abs(x).astype(np.float64) + 0.5), x).astype(x.dtype)


def infos(inputs, outputs=()):
    """The attributes that give these quantizations. None stands for a plain tensor."""
    listed = {"InputInfos": inputs, "OutputInfos": outputs}
    return {name: [q.info if q else {} for q in each] for name, each in listed.items()}


def onnx_runtime(op, *operands, **attributes):
    """The result of one ONNX node."""
    graph = Graph()
    sources = [(constant if i else given)(x, x.dtype) for i, x in enumerate(operands)]
    graph.returning(graph.op(op, *sources, name="y", **attributes))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        path.write_bytes(graph.model().SerializeToString())
        return Reference(path).run(graph.sample_inputs())["y"]


def in_layout(x, layout):
    """From channels first."""
    return np.ascontiguousarray(np.moveaxis(x, 1, -1)) if layout.endswith("C") else x


class Trial:
    def __init__(self):
        self.rng = np.random.default_rng(0)
        self.feeds, self.expected, self.declared = {}, {}, []
        self.constants, self.nodes, self.operators = [], [], []

    def floats(self, *shape, low=-3, high=3):
        return self.rng.uniform(low, high, shape).astype(np.float32)

    def integers(self, *shape, dtype="int8", limit=None):
        limits = np.iinfo(dtype)
        low, high = (-limit, limit) if limit else (limits.min, limits.max)
        return self.rng.integers(low, high, shape, dtype, endpoint=True)

    def check(self, layer, operands, expected, open_axis=None, **attributes):
        """Adds a node. A list of `expected` has None for each result that is left out.

        With `open_axis`, the graph does not fix that size of the first operand.
        """
        is_named = isinstance(operands, dict)
        in_order = operands.values() if is_named else operands
        names = [self.add(x, None if i else open_axis) for i, x in enumerate(in_order)]
        inputs = dict(zip(operands, names, strict=True)) if is_named else names
        outputs = []
        for values in expected if isinstance(expected, list) else [expected]:
            outputs.append(None if values is None else f"{layer}_{len(self.expected)}")
            if values is not None:
                self.expected[outputs[-1]] = values
        self.nodes.append(node(f"armnn.{layer}", inputs, outputs, **attributes))

    def add(self, operand, open_axis=None):
        name = f"x{len(self.feeds) + len(self.constants)}"
        values = operand.values if isinstance(operand, Fixed) else operand
        entry = tensor(name, *values.shape, dtype=values.dtype.name)
        if isinstance(operand, Fixed):
            self.constants.append(entry | {"values": values.ravel().tolist()})
            return name
        if open_axis is not None:
            entry["shape"][open_axis] = f"n{values.shape[open_axis]}"
        self.declared.append(entry)
        self.feeds[name] = values
        return name

    def save(self, cli):
        """Returns the graph's file, and the options that it needs."""
        graph = graph_of(self.declared, self.nodes, self.expected, constants=self.constants)
        return save_graph(cli, graph), with_definitions(cli, definitions_of(*self.operators))

    def violations(self, cli, *mode):
        model, options = self.save(cli)
        actual = cli.run(model, self.feeds, *options, *mode)
        return [
            f"{line} in {next(n for n in self.nodes if name in n['outputs'])}"
            for name, expected in self.expected.items()
            for line in differences(name, actual[name], expected)
        ]


def differences(name, actual, expected):
    if isinstance(expected, Near):
        near, expected = expected, expected.values
        if actual.shape == expected.shape:
            is_near = np.abs(actual.astype(np.float64) - expected) <= near.distance
            expected = np.where(is_near, actual, expected).astype(expected.dtype)
            if not is_near.all():
                return [f"{name}: {(~is_near).sum()} values are off by more than {near.distance}"]
    expected = np.asarray(expected)
    return violations({name: actual}, {name: expected})


def trial(fill):
    """Registers a function that adds nodes to a `Trial`."""

    def build():
        built = Trial()
        fill(built)
        return built

    assert fill.__name__ not in TRIALS
    TRIALS[fill.__name__] = functools.cache(build)
    return fill
