"""float16 ONNX graphs against ONNX Runtime."""

import pytest

from comparisons import graph_violations
from graph_tables import single
from harness.graph import feed, given, weights


def half(*shape):
    return feed(*shape, dtype="float16")


def half_weights(*shape):
    return weights(*shape, dtype="float16")


FLOAT, FLOAT16 = 1, 10
# Ties, the largest value and beyond, subnormals, and what is not finite.
EDGES = [1 + 2**-11, 1 + 3 * 2**-11, 65504, 65519, 65520, 2**-24, 2**-25, "-inf", "nan"]

# One node each: between nodes, ONNX Runtime keeps float32 where the model says float16.
GRAPHS = [
    single("Cast", given(EDGES), to=FLOAT16),
    single("Cast", half("n", "m"), to=FLOAT),
    single("Mul", half("n", "m"), half("m")),
    single("Tanh", half(5, 37)),
    single("MatMul", half("n", 19), half_weights(19, 23)),
    single("Conv", half(1, 5, 9, 9), half_weights(7, 5, 3, 3), half_weights(7), pads=[1, 1, 1, 1]),
    single("MaxPool", half(1, 3, 8, 8), kernel_shape=[3, 3], strides=[2, 2]),
    single("Softmax", half("n", "m")),
    single("LayerNormalization", half("n", 37), half_weights(37), half_weights(37)),
    single("ReduceMean", half(3, 5000), [1]),
    single("Concat", half("n", 3), half("n", "m"), axis=1),
]


@pytest.mark.parametrize("graph", GRAPHS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
