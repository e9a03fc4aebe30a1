"""Resizing, sampling and transposed convolution against ONNX Runtime."""

import pytest

from comparisons import graph_violations
from graph_tables import built_by, single
from harness.graph import Graph, constant, feed, given, weights


def resize(x, scales=None, sizes=None, transform="half_pixel", **attributes):
    operands = [constant(scales)] if scales else [None, sizes]
    return single(
        "Resize", x, None, *operands, coordinate_transformation_mode=transform, **attributes
    )


def resized_like_another(graph):
    sizes = graph.op("Shape", feed("n", 3, "m", 11))
    return graph.op("Resize", feed("n", 3, "k", "m"), None, None, sizes, mode="linear")


IMAGE, DYNAMIC = feed(2, 3, 10, 9), feed("n", 3, "m", "k")
# Inside, partly outside, thinner than a pixel, and empty.
REGIONS = [[1, 1, 7.5, 8], [-3, 2, 12, 14], [4, 4, 4.3, 4.2], [5, 5, 5, 5]]
ROIS = (IMAGE, given(REGIONS), given([0, 1, 1, 0], "int64"))
GRID = feed("n", 5, "k", 2, low=-1.7, high=1.7)

GRAPHS = [
    single("Upsample", IMAGE, opset=7, scales=[1.0, 1.0, 2.0, 1.5]),
    single("Upsample", DYNAMIC, constant([1, 1, 2, 3]), opset=9, mode="linear"),
    single("Resize", IMAGE, constant([1, 1, 0.6, 0.7]), opset=10),
    single(
        "Resize",
        IMAGE,
        constant([]),
        constant([1, 1, 0.5, 1.5]),
        opset=11,
        coordinate_transformation_mode="tf_half_pixel_for_nn",
    ),
    resize(DYNAMIC, [1, 1, 2, 3], transform="asymmetric", nearest_mode="floor"),
    resize(DYNAMIC, [1, 1, 3, 3], transform="asymmetric"),
    resize(DYNAMIC, [1, 1, 2, 2]),
    resize(DYNAMIC, [1, 1, 0.5, 1.5], mode="linear"),
    resize(DYNAMIC, [1, 1, 2, 0.75], mode="cubic"),
    resize(DYNAMIC, [1, 1, 0.25, 0.5], mode="linear", antialias=1),
    resize(IMAGE, [1, 1, 0.7, 0.6], transform="asymmetric", nearest_mode="floor"),
    resize(IMAGE, sizes=[2, 3, 23, 4], mode="linear", transform="align_corners"),
    resize(feed(1, 2, 5, 6, dtype="uint8", high=255), [1, 1, 2.5, 2]),
    built_by(resized_like_another),
    single("GridSample", DYNAMIC, GRID),
    single("GridSample", DYNAMIC, GRID, mode="nearest", padding_mode="border"),
    single("GridSample", DYNAMIC, GRID, mode="bicubic", padding_mode="reflection"),
    single("GridSample", DYNAMIC, GRID, padding_mode="reflection", align_corners=1),
    single("RoiAlign", *ROIS, opset=10, output_height=3, output_width=2),
    single("RoiAlign", *ROIS, output_height=3, output_width=2),
    single("RoiAlign", *ROIS, mode="max", sampling_ratio=2, spatial_scale=0.5),
    single("MaxRoiPool", IMAGE, given([[0, 1, 1, 7, 8], [1, 0, 2, 5, 5]]), pooled_shape=[2, 3]),
    single("ConvTranspose", DYNAMIC, weights(3, 5, 4, 4), weights(5), strides=[2, 2], pads=[1] * 4),
    single("ConvTranspose", IMAGE, weights(3, 2, 3, 2), group=3, dilations=[2, 1], strides=[3, 2]),
    single("ConvTranspose", DYNAMIC, weights(3, 2, 3, 3), strides=[2, 2], auto_pad="SAME_LOWER"),
    single("ConvTranspose", IMAGE, weights(3, 2, 3, 3), strides=[2, 2], output_shape=[20, 17]),
    single("MaxPool", DYNAMIC, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1, result_count=2),
    single("MaxPool", IMAGE, kernel_shape=[2, 2], pads=[1] * 4, storage_order=1, result_count=2),
]


@pytest.mark.parametrize("graph", GRAPHS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


def test_nearest_by_whole_factors_only_moves_elements(cli):
    graph = Graph()
    graph.returning(graph.op("Resize", DYNAMIC, None, constant([1, 1, 2, 4])))
    assert "weave.gather" not in cli.succeed("compile", cli.save_model(graph), "--emit", "weave")
