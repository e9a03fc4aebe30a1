"""Pooling, normalization and resampling of images."""

import numpy as np

from benchmarking.operators.cases.shapes import IMAGES
from benchmarking.operators.twins import (
    Case,
    Shape,
    Twins,
    onnx_sliding,
    per_channel,
    rank4,
    sliding,
)
from harness.graph import constant, feed, given, weights

POOLED = 4
# Regions, channels, and the image's height and width.
REGIONS = (4, 16, 16, 16), (64, 128, 56, 56)


def pooling(operator: str, op_type: str, **fields: object) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        n, channels, height, width = shape
        x, y = t.add(feed(*shape)), t.result(n, channels, height // 2, width // 2)
        t.dispatch(
            operator, InputTensor=x, OutputTensor=y, WindowSize=[3, 3], **sliding(2, 1), **fields
        )
        t.node(op_type, x, into=y, kernel_shape=[3, 3], **onnx_sliding(2, 1))

    return Case("pooling", operator, build, IMAGES)


def batch_normalization(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape)), t.result(*shape)
    scale, bias, mean, variance = (t.add(weights(shape[1], low=0.1)) for _ in range(4))
    t.dispatch(
        "BATCH_NORMALIZATION",
        InputTensor=x,
        MeanTensor=per_channel(mean),
        VarianceTensor=per_channel(variance),
        ScaleTensor=per_channel(scale),
        BiasTensor=per_channel(bias),
        OutputTensor=y,
        Spatial=True,
        Epsilon=1e-5,
    )
    t.node("BatchNormalization", x, scale, bias, mean, variance, into=y)


def local_response(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape)), t.result(*shape)
    t.dispatch(
        "LOCAL_RESPONSE_NORMALIZATION",
        InputTensor=x,
        OutputTensor=y,
        CrossChannel=True,
        LocalSize=5,
        Alpha=0.1,
        Beta=0.75,
        Bias=1,
    )
    t.node("LRN", x, into=y, size=5, alpha=0.1, beta=0.75, bias=1.0)


def resampling(mode: str, onnx_mode: str) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        scales = [1, 1, 2, 2]
        x, y = t.add(feed(*shape)), t.result(*np.multiply(shape, scales))
        t.dispatch(
            "RESAMPLE",
            InputTensor=x,
            OutputTensor=y,
            InterpolationMode=mode,
            ScaleCount=4,
            Scales=scales,
        )
        t.node("Resize", x, None, constant(scales), into=y, mode=onnx_mode)

    return Case("resampling", f"RESAMPLE {onnx_mode}", build, IMAGES)


def boxes(count: int, size: int) -> list[list[int]]:
    """Rows of x1, y1, x2, y2 that hold the image's centre."""
    halves = np.random.default_rng(0).integers(0, size // 2 - 1, (count, 4))
    corners: list[list[int]] = (halves + np.array([0, 0, size // 2, size // 2])).tolist()
    return corners


def roi_align(t: Twins, shape: Shape) -> None:
    count, channels, *image = shape
    x, y = t.add(feed(1, channels, *image)), t.result(count, channels, POOLED, POOLED)
    regions = t.add(given(boxes(count, min(image))))
    t.dispatch(
        "ROI_ALIGN",
        InputTensor=x,
        ROITensor=rank4(regions),
        BatchIndicesTensor=rank4(t.add(given([0] * count, "uint32"))),
        OutputTensor=y,
        ReductionFunction="AVERAGE",
        InterpolationMode="LINEAR",
        SpatialScaleX=1,
        SpatialScaleY=1,
        OutOfBoundsInputValue=0,
        MinimumSamplesPerOutput=2,
        MaximumSamplesPerOutput=2,
    )
    batches = t.add(given([0] * count, "int64"))
    t.node(
        "RoiAlign",
        x,
        regions,
        batches,
        into=y,
        output_height=POOLED,
        output_width=POOLED,
        sampling_ratio=2,
    )


def roi_pooling(t: Twins, shape: Shape) -> None:
    count, channels, *image = shape
    x, y = t.add(feed(1, channels, *image)), t.result(count, channels, POOLED, POOLED)
    regions = t.add(given([[0, *box] for box in boxes(count, min(image))]))
    t.dispatch(
        "ROI_POOLING",
        InputTensor=x,
        ROITensor=rank4(regions),
        OutputTensor=y,
        SpatialScale=1,
        PooledSize={"Width": POOLED, "Height": POOLED},
    )
    t.node("MaxRoiPool", x, regions, into=y, pooled_shape=[POOLED, POOLED])


CASES = [
    pooling("MAX_POOLING", "MaxPool"),
    pooling("AVERAGE_POOLING", "AveragePool", IncludePadding=False),
    Case("normalization", "BATCH_NORMALIZATION", batch_normalization, IMAGES),
    Case("normalization", "LOCAL_RESPONSE_NORMALIZATION", local_response, IMAGES),
    resampling("NEAREST_NEIGHBOR", "nearest"),
    resampling("LINEAR", "linear"),
    Case("regions", "ROI_ALIGN", roi_align, REGIONS),
    Case("regions", "ROI_POOLING", roi_pooling, REGIONS),
]
