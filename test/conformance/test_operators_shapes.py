"""Constants, and shapes that the model computes."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from comparisons import graph_violations
from graph_tables import (
    ALL_TYPES,
    built_by,
    single,
)
from harness.graph import feed, weights


def tensor(values, dtype):
    return numpy_helper.from_array(np.array(values, dtype))


def constants_of_each_form(graph):
    forms = {
        "value": tensor([[1, 2], [3, 4]], "int8"),
        "value_float": 1.5,
        "value_floats": [1.5, -2.0],
        "value_int": 7,
        "value_ints": [1, -(2**40)],
    }
    return [graph.op("Constant", **{form: value}) for form, value in forms.items()]


def constants_in_typed_fields(graph):
    """Not in `raw_data`: narrow integers and booleans are then stored widened."""
    codes = {name: helper.np_dtype_to_tensor_dtype(np.dtype(name)) for name in ALL_TYPES}
    return [
        graph.op("Constant", name=name, value=helper.make_tensor("", code, [3], [1, 0, 1]))
        for name, code in codes.items()
    ]


def filled_tensors(graph):
    shape = graph.op("Shape", feed("n", "m"))
    return [
        graph.op("ConstantOfShape", shape),
        graph.op("ConstantOfShape", shape, value=tensor([7], "int64")),
        graph.op("ConstantOfShape", [3, 5], value=tensor([True], "bool")),
        graph.op("ConstantOfShape", [], value=tensor([1.5], "float32")),
    ]


def size_of(graph, x, axis):
    return graph.op("Gather", graph.op("Shape", x), axis)


def heads_split_by_shape(graph):
    x = graph.add(feed("n", "m", 12))
    sizes = [graph.op("Unsqueeze", size_of(graph, x, axis), [0]) for axis in (0, 1)]
    return graph.op("Reshape", x, graph.op("Concat", *sizes, [3, 4], axis=0))


def rows_merged_by_product(graph):
    x = graph.add(feed("n", "m", 5))
    rows = graph.op("Mul", size_of(graph, x, [0]), size_of(graph, x, [1]))
    merged = graph.op("Relu", graph.op("Reshape", x, graph.op("Concat", rows, [-1], axis=0)))
    return graph.op("Add", x, graph.op("Reshape", merged, graph.op("Shape", x)))


def table_sliced_to_length(graph):
    x = graph.add(feed("m", 5))
    return graph.op("Add", x, graph.op("Slice", weights(64, 5), [0], size_of(graph, x, [0]), [0]))


def first_half(graph):
    x = graph.add(feed("n", "m"))
    return graph.op("Slice", x, [0], graph.op("Div", size_of(graph, x, [1]), [2]), [1])


def causal_mask(graph):
    x = graph.add(feed("m", "m"))
    positions = graph.op("Range", 0, size_of(graph, x, 0), 1)
    visible = graph.op("LessOrEqual", positions, graph.op("Unsqueeze", positions, [1]))
    return graph.op("Where", visible, x, 0.0)


def token_expanded_over_batch(graph):
    """As PyTorch exports `token.expand(batch, -1, -1)`."""
    x = graph.add(feed("n", "k", 5))
    shape = graph.op("Concat", size_of(graph, x, [0]), [-1, -1], axis=0)
    shape = graph.op("Where", graph.op("Equal", shape, [-1, -1, -1]), [1, 1, 1], shape)
    return graph.op("Concat", graph.op("Expand", weights(1, 1, 5), shape), x, axis=1)


def size_used_as_data(graph):
    x = graph.add(feed("n", "m"))
    length = graph.op("Cast", size_of(graph, x, -1), to=TensorProto.FLOAT)
    return graph.op("Div", x, graph.op("Sqrt", length))


def padded_by_float_arithmetic(graph):
    """As timm pads for TensorFlow's models."""
    x = graph.add(feed("n", "m"))
    length = graph.op("Cast", size_of(graph, x, [1]), to=TensorProto.FLOAT)
    steps = graph.op("Ceil", graph.op("Div", length, 3.0))
    total = graph.op("Max", graph.op("Sub", graph.op("Mul", steps, 3.0), length), 0.0)
    half = graph.op("Cast", graph.op("Div", total, 2.0), to=TensorProto.INT64)
    rest = graph.op("Sub", total, graph.op("Cast", half, to=TensorProto.FLOAT))
    rest = graph.op("Cast", rest, to=TensorProto.INT64)
    return graph.op("Pad", x, graph.op("Concat", [0], half, [0], rest, axis=0))


def padded_to_windows_and_rolled(graph):
    """As a Swin Transformer prepares its windows."""
    x = graph.add(feed("n", "m"))
    missing = graph.op("Sub", [4], graph.op("Mod", size_of(graph, x, [1]), [4]))
    x = graph.op("Pad", x, graph.op("Concat", [0, 0, 0], graph.op("Mod", missing, [4]), axis=0))
    parts = [graph.op("Slice", x, [start], [end], [1]) for start, end in [(-2, 2**62), (0, -2)]]
    return graph.op("Concat", *parts, axis=1)


SOURCES = [
    built_by(constants_of_each_form),
    built_by(constants_in_typed_fields),
    built_by(filled_tensors),
    single("Shape", feed(2, 3, 5), opset=7),
    single("Shape", feed("n", 3, "m", 5), start=1, end=-1),
    single("Shape", feed()),
    single("Size", feed("n", 3, "m")),
    single("Range", 2, 41, 3),
    single("Range", 10, -3, -4),
    single("Range", 5, 5, 1),
    single("Range", 0.5, 4.0, 0.25, opset=11),
]

COMPUTED_SHAPES = [
    built_by(heads_split_by_shape),
    built_by(rows_merged_by_product),
    built_by(table_sliced_to_length),
    built_by(first_half),
    built_by(causal_mask),
    built_by(token_expanded_over_batch),
    built_by(size_used_as_data),
    built_by(padded_by_float_arithmetic),
    built_by(padded_to_windows_and_rolled),
]


@pytest.mark.parametrize("graph", SOURCES + COMPUTED_SHAPES)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


@pytest.mark.parametrize(
    ("graph", "size"),
    [
        (*built_by(padded_by_float_arithmetic).values, "3*floordiv(m + 2, 3)"),
        (*built_by(padded_to_windows_and_rolled).values, "4*floordiv(m + 3, 4)"),
    ],
)
def test_a_padded_size_has_a_short_form(cli, graph, size):
    assert f"float32[n, {size}]" in cli.succeed("check", cli.save_model(graph))
