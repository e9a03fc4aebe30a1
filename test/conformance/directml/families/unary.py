"""Elementwise operators of one input."""

import math

import numpy as np

from conformance.directml.registry import prefixed, reference, variants
from conformance.directml.samples import (
    ALL_TYPES,
    FLOATS,
    INTEGERS,
    NARROW_INTEGERS,
    ORDERED_TYPES,
    anything,
    coarse,
    is_float,
    spread,
    with_shapes,
)
from conformance.directml.scenario import Result
from graph_tables import SIGNED, UNSIGNED
from harness.graph import feed, given

SCALE_BIAS = {"Scale": 0.5, "Bias": 0.25}
SPECIAL_VALUES = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1.0, -1.0, 0.5, -2.5]

# The function, then a range of inputs that stays in its domain under SCALE_BIAS.
REAL_FUNCTIONS = {
    "ACOS": (np.arccos, -1, 1),
    "ACOSH": (np.arccosh, 1.5, 30),
    "ASIN": (np.arcsin, -1, 1),
    "ASINH": (np.arcsinh, -30, 30),
    "ATAN": (np.arctan, -10, 10),
    "ATANH": (np.arctanh, -0.95, 0.95),
    "COS": (np.cos, -20, 20),
    "COSH": (np.cosh, -5, 5),
    "ERF": (np.vectorize(math.erf), -4, 4),
    "EXP": (np.exp, -5, 5),
    "LOG": (np.log, 0.01, 30),
    "RECIP": (np.reciprocal, 0.1, 5),
    "SIN": (np.sin, -20, 20),
    "SINH": (np.sinh, -5, 5),
    "SQRT": (np.sqrt, 0, 30),
    "TAN": (np.tan, -1.4, 1.4),
    "TANH": (np.tanh, -5, 5),
}
# The function, then its types.
EXACT_FUNCTIONS = {
    "ABS": (np.abs, FLOATS + SIGNED),
    "CEIL": (np.ceil, FLOATS),
    "FLOOR": (np.floor, FLOATS),
    "IDENTITY": (np.copy, ALL_TYPES),
}


def scaled_input(d):
    if d.ScaleBias is None:
        return d.InputTensor
    return d.InputTensor * d.ScaleBias["Scale"] + d.ScaleBias["Bias"]


def round_half_away(x):
    return np.trunc(x + np.copysign(0.5, x))


for name, (function, *_) in (REAL_FUNCTIONS | EXACT_FUNCTIONS).items():
    reference(f"ELEMENT_WISE_{name}")(lambda d, function=function: function(scaled_input(d)))


@variants(*prefixed("ELEMENT_WISE", REAL_FUNCTIONS))
def real_function_variants(run, operator):
    _, low, high = REAL_FUNCTIONS[operator.removeprefix("ELEMENT_WISE_")]
    for dtype, shape in with_shapes(FLOATS):
        run(InputTensor=feed(*shape, dtype=dtype, low=low, high=high))
        run(InputTensor=feed(7, 17, dtype=dtype, low=low, high=high), ScaleBias=SCALE_BIAS)
    run(InputTensor=given(SPECIAL_VALUES))
    # Near zero, a formula such as (exp(x) - exp(-x)) / 2 loses its digits.
    run(InputTensor=feed(33, low=1e-6, high=1e-5))


@variants(*prefixed("ELEMENT_WISE", EXACT_FUNCTIONS))
def exact_function_variants(run, operator):
    _, dtypes = EXACT_FUNCTIONS[operator.removeprefix("ELEMENT_WISE_")]
    for dtype, shape in with_shapes(dtypes):
        run(InputTensor=anything(shape, dtype))
    for dtype in FLOATS:
        run(InputTensor=coarse((7, 17), dtype), ScaleBias=SCALE_BIAS)
    run(InputTensor=given(SPECIAL_VALUES))


@reference("ELEMENT_WISE_CLIP", "ELEMENT_WISE_THRESHOLD")
def clip(d):
    raised = np.maximum(scaled_input(d), d.Min)
    return raised if d.Max is None else np.minimum(raised, d.Max)


@variants("ELEMENT_WISE_CLIP", "ELEMENT_WISE_THRESHOLD")
def clip_variants(run, operator):
    is_clip = operator == "ELEMENT_WISE_CLIP"
    for dtype, shape in with_shapes(ORDERED_TYPES):
        low = 2.0 if dtype in UNSIGNED else -2.0
        run(InputTensor=coarse(shape, dtype, -9, 9), Min=low, Max=5.0 if is_clip else None)
    run(InputTensor=feed(7, 17), ScaleBias=SCALE_BIAS, Min=-0.3, Max=0.9 if is_clip else None)
    if is_clip:
        run(InputTensor=feed(33), Min=1.0, Max=-1.0)


@reference("ELEMENT_WISE_CONSTANT_POW", "ELEMENT_WISE_POW")
def power(d):
    exponent = d.Exponent if d.ExponentTensor is None else d.ExponentTensor
    return scaled_input(d).astype(np.float64) ** exponent


@variants("ELEMENT_WISE_CONSTANT_POW")
def constant_power_variants(run, _):
    for dtype, exponent in spread(FLOATS, [2.0, 3.0, 0.0, 1.0, 5.0]):
        run(InputTensor=feed(3, 33, dtype=dtype), Exponent=exponent)
    for dtype, exponent in spread(FLOATS, [0.5, -1.0, -1.7]):
        positive = feed(7, 17, dtype=dtype, low=0.1)
        run(InputTensor=positive, ScaleBias=SCALE_BIAS, Exponent=exponent)


