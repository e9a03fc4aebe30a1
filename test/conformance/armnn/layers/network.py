"""Convolutions, products, pooling, norms and resizing, against ONNX Runtime and NumPy."""

import itertools

import numpy as np

from conformance.armnn.trial import Fixed, in_layout, onnx_runtime, trial

PLANAR, SOLID = ("NCHW", "NHWC"), ("NCDHW", "NDHWC")


def window_fields(pads, strides, dilations=(), kernel_shape=()):
    """ONNX's attributes of a window, by Arm NN's names."""
    count = len(strides)
    sides = ["Front", "Top", "Left"][-count:] + ["Back", "Bottom", "Right"][-count:]
    named = [
        ("Pad", sides, pads),
        ("Stride", "ZYX"[-count:], strides),
        ("Dilation", "ZYX"[-count:], dilations),
        ("Pool", ["Depth", "Height", "Width"][-count:], kernel_shape),
    ]
    return {
        prefix + name: value
        for prefix, names, values in named
        for name, value in zip(names, values, strict=False)
    }


WINDOW = {"pads": [1, 0, 2, 3], "strides": [2, 1], "dilations": [1, 2]}
SAME = {"auto_pad": "SAME_UPPER"}


@trial
def convolutions(t):
    def check(layer, layout, x, weights, stored, groups, window):
        bias, fields = t.floats(len(weights)), {"DataLayout": layout, "open_axis": 0}
        operands = [in_layout(x, layout), Fixed(stored)]
        y = in_layout(onnx_runtime("Conv", x, weights, bias, group=groups, **window), layout)
        t.check(
            layer,
            [*operands, Fixed(bias)],
            y,
            BiasEnabled=True,
            **window_fields(**window),
            **fields,
        )
        y = onnx_runtime("Conv", x, weights, group=groups, strides=window["strides"], **SAME)
        fields |= window_fields([], window["strides"])
        t.check(layer, operands, in_layout(y, layout), PadToSame=True, **fields)

    x = t.floats(2, 4, 8, 7)
    for groups, layout in enumerate(PLANAR, 1):
        weights = t.floats(6, 4 // groups, 3, 2)
        check("Convolution2d", layout, x, weights, in_layout(weights, layout), groups, WINDOW)
        weights = t.floats(4 * groups, 1, 3, 2)
        check("DepthwiseConvolution2d", layout, x, weights, np.moveaxis(weights, 0, -1), 4, WINDOW)
    x, weights = t.floats(1, 3, 6, 5, 7), t.floats(4, 3, 2, 3, 2)
    window = {"pads": [1, 0, 2, 0, 1, 3], "strides": [2, 1, 3], "dilations": [2, 1, 3]}
    for layout in SOLID:
        check("Convolution3d", layout, x, weights, weights.transpose(2, 3, 4, 1, 0), 1, window)


@trial
def transposed_convolutions(t):
    x, weights, bias = t.floats(2, 3, 4, 5), t.floats(3, 6, 3, 4), t.floats(6)
    window = {"pads": [1, 0, 0, 2], "strides": [2, 3]}
    for layout in PLANAR:

        def check(attributes, layout=layout, **fields):
            y = in_layout(onnx_runtime("ConvTranspose", x, weights, bias, **attributes), layout)
            operands = [
                in_layout(x, layout),
                Fixed(in_layout(weights.swapaxes(0, 1), layout)),
                bias,
            ]
            fields |= {"BiasEnabled": True, "DataLayout": layout, "OutputShape": list(y.shape)}
            t.check("TransposeConvolution2d", operands, y, **fields)

        check(window, **window_fields(**window))
        check(
            window | {"output_padding": [1, 2]}, OutputShapeEnabled=True, **window_fields(**window)
        )
        check(SAME | {"strides": [2, 3]}, PadToSame=True, StrideY=2, StrideX=3)


def pooled(x, kind, counts_padding=False, **window):
    if kind == "Max":
        return onnx_runtime("MaxPool", x, **window)
    window["count_include_pad"] = int(counts_padding)
    if kind == "L2":
        return np.sqrt(onnx_runtime("AveragePool", x * x, **window))
    return onnx_runtime("AveragePool", x, **window)


@trial
def pooling(t):
    planar = {"pads": [1, 0, 0, 1], "strides": [2, 3], "kernel_shape": [3, 2]}
    solid = {"pads": [1, 0, 1, 0, 1, 1], "strides": [2, 1, 3], "kernel_shape": [2, 3, 4]}
    for layer, layouts, x, window in (
        ("Pooling2d", PLANAR, t.floats(2, 3, 7, 8), planar),
        ("Pooling3d", SOLID, t.floats(1, 3, 4, 5, 6), solid),
    ):
        for i, (kind, counts) in enumerate(itertools.product(("Max", "Average", "L2"), (0, 1))):
            layout, rounds_up = layouts[i % 2], i % 3 != 1
            fields = window_fields(**window) | {"PoolType": kind, "DataLayout": layout}
            fields["PaddingMethod"] = "IgnoreValue" if counts else "Exclude"
            fields["OutputShapeRounding"] = "Ceiling" if rounds_up else "Floor"
            y = pooled(x, kind, counts, ceil_mode=int(rounds_up), **window)
            t.check(layer, [in_layout(x, layout)], in_layout(y, layout), **fields)
        t.check(layer, [x], onnx_runtime("GlobalAveragePool", x), PoolType="Average")
        unpadded = {name: window[name] for name in ("strides", "kernel_shape")}
        y = pooled(x, "Average", **unpadded, **SAME)
        t.check(layer, [x], y, PoolType="Average", PadToSame=True, **window_fields([], **unpadded))
    x = t.floats(1, 2, 3, 3)
    for kind in "Max", "Average":
        y = np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 1)])
        t.check(
            "Pooling2d", [x], y, PoolType=kind, **window_fields([1, 0, 0, 2], [1, 1], (), [1, 1])
        )


