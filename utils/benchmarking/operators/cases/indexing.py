"""Operators that only move data."""

from dataclasses import replace

import numpy as np

from benchmarking.operators.cases.shapes import IMAGES, MATRICES
from benchmarking.operators.twins import Case, Shape, Twins
from harness.graph import feed, given


def transpose(t: Twins, shape: Shape) -> None:
    rows, columns = shape
    x, y = t.add(feed(*shape)), t.result(columns, rows)
    transposed = replace(x, sizes=y.sizes, strides=(1, columns))
    t.dispatch("ELEMENT_WISE_IDENTITY", InputTensor=transposed, OutputTensor=y)
    t.node("Transpose", x, into=y)


def join(t: Twins, shape: Shape) -> None:
    parts, y = [t.add(feed(*shape)) for _ in range(2)], t.result(shape[0], 2 * shape[1])
    t.dispatch("JOIN", InputTensors=parts, OutputTensor=y, Axis=1)
    t.node("Concat", *parts, into=y, axis=1)


def padding(t: Twins, shape: Shape) -> None:
    widths = [0, 0, 2, 2]
    x, y = t.add(feed(*shape)), t.result(*(shape + 2 * np.array(widths)))
    t.dispatch(
        "PADDING",
        InputTensor=x,
        OutputTensor=y,
        PaddingMode="REFLECTION",
        PaddingValue=0,
        StartPadding=widths,
        EndPadding=widths,
    )
    t.node("Pad", x, widths * 2, into=y, mode="reflect")


def gather_rows(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape)), t.result(*shape)
    indices = t.add(feed(1, shape[0], dtype="int64", low=0, high=shape[0]))
    t.dispatch(
        "GATHER", InputTensor=x, IndicesTensor=indices, OutputTensor=y, Axis=0, IndexDimensions=1
    )
    t.node("Gather", x, indices, into=y)


def gather_elements(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape)), t.result(*shape)
    indices = t.add(feed(*shape, dtype="int64", low=0, high=shape[1]))
    t.dispatch("GATHER_ELEMENTS", InputTensor=x, IndicesTensor=indices, OutputTensor=y, Axis=1)
    t.node("GatherElements", x, indices, into=y, axis=1)


def scatter_elements(t: Twins, shape: Shape) -> None:
    targets = np.random.default_rng(0).random(shape).argsort(1)[:, : shape[1] // 4]
    x, y = t.add(feed(*shape)), t.result(*shape)
    indices, updates = t.add(given(targets, "int64")), t.add(feed(*targets.shape))
    t.dispatch(
        "SCATTER",
        InputTensor=x,
        IndicesTensor=indices,
        UpdatesTensor=updates,
        OutputTensor=y,
        Axis=1,
    )
    t.node("ScatterElements", x, indices, updates, into=y, axis=1)


def scatter_rows(t: Twins, shape: Shape) -> None:
    targets = np.random.default_rng(0).permutation(shape[0])[: shape[0] // 4, None]
    x, y = t.add(feed(*shape)), t.result(*shape)
    indices, updates = t.add(given(targets, "int64")), t.add(feed(len(targets), shape[1]))
    t.dispatch(
        "SCATTER_ND",
        InputTensor=x,
        IndicesTensor=indices,
        UpdatesTensor=updates,
        OutputTensor=y,
        InputDimensionCount=2,
        IndicesDimensionCount=2,
    )
    t.node("ScatterND", x, indices, updates, into=y)


CASES = [
    Case("data movement", "ELEMENT_WISE_IDENTITY transposing", transpose, MATRICES),
    Case("data movement", "JOIN", join, MATRICES),
    Case("data movement", "PADDING", padding, IMAGES),
    Case("gather", "GATHER", gather_rows, MATRICES),
    Case("gather", "GATHER_ELEMENTS", gather_elements, MATRICES),
    Case("scatter", "SCATTER", scatter_elements, MATRICES),
    Case("scatter", "SCATTER_ND", scatter_rows, MATRICES),
]