@variants("ELEMENT_WISE_POW")
def power_variants(run, _):
    for dtype, scale_bias in zip(FLOATS * 2, [None, None, SCALE_BIAS, SCALE_BIAS], strict=True):
        base, exponent = feed(7, 17, dtype=dtype, low=0.2), feed(7, 17, dtype=dtype)
        run(InputTensor=base, ExponentTensor=exponent, ScaleBias=scale_bias)
    for dtype, shape in with_shapes(NARROW_INTEGERS):
        run(InputTensor=coarse(shape, dtype, -4, 5), ExponentTensor=coarse(shape, dtype, 0, 4))
    for exponent_type in ("int32", "uint8"):
        run(InputTensor=feed(3, 33), ExponentTensor=coarse((3, 33), exponent_type, 0, 5))


@reference("ELEMENT_WISE_SIGN")
def sign(d):
    return np.sign(d.InputTensor)


@variants("ELEMENT_WISE_SIGN")
def sign_variants(run, _):
    for dtype, shape in with_shapes(ORDERED_TYPES):
        run(InputTensor=coarse(shape, dtype))


ROUNDINGS = {
    "HALVES_TO_NEAREST_EVEN": np.rint,
    "TOWARD_ZERO": np.trunc,
    "TOWARD_INFINITY": round_half_away,
}


@reference("ELEMENT_WISE_ROUND")
def round_(d):
    return ROUNDINGS[d.RoundingMode](d.InputTensor)


@variants("ELEMENT_WISE_ROUND")
def round_variants(run, _):
    for mode in ROUNDINGS:
        for dtype, shape in with_shapes(FLOATS):
            run(InputTensor=coarse(shape, dtype), RoundingMode=mode)
        # Adding a half to the float below it gives 1 in float32.
        run(InputTensor=given([0.49999997, -0.49999997, *SPECIAL_VALUES]), RoundingMode=mode)


INFINITY_TESTS = {"EITHER": np.isinf, "POSITIVE": np.isposinf, "NEGATIVE": np.isneginf}


@reference("ELEMENT_WISE_IS_INFINITY", "ELEMENT_WISE_IS_NAN")
def classify(d):
    return INFINITY_TESTS.get(d.InfinityMode, np.isnan)(d.InputTensor)


@variants("ELEMENT_WISE_IS_INFINITY", "ELEMENT_WISE_IS_NAN")
def classify_variants(run, operator):
    for mode in [None] if operator.endswith("NAN") else INFINITY_TESTS:
        for dtype in FLOATS:
            values = given([SPECIAL_VALUES * 2] * 3, dtype)
            run(InputTensor=values, OutputTensor=Result("uint8"), InfinityMode=mode)


@reference("ELEMENT_WISE_LOGICAL_NOT")
def logical_not(d):
    return d.InputTensor == 0


@variants("ELEMENT_WISE_LOGICAL_NOT")
def logical_not_variants(run, _):
    for dtype, shape in with_shapes(["uint8", "uint32"]):
        run(InputTensor=coarse(shape, dtype))


@reference("ELEMENT_WISE_BIT_NOT")
def bit_not(d):
    return ~d.InputTensor


@variants("ELEMENT_WISE_BIT_NOT")
def bit_not_variants(run, _):
    for dtype, shape in with_shapes(INTEGERS):
        run(InputTensor=anything(shape, dtype))


@reference("ELEMENT_WISE_BIT_COUNT")
def bit_count(d):
    return np.bitwise_count(d.InputTensor.view(f"u{d.InputTensor.itemsize}"))


@variants("ELEMENT_WISE_BIT_COUNT")
def bit_count_variants(run, _):
    for (dtype, shape), output in spread(list(with_shapes(INTEGERS)), ["uint8", "uint32"]):
        run(InputTensor=anything(shape, dtype), OutputTensor=Result(output))


@reference("CAST")
def cast(d):
    x, target = d.InputTensor, d.OutputTensor.dtype
    if is_float(target) or not is_float(x.dtype):
        return x
    limits = np.iinfo("uint64" if target == "uint64" else "int64")
    whole = [0 if math.isnan(v) else int(min(max(v, limits.min), limits.max)) for v in x.tolist()]
    return np.array(whole, limits.dtype)


@variants("CAST")
def cast_variants(run, _):
    for source in ALL_TYPES:
        for target in ALL_TYPES:
            values = anything((33,), source)
            if is_float(source):
                # What a negative float becomes as a uint64 is left open.
                values = feed(33, dtype=source, low=0 if target == "uint64" else -700, high=700)
            run(InputTensor=values, OutputTensor=Result(target))
    for target in ("int64", "int32", "uint8", "float16"):
        run(InputTensor=given([1e30, -1e30, 5e9, *SPECIAL_VALUES]), OutputTensor=Result(target))


@reference("VALUE_SCALE_2D")
def value_scale(d):
    return d.InputTensor * d.Scale + np.reshape(d.Bias, (-1, 1, 1))


@variants("VALUE_SCALE_2D")
def value_scale_variants(run, _):
    for dtype, bias in spread(FLOATS, [[0.5, -1.0, 2.0], [0.25, 0.0, 1.5], [-0.7]]):
        image = feed(2, len(bias), 7, 17, dtype=dtype)
        run(InputTensor=image, Scale=1.3, ChannelCount=len(bias), Bias=bias)
