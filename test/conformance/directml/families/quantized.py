"""Quantization, and products and sums of integers."""

import itertools

import numpy as np

from conformance.directml.families.products import CONVOLUTIONS, correlate
from conformance.directml.registry import reference, variants
from conformance.directml.samples import (
    BYTES,
    FLOATS,
    NARROW_INTEGERS,
    SHAPES,
    anything,
    clear_of_integers,
    coarse,
    spread,
)
from conformance.directml.scenario import Result
from harness.graph import feed, given, weights

BYTE_PAIRS = list(itertools.product(BYTES, repeat=2))
ONE = (1, 1, 1, 1)


def centred(values, zero_point):
    return values.astype(np.float64) - (0 if zero_point is None else zero_point)


def quantize(values, scale, zero_point, dtype):
    ratios = values / scale
    clear_of_integers(ratios + 0.5)
    limits = np.iinfo(dtype)
    shifted = np.rint(ratios) + (0 if zero_point is None else zero_point)
    return np.clip(shifted, limits.min, limits.max)


def requantize(d, values):
    return quantize(values, d.OutputScaleTensor, d.OutputZeroPointTensor, d.OutputTensor.dtype)


def scales(shape, exponent, dtype="float32"):
    """Powers of two, with which every order of evaluation gives the same bits."""
    return given(2.0 ** (exponent + np.indices(shape).sum(0) % 2), dtype)


def zero_points(shape, dtype):
    """Near the middle of the range, so that few results saturate."""
    middle = 128 if dtype == "uint8" else 0
    return feed(*shape, dtype=dtype, low=middle - 20, high=middle + 20)


def off_ties(shape, low, high):
    rng = np.random.default_rng(0)
    return rng.integers(low, high, shape) + rng.uniform(-0.4, 0.4, shape)


@reference("ELEMENT_WISE_QUANTIZE_LINEAR")
def quantize_linear(d):
    return quantize(d.InputTensor, d.ScaleTensor, d.ZeroPointTensor, d.OutputTensor.dtype)


@variants("ELEMENT_WISE_QUANTIZE_LINEAR")
def quantize_linear_variants(run, _):
    def quantize_to(output, source, scale, has_zero_point=True):
        zero_point = zero_points(source.shape, output) if has_zero_point else None
        run(
            InputTensor=source,
            ScaleTensor=scale,
            ZeroPointTensor=zero_point,
            OutputTensor=Result(output),
        )

    for output in BYTES:
        for dtype, shape in zip(FLOATS, SHAPES, strict=False):
            quantize_to(output, coarse(shape, dtype, -50, 50), scales(shape, -2, dtype))
        quantize_to(output, coarse((67,), "int32", -500, 500), scales((67,), 1))
        inexact = given(off_ties((7, 17), -200, 300) * 0.03)
        quantize_to(output, inexact, given(np.full((7, 17), 0.03)), has_zero_point=False)


@reference("ELEMENT_WISE_DEQUANTIZE_LINEAR")
def dequantize_linear(d):
    return centred(d.InputTensor, d.ZeroPointTensor) * d.ScaleTensor


@variants("ELEMENT_WISE_DEQUANTIZE_LINEAR")
def dequantize_linear_variants(run, _):
    types = [(dtype, "float32") for dtype in NARROW_INTEGERS] + [(t, "float16") for t in BYTES]
    for (dtype, output), shape, has_zero_point in spread(types, SHAPES, [True] * 6 + [False]):
        run(
            InputTensor=anything(shape, dtype),
            ScaleTensor=feed(*shape, dtype=output, low=0.01, high=0.1),
            ZeroPointTensor=anything(shape, dtype) if has_zero_point else None,
            OutputTensor=Result(output),
        )


@reference("DYNAMIC_QUANTIZE_LINEAR")
def dynamic_quantize(d):
    x, dtype = d.InputTensor, d.OutputTensor.dtype
    low, high = x.min(initial=0, keepdims=True), x.max(initial=0, keepdims=True)
    scale = np.where(high > low, (high - low) / 255, 1)
    zero_point = quantize(-low, scale, np.iinfo(dtype).min, dtype)
    return {
        "OutputTensor": quantize(x, scale, zero_point, dtype),
        "OutputScaleTensor": scale,
        "OutputZeroPointTensor": zero_point,
    }


@variants("DYNAMIC_QUANTIZE_LINEAR")
def dynamic_quantize_variants(run, _):
    def spanning(shape, low, high, dtype="float32"):
        """In steps of the scale that should result."""
        steps = off_ties(shape, int(low) + 1, int(high) - 1)
        steps.flat[:2] = low, high
        return given(steps / 32, dtype)

    sources = [
        spanning((2, 3, 7, 17), -51.25, 203.75),
        spanning((3, 33), 40, 255),
        spanning((67,), -255, -9),
        spanning((7, 17), -100, 155, "float16"),
        given(np.zeros((1, 7))),
    ]
    for source, output in itertools.product(sources, BYTES):
        run(
            InputTensor=source,
            OutputTensor=Result(output),
            OutputScaleTensor=Result(source.dtype),
            OutputZeroPointTensor=Result(output),
        )


