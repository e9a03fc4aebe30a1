"""Elementwise operators of two or three inputs."""

import itertools

import numpy as np

from conformance.directml.families.activations import FUSABLE, with_fused_activation
from conformance.directml.registry import prefixed, reference, variants
from conformance.directml.samples import (
    ALL_TYPES,
    ARITHMETIC_TYPES,
    FLOATS,
    INTEGERS,
    ORDERED_TYPES,
    anything,
    coarse,
    is_float,
    spread,
    with_shapes,
)
from conformance.directml.scenario import Result
from graph_tables import UNSIGNED
from harness.graph import feed, given


def divide(a, b):
    # NumPy's integer division and remainders give 0 for a divisor of 0, as ours do.
    return a / b if is_float(a.dtype) else (a - np.fmod(a, b)) // b


# The function, then its types.
PLAIN = {
    "ADD": (np.add, ARITHMETIC_TYPES),
    "ATAN_YX": (np.arctan2, FLOATS),
    "BIT_AND": (np.bitwise_and, INTEGERS),
    "BIT_OR": (np.bitwise_or, INTEGERS),
    "BIT_XOR": (np.bitwise_xor, INTEGERS),
    "DIFFERENCE_SQUARE": (lambda a, b: np.square(a - b), ARITHMETIC_TYPES),
    "MAX": (np.maximum, ORDERED_TYPES),
    "MEAN": (lambda a, b: (a + b) / 2, FLOATS),
    "MIN": (np.minimum, ORDERED_TYPES),
    "MULTIPLY": (np.multiply, ARITHMETIC_TYPES),
    "SUBTRACT": (np.subtract, ARITHMETIC_TYPES),
}
DIVISIONS = {"DIVIDE": divide, "MODULUS_FLOOR": np.mod, "MODULUS_TRUNCATE": np.fmod}
# NumPy's shifts by the width or more give 0, as ours do.
SHIFTS = {"BIT_SHIFT_LEFT": np.left_shift, "BIT_SHIFT_RIGHT": np.right_shift}
COMPARISONS = {
    "LOGICAL_EQUALS": np.equal,
    "LOGICAL_GREATER_THAN": np.greater,
    "LOGICAL_GREATER_THAN_OR_EQUAL": np.greater_equal,
    "LOGICAL_LESS_THAN": np.less,
    "LOGICAL_LESS_THAN_OR_EQUAL": np.less_equal,
}
LOGIC = {"LOGICAL_AND": np.logical_and, "LOGICAL_OR": np.logical_or, "LOGICAL_XOR": np.logical_xor}

FUNCTIONS = {name: function for name, (function, _) in PLAIN.items()}
for name, function in (FUNCTIONS | DIVISIONS | SHIFTS | COMPARISONS | LOGIC).items():
    reference(f"ELEMENT_WISE_{name}")(lambda d, function=function: function(d.ATensor, d.BTensor))


def all_pairs(values, dtype):
    a, b = zip(*itertools.product(values, repeat=2), strict=True)
    return {"ATensor": given(a, dtype), "BTensor": given(b, dtype)}


def integer_edges(dtype):
    limits = np.iinfo(dtype)
    edges = [limits.min, -7, -2, -1, 0, 1, 2, 7, limits.max // 3, limits.max - 1, limits.max]
    return [value for value in edges if value >= limits.min]


@variants(*prefixed("ELEMENT_WISE", PLAIN))
def plain_variants(run, operator):
    name = operator.removeprefix("ELEMENT_WISE_")
    for dtype, shape in with_shapes(PLAIN[name][1]):
        run(ATensor=anything(shape, dtype), BTensor=anything(shape, dtype))
    if name == "ATAN_YX":
        run(**all_pairs([-2, 0, 1], "float32"))
    elif not name.startswith("BIT"):
        run(**all_pairs([np.nan, np.inf, -np.inf, 0, 1.5], "float32"))


@variants(*prefixed("ELEMENT_WISE", DIVISIONS))
def division_variants(run, _):
    for dtype, shape in with_shapes(FLOATS):
        run(ATensor=coarse(shape, dtype, -20, 20), BTensor=coarse(shape, dtype))
    for dtype in INTEGERS:
        run(**all_pairs(integer_edges(dtype), dtype))


@variants(*prefixed("ELEMENT_WISE", SHIFTS))
def shift_variants(run, _):
    for dtype, shape in with_shapes(UNSIGNED):
        distances = coarse(shape, dtype, 0, np.iinfo(dtype).bits + 8)
        run(ATensor=anything(shape, dtype), BTensor=distances)


@variants(*prefixed("ELEMENT_WISE", COMPARISONS))
def comparison_variants(run, _):
    for dtype, output in spread(ORDERED_TYPES, ["uint8", "uint32"]):
        floats = [np.nan, -np.inf, -1.5, -0.0, 0.0, 1.5, np.inf]
        values = floats if is_float(dtype) else integer_edges(dtype)
        run(**all_pairs(values, dtype), OutputTensor=Result(output))


@variants(*prefixed("ELEMENT_WISE", LOGIC))
def logic_variants(run, _):
    # Any value but 0 is true, whichever of its bits are set.
    run(**all_pairs([0, 1, 2, 128, 255], "uint8"))
    run(**all_pairs([0, 1, 2, 256, 2**31], "uint32"))


@reference("ELEMENT_WISE_ADD1")
def add1(d):
    return with_fused_activation(d, d.ATensor + d.BTensor)


@variants("ELEMENT_WISE_ADD1")
def add1_variants(run, _):
    for dtype, fused in spread(["float32", *FLOATS], [None, *FUSABLE]):
        operand = coarse((7, 17), dtype)
        run(ATensor=operand, BTensor=operand, FusedActivation=fused)


@reference("ELEMENT_WISE_IF")
def select(d):
    return np.where(d.ConditionTensor, d.ATensor, d.BTensor)


@variants("ELEMENT_WISE_IF")
def select_variants(run, _):
    for dtype, shape in with_shapes(ALL_TYPES):
        run(
            ConditionTensor=feed(*shape, dtype="uint8"),
            ATensor=anything(shape, dtype),
            BTensor=anything(shape, dtype),
            OutputTensor=Result(dtype),
        )
