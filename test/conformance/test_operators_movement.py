"""Operators that only move values."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import (
    ALL_TYPES,
    for_each_type,
    single,
)
from harness.graph import constant, feed, given, weights

END = np.iinfo(np.int64).max
BEFORE_START = np.iinfo(np.int64).min

RESHAPES = [
    single("Reshape", feed(2, 3, 35), [7, -1, 5], opset=7),
    single("Reshape", feed(2, 3, 35), [0, 0, 5, 7]),
    single("Reshape", feed(1, 1), []),
    single("Reshape", feed(0, 3), [3, 0], allowzero=1),
    single("Reshape", feed("n", "m", 6), [0, -1, 3]),
    single("Flatten", feed(2, 3, 5, 7)),
    single("Flatten", feed(2, 3, 5), axis=0),
    single("Flatten", feed("n", "m", 5), axis=-1),
    single("Squeeze", feed(1, 3, 1, 5)),
    single("Squeeze", feed(1, 3, 1, 5), axes=[2], opset=11),
    single("Squeeze", feed("m", 1), [-1]),
    single("Unsqueeze", feed(3, 5), axes=[3, 0], opset=11),
    single("Unsqueeze", feed("n", "m"), [-1, 1]),
]

PERMUTATIONS = [
    single("Transpose", feed(67, 131)),
    single("Transpose", feed(2, 19, 5, 7), perm=[0, 2, 3, 1]),
    single("Transpose", feed(2, 3, 4, 5, 3), perm=[4, 0, 3, 1, 2]),
    single("Transpose", feed("n", "m", 3, "k"), perm=[0, 2, 1, 3]),
    for_each_type("Transpose", ALL_TYPES, lambda t: [feed(19, 37, dtype=t, high=99)]),
    single("DepthToSpace", feed(2, 12, 3, 5), blocksize=2, opset=7),
    single("DepthToSpace", feed("n", 18, "k", 5), blocksize=3, mode="CRD"),
    single("SpaceToDepth", feed(2, 3, 6, 10), blocksize=2),
]

JOINS = [
    single("Concat", feed(3, 5), feed(3, 17), weights(3, 1), axis=-1),
    single("Concat", feed(2, 19), feed(0, 19), feed(3, 19), axis=0),
    single("Concat", feed(2, 3), axis=1, opset=7),
    single("Concat", feed("n", "m", 3), feed("n", "k", 3), axis=1),
    single("Concat", feed(5, dtype="bool"), feed(67, dtype="bool"), axis=0),
    single("Split", feed(6, 5), result_count=3, opset=11),
    single("Split", feed(3, 20), result_count=2, axis=1, split=[3, 17], opset=11),
    single("Split", feed("n", 20), [1, 0, 19], result_count=3, axis=-1, opset=13),
    single("Split", feed(3, 20), result_count=3, axis=1, num_outputs=3),
]

SELECTIONS = [
    single("Slice", feed(5, 37), starts=[1, -20], ends=[4, 1000], opset=9),
    single("Slice", feed(5, 37), [3], [END], [-1], [3]),
    single("Slice", feed(5, 37), [-1, 30], [BEFORE_START, 2], [0, 1], [-1, -4]),
    single("Slice", feed(5, 37), [4], [2]),
    single("Slice", feed(5, 37), constant([-99], "int32"), constant([-1], "int32")),
    single("Slice", feed("n", "m"), [1], [-1], [1], [2]),
    single("Slice", feed("n", "m"), [0], [10], [1]),
    single("Slice", feed("n", "m"), [-1], [BEFORE_START], [1], [-1]),
    single("Gather", weights(50, 37), feed("n", "m", dtype="int64", low=-50, high=50)),
    single("Gather", feed(3, 37), feed(2, 19, dtype="int32", low=-37, high=37), axis=-1),
    single("Gather", feed(3, 5, 7), 2, axis=1, opset=7),
    single("Gather", feed("n", "m", 5), [-1, 0, 0], axis=1),
    single("GatherND", feed(5, 7, "m"), feed("n", 3, 2, dtype="int64", low=-5, high=5), opset=11),
    single("GatherND", feed(3, 9, 4), feed(3, 19, 1, dtype="int64", low=-9, high=9), batch_dims=1),
    for_each_type(
        "Gather", ALL_TYPES, lambda t: [feed(9, dtype=t, high=99), feed(37, dtype="int64")]
    ),
]

PADS = [
    *(
        single("Pad", feed(*shape), [0, 1, 2, 0, 3, 4], mode=mode)
        for mode in ["constant", "reflect", "edge", "wrap"]
        for shape in [(2, 5, 19), ("n", "k", "m")]
    ),
    single("Pad", feed(3, 5), pads=[1, 0, 0, 2], value=1.5, opset=7),
    single("Pad", feed(5, 19), [-1, 2, 1, -3], 1.5, opset=11),
    single("Pad", feed(2, 3, 5), [1, 2], given(7), [-1]),
    single("Pad", feed(3, 5, dtype="int64"), [0, 1, 1, 0], -9),
]

REPEATS = [
    single("Expand", feed(3, 1), [2, 1, 37], opset=8),
    single("Expand", feed(2, 3, 5), [1]),
    single("Expand", feed("n", 1, dtype="bool"), [1, 19]),
    single("Tile", feed(3, 5), [2, 7]),
    single("Tile", feed("n", "k", dtype="int64"), [1, 3]),
]


@pytest.mark.parametrize("graph", RESHAPES + PERMUTATIONS + JOINS + SELECTIONS + PADS + REPEATS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []
