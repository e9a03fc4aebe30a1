"""Quantized layers: float operators between DequantizeLinear and QuantizeLinear, and integer ones.

Implementations may round a tie either way once they have combined the scales. So the scales are
whole multiples of one unit, and the result's multiple is odd: then no sum lands near a tie.
"""

from dataclasses import dataclass, replace

import numpy as np

from harness.tensors import Tensor
from hunting.draft import Draft, Operand, Recipes
from hunting.oracle import FILLED, JUMPS, ORDERED, ROUNDED, SUMMED, require
from hunting.recipes import movement
from hunting.recipes.layers import columns, filters, image, window
from hunting.recipes.pointwise import activate, convert, relu
from hunting.values import FLOAT32, INT8, INT32, UINT8, Size, Type, Value, least, most

BYTES = [INT8, UINT8]
ROUNDS_TO_STEPS = replace(JUMPS, rounds=True, takes_nan=False, takes_large=False)
# Beyond it, the gap to a tie would drown in the rounding errors of float32.
MAX_MULTIPLE = 301


@dataclass(frozen=True)
class Coded:
    codes: Value
    scale: Tensor
    zero: Tensor
    axis: int = 0

    def operands(self, d: Draft) -> tuple[Value, Operand, Operand]:
        """At times the scale or the zero point arrives only with the run."""

        def late(array: Tensor) -> Operand:
            return d.leaf(array.shape, lambda _: array) if d.chance(0.07) else array

        return self.codes, late(self.scale), late(self.zero)


def zero_point(d: Draft, dtype: Type, count: int | None = None) -> Tensor:
    limits = np.iinfo(dtype)
    middle = (limits.min + limits.max + 1) // 2
    if d.chance(0.6):
        return np.full(count or (), d.choice([middle, middle, limits.min, limits.max]), dtype)
    return np.asarray(d.numbers.integers(middle - 20, middle + 20, count), dtype)


def codes(d: Draft, shape: list[Size], dtype: Type, constancy: float = 0) -> Value:
    limits = np.iinfo(dtype)
    return d.ranging(shape, dtype, limits.min, limits.max + 0.99, constancy)


def activations(d: Draft, x: Value) -> Coded:
    """`x`, or at times an input of its shape in which the codes span their whole range."""
    for step in d.steps:
        if step.op_type == "QuantizeLinear" and step.results == [x] and d.chance(0.8):
            scale, zero = (operand.runs[0] for operand in step.operands[1:] if operand)
            if scale.ndim == 0:
                return Coded(x, scale, zero)
    if x.role == "input" and d.chance(0.7):
        x = codes(d, x.shape, x.dtype)
    return Coded(x, np.array(d.choice([1 / 64, 0.02, 0.0137]), FLOAT32), zero_point(d, x.dtype))


def coded_weights(d: Draft, shape: list[Size], axis: int, reach: int = 128) -> Coded:
    """Their codes lie within `reach` of the zero point, as far as the type allows."""
    dtype = d.choice([INT8, INT8, UINT8])
    count = most(shape[axis]) if d.flag() else None
    zero = zero_point(d, dtype, count) if d.chance(0.4) else None
    zero = np.full(count or (), 128 * (dtype == UINT8), dtype) if zero is None else zero
    limits, center = np.iinfo(dtype), int(zero.flat[0])
    low, high = max(limits.min, center - reach), min(limits.max, center + reach)
    multiples = d.numbers.integers(1, 3, count) if count else 1
    scale = np.asarray(multiples * d.choice([1 / 128, 0.003]), FLOAT32)
    return Coded(d.ranging(shape, dtype, low, high + 0.99, 0.9), scale, zero, axis)


def dequantize(d: Draft, x: Coded) -> Value:
    return d.op("DequantizeLinear", *x.operands(d), axis=x.axis, rule=ROUNDED)