@trial
def products(t):
    x, weights, bias = t.floats(2, 3, 10), t.floats(10, 19), t.floats(19)
    y = x @ weights
    t.check("FullyConnected", [x, weights], y.reshape(6, 19), ConstantWeights=False, open_axis=0)
    fields = {"TransposeWeightMatrix": True, "BiasEnabled": True, "KeepDims": True}
    t.check("FullyConnected", [x, Fixed(weights.T), Fixed(bias)], y + bias, **fields)
    t.check("FullyConnected", [x.reshape(6, 2, 5), Fixed(weights)], y.reshape(6, 19))

    a, b = t.floats(2, 3, 4, 5), t.floats(1, 3, 5, 6)
    t.check("BatchMatMul", [a.mT, b.mT], a @ b, TransposeX=True, TransposeY=True)
    for layout in PLANAR + SOLID:
        # The channels come right before the matrices, or last.
        def placed(m, layout=layout):
            m = m[:, None] if "D" in layout else m
            return np.moveaxis(m, -3, -1) if layout.endswith("C") else m

        layouts = {"DataLayoutX": layout, "DataLayoutY": layout}
        t.check("BatchMatMul", [placed(a), placed(b)], placed(a @ b), **layouts)
    a, b = t.floats(2, 3, 3), t.floats(2, 3, 3)
    adjugates = [np.linalg.inv(m) * np.linalg.det(m)[:, None, None] for m in (a, b)]
    t.check("BatchMatMul", [a, b], np.matmul(*adjugates), AdjointX=True, AdjointY=True)


@trial
def norms(t):
    x = t.floats(2, 7, 4, 5)
    mean, variance, beta, gamma = t.floats(7), t.floats(7, low=0.1), t.floats(7), t.floats(7)
    squares = np.pad(x * x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    around = np.lib.stride_tricks.sliding_window_view(squares, (3, 3), (2, 3)).sum((-1, -2))
    for layout in PLANAR:

        def check(layer, y, *operands, layout=layout, **fields):
            operands = [in_layout(x, layout), *operands]
            t.check(layer, operands, in_layout(y, layout), DataLayout=layout, **fields)

        y = onnx_runtime("BatchNormalization", x, gamma, beta, mean, variance, epsilon=0.1)
        check("BatchNormalization", y, mean, variance, beta, gamma, Eps=0.1)
        ones = np.ones_like(mean)
        y = onnx_runtime("InstanceNormalization", x, 2 * ones, -ones, epsilon=0.1)
        check("InstanceNormalization", y, Gamma=2, Beta=-1, Eps=0.1)
        check(
            "InstanceNormalizationLayerKernel",
            y,
            gamma=2,
            beta=-1,
            epsilon=0.1,
            use_mixed_precision=True,
        )
        check("L2Normalization", x / np.sqrt(np.maximum((x * x).sum(1, keepdims=True), 20)), Eps=20)
        fields = {"Alpha": 0.3, "Beta": 0.75, "K": 2, "NormMethodType": "LocalBrightness"}
        y = onnx_runtime("LRN", x, size=5, alpha=0.3 * 5, beta=0.75, bias=2.0)
        check("Normalization", y, NormChannelType="Across", NormSize=5, **fields)
        y = x / (2 + 0.3 * around) ** 0.75
        check("Normalization", y, NormChannelType="Within", NormSize=3, **fields)
    for layer in "Softmax", "LogSoftmax":
        t.check(layer, [x], onnx_runtime(layer, x))
        t.check(layer, [x], onnx_runtime(layer, x * -0.5, axis=1), Beta=-0.5, Axis=1)


@trial
def resizing(t):
    x, unused = t.floats(2, 3, 5, 8), np.float32([])
    for i, (method, coordinates) in enumerate(
        itertools.product(
            ("NearestNeighbor", "Bilinear"), ("asymmetric", "align_corners", "half_pixel")
        )
    ):
        mode = "linear" if method == "Bilinear" else "nearest"
        rounding = "floor" if coordinates == "asymmetric" else "round_prefer_ceil"
        attributes = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
        y = onnx_runtime(
            "Resize", x, unused, unused, np.int64([2, 3, 9, 3]), mode=mode, **attributes
        )
        layout = PLANAR[i % 2]
        fields = {
            "Method": method,
            "DataLayout": layout,
            "AlignCorners": coordinates == "align_corners",
        }
        fields["HalfPixelCenters"] = coordinates == "half_pixel"
        image, y = in_layout(x, layout), in_layout(y, layout)
        t.check("Resize", [image], y, TargetHeight=9, TargetWidth=3, **fields)
    t.check("Resize", [image, np.int32([9, 3])], y, open_axis=1, **fields)
