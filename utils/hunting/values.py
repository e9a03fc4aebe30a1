"""The tensors of a random graph, each with its elements in every run."""

import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import ml_dtypes
import numpy as np

from harness.tensors import Tensor

Type: TypeAlias = np.dtype[Any]
# An open size is the tuple of its values in the runs.
Size: TypeAlias = int | tuple[int, ...]

FLOAT16, BFLOAT16 = np.dtype("float16"), np.dtype(ml_dtypes.bfloat16)
FLOAT32, FLOAT64 = np.dtype("float32"), np.dtype("float64")
INT8, UINT8, INT32, INT64 = map(np.dtype, ["int8", "uint8", "int32", "int64"])
BOOL = np.dtype("bool")
HALVES: list[Type] = [FLOAT16, BFLOAT16]
FLOATS: list[Type] = [FLOAT32, FLOAT64, *HALVES]
SIGNED: list[Type] = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED: list[Type] = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
ALL_TYPES: list[Type] = [*NUMBERS, BOOL]
SHADOW_COUNT = 2


def widened(array: Tensor) -> Tensor:
    return array.astype(FLOAT32) if array.dtype in HALVES else array


def size_in(size: Size, run: int) -> int:
    return size if isinstance(size, int) else size[run]


def least(size: Size) -> int:
    return size if isinstance(size, int) else min(size)


def most(size: Size) -> int:
    return size if isinstance(size, int) else max(size)


@dataclass(eq=False)
class Value:
    name: str
    runs: list[Tensor]
    # For each run, what the elements might be if everything before them had rounded badly. Empty
    # where all correct implementations give the same bits.
    shadows: list[list[Tensor]] = field(default_factory=list)
    # An "input", a "weight", a "result", or a "literal": a constant that is taken to be exact.
    role: str = "result"

    @property
    def dtype(self) -> Type:
        return self.runs[0].dtype

    @property
    def rank(self) -> int:
        return self.runs[0].ndim

    @property
    def shape(self) -> list[Size]:
        axes = zip(*(run.shape for run in self.runs), strict=True)
        return [sizes[0] if len(set(sizes)) == 1 else sizes for sizes in axes]

    @property
    def count(self) -> int:
        return max(run.size for run in self.runs)

    @property
    def is_exact(self) -> bool:
        return not self.shadows

    @property
    def is_ever_empty(self) -> bool:
        return any(run.size == 0 for run in self.runs)

    def elements(self) -> Tensor:
        """Those of all runs, as float64."""
        return np.concatenate([run.ravel() for run in self.runs]).astype(FLOAT64)

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.elements()).all())

    def magnitude(self) -> float:
        """The largest one that is finite."""
        return _largest(self.elements())

    def shadows_in(self, run: int) -> list[Tensor]:
        return self.shadows[run] if self.shadows else [widened(self.runs[run])] * SHADOW_COUNT

    def uncertainty(self) -> float:
        """A bound on the error of any element."""
        pairs = zip(self.runs, self.shadows, strict=False)
        gaps = [_largest(each - widened(run)) for run, shadows in pairs for each in shadows]
        return 2 * max(gaps, default=0.0)


def _largest(array: Tensor) -> float:
    return float(np.max(np.abs(array), initial=0, where=np.isfinite(array)))


def sample(rng: np.random.Generator, shape: list[int], dtype: Type, style: str) -> Tensor:
    """Elements that are "smooth", on a "grid" where they often tie, or in part "extreme"."""
    if dtype == BOOL:
        return np.asarray(rng.random(shape) < 0.5)
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        reach = 4 if style == "grid" else 100
        array = np.asarray(rng.integers(max(limits.min, -reach), reach, shape, dtype))
        extremes = np.array([limits.min, limits.min + 1, limits.max // 2 + 1, limits.max], dtype)
    else:
        normal = rng.standard_normal(shape, np.float32)
        array = np.asarray(np.round(normal * 4) / 4 if style == "grid" else normal).astype(dtype)
        large = 6e4 if dtype == FLOAT16 else rng.choice([90, 1e4, 1e20])
        extremes = np.array(
            [math.nan, math.nan, math.inf, -math.inf, large, -large, 1 / large, 0, -0.0]
        )
    if style == "extreme" and array.size > 0:
        kinds = rng.choice(extremes, 3)
        places = rng.integers(array.size, size=1 + array.size // 50)
        array.flat[places] = rng.choice(kinds, len(places))
    return array
