"""Elementwise operators of one tensor: mathematics, activations and casts."""

import numpy as np
import pytest
from onnx import TensorProto, helper

from comparisons import graph_violations
from graph_tables import (
    ALL_TYPES,
    FLOATS,
    NUMBERS,
    SIGNED,
    built_by,
    for_each_type,
    single,
)
from harness.graph import constant, feed, given, weights

NON_FINITE = [np.nan, np.inf, -np.inf]
TIES = [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 0.49999997, 8388609.0]
EXTREMES = [-1e30, -200.0, -80.0, -20.0, -1.0, 0.0, 1.0, 20.0, 80.0]


def on_ranges(op_type, *ranges, opset=20, **attributes):
    """An output for each range, so that large results cannot hide errors in small ones."""

    def build(graph):
        sources = [feed(3, 37, low=-4, high=4), *map(given, ranges)]
        return [graph.op(op_type, source, **attributes) for source in sources]

    build.__name__ = "-".join([op_type, *map(str, attributes.values())])
    return built_by(build, opset)


def cast_from(source_type):
    def build(graph):
        # Out-of-range floats have no defined integer. Out-of-range integers wrap.
        low, high = (0, 120) if source_type in FLOATS else (-120, 120)
        x = graph.add(feed(3, 37, dtype=source_type, low=low, high=high))
        types = {name: helper.np_dtype_to_tensor_dtype(np.dtype(name)) for name in ALL_TYPES}
        return [graph.op("Cast", x, to=code, name=name) for name, code in types.items()]

    build.__name__ = f"Cast-from-{source_type}"
    return built_by(build)


SMALL = [1e-6, -1e-6, 3e-5, -2e-4]

MATHEMATICS = [
    *(on_ranges(op, NON_FINITE) for op in ["Abs", "Neg"]),
    *(on_ranges(op, NON_FINITE, TIES) for op in ["Floor", "Ceil", "Round"]),
    *(on_ranges(op, NON_FINITE, [0.0], [1e-30], [1e30]) for op in ["Sqrt", "Log", "Reciprocal"]),
    *(on_ranges(op, NON_FINITE, SMALL, EXTREMES) for op in ["Tanh", "Erf"]),
    *(on_ranges(op, NON_FINITE, SMALL, [100.0, -1000.0, 12345.0]) for op in ["Sin", "Cos"]),
    on_ranges("Exp", NON_FINITE, [-80.0], [80.0], [-200.0, 200.0]),
    on_ranges("Sign", [0.0, -0.0, np.inf, -np.inf]),
    on_ranges("IsNaN", NON_FINITE),
    on_ranges("IsInf", NON_FINITE),
    on_ranges("IsInf", NON_FINITE, detect_negative=0),
    single("IsInf", given(NON_FINITE), opset=10, detect_positive=0),
    single("Not", feed(5, 67, dtype="bool")),
    single("Exp", feed()),
    single("Exp", feed(0, 3)),
    single("Tanh", feed("n", "m"), opset=7),
    single("Dropout", feed(3, 37), opset=7, ratio=0.3),
    single("Dropout", feed("n", 5), 0.3, constant(False, "bool")),
    for_each_type("Identity", ALL_TYPES, lambda t: [feed(3, 37, dtype=t)]),
    *(for_each_type(op, NUMBERS, lambda t: [feed(3, 37, dtype=t)]) for op in ["Abs", "Sign"]),
    for_each_type("Neg", SIGNED + FLOATS, lambda t: [feed(3, 37, dtype=t)]),
    *(
        single(op, feed(3, 37, dtype="float64", low=0.1))
        for op in ["Sqrt", "Exp", "Log", "Tanh", "Sin", "Sigmoid"]
    ),
]

ACTIVATIONS = [
    on_ranges("Relu", NON_FINITE),
    on_ranges("LeakyRelu", NON_FINITE),
    on_ranges("LeakyRelu", alpha=1.5),
    on_ranges("Sigmoid", NON_FINITE, EXTREMES),
    on_ranges("HardSigmoid", EXTREMES),
    on_ranges("HardSigmoid", alpha=0.3, beta=0.4),
    *(on_ranges(op, EXTREMES) for op in ["HardSwish", "Elu", "Selu", "Softsign", "Gelu"]),
    *(on_ranges(op, [*EXTREMES, 200.0]) for op in ["Softplus", "Mish"]),
    on_ranges("Elu", alpha=0.3),
    on_ranges("Selu", alpha=1.2, gamma=0.7),
    on_ranges("Gelu", [-200.0, -20.0, 20.0], approximate="tanh"),
    single("Relu", feed(3, 37, dtype="int32")),
    single("PRelu", feed(2, 17, 3, 5), weights(17, 1, 1)),
    single("PRelu", feed("n", 19), feed(19), opset=9),
    single("Clip", feed(3, 37), opset=7, min=-1.0, max=0.5),
    single("Clip", feed(3, 37), opset=7, min=0.0),
    single("Clip", feed(3, 37), -1.0, 0.5),
    single("Clip", feed(3, 37), None, 0.5),
    single("Clip", feed(3, 37)),
    single("Clip", feed(3, 37), 1.0, -1.0),
    single("Clip", feed("m"), given(-1), given(2)),
    single("Clip", given(NON_FINITE), 0.0, 6.0),
    for_each_type(
        "Clip",
        ["int8", "uint8", "int64", "uint64", "float64"],
        lambda t: [feed(67, dtype=t, low=-9, high=9), constant(2, t), constant(5, t)],
    ),
]

CASTS = [
    *map(cast_from, ALL_TYPES),
    single("Cast", given([-2.9, -0.9, 0.9, 2.9]), to=TensorProto.INT32, opset=9),
    single("Cast", given([0.0, -0.0, 1e-30, *NON_FINITE]), to=TensorProto.BOOL),
    single("Cast", given([2**64 - 1, 2**63], "uint64"), to=TensorProto.FLOAT),
    single("Cast", given([2**32 - 1, 2**31], "uint32"), to=TensorProto.INT64),
    single("Cast", given([256, 0, -256], "int32"), to=TensorProto.BOOL),
    single("CastLike", feed("m"), feed(2, dtype="int64")),
]


@pytest.mark.parametrize("graph", MATHEMATICS + ACTIVATIONS + CASTS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