def dequantized_operands(d):
    return (
        centred(d.ATensor, d.AZeroPointTensor) * d.get("AScaleTensor", 1),
        centred(d.BTensor, d.BZeroPointTensor) * d.get("BScaleTensor", 1),
    )


reference("MATRIX_MULTIPLY_INTEGER")(lambda d: np.matmul(*dequantized_operands(d)))
reference("QUANTIZED_LINEAR_MATRIX_MULTIPLY")(
    lambda d: requantize(d, np.matmul(*dequantized_operands(d)))
)
reference("ELEMENT_WISE_QUANTIZED_LINEAR_ADD")(
    lambda d: requantize(d, np.add(*dequantized_operands(d)))
)


def quantized_output(dtype, shape, exponent, has_zero_point):
    return {
        "OutputScaleTensor": scales(shape, exponent),
        "OutputZeroPointTensor": zero_points(shape, dtype) if has_zero_point else None,
        "OutputTensor": Result(dtype),
    }


@variants("ELEMENT_WISE_QUANTIZED_LINEAR_ADD")
def quantized_add_variants(run, _):
    types = list(itertools.product(BYTES, repeat=3))
    for (a, b, output), shape, has_zero_points in spread(types, SHAPES, [True, True, False]):
        one = (1,) * len(shape)
        run(
            ATensor=anything(shape, a),
            AScaleTensor=scales(one, -4),
            AZeroPointTensor=zero_points(one, a) if has_zero_points else None,
            BTensor=anything(shape, b),
            BScaleTensor=scales(one, -3),
            BZeroPointTensor=zero_points(one, b) if has_zero_points else None,
            **quantized_output(output, one, -3, has_zero_points),
        )


def byte_weights(shape, dtype):
    """Extremes too: pairs of their products overflow the 16 bits of some instructions."""
    limits = np.iinfo(dtype)
    return weights(*shape, dtype=dtype, low=limits.min, high=limits.max + 1)


@variants("MATRIX_MULTIPLY_INTEGER", "QUANTIZED_LINEAR_MATRIX_MULTIPLY")
def integer_matmul_variants(run, operator):
    sizes = [((1, 1), 7, 33, 17), ((2, 3), 5, 7, 33), ((1, 1), 1, 67, 7), ((1, 2), 17, 16, 3)]
    granularities = ["tensor", "line", None]
    settings = spread(BYTE_PAIRS * 2, sizes, granularities, [byte_weights] * 4 + [anything] * 4)
    for turn, ((a, b), (batch, m, k, n), granularity, source) in enumerate(settings):
        rows, columns = ((1, 1, m, 1), (1, 1, 1, n)) if granularity == "line" else (ONE, ONE)
        fields = {"OutputTensor": Result("int32")}
        if operator.startswith("QUANTIZED"):
            fields = quantized_output(BYTES[turn // 2 % 2], rows, 0, granularity)
            fields |= {"AScaleTensor": scales(rows, -5), "BScaleTensor": scales(columns, -5)}
        run(
            ATensor=anything((*batch, m, k), a),
            AZeroPointTensor=granularity and zero_points(rows, a),
            BTensor=source((*batch, k, n), b),
            BZeroPointTensor=granularity and zero_points(columns, b),
            **fields,
        )


@reference("CONVOLUTION_INTEGER")
def integer_convolution(d):
    # A filter's parameters lie along axis 1, as the output's channels do.
    zero_point = d.FilterZeroPointTensor
    filters = centred(d.FilterTensor, None if zero_point is None else zero_point.swapaxes(0, 1))
    return correlate(d, centred(d.InputTensor, d.InputZeroPointTensor), filters)


@reference("QUANTIZED_LINEAR_CONVOLUTION")
def quantized_convolution(d):
    totals = integer_convolution(d) + d.get("BiasTensor", 0)
    return requantize(d, totals * d.InputScaleTensor * d.FilterScaleTensor)


@variants("CONVOLUTION_INTEGER", "QUANTIZED_LINEAR_CONVOLUTION")
def integer_convolution_variants(run, operator):
    planar = [geometry for geometry in CONVOLUTIONS if len(geometry[0]) == 4]
    granularities = ["tensor", "channel", None]
    settings = spread(BYTE_PAIRS * 2, planar, granularities, [byte_weights] * 4 + [anything] * 4)
    for turn, ((a, b), geometry, granularity, source) in enumerate(settings):
        shape, channels, groups, kernel, sliding = geometry
        per_channel = (1, channels, 1, 1)
        per_filter = per_channel if granularity == "channel" else ONE
        fields = {"OutputTensor": Result("int32")}
        if operator.startswith("QUANTIZED"):
            fields = quantized_output(BYTES[turn // 2 % 2], ONE, 0, granularity) | {
                "InputScaleTensor": scales(ONE, -5),
                "FilterScaleTensor": scales(per_filter, -5),
                "BiasTensor": granularity and coarse(per_channel, "int32", -9000, 9000),
            }
        run(
            InputTensor=anything(shape, a),
            InputZeroPointTensor=granularity and zero_points(ONE, a),
            FilterTensor=source((channels, shape[1] // groups, *kernel), b),
            FilterZeroPointTensor=granularity and zero_points(per_filter, b),
            GroupCount=groups,
            **sliding,
            **fields,
        )
