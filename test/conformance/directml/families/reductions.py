"""Reductions, running totals and top-k."""

import itertools

import numpy as np

from conformance.directml.registry import reference, variants
from conformance.directml.samples import (
    ARITHMETIC_TYPES,
    FLOATS,
    INDEX_TYPES,
    ORDERED_TYPES,
    anything,
    coarse,
    is_float,
    resized,
    spread,
    with_axes,
)
from conformance.directml.scenario import Result
from harness.graph import feed

DIRECTIONS = ["INCREASING", "DECREASING"]
SHAPES_AND_AXES = [
    ((7, 33), [1]),
    ((2, 3, 7, 17), [1]),
    ((3, 2, 7, 5), [0, 2]),
    ((67,), [0]),
    ((2, 1, 3, 1, 2, 2, 1, 7), [1, 2, 4, 7]),
    ((2, 3, 7), [0, 1, 2]),
    ((2, 17, 3, 2, 5), [3, 4]),
]

# A function that reduces the last axis, then its types.
FUNCTIONS = {
    "ARGMAX": (lambda x: x.argmax(-1), ORDERED_TYPES),
    "ARGMIN": (lambda x: x.argmin(-1), ORDERED_TYPES),
    "AVERAGE": (lambda x: x.mean(-1), FLOATS),
    "L1": (lambda x: np.abs(x).sum(-1), ARITHMETIC_TYPES),
    "L2": (lambda x: np.linalg.norm(x, axis=-1), FLOATS),
    "LOG_SUM": (lambda x: np.log(x.sum(-1)), FLOATS),
    "LOG_SUM_EXP": (lambda x: np.logaddexp.reduce(x, -1), FLOATS),
    "MAX": (lambda x: x.max(-1), ORDERED_TYPES),
    "MIN": (lambda x: x.min(-1), ORDERED_TYPES),
    "MULTIPLY": (lambda x: x.prod(-1), ARITHMETIC_TYPES),
    "SUM": (lambda x: x.sum(-1), ARITHMETIC_TYPES),
    "SUM_SQUARE": (lambda x: np.square(x).sum(-1), ARITHMETIC_TYPES),
}


def reduce_with(function, d):
    x, axes = d.InputTensor, sorted(d.Axes)
    kept = [1 if axis in axes else size for axis, size in enumerate(x.shape)]
    rows = np.moveaxis(x, axes, range(-len(axes), 0)).reshape(*kept, -1)
    reduce_rows, _ = FUNCTIONS[function]
    if d.AxisDirection == "DECREASING":
        return rows.shape[-1] - 1 - reduce_rows(rows[..., ::-1])
    return reduce_rows(rows)


reference("REDUCE")(lambda d: reduce_with(d.Function, d))
reference("ARGMAX")(lambda d: reduce_with("ARGMAX", d))
reference("ARGMIN")(lambda d: reduce_with("ARGMIN", d))


def factors(shape, dtype):
    """Values whose products and sums stay well inside float16."""
    return (
        feed(*shape, dtype=dtype, low=0.7, high=1.3) if is_float(dtype) else anything(shape, dtype)
    )


@variants("REDUCE")
def reduce_variants(run, _):
    shapes, index_types = itertools.cycle(SHAPES_AND_AXES), itertools.cycle(INDEX_TYPES)
    for function, (_, dtypes) in FUNCTIONS.items():
        for dtype, (shape, axes) in zip(dtypes, shapes, strict=False):
            if function.startswith("ARG"):
                source, output = coarse(shape, dtype), next(index_types)
            else:
                sample = factors if function in ("LOG_SUM", "MULTIPLY") else anything
                source, output = sample(shape, dtype), dtype
            run(Function=function, InputTensor=source, OutputTensor=Result(output), Axes=axes)
    run(Function="LOG_SUM_EXP", InputTensor=feed(3, 33, low=90, high=110), Axes=[1])
    # A total that was kept in float16 would stall at 2048.
    run(Function="SUM", InputTensor=factors((2, 5000), "float16"), Axes=[1])


@variants("ARGMAX", "ARGMIN")
def arg_variants(run, _):
    for direction in DIRECTIONS:
        for dtype, (shape, axes), output in spread(ORDERED_TYPES, SHAPES_AND_AXES, INDEX_TYPES):
            run(
                InputTensor=coarse(shape, dtype),
                OutputTensor=Result(output),
                Axes=axes,
                AxisDirection=direction,
            )


def accumulate(operation, d, is_exclusive):
    step = -1 if d.AxisDirection == "DECREASING" else 1
    totals = operation.accumulate(np.moveaxis(d.InputTensor, d.Axis, 0)[::step])
    if is_exclusive:
        totals = np.insert(totals[:-1], 0, operation.identity, axis=0)
    return np.moveaxis(totals[::step], 0, d.Axis)


reference("CUMULATIVE_SUMMATION")(lambda d: accumulate(np.add, d, d.HasExclusiveSum))
reference("CUMULATIVE_PRODUCT")(lambda d: accumulate(np.multiply, d, d.HasExclusiveProduct))


@variants("CUMULATIVE_PRODUCT", "CUMULATIVE_SUMMATION")
def cumulative_variants(run, operator):
    flag = "HasExclusiveSum" if operator == "CUMULATIVE_SUMMATION" else "HasExclusiveProduct"
    modes = list(itertools.product(DIRECTIONS, [False, True]))
    rows = list(with_axes(ARITHMETIC_TYPES + ["float32"] * 4))
    for (dtype, shape, axis), (direction, is_exclusive) in spread(rows, modes):
        source = factors(shape, dtype)
        run(InputTensor=source, Axis=axis, AxisDirection=direction, **{flag: is_exclusive})


@reference("TOP_K", "TOP_K1")
def top_k(d):
    x = d.InputTensor
    # Ranks can be negated in any type, and a stable sort keeps ties in the order of their indices.
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    order = np.argsort(ranks if d.AxisDirection == "INCREASING" else -ranks, d.Axis, kind="stable")
    indices = order.take(range(d.K), d.Axis)
    return {
        "OutputValueTensor": np.take_along_axis(x, indices, d.Axis),
        "OutputIndexTensor": indices,
    }


@variants("TOP_K", "TOP_K1")
def top_k_variants(run, operator):
    directions = DIRECTIONS if operator == "TOP_K1" else [None]
    rows = list(with_axes(ORDERED_TYPES * 2))
    for turn, (row, k, direction) in enumerate(spread(rows, [5, 1, 17], directions)):
        dtype, shape, axis = row
        sample = coarse if turn < len(ORDERED_TYPES) else anything
        run(
            InputTensor=sample(resized(shape, axis, max(shape[axis], 17)), dtype),
            OutputValueTensor=Result(dtype),
            OutputIndexTensor=Result("uint32" if turn % 4 else "uint64"),
            Axis=axis,
            K=k,
            AxisDirection=direction,
        )
