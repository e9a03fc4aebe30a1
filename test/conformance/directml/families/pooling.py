"""Pooling, its gradients and unpooling."""

import math

import numpy as np

from conformance.directml.families.windows import OUTSIDE, Windows, window_fields
from conformance.directml.registry import reference, variants
from conformance.directml.samples import FLOATS, ORDERED_TYPES, anything, coarse, spread
from conformance.directml.scenario import Descriptor, Result
from harness.graph import feed, given

# The input's shape, the window, the strides, the padding at the start and at the end.
POOLINGS = [
    ((2, 3, 7, 17), [3, 3], [2, 2], [1, 1], [1, 1]),
    ((1, 17, 8, 6), [2, 2], [2, 2], [0, 0], [0, 0]),
    ((2, 2, 9, 7), [3, 2], [1, 3], [2, 0], [1, 1]),
    ((1, 3, 5, 7, 6), [2, 3, 2], [1, 2, 2], [1, 0, 1], [0, 1, 0]),
    ((2, 7, 5, 7), [5, 7], [1, 1], [0, 0], [0, 0]),
]


def poolings(dtypes, has_dilations=False):
    """Gives (dtype, the input's shape, the pooled shape, fields)."""
    for turn, (dtype, (shape, window, strides, start, end)) in enumerate(spread(dtypes, POOLINGS)):
        dilations = [1] * len(window) if has_dilations else None
        if has_dilations and turn % len(POOLINGS) in (0, 2):
            dilations = [2, 3]
        fields = {"WindowSize": window, **window_fields(strides, start, end, dilations)}
        yield dtype, shape, shape[:2] + windows_over(Descriptor(fields), shape).counts, fields


def windows_over(d, shape):
    return Windows(d, shape[2:], d.WindowSize)


def divisors(d, windows):
    return math.prod(d.WindowSize) if d.IncludePadding else (windows.positions != OUTSIDE).sum(0)


@reference("AVERAGE_POOLING")
def average_pooling(d):
    windows = windows_over(d, d.InputTensor.shape)
    return windows.unflatten(windows.read(d.InputTensor).sum(2) / divisors(d, windows))


@variants("AVERAGE_POOLING")
def average_pooling_variants(run, _):
    for include, dtypes in [(False, FLOATS), (True, FLOATS[::-1])]:
        for dtype, shape, _, fields in poolings(dtypes):
            run(InputTensor=feed(*shape, dtype=dtype), IncludePadding=include, **fields)


@reference("AVERAGE_POOLING_GRAD")
def average_pooling_gradient(d):
    windows, gradient = windows_over(d, d.OutputGradientTensor.sizes), d.InputGradientTensor
    return windows.add_up(gradient.reshape(*gradient.shape[:2], 1, -1) / divisors(d, windows))


@variants("AVERAGE_POOLING_GRAD")
def average_pooling_gradient_variants(run, _):
    for include, dtypes in [(False, FLOATS), (True, FLOATS[::-1])]:
        for dtype, shape, pooled, fields in poolings(dtypes):
            run(
                InputGradientTensor=feed(*pooled, dtype=dtype),
                OutputGradientTensor=Result(dtype, shape),
                IncludePadding=include,
                **fields,
            )


@reference("LP_POOLING")
def lp_pooling(d):
    windows = windows_over(d, d.InputTensor.shape)
    return windows.unflatten(np.linalg.norm(windows.read(d.InputTensor), d.P, axis=2))


@variants("LP_POOLING")
def lp_pooling_variants(run, _):
    for (dtype, shape, _, fields), p in spread(list(poolings(FLOATS)), [2, 1, 3]):
        run(InputTensor=feed(*shape, dtype=dtype), P=p, **fields)


def first_maxima(d):
    """Flat positions in the whole input."""
    x = d.InputTensor
    windows = windows_over(d, x.shape)
    positions = np.arange(x.size).reshape(x.shape)
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    best = windows.read(ranks, padding=-1).argmax(2, keepdims=True)
    return windows.unflatten(np.take_along_axis(windows.read(positions), best, 2))


@reference("MAX_POOLING", "MAX_POOLING1", "MAX_POOLING2")
def max_pooling(d):
    indices = first_maxima(d)
    return {"OutputTensor": d.InputTensor.take(indices), "OutputIndicesTensor": indices}


@variants("MAX_POOLING", "MAX_POOLING1", "MAX_POOLING2")
def max_pooling_variants(run, operator):
    rows = list(poolings(ORDERED_TYPES + FLOATS, has_dilations=operator == "MAX_POOLING2"))
    indices = [None] if operator == "MAX_POOLING" else [Result("uint32"), Result("uint64"), None]
    for (dtype, shape, _, fields), output in spread(rows, indices):
        # Padding must lose even to negative values.
        source = anything(shape, dtype) if output is None else coarse(shape, dtype, -3, 2)
        run(InputTensor=source, OutputTensor=Result(dtype), OutputIndicesTensor=output, **fields)


@reference("MAX_POOLING_GRAD")
def max_pooling_gradient(d):
    x = d.InputTensor
    totals = np.bincount(first_maxima(d).ravel(), d.InputGradientTensor.ravel(), x.size)
    return totals.reshape(x.shape)


@variants("MAX_POOLING_GRAD")
def max_pooling_gradient_variants(run, _):
    for dtype, shape, pooled, fields in poolings(FLOATS, has_dilations=True):
        run(
            InputTensor=coarse(shape, dtype, -1, 1),
            InputGradientTensor=feed(*pooled, dtype=dtype),
            OutputGradientTensor=Result(dtype),
            **fields,
        )


@reference("MAX_UNPOOLING")
def max_unpooling(d):
    result = np.zeros(d.OutputTensor.sizes, d.InputTensor.dtype)
    inside = d.IndicesTensor < result.size
    result.flat[d.IndicesTensor[inside].astype(np.int64)] = d.InputTensor[inside]
    return result


@variants("MAX_UNPOOLING")
def max_unpooling_variants(run, _):
    pooled, shape = (2, 3, 3, 7), (2, 3, 6, 15)
    candidates = np.random.default_rng(0).permutation(math.prod(shape) + 50)
    indices = candidates[: math.prod(pooled)].reshape(pooled)
    for dtype, index_type in spread(ORDERED_TYPES, ["uint32", "uint64"]):
        run(
            InputTensor=anything(pooled, dtype),
            IndicesTensor=given(indices, index_type),
            OutputTensor=Result(dtype, shape),
        )
