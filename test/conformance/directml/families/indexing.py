"""Operators that read or write at positions which a tensor gives."""

import math

import numpy as np

from conformance.directml.registry import reference, variants
from conformance.directml.samples import (
    ALL_TYPES,
    FLOATS,
    INDEX_TYPES,
    NARROW_INTEGERS,
    anything,
    coarse,
    resized,
    spread,
    with_axes,
    with_shapes,
)
from conformance.directml.scenario import Result
from harness.graph import feed, given


def from_start(indices, size):
    signed = indices.astype(np.int64)
    return np.where(signed < 0, signed + size, signed)


def clamped(indices, size):
    return np.clip(from_start(indices, size), 0, np.subtract(size, 1))


def trailing(array, rank):
    return array.reshape(array.shape[array.ndim - rank :])


def aligned(shape, rank):
    """Adds or drops leading ones."""
    padded = (1,) * rank + tuple(shape)
    assert math.prod(padded[:-rank]) == 1
    return padded[-rank:]


def some_indices(shape, size, dtype):
    """Some count from the end if the type is signed, and some are out of range."""
    return feed(*shape, dtype=dtype, low=-size - 1, high=size + 1)


def with_index_types(rows):
    return [(*row, index_type) for row, index_type in spread(list(rows), INDEX_TYPES)]


@reference("GATHER")
def gather(d):
    x = d.InputTensor
    indices = clamped(trailing(d.IndicesTensor, d.IndexDimensions), x.shape[d.Axis])
    result = np.take(x, indices, d.Axis)
    return result.reshape(aligned(result.shape, x.ndim))


@variants("GATHER")
def gather_variants(run, _):
    def gather_from(shape, dtype, axis, index_shape, index_type):
        run(
            InputTensor=anything(shape, dtype),
            IndicesTensor=some_indices(aligned(index_shape, len(shape)), shape[axis], index_type),
            Axis=axis,
            IndexDimensions=len(index_shape),
        )

    for dtype, shape, axis, index_type in with_index_types(with_axes(ALL_TYPES)):
        gather_from(shape, dtype, axis, (9,), index_type)
    gather_from((2, 7, 17), "float32", 1, (), "int32")
    gather_from((1, 7, 17), "float32", 1, (3, 5), "int64")
    gather_from((1, 1, 3, 17), "float32", 3, (2, 3, 7), "uint32")


@reference("GATHER_ELEMENTS")
def gather_elements(d):
    x = d.InputTensor
    return np.take_along_axis(x, clamped(d.IndicesTensor, x.shape[d.Axis]), d.Axis)


@variants("GATHER_ELEMENTS")
def gather_elements_variants(run, _):
    for dtype, shape, axis, index_type in with_index_types(with_axes(ALL_TYPES)):
        indices = some_indices(resized(shape, axis, 5), shape[axis], index_type)
        run(InputTensor=anything(shape, dtype), IndicesTensor=indices, Axis=axis)


@reference("GATHER_ND", "GATHER_ND1")
def gather_nd(d):
    x = trailing(d.InputTensor, d.InputDimensionCount)
    indices = trailing(d.IndicesTensor, d.IndicesDimensionCount)
    batch, positions, depth = d.BatchDimensionCount or 0, indices.shape[:-1], indices.shape[-1]
    indices = clamped(indices, x.shape[batch : batch + depth])
    result = np.array([x[(*at[:batch], *indices[at])] for at in np.ndindex(positions)])
    return result.reshape(aligned(positions + x.shape[batch + depth :], d.InputTensor.ndim))


# The input's shape, the indices' shape and the rank that all tensors are padded to.
ND_SHAPES = [
    ((7, 17), (5, 1), 2),
    ((5, 7, 17), (2, 3, 2), 4),
    ((5, 6, 7), (9, 3), 3),
    ((7, 3, 5), (1,), 8),
    ((33,), (2, 7, 1), 5),
]


def nd_fields(shape, index_shape, rank, dtype):
    return {
        "InputTensor": anything(aligned(shape, rank), dtype),
        "InputDimensionCount": len(shape),
        "IndicesDimensionCount": len(index_shape),
    }


@variants("GATHER_ND", "GATHER_ND1")
def gather_nd_variants(run, operator):
    batches = [(), (3,), (2, 3)] if operator == "GATHER_ND1" else [None]
    for dtype, shapes, index_type, batch in spread(ALL_TYPES, ND_SHAPES, INDEX_TYPES, batches):
        shape, index_shape, rank = shapes
        if batch:
            shape, index_shape, rank = batch + shape, batch + index_shape, min(rank + len(batch), 8)
        run(
            **nd_fields(shape, index_shape, rank, dtype),
            IndicesTensor=some_indices(aligned(index_shape, rank), 7, index_type),
            BatchDimensionCount=None if batch is None else len(batch),
        )


def write_if_inside(array, position, value):
    if all(0 <= index < size for index, size in zip(position, array.shape, strict=False)):
        array[tuple(position)] = value


def distinct_indices(positions, sizes, dtype):
    """Every other one counts from the end, if the type is signed."""
    from_end = np.indices(positions.shape).sum(0) % 2 * (positions < sizes)
    return given(positions - from_end * sizes * (np.dtype(dtype).kind == "i"), dtype)