def odd_multiple(d: Draft, unit: float, magnitude: float) -> Tensor:
    """A scale at which about the largest results saturate."""
    multiple = int(magnitude / unit / d.choice([60, 127, 200]))
    return np.array(unit * (min(multiple, MAX_MULTIPLE) | 1), FLOAT32)


def requantize(d: Draft, y: Value, unit: float) -> None:
    if y.rank > 1 and d.chance(0.25):
        channels = d.choice([[], [y.shape[1]] + [1] * (y.rank - 2), y.shape[-1:]])
        steps = d.leaf(channels, lambda s: d.numbers.integers(-2, 4, s).astype(FLOAT32), 0.9)
        op_type = d.choice(["Add", "Sub", "Mul"])
        if op_type != "Mul":
            steps.runs = [np.asarray(run * np.float32(50 * unit)) for run in steps.runs]
        y = d.op(op_type, y, steps, rule=ROUNDED)
    if d.chance(0.25):
        y = relu(d, y)
    elif d.chance(0.1):
        bounds = (np.array(unit * d.randint(*ends), FLOAT32) for ends in [(-99, 0), (1, 9999)])
        y = d.op("Clip", y, *bounds, rule=ORDERED)
    if d.chance(0.85):
        scale, zero = odd_multiple(d, unit, y.magnitude()), zero_point(d, d.choice(BYTES))
        d.op("QuantizeLinear", y, scale, zero, rule=ROUNDS_TO_STEPS)


def weight_reach(d: Draft) -> int:
    """Small weights keep a sum's steps coarse, and full ones try the accumulators."""
    return d.choice([3, 3, 12, 128])


def qdq_convolution(d: Draft) -> None:
    x = activations(d, image(d, BYTES))
    shape, attributes = filters(d, x.codes)
    w = coded_weights(d, [*shape], 0, weight_reach(d))
    bias = None
    if d.flag():
        scale = np.asarray(x.scale * w.scale)
        sums = d.ranging([shape[0]], INT32, -2000, 2000, 1)
        bias = dequantize(d, Coded(sums, scale, np.zeros_like(scale, INT32)))
    y = d.op("Conv", dequantize(d, x), dequantize(d, w), bias, rule=SUMMED, **attributes)
    requantize(d, y, float(x.scale) * float(w.scale.min()))


def qdq_matmul(d: Draft) -> None:
    x = activations(d, d.pick(BYTES, range(2, 5), lambda x: isinstance(x.shape[-1], int)))
    shape, is_gemm = [x.codes.shape[-1], columns(d, x.codes)], x.codes.rank == 2 and d.flag()
    w = coded_weights(d, shape[::-1] if is_gemm else shape, 1 - is_gemm, weight_reach(d))
    attributes = {"transB": 1} if is_gemm else {}
    op_type = "Gemm" if is_gemm else "MatMul"
    y = d.op(op_type, dequantize(d, x), dequantize(d, w), rule=SUMMED, **attributes)
    requantize(d, y, float(x.scale) * float(w.scale.min()))


def pair(d: Draft) -> tuple[Coded, Coded]:
    x = activations(d, d.pick(BYTES, range(1, 6)))
    scale = np.asarray(x.scale * d.randint(1, 3), FLOAT32)
    return x, Coded(d.partner(x.codes), scale, zero_point(d, x.codes.dtype))


def qdq_pointwise(d: Draft) -> None:
    (x, y), op_type = pair(d), d.choice(["Add", "Add", "Mul", "Sub"])
    result = d.op(op_type, dequantize(d, x), dequantize(d, y), rule=ROUNDED)
    requantize(d, result, float(x.scale) * (float(y.scale) if op_type == "Mul" else 1))


