"""Operators that run along the rows or the columns of a matrix."""

from benchmarking.operators.cases.shapes import MATRICES
from benchmarking.operators.twins import Case, Shape, Twins
from harness.graph import feed, weights

ALONG = ("columns", "rows")
TOP_K = 10


def reduction(function: str, op_type: str, axis: int) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        x, y = t.add(feed(*shape)), t.result(*shape[:axis], 1, *shape[axis + 1 :])
        t.dispatch("REDUCE", Function=function, InputTensor=x, OutputTensor=y, Axes=[axis])
        t.node(op_type, x, [axis], into=y)

    return Case("reductions", f"REDUCE {function} of {ALONG[axis]}", build, MATRICES)


def argmax(axis: int) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        x, y = t.add(feed(*shape)), t.result(*shape[:axis], 1, *shape[axis + 1 :], dtype="int64")
        t.dispatch("ARGMAX", InputTensor=x, OutputTensor=y, Axes=[axis], AxisDirection="INCREASING")
        t.node("ArgMax", x, into=y, axis=axis)

    return Case("argmax", f"ARGMAX of {ALONG[axis]}", build, MATRICES)


def cumulative_sum(axis: int) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        x, y = t.add(feed(*shape)), t.result(*shape)
        t.dispatch(
            "CUMULATIVE_SUMMATION",
            InputTensor=x,
            OutputTensor=y,
            Axis=axis,
            AxisDirection="INCREASING",
            HasExclusiveSum=False,
        )
        t.node("CumSum", x, axis, into=y)

    return Case("cumulative", f"CUMULATIVE_SUMMATION of {ALONG[axis]}", build, MATRICES)


def top_k(t: Twins, shape: Shape) -> None:
    x = t.add(feed(*shape))
    values, indices = t.result(shape[0], TOP_K), t.result(shape[0], TOP_K, dtype="uint32")
    t.dispatch(
        "TOP_K", InputTensor=x, OutputValueTensor=values, OutputIndexTensor=indices, Axis=1, K=TOP_K
    )
    t.onnx.node("TopK", x.resource, [TOP_K], results=[values.resource, indices.resource])


def layer_normalization(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape)), t.result(*shape)
    scale, bias = t.add(weights(1, shape[1])), t.add(weights(1, shape[1]))
    t.dispatch(
        "MEAN_VARIANCE_NORMALIZATION1",
        InputTensor=x,
        ScaleTensor=scale,
        BiasTensor=bias,
        OutputTensor=y,
        Axes=[1],
        NormalizeVariance=True,
        Epsilon=1e-5,
    )
    t.node("LayerNormalization", x, scale, bias, into=y)


CASES = [
    reduction("SUM", "ReduceSum", 1),
    reduction("MAX", "ReduceMax", 0),
    reduction("L2", "ReduceL2", 1),
    argmax(1),
    argmax(0),
    cumulative_sum(1),
    cumulative_sum(0),
    Case("top-k", "TOP_K", top_k, MATRICES),
    Case("normalization", "MEAN_VARIANCE_NORMALIZATION1", layer_normalization, MATRICES),
]