@reference("SCATTER")
def scatter(d):
    result = d.InputTensor.copy()
    for at, index in np.ndenumerate(from_start(d.IndicesTensor, result.shape[d.Axis])):
        write_if_inside(result, resized(at, d.Axis, index), d.UpdatesTensor[at])
    return result


@variants("SCATTER")
def scatter_variants(run, _):
    rng = np.random.default_rng(0)
    for dtype, shape, axis, index_type in with_index_types(with_axes(ALL_TYPES)):
        size = shape[axis]
        # Of each line's candidates, one is out of range.
        shuffled = rng.random(resized(shape, axis, size + 1)).argsort(axis)
        positions = shuffled.take(range(size // 2 + 1), axis)
        run(
            InputTensor=anything(shape, dtype),
            IndicesTensor=distinct_indices(positions, size, index_type),
            UpdatesTensor=anything(positions.shape, dtype),
            Axis=axis,
        )


@reference("SCATTER_ND")
def scatter_nd(d):
    result = trailing(d.InputTensor.copy(), d.InputDimensionCount)
    depth = d.IndicesTensor.shape[-1]
    positions = from_start(d.IndicesTensor.reshape(-1, depth), result.shape[:depth])
    updates = d.UpdatesTensor.reshape(-1, *result.shape[depth:])
    for position, update in zip(positions, updates, strict=True):
        write_if_inside(result, position, update)
    return result.reshape(d.InputTensor.shape)


@variants("SCATTER_ND")
def scatter_nd_variants(run, _):
    rng = np.random.default_rng(0)
    for dtype, (shape, index_shape, rank), index_type in spread(ALL_TYPES, ND_SHAPES, INDEX_TYPES):
        *counts, depth = index_shape
        # A coordinate past its own size must not spill into the next row.
        grid = np.add(shape[:depth], 1)
        picks = rng.choice(grid.prod(), math.prod(counts), replace=False)
        positions = np.stack(np.unravel_index(picks, grid), -1).reshape(aligned(index_shape, rank))
        run(
            **nd_fields(shape, index_shape, rank, dtype),
            IndicesTensor=distinct_indices(positions, grid - 1, index_type),
            UpdatesTensor=anything(aligned((*counts, *shape[depth:]), rank), dtype),
        )


@reference("ONE_HOT")
def one_hot(d):
    sizes = d.OutputTensor.sizes
    off, on = d.ValuesTensor.flat[:2]
    is_hot = np.indices(sizes)[d.Axis] == from_start(d.IndicesTensor, sizes[d.Axis])
    return np.where(is_hot, on, off)


@variants("ONE_HOT")
def one_hot_variants(run, _):
    for dtype, shape, axis, index_type in with_index_types(with_axes(ALL_TYPES)):
        run(
            IndicesTensor=some_indices(resized(shape, axis, 1), shape[axis], index_type),
            ValuesTensor=anything(aligned((2 + axis % 2,), len(shape)), dtype),
            OutputTensor=Result(dtype, shape),
            Axis=axis,
        )


@reference("REVERSE_SUBSEQUENCES")
def reverse_subsequences(d):
    x = d.InputTensor
    lengths = np.minimum(d.SequenceLengthsTensor.astype(np.int64), x.shape[d.Axis])
    at = np.indices(x.shape)[d.Axis]
    return np.take_along_axis(x, np.where(at < lengths, lengths - 1 - at, at), d.Axis)


@variants("REVERSE_SUBSEQUENCES")
def reverse_subsequences_variants(run, _):
    for (dtype, shape, axis), length_type in spread(
        list(with_axes(ALL_TYPES)), ["uint32", "uint64"]
    ):
        lengths = feed(*resized(shape, axis, 1), dtype=length_type, high=shape[axis] + 3)
        run(InputTensor=anything(shape, dtype), SequenceLengthsTensor=lengths, Axis=axis)


@reference("NONZERO_COORDINATES")
def nonzero_coordinates(d):
    hits = np.argwhere(d.InputTensor)
    coordinates = np.zeros(d.OutputCoordinatesTensor.sizes)
    coordinates[..., : len(hits), :] = hits[:, -coordinates.shape[-1] :]
    count = np.full(d.OutputCountTensor.sizes, len(hits))
    return {"OutputCountTensor": count, "OutputCoordinatesTensor": coordinates}


@variants("NONZERO_COORDINATES")
def nonzero_coordinates_variants(run, _):
    def find(source, columns):
        rank = max(len(source.shape), 2)
        run(
            InputTensor=source,
            OutputCountTensor=Result("uint32", (1,) * len(source.shape)),
            OutputCoordinatesTensor=Result(
                "uint32", aligned((math.prod(source.shape), columns), rank)
            ),
        )

    for dtype, shape in with_shapes(FLOATS + NARROW_INTEGERS):
        find(coarse(shape, dtype, -1, 2), len(shape))
    for columns in (2, 3):
        find(given([[[[1, 0, -0.0], [np.nan, 0, -2]]]]), columns)
    find(given(np.zeros((3, 7))), 2)
