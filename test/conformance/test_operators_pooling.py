"""Pooling over windows and over whole images."""

import pytest

from comparisons import graph_violations
from graph_tables import (
    for_each_type,
    single,
)
from harness.graph import feed

# All negative, so that padding with zero would win a maximum.
IMAGE = feed(2, 19, 10, 13, low=-5, high=-1)

WINDOWS = [
    row
    for op in ["MaxPool", "AveragePool"]
    for row in [
        single(op, IMAGE, kernel_shape=[2, 2], strides=[2, 2], opset=7),
        single(op, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
        single(op, IMAGE, kernel_shape=[3, 4], pads=[0, 2, 1, 3]),
        single(op, IMAGE, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1),
        # Rounding up would add a window that starts in the padding, and it must be dropped.
        single(
            op,
            feed(1, 3, 5, 5),
            kernel_shape=[2, 2],
            strides=[2, 2],
            pads=[1] * 4,
            ceil_mode=1,
            opset=22,
        ),
        single(op, IMAGE, kernel_shape=[2, 3], dilations=[3, 2], pads=[1, 1, 1, 1]),
        single(op, IMAGE, kernel_shape=[3, 2], strides=[2, 2], auto_pad="SAME_UPPER"),
        single(op, IMAGE, kernel_shape=[3, 2], strides=[2, 2], auto_pad="SAME_LOWER"),
        single(op, feed(2, 3, 41), kernel_shape=[4], strides=[3], auto_pad="VALID"),
        single(op, feed(1, 5, 4, 7, 6), kernel_shape=[2, 3, 2], pads=[1, 0, 0, 0, 1, 1]),
        single(op, feed("n", 5, "m", "k"), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4),
    ]
]

MAXIMA = [
    for_each_type(
        "MaxPool",
        ["int8", "uint8", "float64"],
        lambda t: [feed(1, 5, 7, 9, dtype=t, low=-120, high=120)],
        kernel_shape=[2, 2],
        pads=[1, 1, 1, 1],
    ),
]

AVERAGES = [
    single("AveragePool", IMAGE, kernel_shape=[3, 3], pads=[1, 2, 0, 1], count_include_pad=1),
    # The part of a window that hangs past the padding does not count.
    single(
        "AveragePool",
        IMAGE,
        kernel_shape=[3, 3],
        strides=[2, 2],
        pads=[1, 1, 1, 1],
        ceil_mode=1,
        count_include_pad=1,
    ),
]

GLOBAL = [
    single(op, feed(*shape, low=-5, high=-1))
    for op in ["GlobalAveragePool", "GlobalMaxPool"]
    for shape in [(2, 19, 7, 7), (1, 3, 101), (1, 5, 3, 4, 5), ("n", 9, "m", "k")]
]


@pytest.mark.parametrize("graph", WINDOWS + MAXIMA + AVERAGES + GLOBAL)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
