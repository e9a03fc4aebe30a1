"""The data types, shapes and values that variants are made of."""

import itertools

import numpy as np

from graph_tables import SIGNED, UNSIGNED
from harness.graph import Source, feed

# Few operators compute in float64, but those that only move data take it.
FLOATS = ["float32", "float16"]
INTEGERS = SIGNED + UNSIGNED
NARROW_INTEGERS = [dtype for dtype in INTEGERS if "64" not in dtype]
INDEX_TYPES = ["uint32", "int32", "int64", "uint64"]
BYTES = ["uint8", "int8"]
ARITHMETIC_TYPES = FLOATS + INDEX_TYPES
ORDERED_TYPES = FLOATS + INTEGERS
ALL_TYPES = ["float64", *ORDERED_TYPES]

# One for each rank, with rows that leave a tail at any vector width.
SHAPES = [
    (3, 33),
    (2, 3, 7, 17),
    (67,),
    (2, 1, 3, 1, 2, 2, 1, 7),
    (3, 2, 17),
    (2, 3, 1, 2, 7),
    (2, 1, 2, 3, 1, 7),
    (1, 2, 2, 1, 3, 2, 5),
]


def spread(*choices):
    """Uses every item of every list at least once. All combinations would take too long."""
    rounds = max(map(len, choices))
    return itertools.islice(zip(*map(itertools.cycle, choices), strict=False), rounds)


def with_shapes(dtypes):
    return zip(dtypes, itertools.cycle(SHAPES))


def with_axes(dtypes):
    """Gives (dtype, shape, axis), with every rank, and axes of every position that exceed 1."""
    for turn, (dtype, shape) in enumerate(spread(dtypes, SHAPES)):
        axes = [axis for axis, size in enumerate(shape) if size > 1]
        yield dtype, shape, axes[-1 - turn % len(axes)]


def resized(shape, axis, size):
    return (*shape[:axis], size, *shape[axis + 1 :])


def is_float(dtype):
    return np.dtype(dtype).kind == "f"


class _WholeRange(Source):
    def sample(self, rng, sizes):
        limits = np.iinfo(self.dtype)
        return rng.integers(limits.min, limits.max, self.shape, self.dtype, endpoint=True)


class _Eighths(Source):
    def sample(self, rng, sizes):
        return (rng.integers(8 * self.low, 8 * self.high, self.shape) / 8).astype(self.dtype)


def anything(shape, dtype):
    """Moderate floats, or integers that use every bit, which a detour through floats would lose."""
    if is_float(dtype):
        return feed(*shape, dtype=dtype)
    return _WholeRange(tuple(shape), np.dtype(dtype))


def coarse(shape, dtype, low=-3, high=3):
    """Few distinct values, so that there are ties, and arithmetic on them is exact."""
    if is_float(dtype):
        return _Eighths(tuple(shape), np.dtype(dtype), low, high)
    return feed(*shape, dtype=dtype, low=low, high=high)


def clear_of_integers(values, exact_is_fine=True):
    """Guards a rounding against variants whose result would depend on a float's last bits."""
    distance = np.abs(values - np.rint(values))
    assert np.all((distance > 1e-4) | (exact_is_fine & (distance == 0))), "choose other values"
    return values
