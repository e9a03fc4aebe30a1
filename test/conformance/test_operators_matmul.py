"""Matrix products."""

import pytest

from comparisons import graph_violations
from graph_tables import (
    for_each_type,
    single,
)
from harness.graph import feed, weights

MATMULS = [
    single("MatMul", feed(1, 1), feed(1, 1)),
    single("MatMul", feed(7, 19), feed(19, 33), opset=7),
    single("MatMul", feed(13, 67), weights(67, 101)),
    single("MatMul", feed(1, 515), weights(515, 1001)),
    single("MatMul", feed(131, 1100), weights(1100, 70)),
    single("MatMul", feed(67, 9), feed(9, 1)),
    single("MatMul", weights(11, 19), feed(19, 23)),
    single("MatMul", feed(37), feed(37)),
    single("MatMul", feed(19), feed(3, 19, 5)),
    single("MatMul", feed(2, 3, 7, 19), weights(19)),
    single("MatMul", feed(2, 3, 7, 19), weights(19, 21)),
    single("MatMul", feed(2, 3, 7, 19), feed(2, 3, 19, 5)),
    single("MatMul", feed(2, 1, 7, 19), weights(3, 19, 17)),
    single("MatMul", feed(3, 0), feed(0, 5)),
    single("MatMul", feed("n", "m", 19), weights(19, 35)),
    single("MatMul", feed("n", "m", "k"), feed("n", "k", "m")),
    for_each_type(
        "MatMul",
        ["int32", "int64", "uint32", "uint64", "float64"],
        lambda t: [feed(7, 19, dtype=t, high=99), weights(19, 21, dtype=t, high=99)],
    ),
]

GEMMS = [
    single("Gemm", feed(5, 19), weights(19, 33)),
    single("Gemm", feed(5, 19), weights(33, 19), weights(33), transB=1, opset=7),
    single("Gemm", feed(19, 5), feed(19, 33), feed(5, 33), transA=1),
    single("Gemm", feed(19, 5), feed(33, 19), feed(5, 1), transA=1, transB=1),
    single("Gemm", feed(5, 19), weights(19, 33), weights(), alpha=0.5, beta=-2.0),
    single("Gemm", feed(5, 19), weights(19, 33), weights(1, 33), beta=0.0),
    single("Gemm", feed("m", 19), weights(33, 19), weights(33), transB=1),
    single("Gemm", feed(5, 19, dtype="float64"), weights(19, 9, dtype="float64"), alpha=2.0),
]


@pytest.mark.parametrize("graph", MATMULS + GEMMS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
