"""Writes small TFLite models with LiteRT's own schema classes."""

from dataclasses import dataclass

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from harness.litert import packed

NONE, RELU, RELU_N1_TO_1, RELU6, TANH = range(5)
SAME, VALID = schema.Padding.SAME, schema.Padding.VALID


@dataclass(frozen=True)
class Type:
    """An element type, with the scales and zero points of a quantized one."""

    name: str
    scale: object = None
    zero: object = 0
    axis: int = 0

    @property
    def dtype(self):
        return np.dtype("int8" if self.name in ("int4", "int2") else self.name)


FLOAT, INT32, INT64, BOOL = Type("float32"), Type("int32"), Type("int64"), Type("bool")


def type_code(name):
    return getattr(schema.TensorType, name.upper())


def in_bits(values, bits):
    lanes = 8 // bits
    flat = np.pad(values.ravel(), (0, -values.size % lanes)).astype(np.uint8) % 2**bits
    return (flat.reshape(-1, lanes) << (bits * np.arange(lanes))).sum(axis=1).astype(np.uint8)


class Subgraph:
    """Tensors are their positions in the subgraph. `feeds` has a value for each input."""

    def __init__(self, model):
        self.model, self.rng, self.feeds = model, model.rng, {}
        self.table = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        self.index = len(model.file.subgraphs)
        model.file.subgraphs.append(self.table)

    def tensor(self, kind=FLOAT, shape=(), **fields):
        fields.setdefault("name", f"t{len(self.table.tensors)}")
        table = schema.TensorT(shape=list(shape), type=type_code(kind.name), **fields)
        if kind.scale is not None:
            scale = np.atleast_1d(kind.scale).astype(np.float32)
            table.quantization = schema.QuantizationParametersT(
                scale=scale,
                zeroPoint=np.broadcast_to(kind.zero, scale.shape).astype(np.int64),
                quantizedDimension=kind.axis,
            )
        self.table.tensors.append(table)
        return len(self.table.tensors) - 1

    def draw(self, kind, shape):
        if kind.dtype.kind == "f":
            return self.rng.standard_normal(shape).astype(kind.dtype)
        limits = {"bool": (0, 1), "int4": (-7, 7), "int2": (-2, 1), "uint8": (0, 255)}
        limits |= {"int8": (-127, 127), "int16": (-32767, 32767)}
        low, high = limits.get(kind.name, (-1000, 1000))
        return self.rng.integers(low, high, shape, endpoint=True).astype(kind.dtype)

    def values(self, kind, given):
        """A tuple is a shape to fill with random values."""
        return self.draw(kind, given) if isinstance(given, tuple) else np.array(given, kind.dtype)

    def input(self, given, kind=FLOAT, **fields):
        values = self.values(kind, given)
        index = self.tensor(kind, values.shape, **fields)
        self.table.inputs.append(index)
        self.feeds[self.table.tensors[index].name] = values
        return index

    def constant(self, given, kind=FLOAT, **fields):
        values = self.values(kind, given)
        data = in_bits(values, int(kind.name[-1])) if kind.name in ("int4", "int2") else values
        buffers = self.model.file.buffers
        buffers.append(schema.BufferT(data=np.frombuffer(data.tobytes(), np.uint8)))
        fields.setdefault("shape", values.shape)
        return self.tensor(kind, buffer=len(buffers) - 1, **fields)

    def ints(self, values):
        return self.constant(np.array(values), INT32)

    def variable(self, shape, kind=FLOAT):
        return self.tensor(kind, shape, isVariable=True)

    def result(self, operator, kind):
        return self.tensor(kind, name=f"{operator}_{len(self.table.tensors)}")

    def op(self, name, inputs, /, out=FLOAT, options=None, intermediates=None, **fields):
        """`options` names the table that `fields` fill. A list as `out` gives a list of results."""
        codes = self.model.file.operatorCodes
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        codes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        codes[-1].version = 2 if name == "BROADCAST_TO" else 1  # LiteRT has no other.
        kinds = out if isinstance(out, list) else [out]
        results = [self.result(name, kind) if isinstance(kind, Type) else kind for kind in kinds]
        operands = [-1 if index is None else index for index in inputs]
        table = schema.OperatorT(len(codes) - 1, operands, results, intermediates=intermediates)
        if code == schema.BuiltinOperator.CUSTOM:
            codes[-1].customCode = name
            table.customOptions = list(options or flexbuffers.Dumps(fields))
        elif hasattr(schema.BuiltinOptions2, f"{options}Options"):
            table.builtinOptions2Type = getattr(schema.BuiltinOptions2, f"{options}Options")
            table.builtinOptions2 = getattr(schema, f"{options}OptionsT")(**fields)
        elif options:
            table.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            table.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.table.operators.append(table)
        return results if isinstance(out, list) else results[0]

    def output(self, *results):
        for result in results:
            self.table.outputs += result if isinstance(result, list) else [result]

    def check(self, *arguments, **fields):
        """Adds an operator whose results are outputs."""
        self.output(self.op(*arguments, **fields))


class Model(Subgraph):
    """A model, which is also its own first subgraph."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.file = schema.ModelT(3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        super().__init__(self)

    def bytes(self):
        return packed(self.file)