def qdq_pooling(d: Draft) -> None:
    x = activations(d, image(d, BYTES))
    attributes = window(d, x.codes, may_dilate=False)
    real, form = dequantize(d, x), d.randrange(3)
    if form == 0:
        y = d.op("MaxPool", real, rule=ORDERED, **attributes)
        d.op("QuantizeLinear", y, x.scale, x.zero, rule=ROUNDS_TO_STEPS)
    elif form == 1:
        y = d.op("AveragePool", real, count_include_pad=1, rule=SUMMED, **attributes)
        requantize(d, y, float(x.scale) / np.prod(attributes["kernel_shape"]))
    else:
        y = d.op("GlobalAveragePool", real, rule=SUMMED)
        requantize(d, y, float(x.scale) / np.prod(real.runs[0].shape[2:]))


def qdq_movement(d: Draft) -> None:
    """With the same scale on both sides, or a zero point or a type of its own."""
    x = activations(d, d.pick(BYTES, range(1, 6)))
    x = replace(x, scale=np.asarray(-x.scale)) if d.chance(0.1) else x
    real = dequantize(d, x)
    recipes = [movement.transpose, movement.reshape, movement.slicing, movement.pad]
    d.choice([*recipes, movement.concat, movement.split, movement.gather, movement.resize])(d)
    y = d.pool[-1] if d.pool[-1].dtype == FLOAT32 else real
    y = relu(d, y) if d.chance(0.2) else y
    zero = x.zero if d.chance(0.7) else zero_point(d, d.choice(BYTES))
    d.op("QuantizeLinear", y, x.scale, zero, rule=ROUNDS_TO_STEPS)


def qdq_function(d: Draft) -> None:
    """A chain of functions of one byte, which may become a table."""
    y = dequantize(d, activations(d, d.pick(BYTES, range(1, 6))))
    for _ in range(d.randint(1, 3)):
        z = activate(d, y)
        y = d.op("Mul", y, z, rule=ROUNDED) if d.chance(0.3) else z
    scale = np.array(y.magnitude() / d.uniform(20, 150) + 1e-3, FLOAT32)
    d.op("QuantizeLinear", y, scale, zero_point(d, d.choice(BYTES)), rule=ROUNDS_TO_STEPS)


def qdq_then_any(d: Draft) -> None:
    """Leaves a dequantized value for the recipes that follow, at times with a scale for an axis."""
    x = activations(d, d.pick(BYTES, range(1, 6)))
    axis = d.axis(x.codes)
    if isinstance(count := x.codes.shape[axis], int) and count > 0 and d.chance(0.3):
        scale = (x.scale * d.numbers.integers(1, 4, count)).astype(FLOAT32)
        x = Coded(x.codes, scale, zero_point(d, x.codes.dtype, count), axis)
    real = dequantize(d, x)
    if real.rank > 1 and d.flag():
        shape = [*d.broadcastable(real)[:-2], real.shape[-1], columns(d, real)]
        require(all(isinstance(size, int) and size > 0 for size in shape))
        w = coded_weights(d, shape, d.randrange(len(shape)), weight_reach(d))
        d.op("MatMul", real, dequantize(d, w), rule=SUMMED)


def dynamic_matmul(d: Draft) -> None:
    x = d.pick([FLOAT32], range(2, 5), lambda x: x.is_finite() and 0 < x.magnitude() < 1e6)
    require(not x.is_ever_empty)
    # The scale moves with the data, so the oracle's check for jumps does not apply.
    for run in x.runs:
        ends = np.append(run, 0)
        step = (ends.max() - ends.min()) / 255
        require((np.abs(ends / step % 1 - 0.5) > 3e-4 + 3 * x.uncertainty() / step).all())
    steps, scale, zero = d.node("DynamicQuantizeLinear", x, count=3, rule=ROUNDED)
    w = coded_weights(d, [x.shape[-1], columns(d, x)], 1, 64)
    require_no_saturation(w)
    sums = d.op("MatMulInteger", steps, w.codes, zero, w.zero, rule=FILLED)
    d.op("Mul", convert(d, sums, FLOAT32), d.op("Mul", scale, w.scale, rule=ROUNDED), rule=ROUNDED)


