"""Elementwise operators of several tensors, and their broadcasting."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import (
    FLOATS,
    NUMBERS,
    SIGNED,
    UNSIGNED,
    for_each_type,
    single,
)
from harness.graph import feed, given, weights

COMPARISON_OPS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]
WIDE_TYPES = ["int32", "int64", "uint32", "uint64", *FLOATS]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, 1.0, -2.0]
ALL_SPECIAL_PAIRS = given([[value] for value in SPECIAL]), given(SPECIAL)


def small_pair(dtype):
    return [feed(3, 37, dtype=dtype, low=-11, high=11), feed(37, dtype=dtype, low=-11, high=11)]


def division_pair(dtype):
    divisors = [1, 2, 7, 13] if dtype in UNSIGNED else [1, -2, 7, -13]
    return [feed(37, 1, dtype=dtype, low=-120, high=120), given(divisors, dtype)]


def extreme_pairs(dtype):
    """The ends of the range show signed arithmetic on unsigned values, and any trip via floats."""
    limits = np.iinfo(dtype) if dtype not in FLOATS else np.finfo(dtype)
    values = [limits.min, 0, 1, limits.max - 1, limits.max]
    return [given([[value] for value in values], dtype), given(values, dtype)]


ARITHMETIC = [
    *(for_each_type(op, NUMBERS, small_pair) for op in ["Add", "Sub", "Mul"]),
    *(for_each_type(op, WIDE_TYPES, extreme_pairs) for op in ["Min", "Max"]),
    *(single(op, *ALL_SPECIAL_PAIRS) for op in ["Add", "Sub", "Mul", "Div", "Min", "Max"]),
    for_each_type("Div", NUMBERS, division_pair),
    for_each_type("Mod", SIGNED + UNSIGNED, division_pair),
    for_each_type("Mod", NUMBERS, division_pair, fmod=1),
    # A lane past the end must not divide by the zero that it was filled with.
    single("Div", feed(5, dtype="int32", high=99), feed(5, dtype="int32", low=1, high=9)),
    single("Pow", feed(3, 37, low=0.1), feed(37)),
    single("Pow", feed(3, 37), given([[2], [3], [-1]])),
    *(single("Pow", feed(3, 37), exponent) for exponent in [0.0, 2.0, 3.0, 0.5, -1.0, 3]),
    single("Pow", feed(37, dtype="int64", low=-9, high=9), feed(37, dtype="int64", low=0, high=6)),
    *(single(op, feed(3, 1, 5), feed(7, 1), weights(5)) for op in ["Min", "Max", "Sum", "Mean"]),
    single("Sum", feed(3, 5), opset=8),
    single("Max", feed(3, 5), opset=8),
]

BROADCASTS = [
    single("Add", feed(), feed()),
    single("Sub", feed(), feed(3, 37), opset=7),
    single("Mul", feed(3, 1, 17), feed(5, 1)),
    single("Div", feed(2, 17, 3, 5), weights(17, 1, 1, low=0.5)),
    single("Add", feed(2, 1, 3, 1, 5, 1), feed(3, 1, 2, 1, 7)),
    single("Add", feed(0, 5), feed(1, 5)),
    single("Add", weights(3, 1), weights(5)),
    single("Add", feed(257, 1031), feed(1031)),
    single("Sub", feed("n", "m"), feed("m")),
    single("Mul", feed("n", 1, "k"), feed("m", 1)),
    single("Where", feed(3, 1, dtype="bool"), feed(37), feed(2, 1, 1)),
    single("Where", feed("n", "m", dtype="bool"), feed("m"), float("-inf"), opset=9),
    for_each_type(
        "Where",
        ["uint8", "int32", "int64", "float32"],
        lambda t: [feed(3, 37, dtype="bool"), *small_pair(t)],
    ),
]

COMPARISONS = [
    *(for_each_type(op, NUMBERS, extreme_pairs) for op in COMPARISON_OPS),
    *(single(op, *ALL_SPECIAL_PAIRS) for op in COMPARISON_OPS),
    *(single(op, *small_pair("bool")) for op in ["And", "Or", "Xor", "Equal"]),
    single("Less", feed("n", "m"), 0.5, opset=9),
]


@pytest.mark.parametrize("graph", ARITHMETIC + BROADCASTS + COMPARISONS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
