"""Arithmetic, activations, comparisons and casts."""

from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np
from onnx.helper import np_dtype_to_tensor_dtype

from hunting.draft import Draft, Recipes
from hunting.oracle import CURVED, EXACT, JUMPS, ORDERED, ROUNDED, Rule, require
from hunting.values import (
    ALL_TYPES,
    BOOL,
    FLOAT32,
    FLOATS,
    HALVES,
    INTEGERS,
    NUMBERS,
    SIGNED,
    UNSIGNED,
    Type,
    Value,
    widened,
)

TINY_TYPES = [
    np.dtype(each)
    for each in (ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.float8_e4m3fnuz)
]
SATURATING = replace(CURVED, takes_inf=True, takes_large=True)
ACTIVATIONS: list[tuple[str, Rule, dict[str, Any]]] = [
    ("Sigmoid", SATURATING, {}),
    ("Sigmoid", SATURATING, {}),
    ("Tanh", SATURATING, {}),
    ("Erf", CURVED, {}),
    ("Gelu", CURVED, {}),
    ("Gelu", CURVED, {"approximate": "tanh"}),
    ("HardSwish", CURVED, {}),
    ("HardSigmoid", CURVED, {"alpha": 0.3, "beta": 0.4}),
    ("LeakyRelu", ROUNDED, {"alpha": 0.1}),
    ("LeakyRelu", ROUNDED, {"alpha": -1.5}),
    ("Elu", CURVED, {"alpha": 0.7}),
    ("Celu", CURVED, {"alpha": 1.5}),
    ("Selu", CURVED, {}),
    ("Mish", CURVED, {}),
    ("Softplus", CURVED, {}),
    ("Softsign", CURVED, {}),
]
FUNCTIONS = ["Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Sinh", "Cosh", "Asinh", "Acosh", "Atanh"]


def relu(d: Draft, x: Value) -> Value:
    """By NumPy, which keeps NaN."""
    return d.op("Relu", x, function=lambda array: [np.asarray(np.maximum(array, 0), array.dtype)])


def activate(d: Draft, x: Value) -> Value:
    if d.chance(0.25):
        return relu(d, x)
    op_type, rule, attributes = d.choice(ACTIVATIONS)
    return d.op(op_type, x, rule=rule, **attributes)


def activation(d: Draft) -> None:
    activate(d, d.pick(FLOATS))


def gate(d: Draft) -> None:
    x = d.pick(FLOATS)
    d.op("Mul", x, activate(d, x), rule=ROUNDED)


def function(d: Draft) -> None:
    d.op(d.choice(FUNCTIONS), d.pick(FLOATS), rule=replace(CURVED, takes_inf=True))


def exponential(d: Draft) -> None:
    # ONNX Runtime clamps the argument.
    d.op("Exp", d.pick(FLOATS, suits=lambda x: x.magnitude() < 70), rule=ROUNDED)


def positive(d: Draft, x: Value) -> Value:
    return d.op("Add", d.op("Abs", x), np.array(0.5, x.dtype), rule=ROUNDED)


def root_or_logarithm(d: Draft) -> None:
    x = d.pick(FLOATS)
    x = x if d.chance(0.2) else positive(d, x)
    op_type, floor = d.choice([("Sqrt", 0), ("Log", 1e-6)])
    d.op(op_type, x, rule=replace(ROUNDED, floor=floor))


def has_signed_zeros(x: Value) -> bool:
    """ONNX leaves the sign of most computed zeros open, and a quotient would show it."""
    return x.role == "result" and bool((x.elements() == 0).any())


def power(d: Draft) -> None:
    x = d.pick(FLOATS, suits=lambda x: not has_signed_zeros(x) and x.is_finite())
    if d.chance(0.2):
        d.op("Reciprocal", x, rule=ROUNDED)
    elif d.chance(0.6):
        exponent = d.choice([2, 2, 3, 1, 0, -1, -2, 0.5, -0.5, 1.5, 7])
        d.op("Pow", x, np.array(exponent, x.dtype), rule=ROUNDED)
    else:
        exponents = d.ranging(d.broadcastable(x), x.dtype, -2, 2, 0.5)
        d.op("Pow", positive(d, x), exponents, rule=ROUNDED)


def sign_change(d: Draft) -> None:
    d.op(d.choice(["Neg", "Abs"]), d.pick(FLOATS + SIGNED))


def rounding(d: Draft) -> None:
    op_type = d.choice(["Floor", "Ceil", "Round", "Sign", "IsNaN", "IsInf"])
    x = d.pick(NUMBERS if op_type == "Sign" else FLOATS)
    d.op(op_type, x, rule=replace(JUMPS, takes_nan=op_type != "Sign"))


def threshold(d: Draft) -> None:
    x = d.pick(FLOATS, suits=lambda x: x.is_exact)
    if d.flag():
        d.op("ThresholdedRelu", x, alpha=0.25, rule=ORDERED)
    else:
        d.op("Shrink", x, lambd=0.5, bias=0.25, rule=ORDERED)


def clip(d: Draft) -> None:
    x = d.pick(NUMBERS)
    bounds = (-0.5, 1.25) if x.dtype in FLOATS else (2, 60)
    low, high = (np.array(bound, x.dtype) if d.chance(0.8) else None for bound in bounds)
    d.op("Clip", x, low, high, rule=ORDERED)