def result_scale(d: Draft, x: Coded, w: Coded, depth: int, reach: int) -> Tensor:
    unit = float(x.scale) * float(w.scale.min())
    return odd_multiple(d, unit, unit * 100 * reach * depth**0.5)


def require_no_saturation(w: Coded) -> None:
    """Without VNNI, ONNX Runtime adds pairs of uint8 x int8 products in 16 bits."""
    require(w.codes.dtype == UINT8 or w.codes.magnitude() <= 64)


def integer_convolution(d: Draft) -> None:
    x, reach = activations(d, image(d, BYTES)), d.choice([3, 12, 64, 128])
    shape, attributes = filters(d, x.codes)
    w = coded_weights(d, [*shape], 0, reach)
    require_no_saturation(w)
    if d.chance(0.3):
        zero = np.asarray(w.zero.flat[0])
        d.op("ConvInteger", x.codes, w.codes, x.zero, zero, rule=FILLED, **attributes)
        return
    scale = result_scale(d, x, w, int(np.prod(shape[1:])), reach)
    result = scale, zero_point(d, x.codes.dtype)
    bias = d.ranging([shape[0]], INT32, -2000, 2000) if d.flag() else None
    d.op("QLinearConv", *x.operands(d), *w.operands(d), *result, bias, rule=FILLED, **attributes)


def integer_matmul(d: Draft) -> None:
    x, reach = activations(d, d.pick(BYTES, range(2, 5))), d.choice([3, 12, 64, 128])
    depth = x.codes.shape[-1]
    w = coded_weights(d, [depth, columns(d, x.codes)], 1, reach)
    require_no_saturation(w)
    if d.flag():
        d.op("MatMulInteger", x.codes, w.codes, x.zero, w.zero, rule=FILLED)
        return
    result = result_scale(d, x, w, most(depth), reach), zero_point(d, x.codes.dtype)
    d.op("QLinearMatMul", *x.operands(d), *w.operands(d), *result, rule=FILLED)


def integer_pointwise(d: Draft) -> None:
    (x, y), op_type = pair(d), d.choice(["QLinearAdd", "QLinearMul"])
    unit, reach = (float(x.scale * y.scale), 9000) if "Mul" in op_type else (float(x.scale), 400)
    result = odd_multiple(d, unit, unit * reach), zero_point(d, x.codes.dtype)
    d.op(op_type, *x.operands(d), *y.operands(d), *result, domain="com.microsoft", rule=FILLED)


def quantization(d: Draft) -> None:
    x = d.pick([FLOAT32], range(1, 6), lambda x: x.is_finite() and x.magnitude() > 0)
    dtype = d.choice(BYTES * 3 + [np.dtype("int16"), np.dtype("uint16")] * (d.opset >= 21))
    axis = d.axis(x)
    count = least(x.shape[axis]) if isinstance(x.shape[axis], int) and d.chance(0.3) else None
    if x.is_exact and x.magnitude() < 1e6 and d.flag():
        # Dividing by a power of two is exact, so ties must go to even.
        scale, rule = np.full(count or (), d.choice([1 / 2, 1 / 64]), FLOAT32), ORDERED
    else:
        steps = d.numbers.uniform(5, 150, count)
        scale, rule = np.asarray(x.magnitude() / steps, FLOAT32), ROUNDS_TO_STEPS
    zero = zero_point(d, dtype, count)
    y = d.op("QuantizeLinear", x, scale, zero, axis=axis, rule=rule)
    if d.flag():
        dequantize(d, Coded(y, scale, zero, axis))


RECIPES: Recipes = {
    qdq_convolution: 4,
    qdq_matmul: 2.5,
    qdq_pointwise: 1.5,
    qdq_pooling: 1.2,
    qdq_movement: 2,
    qdq_function: 1.5,
    qdq_then_any: 2,
    dynamic_matmul: 1,
    integer_convolution: 3,
    integer_matmul: 2.5,
    integer_pointwise: 1,
    quantization: 3,
}
