"""Operators that few models have, and ONNX Runtime's own."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype

from hunting.draft import Draft, Recipes
from hunting.oracle import COMPOSED, CURVED, FILLED, ORDERED, SAMPLED, SUMMED, require
from hunting.recipes.layers import image, window
from hunting.recipes.reductions import NORMED, require_spread
from hunting.values import FLOAT32, INT32, INT64, Size, Value, least, most


def planes(d: Draft) -> Value:
    x = image(d, [FLOAT32])
    require(x.rank == 4 and not x.is_ever_empty)
    return x


def determinant(d: Draft) -> None:
    size = d.randint(1, 5)
    d.op("Det", d.ranging([d.size(17), size, size], FLOAT32, -1, 1, 0), rule=COMPOSED)


def fourier(d: Draft) -> None:
    x = d.pick([FLOAT32], [2, 3], lambda x: 1 < least(x.shape[1]) <= most(x.shape[1]) < 40)
    signal = d.op("Unsqueeze", x, [-1])
    # ONNX Runtime's own error is several times that of a sum.
    rule = replace(SAMPLED, floor=1e-5 * x.magnitude())
    d.op("DFT", signal, None, *[1] * (d.opset >= 20), onesided=d.flag(), rule=rule)


def regions(d: Draft) -> None:
    x, count = planes(d), d.size(7)
    corners = d.ranging([count, 2], FLOAT32, 0, least(x.shape[2]) / 4, 0)
    # Samples stay inside, as there is a jump one pixel beyond the border.
    reach = np.array(min(map(least, x.shape[2:])) / 2, FLOAT32)
    require(corners.magnitude() < reach)
    boxes = d.op("Concat", corners, d.op("Add", corners, reach, rule=SUMMED), axis=1)
    images = d.ranging([count], INT64, 0, least(x.shape[0]) - 0.01, 0.3)
    sizes = {"output_height": d.randint(1, 3), "output_width": d.randint(1, 5)}
    d.op("RoiAlign", x, boxes, images, sampling_ratio=d.randint(1, 2), rule=SAMPLED, **sizes)


def unpooling(d: Draft) -> None:
    x = planes(d)
    require(x.is_exact)
    attributes: dict[str, Any] = {"kernel_shape": [2, 2], "strides": [2, 2]}
    require(all(run.shape[2] % 2 == run.shape[3] % 2 == 0 for run in x.runs))
    pooled, places = d.node("MaxPool", x, count=2, rule=ORDERED, **attributes)
    d.op("MaxUnpool", pooled, places, rule=ORDERED, **attributes)


def columns_to_image(d: Draft) -> None:
    sides, taps = [d.randint(3, 7), d.randint(3, 9)], [d.randint(1, 3), d.randint(1, 3)]
    blocks = (sides[0] - taps[0] + 1) * (sides[1] - taps[1] + 1)
    x = d.data([d.size(3), d.fixed_size(17) * taps[0] * taps[1], blocks], FLOAT32)
    d.op("Col2Im", x, sides, taps, rule=COMPOSED)


def deformable_convolution(d: Draft) -> None:
    x = planes(d)
    require(least(x.shape[2]) > 1 and least(x.shape[3]) > 1)
    offsets = d.ranging([x.shape[0], 2 * 3, *x.shape[2:]], FLOAT32, -2, 2, 0.1)
    weights = d.weights([d.fixed_size(17), x.shape[1], 1, 3], FLOAT32, 3 * most(x.shape[1]))
    d.op("DeformConv", x, weights, offsets, pads=[0, 1, 0, 1], rule=SAMPLED)


def crop_or_pad(d: Draft) -> None:
    x = d.pick(ranks=range(1, 5))
    axes = d.axes(x)[:2]
    d.op("CenterCropPad", x, [d.fixed_size(17) for _ in axes], axes=axes, rule=FILLED)


def eye(d: Draft) -> None:
    to = np_dtype_to_tensor_dtype(d.choice([FLOAT32, INT32, INT64]))
    d.op("EyeLike", d.pick([FLOAT32, INT32], [2]), k=d.randint(-2, 2), dtype=to)


def loss(d: Draft) -> None:
    x = d.pick([FLOAT32], range(2, 5), lambda x: not x.is_ever_empty)
    labels = d.ranging([x.shape[0], *x.shape[2:]], INT64, 0, least(x.shape[1]) - 0.01, 0.2)
    shares = d.ranging([x.shape[1]], FLOAT32, 0.5, 2) if d.flag() else None
    op_type = d.choice(["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
    reduction = d.choice(["none", "sum", "mean"])
    d.op(op_type, x, labels, *[shares] * bool(shares), reduction=reduction, rule=NORMED)


def rotary(d: Draft) -> None:
    x = d.pick([FLOAT32], [4], lambda x: isinstance(x.shape[3], int) and x.shape[3] % 2 == 0)
    shape: list[Size] = [x.shape[0], x.shape[2], most(x.shape[3]) // 2]
    tables = [d.ranging(shape, FLOAT32, -1, 1) for _ in range(2)]
    d.op("RotaryEmbedding", x, *tables, interleaved=d.flag(), rule=COMPOSED)


def resize_to(d: Draft) -> None:
    x = planes(d)
    sizes = [d.randint(2, 20), d.randint(2, 20)]
    require(d.opset >= 18)
    mode, antialias = d.choice(["linear", "cubic"]), d.flag()
    d.op("Resize", x, None, None, sizes, axes=[2, 3], mode=mode, antialias=antialias, rule=SAMPLED)


def dilated_average(d: Draft) -> None:
    x = image(d)
    require(d.opset >= 19)
    attributes = window(d, x)
    rounds_up = d.flag() * ("pads" in attributes and "dilations" not in attributes)
    d.op("AveragePool", x, ceil_mode=rounds_up, rule=SUMMED, **attributes)


def fused(d: Draft) -> None:
    x = d.pick([FLOAT32], [3], lambda x: not x.is_ever_empty)
    row, form = d.weights(x.shape[2:], FLOAT32), d.randrange(4)
    if form == 0:
        d.op(d.choice(["BiasGelu", "FastGelu"]), x, row, domain="com.microsoft", rule=CURVED)
    elif form == 1:
        d.op("QuickGelu", x, domain="com.microsoft", rule=CURVED)
    elif form == 2:
        y = d.weights([d.fixed_size(33), x.shape[2]], FLOAT32, most(x.shape[2]))
        d.op("FusedMatMul", x, y, transB=1, alpha=0.5, domain="com.microsoft", rule=COMPOSED)
    else:
        skip = d.ranging(x.shape, FLOAT32, -1, 1, 0)
        with d.subgraph():
            total = d.op("Add", x, skip, rule=SUMMED)
        require_spread(total, [run.size // run.shape[2] for run in x.runs])
        d.op("SkipLayerNormalization", x, skip, row, domain="com.microsoft", rule=NORMED)


RECIPES: Recipes = {
    determinant: 0.5,
    fourier: 1,
    regions: 1,
    unpooling: 1,
    columns_to_image: 0.5,
    deformable_convolution: 1,
    crop_or_pad: 1,
    eye: 0.5,
    loss: 1,
    rotary: 1,
    resize_to: 1.5,
    dilated_average: 1.5,
    fused: 2,
}
