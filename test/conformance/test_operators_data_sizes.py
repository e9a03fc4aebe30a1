"""Operators whose result's shape depends on data, or on an operand that is an input."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import single
from harness.graph import Graph, constant, feed, given, weights


def ints(values):
    return given(values, "int64")


def small(*shape, dtype="float32", high=3):
    """Whole numbers, so that zeros and repeats occur."""
    return feed(*shape, dtype="int32" if dtype == "float32" else dtype, low=0, high=high)


def corners(*shape):
    return feed(*shape, 4, low=0, high=9)


SELECTIONS = [
    single("NonZero", small("n", "m", 5)),
    single("NonZero", feed(0, 3)),
    single("NonZero", given([0, -0.0, np.nan, 2])),
    single("Compress", feed("n", "m"), feed("m", dtype="bool"), axis=-1),
    single("Compress", feed(5, 7), feed(20, dtype="bool")),
    single("Unique", small("n", "m", dtype="int64", high=20), result_count=4),
    single("Unique", small("m", dtype="int64", high=9), result_count=4, sorted=0),
    single("Unique", small(2, "m", 2, dtype="int8", high=2), result_count=4, axis=1),
    single("TopK", feed("n", "m"), ints([5]), result_count=2),
    single("TopK", feed(3000), ints([2500]), result_count=2, largest=0),
    single(
        "NonMaxSuppression", corners("n", "m"), feed("n", 3, "m"), [5], given([0.3]), given([-1])
    ),
    single("NonMaxSuppression", corners(1, 300), feed(1, 2, 300), [999], 0.5, center_point_box=1),
    single("NonMaxSuppression", corners(1, 9), feed(1, 2, 9), [9], 0.5, 99.0),
]

SHAPE_OPERANDS = [
    single("Reshape", feed("n", "m", 6), ints([0, 2, -1])),
    single("Expand", feed("n", 1), ints([2, 1, 19])),
    single("Tile", feed(2, "k"), ints([3, 2])),
    single("ConstantOfShape", ints([3, 0, 2])),
    single("Range", ints(9), ints(-40), ints(-3)),
    single("Range", given(0.5), given(7), given(0.25)),
    single("Slice", feed("n", "m"), ints([-5]), ints([2**63 - 1]), [1]),
    single(
        "Slice", feed("n", "m", 4), ints([-1, 1]), ints([-(2**63), 3]), ints([1, -1]), ints([-2, 1])
    ),
    single("Split", feed("n", 20), ints([3, 17]), result_count=2, axis=1),
    single("Pad", feed("n", "m"), ints([1, -2, 0, 5])),
    single("Pad", feed("n", "m"), ints([2, 3]), None, ints([-1]), mode="reflect"),
    single("ReduceSum", feed("n", "m", 4), ints([-1, 0]), keepdims=0),
    single("Unsqueeze", feed("n", "m"), ints([3, 0])),
    single("Squeeze", feed(1, "m", 1), ints([-1])),
    single("CumSum", feed("n", "m"), ints(-2)),
    single("OneHot", small("m", dtype="int64"), ints(5), constant([0, 1])),
    single("Resize", feed(1, 2, "k", "m"), None, given([1, 1, 1.5, 0.5]), mode="linear"),
    single(
        "Resize", feed(1, 2, "k", "m"), None, None, ints([1, 2, 3, 4]), mode="cubic", antialias=1
    ),
    single("DFT", feed(2, "m", 2, dtype="float64")),
    single(
        "RoiAlign",
        feed(2, 3, "m", "k"),
        given([[0, 1, 4.5, 6], [1, 0, 3, 30]]),
        ints([1, 0]),
        output_height=2,
        output_width=3,
    ),
    single(
        "ScatterElements", feed(9), small("m", dtype="int64", high=9), feed("m"), reduction="max"
    ),
    single("STFT", feed(1, 99, 1), ints(7), None, ints(16)),
]

OPEN_RECURRENCES = [
    single(
        "LSTM",
        feed("m", "n", 5),
        weights(2, 76, 5),
        weights(2, 76, 19, low=-0.2, high=0.2),
        result_count=3,
        hidden_size=19,
        direction="bidirectional",
    ),
    single(
        "GRU",
        feed("m", 3, 5),
        weights(1, 21, 5),
        weights(1, 21, 7),
        None,
        given([7, 0, 3], "int32"),
        result_count=2,
        hidden_size=7,
        direction="reverse",
    ),
    single(
        "RNN",
        feed("k", 2, 5),
        weights(1, 7, 5),
        weights(1, 7, 7, low=-0.3, high=0.3),
        result_count=2,
        hidden_size=7,
    ),
]


@pytest.mark.sampled_on("vulkan")
@pytest.mark.parametrize("graph", SELECTIONS + SHAPE_OPERANDS + OPEN_RECURRENCES)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


def test_a_measured_size_flows_through_later_layers(cli, mode):
    graph = Graph()
    x = graph.add(feed("m", 19))
    rows = graph.op(
        "Compress", x, graph.op("Greater", graph.op("Gather", x, 0, axis=1), 0.0), axis=0
    )
    scores = graph.op("Softmax", graph.op("MatMul", rows, graph.op("Transpose", rows)))
    y = graph.op("Add", graph.op("MatMul", scores, rows), graph.op("ReduceMax", x, [0]))
    assert graph_violations(cli, graph.returning(y), *mode) == []


@pytest.mark.parametrize(
    ("operator", "operand", "message"),
    [
        ("Expand", [-2, 3], "must not be negative"),
        ("Expand", [2**62, 3], "cannot allocate"),
        ("Reshape", [4, 4], "cannot reshape"),
        ("ReduceSum", [0, -2], "listed twice"),
        ("ReduceSum", [2], "out of range"),
        ("Squeeze", [1], "Squeeze"),
    ],
)
def test_a_bad_operand_is_refused(cli, operator, operand, message):
    graph = Graph()
    graph.returning(graph.op(operator, feed(1, 3), ints(operand)))
    inputs = cli.save_inputs(graph.sample_inputs())
    assert message in cli.fail("run", cli.save_model(graph), "--inputs", inputs)
