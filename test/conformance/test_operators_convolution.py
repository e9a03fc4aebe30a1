"""Convolution in one to three dimensions."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import (
    single,
)
from harness.graph import Graph, feed, given, weights

SAME = [1, 1, 1, 1]


def conv(image, kernel, **attributes):
    """With constant weights and a bias, as in a trained model."""
    return single("Conv", feed(*image), weights(*kernel), weights(kernel[0]), **attributes)


DENSE = [
    conv((1, 3, 23, 29), (16, 3, 7, 7), strides=[2, 2], pads=[3, 3, 3, 3]),
    conv((2, 17, 9, 11), (33, 17, 3, 3), pads=SAME),
    conv((1, 64, 14, 14), (64, 64, 3, 3), pads=SAME, kernel_shape=[3, 3], opset=7),
    conv((1, 32, 7, 7), (70, 32, 1, 1)),
    conv((2, 19, 9, 8), (5, 19, 1, 1), strides=[2, 2]),
    conv((1, 5, 4, 4), (7, 5, 1, 1), pads=[1, 0, 2, 1]),
    conv((1, 1, 5, 5), (1, 1, 5, 5)),
    conv((1, 9, 1, 1), (9, 9, 3, 3), pads=SAME),
    conv((1, 520, 3, 3), (21, 520, 3, 3), pads=SAME),
    conv((1, 6, 13, 10), (9, 6, 1, 5), strides=[3, 1], pads=[0, 3, 0, 1]),
    conv((1, 6, 13, 15), (9, 6, 3, 2), dilations=[2, 3], strides=[1, 2], pads=[2, 0, 1, 4]),
    *(
        conv((1, 5, 9, 10), (7, 5, 4, 3), strides=[2, 2], auto_pad=auto_pad, opset=11)
        for auto_pad in ["SAME_UPPER", "SAME_LOWER", "VALID"]
    ),
    single("Conv", feed(1, 5, 8, 9), weights(7, 5, 3, 3), opset=22),
    single("Conv", feed(2, 5, 8, 9), feed(19, 5, 3, 3), feed(19), pads=SAME),
]

GROUPED = [
    conv((2, 10, 7, 9), (14, 5, 3, 3), group=2, pads=SAME),
    conv((1, 64, 6, 6), (128, 16, 1, 1), group=4),
    conv((1, 12, 7, 9), (4, 3, 3, 3), group=4, strides=[2, 1]),
    conv((1, 32, 14, 14), (32, 1, 3, 3), group=32, pads=SAME),
    conv((2, 19, 11, 13), (19, 1, 3, 3), group=19, strides=[2, 2], pads=SAME),
    conv((1, 7, 11, 13), (7, 1, 5, 5), group=7, dilations=[2, 2], pads=[4, 4, 4, 4]),
    conv((1, 5, 6, 7), (15, 1, 3, 3), group=5),
    single("Conv", feed(1, 19, 6, 7), feed(19, 1, 3, 3), group=19, pads=SAME),
    single("Conv", feed(1, 6, 6, 7), feed(10, 3, 2, 2), group=2),
]

OTHER_RANKS = [
    conv((2, 5, 41), (19, 5, 3), pads=[1, 2]),
    conv((1, 1, 200), (9, 1, 10), strides=[5]),
    conv((1, 17, 23), (17, 1, 4), group=17, dilations=[3], pads=[9, 0]),
    conv((1, 3, 5, 6, 7), (10, 3, 3, 2, 3), strides=[1, 2, 1], pads=[1, 0, 1, 1, 1, 0]),
    conv((2, 6, 4, 5, 5), (6, 1, 3, 3, 3), group=6, auto_pad="SAME_UPPER"),
]

DYNAMIC = [
    conv(("n", 5, "m", "k"), (19, 5, 3, 3), pads=SAME),
    conv(("n", 5, "m", "k"), (7, 5, 3, 3), strides=[2, 2]),
    conv(("n", 9, "m", "k"), (33, 9, 1, 1)),
    conv(("n", 9, "m", "k"), (9, 1, 3, 3), group=9, strides=[2, 2], pads=SAME),
    conv((1, 3, "m"), (5, 3, 4), strides=[2], auto_pad="SAME_UPPER"),
]


@pytest.mark.parametrize("graph", DENSE + GROUPED + OTHER_RANKS + DYNAMIC)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


@pytest.mark.parametrize(
    ("taps", "stride", "dilation"),
    [(3, 2, 1), (2, 3, 1), (3, 1, 2), (3, 2, 2), (4, 3, 2), (3, 4, 6)],
)
def test_transposed_convolution_spreads_inf_only_to_its_taps(cli, mode, taps, stride, dilation):
    x, graph = np.ones((1, 2, 7, 6)), Graph()
    x[0, 1, 3, 2] = np.inf
    kernel = weights(2, 3, taps, taps, low=0.5, high=1)
    attributes = {"strides": [stride] * 2, "dilations": [dilation] * 2, "pads": [1, 0, 0, 2]}
    graph.returning(graph.op("ConvTranspose", given(x), kernel, **attributes))
    assert graph_violations(cli, graph, *mode) == []
