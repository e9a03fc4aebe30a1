"""Contractions and pooling, alone and in the blocks that the compiler fuses."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hunting.draft import Draft, Recipes
from hunting.oracle import COMPOSED, CURVED, ORDERED, ROUNDED, SUMMED
from hunting.recipes.pointwise import activate, relu
from hunting.recipes.reductions import batch_normalize
from hunting.values import BOOL, FLOAT32, FLOATS, INT32, INT64, Size, Type, Value, least, most


def image(d: Draft, types: list[Type] = FLOATS) -> Value:
    def suits(x: Value) -> bool:
        return isinstance(x.shape[1], int) and all(least(size) > 0 for size in x.shape[1:])

    if not any(x.dtype in types and x.rank in (3, 4, 5) and suits(x) for x in d.pool):
        axes = d.choice([1, 2, 2, 2, 2, 3])
        batch, channels = d.size(3), d.choice([3, d.fixed_size(67)])
        side = 2.5 * (d.max_count / 8 / channels) ** (1 / axes)
        dtype = d.float_type if d.float_type in types else d.choice(types)
        sides = [d.size(side) for _ in range(axes)]
        d.pool.append(d.data([batch, channels, *sides], dtype))
    return d.pick(types, [3, 4, 5], suits)


def window(d: Draft, x: Value, may_dilate: bool = True) -> dict[str, Any]:
    """The attributes of one that fits `x`, and of which no position sees only padding."""
    taps, stride = d.choice([1, 1, 2, 3, 3, 3, 3, 4, 5, 7]), d.choice([1, 1, 1, 2, 2, 3])
    dilation, is_even = d.choice([1] * 6 + [2, 3]) if may_dilate else 1, d.chance(0.7)
    kernel, strides, dilations, before, after = [], [], [], [], []
    for size in map(least, x.shape[2:]):
        count = taps if is_even else d.randint(1, taps)
        spacing = dilation if dilation <= size else 1
        pads = [count // 2] * 2 if is_even else [d.randrange(count) for _ in range(2)]
        if (count - 1) * spacing >= size + sum(pads):
            count, pads = 1, [0, 0]
        kernel.append(count)
        strides.append(stride if is_even else d.randint(1, stride))
        dilations.append(spacing)
        before.append(pads[0])
        after.append(pads[1])
    attributes: dict[str, Any] = {"kernel_shape": kernel, "strides": strides}
    if max(dilations) > 1:
        return attributes | {"dilations": dilations, "pads": before + after}
    if d.chance(0.1) and all(step <= count for step, count in zip(strides, kernel, strict=True)):
        return attributes | {"auto_pad": d.choice(["SAME_UPPER", "SAME_LOWER"])}
    return attributes | {"pads": before + after}


def filters(d: Draft, x: Value, form: str = "") -> tuple[list[int], dict[str, Any]]:
    """The shape of a convolution's weights, and its attributes."""
    form = form or d.choice(["dense", "dense", "dense", "pointwise", "depthwise", "grouped"])
    channels = least(x.shape[1])
    attributes = {"kernel_shape": [1] * (x.rank - 2)} if form == "pointwise" else window(d, x)
    divisors = [n for n in range(1, channels + 1) if channels % n == 0]
    groups = {"depthwise": channels, "grouped": d.choice(divisors)}.get(form, 1)
    room = d.max_count * channels / max(x.count, 1) / groups
    each = d.choice([1, 1, 1, 2]) if form == "depthwise" else d.fixed_size(min(room, 130))
    each = channels // groups if d.chance(0.3) else each
    shape = [groups * each, channels // groups, *attributes["kernel_shape"]]
    return shape, attributes | {"group": groups}


def convolve(d: Draft, x: Value, form: str = "") -> Value:
    shape, attributes = filters(d, x, form)
    weights = d.weights(shape, x.dtype, math.prod(shape[1:]))
    bias = d.weights(shape[:1], x.dtype) if d.flag() else None
    return d.op("Conv", x, weights, bias, rule=SUMMED, **attributes)


def convolution(d: Draft) -> None:
    y = convolve(d, image(d))
    y = batch_normalize(d, y) if d.chance(0.25) else y
    if d.chance(0.4):
        activate(d, y)


def transposed_convolution(d: Draft) -> None:
    x = image(d)
    (outputs, inputs, *kernel), attributes = filters(d, x)
    attributes.pop("auto_pad", None)
    shape = [x.shape[1], outputs // attributes["group"], *kernel]
    weights, bias = d.weights(shape, x.dtype, inputs), d.weights([outputs], x.dtype)
    strides = attributes.get("strides", [1] * len(kernel))
    extra = [d.randrange(stride) for stride in strides]
    d.op("ConvTranspose", x, weights, bias, output_padding=extra, rule=COMPOSED, **attributes)


def inverted_residual(d: Draft) -> None:
    x = image(d)
    y = convolve(d, activate(d, convolve(d, x, "pointwise")), "depthwise")
    if d.flag():
        means = d.op("GlobalAveragePool", y, rule=COMPOSED)
        weights = d.weights([y.shape[1], *means.shape[1:]], y.dtype, most(y.shape[1]))
        gates = d.op("Sigmoid", d.op("Conv", means, weights, rule=SUMMED), rule=CURVED)
        y = d.op("Mul", y, gates, rule=ROUNDED)
    convolve(d, y, "pointwise")


def branches(d: Draft) -> None:
    """Siblings and their concat, and at times a channel shuffle."""
    x = image(d)
    pieces = [convolve(d, x, "pointwise") for _ in range(d.randint(1, 3))]
    pieces = [relu(d, y) for y in pieces] if d.flag() else pieces
    pieces = [x] * (len(pieces) == 1 or d.flag()) + pieces
    y = d.op("Concat", *pieces, axis=1)
    if most(y.shape[1]) % 2 == 0 and all(isinstance(size, int) for size in y.shape[1:]):
        channels, *sides = map(most, y.shape[1:])
        halves = d.op("Reshape", y, [0, 2, channels // 2, *sides])
        turned = d.op("Transpose", halves, perm=[0, 2, 1, *range(3, halves.rank)])
        d.op("Reshape", turned, [0, channels, *sides])


def channels_last(d: Draft) -> None:
    x = d.pick(FLOATS, [4], lambda x: isinstance(x.shape[3], int) and not x.is_ever_empty)
    y = convolve(d, d.op("Transpose", x, perm=[0, 3, 1, 2]))
    d.op("Transpose", y, perm=[0, 2, 3, 1])


def pooling(d: Draft) -> None:
    x, form = image(d), d.randrange(7)
    attributes = window(d, x, may_dilate=form < 3)
    if form < 3:
        rounds_up = d.chance(0.2) and "pads" in attributes and "dilations" not in attributes
        count = 2 if x.is_exact and d.chance(0.2) else 1
        d.node("MaxPool", x, count=count, ceil_mode=int(rounds_up), rule=ORDERED, **attributes)
    elif form < 5:
        d.op("AveragePool", x, count_include_pad=d.flag(), rule=SUMMED, **attributes)
    elif form == 5:
        op_type, rule = d.choice([("GlobalAveragePool", SUMMED), ("GlobalMaxPool", ORDERED)])
        d.op(op_type, x, rule=rule)
    else:
        d.op("LpPool", x, p=d.randint(1, 2), rule=COMPOSED, **attributes)


def columns(d: Draft, x: Value) -> int:
    depth = max(most(x.shape[-1]), 1)
    return d.fixed_size(d.max_count * min(depth / max(x.count, 1), 2 / depth))


def project(d: Draft, x: Value, count: Size) -> Value:
    weights = d.weights([x.shape[-1], count], x.dtype, most(x.shape[-1]))
    y = d.op("MatMul", x, weights, rule=SUMMED)
    return d.op("Add", y, d.weights([count], x.dtype), rule=ROUNDED) if d.chance(0.4) else y


def dense(d: Draft) -> None:
    x = d.pick(FLOATS, range(1, 5))
    for _ in range(d.choice([1, 1, 1, 2, 3])):
        project(d, x, columns(d, x))


def matmul(d: Draft) -> None:
    x = d.pick([*FLOATS, INT32, INT64], range(1, 6))
    fitting = [y for y in d.pool if y.dtype == x.dtype and y.shape[-2:][:1] == x.shape[-1:]]
    batch = d.broadcastable(x)[:-2]
    form = d.randrange(5)
    if form == 0 and fitting:
        d.op("MatMul", x, d.choice(fitting), rule=SUMMED)
    elif form == 1 and x.rank > 1:
        turned = d.op("Transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
        d.op("MatMul", *d.sample([x, turned], 2), rule=SUMMED)
    elif form == 2:
        left = d.data([*batch, d.size(33), x.shape[-2:][0]], x.dtype, 0.6)
        d.op("MatMul", left, x, rule=SUMMED)
    else:
        shape = [x.shape[-1]] if d.chance(0.15) else [*batch, x.shape[-1], d.size(33)]
        d.op("MatMul", x, d.data(shape, x.dtype, 0.3), rule=SUMMED)


def gemm(d: Draft) -> None:
    x = d.pick(FLOATS, [2])
    turns_a, turns_b, count = int(d.chance(0.25)), d.flag(), d.size(67)
    rows, depth = x.shape[:: -1 if turns_a else 1]
    weights = d.weights([depth, count][:: -1 if turns_b else 1], x.dtype, most(depth))
    shapes: list[list[Size]] = [[], [count], [rows, 1], [rows, count]]
    bias = d.weights(d.choice(shapes), x.dtype) if d.chance(0.7) else None
    alpha, beta = d.choices([1.0, 1.0, 0.5, -1.3], k=2)
    attributes = {"transA": turns_a, "transB": turns_b, "alpha": alpha, "beta": beta}
    d.op("Gemm", x, weights, bias, rule=SUMMED, **attributes)


def einsum(d: Draft) -> None:
    x = d.pick(FLOATS, range(1, 5))
    sizes: dict[str, Size] = dict(zip("abcd", x.shape, strict=False))
    first = "".join(sizes)
    sizes["z"] = d.size(9)
    second = "".join(d.sample(list(sizes), d.randint(1, min(3, len(sizes)))))
    letters = sorted(set(first + second))
    result = "".join(d.sample(letters, d.randint(0, len(letters))))
    y = d.data([sizes[letter] for letter in second], x.dtype, 0.5)
    d.op("Einsum", x, y, equation=f"{first},{second}->{result}", rule=COMPOSED)


def attention(d: Draft) -> None:
    x = d.pick(FLOATS, [3], lambda x: isinstance(x.shape[2], int) and not x.is_ever_empty)
    source = x if d.chance(0.6) else d.data([x.shape[0], d.size(67), x.shape[2]], x.dtype)
    heads, width = d.randint(1, 3), d.fixed_size(33)

    def split_heads(y: Value, order: list[int]) -> Value:
        split = d.op("Reshape", project(d, y, heads * width), [0, 0, heads, width])
        return d.op("Transpose", split, perm=order)

    queries, values = split_heads(x, [0, 2, 1, 3]), split_heads(source, [0, 2, 1, 3])
    if d.opset >= 23 and d.chance(0.3):
        keys = split_heads(source, [0, 2, 1, 3])
        is_causal = d.flag() * (source is x)
        d.op("Attention", queries, keys, values, is_causal=is_causal, rule=COMPOSED)
        return
    scores = d.op("MatMul", queries, split_heads(source, [0, 2, 3, 1]), rule=SUMMED)
    scores = d.op("Mul", scores, np.array(width**-0.5, x.dtype), rule=ROUNDED)
    if d.chance(0.3):
        scores = d.op("Add", scores, d.partner(scores), rule=ROUNDED)
    elif d.chance(0.2):
        scores = d.op(
            "Where", d.partner(scores, BOOL), scores, np.array(d.choice([-20, -np.inf]), x.dtype)
        )
    weights = d.op("Softmax", scores, axis=-1, rule=replace(SUMMED, floor=1e-36))
    d.op("Transpose", d.op("MatMul", weights, values, rule=SUMMED), perm=[0, 2, 1, 3])


def recurrent(d: Draft) -> None:
    def suits(x: Value) -> bool:
        is_short = not isinstance(x.shape[0], int) or x.shape[0] <= 4
        return is_short and isinstance(x.shape[2], int) and x.magnitude() < 10

    x = d.pick([FLOAT32], [3], suits)
    op_type, gates = d.choice([("RNN", 1), ("GRU", 3), ("LSTM", 4)])
    direction, width = d.choice(["forward", "reverse", "bidirectional"]), d.fixed_size(17)
    leading = [1 + (direction == "bidirectional"), gates * width]
    weights = [d.weights([*leading, n], FLOAT32, 4 * most(n)) for n in (x.shape[2], width)]
    bias = d.weights([leading[0], 2 * leading[1]], FLOAT32)
    rule = replace(CURVED, takes_nan=False, takes_empty=False)
    d.node(op_type, x, *weights, bias, count=2, direction=direction, hidden_size=width, rule=rule)


RECIPES: Recipes = {
    convolution: 8,
    transposed_convolution: 1,
    inverted_residual: 1,
    branches: 1,
    channels_last: 0.5,
    pooling: 4,
    dense: 3,
    matmul: 3,
    gemm: 1.5,
    einsum: 0.8,
    attention: 0.8,
    recurrent: 0.3,
}
