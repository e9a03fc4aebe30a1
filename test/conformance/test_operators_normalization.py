"""Normalizations and softmax."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import (
    single,
)
from harness.graph import Graph, feed, given, weights


def statistics(channels, source=weights):
    """A batch norm's scale, bias, mean and variance."""
    return [source(channels)] * 3 + [source(channels, low=0.1, high=2)]


def group_norm_as_exported(shape, groups):
    graph = Graph()
    x = graph.add(feed(*shape, low=100, high=106))
    grouped = graph.op("Reshape", x, [0, groups, -1])
    y = graph.op("InstanceNormalization", grouped, weights(groups), weights(groups))
    graph.returning(graph.op("Reshape", y, graph.op("Shape", x)))
    return pytest.param(graph, id=f"{groups} groups of {shape}")


NORMS = [
    group_norm_as_exported((2, 18, 5, 7), 6),
    group_norm_as_exported(("n", 18, "m", "k"), 1),
    group_norm_as_exported(("n", 4, "m"), 4),
    single("BatchNormalization", feed(2, 19, 5, 7), *statistics(19)),
    single("BatchNormalization", feed(5, 19), *statistics(19), epsilon=0.1, opset=9),
    single("BatchNormalization", feed("n", 3, "m"), *statistics(3, feed)),
    single("BatchNormalization", feed(2, 3, 5), *[weights(3, 5, low=0.1)] * 4, opset=7, spatial=0),
    single("InstanceNormalization", feed(2, 19, 5, 7), weights(19), weights(19), opset=7),
    single("InstanceNormalization", feed("n", 3, "m"), feed(3), feed(3), epsilon=0.1),
    single("LayerNormalization", feed(2, 5, 67), weights(67), weights(67), opset=17),
    single("LayerNormalization", feed(5, 3), weights(3), epsilon=0.1),
    single("LayerNormalization", feed(2, 5, 7), weights(5, 7), weights(5, 7), axis=1),
    single("LayerNormalization", feed(5, 37), weights(37), weights(37), result_count=3),
    single("LayerNormalization", feed("n", "m", "k"), feed("k"), feed("k")),
]

SOFTMAXES = [
    row
    for op in ["Softmax", "LogSoftmax"]
    for row in [
        single(op, feed(3, 5, 37)),
        single(op, feed(3, 5, 37), axis=0),
        single(op, feed(2, 19, 5, 7), axis=1),
        single(op, feed(3, 5, 7), opset=11),
        single(op, feed(5, 1)),
        single(op, feed(2, 5003, low=900, high=1000)),
        single(op, feed("n", "m", "k"), axis=-2),
        single(op, feed("n", "m", low=-1000, high=-990)),
        single(op, feed(3, 37, dtype="float64")),
    ]
] + [single("Softmax", given([[0, -np.inf, 1], [1, np.nan, 2], [1, 2, 3]]))]


@pytest.mark.parametrize("graph", NORMS + SOFTMAXES)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