def arithmetic(d: Draft) -> None:
    x = d.pick(NUMBERS)
    d.op(
        d.choice(["Add", "Add", "Mul", "Mul", "Sub"]), *d.sample([x, d.partner(x)], 2), rule=ROUNDED
    )


def division(d: Draft) -> None:
    x = d.pick(NUMBERS)
    y = d.partner(x)
    if x.dtype in FLOATS:
        y = positive(d, y) if has_signed_zeros(y) or d.chance(0.3) else y
        d.op("Div", x, y, rule=ROUNDED)
        return
    # ONNX leaves these open, and they trap in ONNX Runtime.
    if np.isin(y.elements(), [0, -1]).any():
        low, high = d.choice([(1, 20), (-20, -1)]) if x.dtype in SIGNED else (1, 20)
        y = d.ranging(d.broadcastable(x), x.dtype, low, high, 0.6)
    if d.flag():
        d.op("Div", x, y)
    else:
        # With `fmod`, ONNX Runtime goes through float64.
        d.op("Mod", x, y, fmod=d.flag() * (max(x.magnitude(), y.magnitude()) < 2**53))


def float_remainder(d: Draft) -> None:
    x = d.pick(FLOATS, suits=lambda x: x.is_exact)
    d.op("Mod", x, d.ranging(d.broadcastable(x), x.dtype, 0.3, 2), fmod=1)


def variadic(d: Draft) -> None:
    op_type = d.choice(["Min", "Max", "Min", "Max", "Sum", "Mean"])
    is_sum = op_type in ("Sum", "Mean")
    x = d.pick(FLOATS if is_sum else NUMBERS)
    others = [d.partner(x) for _ in range(d.choice([0, 1, 1, 1, 2, 3]))]
    d.op(op_type, x, *others, rule=ROUNDED if is_sum else EXACT)


def leaky(d: Draft) -> None:
    x = d.pick(FLOATS)
    d.op("PRelu", x, d.weights(d.broadcastable(x), x.dtype), rule=ROUNDED)


def compare(d: Draft, x: Value) -> Value:
    op_type = d.choice(["Less", "Greater", "LessOrEqual", "GreaterOrEqual", "Equal"])
    return d.op(op_type, x, d.partner(x), rule=JUMPS)


def comparison(d: Draft) -> None:
    compare(d, d.pick(NUMBERS))


def selection(d: Draft) -> None:
    x = d.pick()
    condition = compare(d, x) if x.dtype != BOOL and d.flag() else d.partner(x, BOOL)
    d.op("Where", condition, *d.sample([x, d.partner(x)], 2))


def logic(d: Draft) -> None:
    x = d.pick([BOOL, *INTEGERS])
    op_type = "Bitwise" * (x.dtype != BOOL) + d.choice(["And", "Or", "Xor", "Not"])
    d.op(op_type, x, *([] if op_type.endswith("Not") else [d.partner(x)]))


def shift(d: Draft) -> None:
    x = d.pick(UNSIGNED)
    counts = d.ranging(d.broadcastable(x), x.dtype, 0, 8 * x.dtype.itemsize - 0.5, 0.5)
    d.op("BitShift", x, counts, direction=d.choice(["LEFT", "RIGHT"]))


def convert(d: Draft, x: Value, to: Type) -> Value:
    """By NumPy, since ONNX Runtime cannot hand over the types that it lacks."""
    rule = EXACT if x.is_exact else ROUNDED
    if x.dtype in FLOATS and to not in FLOATS:
        rule = JUMPS
        if to in INTEGERS:
            # ONNX leaves the others open.
            elements, limits = x.elements(), np.iinfo(to)
            require(((elements > limits.min - 0.9) & (elements < 0.99 * limits.max)).all())
    elif x.dtype not in FLOATS and to in HALVES:
        # Rounding twice, through float32, is allowed.
        require(x.magnitude() < 2**24)
    return d.op(
        "Cast",
        x,
        to=np_dtype_to_tensor_dtype(to),
        rule=rule,
        function=lambda array: [widened(array).astype(to)],
    )


def cast(d: Draft) -> None:
    x = d.pick()
    convert(d, x, d.float_type if x.dtype != d.float_type and d.flag() else d.choice(ALL_TYPES))


def through_tiny_type(d: Draft) -> None:
    require(d.opset >= 19)
    x = d.pick([FLOAT32], suits=lambda x: x.is_exact and x.is_finite() and x.magnitude() < 200)
    convert(d, convert(d, x, d.choice(TINY_TYPES)), FLOAT32)


RECIPES: Recipes = {
    activation: 5,
    gate: 1,
    function: 1,
    exponential: 0.7,
    root_or_logarithm: 1,
    power: 1,
    sign_change: 1,
    rounding: 1,
    threshold: 0.3,
    clip: 1,
    arithmetic: 9,
    division: 2,
    float_remainder: 0.2,
    variadic: 2,
    leaky: 0.4,
    comparison: 1,
    selection: 1.5,
    logic: 1,
    shift: 0.3,
    cast: 3,
    through_tiny_type: 0.2,
}
