"""Reductions, and the positions of extremes."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import (
    built_by,
    for_each_type,
    single,
)
from harness.graph import Graph, feed, given

REDUCE_OPS = ["Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "SumSquare"]


def along_every_axis(op_type):
    def build(graph):
        # Values near 1 in size keep a product in range.
        positive = graph.add(feed(3, 19, 37, low=0.8, high=1.25))
        negative = graph.op("Neg", positive)
        return [
            graph.op(op_type, positive, [2]),
            graph.op(op_type, negative, [-1], keepdims=0),
            graph.op(op_type, negative, [0]),
            graph.op(op_type, positive, [1], keepdims=0),
            graph.op(op_type, negative, [2, 0]),
            graph.op(op_type, positive, keepdims=0),
        ]

    build.__name__ = op_type
    return built_by(build)


REDUCTIONS = [
    row
    for op in (f"Reduce{name}" for name in REDUCE_OPS)
    for row in [
        along_every_axis(op),
        single(op, feed("n", "m", "k"), axes=[1], opset=11),
        for_each_type(
            op, ["int32", "int64", "float64"], lambda t: [feed(37, 5, dtype=t, low=-9, high=9), [1]]
        ),
    ]
]

AXES = [
    single("ReduceSum", feed(3, 5), []),
    single("ReduceSum", feed(3, 5), [], noop_with_empty_axes=1),
    single("ReduceSum", feed(3, 1, 5), [1], keepdims=0, opset=13),
    single("ReduceSum", feed()),
    single("ReduceSum", feed(3, 0), [1]),
    single("ReduceSum", feed(100_003, low=0)),
    single("ReduceMean", feed(2, 19, 7, 7), axes=[2, 3], opset=17),
    single("ReduceMean", feed("n", "m", low=0)),
    single("ReduceMax", given([[1, np.inf], [-np.inf, -np.inf]]), [1]),
    single("ReduceMax", feed(5, 67, dtype="uint8", high=255), [1]),
    single("ReduceMin", feed(5, 67, dtype="int8", low=-128, high=127), [1]),
]

# Few distinct values, so that there are ties to break.
TIED = feed(5, 37, dtype="int32")

POSITIONS = [
    row
    for op in ["ArgMax", "ArgMin"]
    for row in [
        single(op, feed(5, 7, 19), opset=11),
        single(op, feed(5, 7, 67), axis=-1, keepdims=0),
        single(op, TIED, axis=1),
        single(op, TIED, axis=1, select_last_index=1),
        single(op, given([[np.inf] * 3, [-np.inf] * 3]), axis=1),
        single(op, feed("n", "m", "k"), axis=1),
    ]
]


@pytest.mark.parametrize("graph", REDUCTIONS + AXES + POSITIONS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


def test_a_gpu_reduces_bools(cli, gpu):
    graph = Graph(20)
    sparse = graph.op("Greater", feed(9, 70), 2.9)
    graph.returning(graph.op("ReduceMax", sparse, [1]), graph.op("ReduceMin", sparse, [0]))
    assert graph_violations(cli, graph, *gpu) == []
