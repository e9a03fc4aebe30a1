"""Operators that rearrange or generate elements, whatever their values."""

import math

import numpy as np

from conformance.directml.registry import reference, variants
from conformance.directml.samples import (
    ALL_TYPES,
    anything,
    is_float,
    resized,
    spread,
    with_axes,
    with_shapes,
)
from conformance.directml.scenario import Result
from harness.dxdispatch import type_name

PADDING_MODES = {
    "CONSTANT": "constant",
    "EDGE": "edge",
    "REFLECTION": "reflect",
    "SYMMETRIC": "symmetric",
}
ORDERS = ["DEPTH_COLUMN_ROW", "COLUMN_ROW_DEPTH"]


@reference("SLICE")
def slice_(d):
    steps = tuple(
        slice(start, None, step) for start, step in zip(d.Offsets, d.Strides, strict=True)
    )
    return d.InputTensor[steps][tuple(map(slice, d.Sizes))]


@variants("SLICE")
def slice_variants(run, _):
    for dtype, shape, axis in with_axes(ALL_TYPES):
        offsets = [size // 3 for size in shape]
        strides = resized((1,) * len(shape), axis, 2)
        sizes = [len(range(o, n, s)) for o, n, s in zip(offsets, shape, strides, strict=True)]
        run(InputTensor=anything(shape, dtype), Offsets=offsets, Sizes=sizes, Strides=strides)


def window_of(array, d, sizes):
    """A view of the elements that a SLICE1 picks, cut to the given sizes if there are any."""
    extents = zip(d.InputWindowOffsets, d.InputWindowSizes, strict=True)
    window = array[tuple(slice(start, start + size) for start, size in extents)]
    stepped = window[tuple(slice(None, None, step) for step in d.InputWindowStrides)]
    return stepped[tuple(map(slice, sizes or stepped.shape))]


@reference("SLICE1")
def slice1(d):
    return window_of(d.InputTensor, d, d.OutputTensor.sizes)


@reference("SLICE_GRAD")
def slice_gradient(d):
    gradient = np.zeros(d.OutputGradientTensor.sizes, d.InputGradientTensor.dtype)
    window_of(gradient, d, d.InputGradientTensor.shape)[...] = d.InputGradientTensor
    return gradient


@variants("SLICE1", "SLICE_GRAD")
def window_variants(run, operator):
    for (dtype, shape), step in spread(list(with_shapes(ALL_TYPES)), [-2, 3, -1]):
        offsets = [size // 3 for size in shape]
        extents = [size - size // 3 - size // 7 for size in shape]
        strides = [*(-1 if axis % 2 else 1 for axis in range(len(shape) - 1)), step]
        sizes = [1 + (n - 1) // abs(s) for n, s in zip(extents, strides, strict=True)]
        if step == -1:
            sizes[-1] -= 1  # The slice may stop short of its window's end.
        if operator == "SLICE1":
            tensors = {
                "InputTensor": anything(shape, dtype),
                "OutputTensor": Result(dtype, tuple(sizes)),
            }
        else:
            tensors = {
                "InputGradientTensor": anything(sizes, dtype),
                "OutputGradientTensor": Result(dtype, shape),
            }
        run(
            **tensors,
            InputWindowOffsets=offsets,
            InputWindowSizes=extents,
            InputWindowStrides=strides,
        )


@reference("SPLIT")
def split(d):
    ends = np.cumsum([output.sizes[d.Axis] for output in d.OutputTensors])
    return np.split(d.InputTensor, ends[:-1], d.Axis)


@reference("JOIN")
def join(d):
    return np.concatenate(d.InputTensors, d.Axis)


@variants("JOIN", "SPLIT")
def join_and_split_variants(run, operator):
    for (dtype, shape, axis), sizes in spread(
        list(with_axes(ALL_TYPES)), [(7, 1, 17), (2, 3), (5,)]
    ):
        parts = [resized(shape, axis, size) for size in sizes]
        if operator == "JOIN":
            inputs = [anything(part, dtype) for part in parts]
            run(InputTensors=inputs, OutputTensor=Result(dtype), Axis=axis)
        else:
            whole = anything(resized(shape, axis, sum(sizes)), dtype)
            run(InputTensor=whole, OutputTensors=[Result(dtype, part) for part in parts], Axis=axis)


@reference("PADDING")
def padding(d):
    widths = list(zip(d.StartPadding, d.EndPadding, strict=True))
    if d.PaddingMode == "CONSTANT":
        return np.pad(d.InputTensor, widths, constant_values=d.PaddingValue)
    return np.pad(d.InputTensor, widths, PADDING_MODES[d.PaddingMode])


@variants("PADDING")
def padding_variants(run, _):
    def pad(source, mode, start, end):
        run(
            InputTensor=source,
            PaddingMode=mode,
            PaddingValue=9.75,
            StartPadding=start,
            EndPadding=end,
        )

    for (dtype, shape), mode in spread(list(with_shapes(ALL_TYPES)), ["EDGE", *PADDING_MODES]):
        start, end = [min(size - 1, 2) for size in shape], [min(size // 3, 3) for size in shape]
        pad(anything(shape, dtype), mode, start, end)
    for mode in PADDING_MODES:
        # Padding that is wider than the input folds more than once.
        pad(anything((1, 2, 3, 4), "float32"), mode, [0, 1, 7, 2], [0, 0, 1, 11])


@reference("TILE")
def tile(d):
    return np.tile(d.InputTensor, d.Repeats)


@variants("TILE")
def tile_variants(run, _):
    for dtype, shape, axis in with_axes(ALL_TYPES):
        repeats = resized((2,) + (1,) * (len(shape) - 1), axis, 3)
        run(InputTensor=anything(shape, dtype), Repeats=repeats)


@reference("DEPTH_TO_SPACE", "DEPTH_TO_SPACE1")
def depth_to_space(d):
    (n, _, h, w), block = d.InputTensor.shape, d.BlockSize
    if d.Order == "COLUMN_ROW_DEPTH":
        blocks = np.einsum("ncijhw->nchiwj", d.InputTensor.reshape(n, -1, block, block, h, w))
    else:
        blocks = np.einsum("nijchw->nchiwj", d.InputTensor.reshape(n, block, block, -1, h, w))
    return blocks.reshape(n, -1, h * block, w * block)


@reference("SPACE_TO_DEPTH", "SPACE_TO_DEPTH1")
def space_to_depth(d):
    (n, c, h, w), block = d.InputTensor.shape, d.BlockSize
    blocks = d.InputTensor.reshape(n, c, h // block, block, w // block, block)
    target = "ncijhw" if d.Order == "COLUMN_ROW_DEPTH" else "nijchw"
    return np.einsum(f"nchiwj->{target}", blocks).reshape(n, -1, h // block, w // block)


@variants("DEPTH_TO_SPACE", "DEPTH_TO_SPACE1", "SPACE_TO_DEPTH", "SPACE_TO_DEPTH1")
def block_variants(run, operator):
    orders = ORDERS if operator.endswith("1") else [None]
    for dtype, block, order in spread(ALL_TYPES, [2, 3, 2, 1, 3], orders):
        is_deep = operator.startswith("DEPTH")
        shape = (2, 3 * block**2, 2, 7) if is_deep else (2, 3, 2 * block, 7 * block)
        run(InputTensor=anything(shape, dtype), BlockSize=block, Order=order)


@reference("DIAGONAL_MATRIX")
def diagonal_matrix(d):
    sizes = d.OutputTensor.sizes
    return np.broadcast_to(np.eye(*sizes[-2:], d.Offset) * d.Value, sizes)


@variants("DIAGONAL_MATRIX")
def diagonal_matrix_variants(run, _):
    shapes = [(7, 17), (2, 17, 7), (2, 3, 5, 5)]
    for dtype, shape, offset in spread(ALL_TYPES, shapes, [0, 2, -3, 1, 40]):
        run(OutputTensor=Result(dtype, shape), Offset=offset, Value=10.6)


@reference("FILL_VALUE_CONSTANT")
def fill_constant(d):
    return np.full(d.OutputTensor.sizes, d.Value, d.OutputTensor.dtype)


@variants("FILL_VALUE_CONSTANT")
def fill_constant_variants(run, _):
    for dtype, shape in with_shapes(ALL_TYPES):
        value = -2.7 if is_float(dtype) else (np.iinfo(dtype).min or np.iinfo(dtype).max - 2) + 1
        run(OutputTensor=Result(dtype, shape), ValueDataType=type_name(dtype), Value=value)


@reference("FILL_VALUE_SEQUENCE")
def fill_sequence(d):
    sizes, dtype = d.OutputTensor.sizes, d.OutputTensor.dtype
    steps = np.array([d.ValueStart] + [d.ValueDelta] * (math.prod(sizes) - 1), dtype)
    return np.cumsum(steps, dtype=dtype).reshape(sizes)


@variants("FILL_VALUE_SEQUENCE")
def fill_sequence_variants(run, _):
    for dtype, shape in with_shapes(ALL_TYPES):
        # Floats stay exact, so that repeated addition and multiplication agree. Integers wrap.
        start, delta = (2.5, -0.25) if is_float(dtype) else (np.iinfo(dtype).max - 20, 3)
        run(
            OutputTensor=Result(dtype, shape),
            ValueDataType=type_name(dtype),
            ValueStart=start,
            ValueDelta=delta,
        )
