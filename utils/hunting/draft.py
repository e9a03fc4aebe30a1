"""A graph as it grows: its values, and the random choices from which recipes build nodes."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from harness.tensors import Tensor
from hunting.oracle import EXACT, Function, Oracle, Rule, Step, require
from hunting.values import (
    ALL_TYPES,
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    Size,
    Type,
    Value,
    most,
    sample,
    size_in,
)

# An array is a literal, and so are integers, as int64.
Operand: TypeAlias = Value | Tensor | int | list[int] | None

ANY_RANK = range(6)


class Scale(NamedTuple):
    sizes: tuple[int, ...]
    max_count: int
    max_nodes: int


SMALL_SIZES = (1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 13, 15, 16, 17, 24, 31, 32, 33, 37, 64, 67)
# With their shares. Tiles, threads, cache blocks and the fast methods need some size.
SCALES = {
    Scale(SMALL_SIZES, 6_000, 40): 84,
    Scale((1, 2, 14, 16, 17, 28, 31, 32, 48, 64, 65, 96, 127, 128, 257), 60_000, 40): 14,
    Scale((1, 3, 32, 56, 67, 128, 256, 509, 1024, 2053, 16_411, 270_001), 900_000, 8): 4,
}


class Draft(random.Random):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.numbers = np.random.default_rng(seed)
        self.opset = self.choice([13, 18, 21, 23, 23])
        self.run_count = 2 if self.chance(0.5) else 1
        self.float_type: Type = self.choice([FLOAT32] * 14 + [FLOAT64, FLOAT16, FLOAT16, BFLOAT16])
        self.scale = self.choices(list(SCALES), list(SCALES.values()))[0]
        self.has_extremes, self.has_empties = self.chance(0.3), self.chance(0.15)
        self.max_count = self.scale.max_count
        self.steps: list[Step] = []
        self.pool: list[Value] = []
        self._oracle = Oracle(self.opset, self.numbers, self.max_count)
        self._name_count = 0

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def flag(self) -> int:
        return self.randint(0, 1)

    def axis(self, x: Value) -> int:
        return self.randrange(-x.rank, x.rank)

    def axes(self, x: Value) -> list[int]:
        chosen = self.sample(range(x.rank), self.randint(1, x.rank))
        return [axis - x.rank * self.flag() for axis in chosen]

    def fixed_size(self, limit: float = math.inf) -> int:
        return self.choice([size for size in self.scale.sizes if size <= max(limit, 1)])

    def size(self, limit: float = math.inf) -> Size:
        def draw() -> int:
            return 0 if self.has_empties and self.chance(0.15) else self.fixed_size(limit)

        sizes = tuple(draw() for _ in range(self.run_count if self.chance(0.4) else 1))
        return sizes if len(set(sizes)) > 1 else sizes[0]

    def shape(self, rank: int) -> list[Size]:
        shape: list[Size] = []
        for _ in range(rank):
            room = self.max_count / 3 / max(1, math.prod(map(most, shape)))
            shape.append(self.size(room ** (1 if len(shape) + 1 == rank else 0.6)))
        self.shuffle(shape)
        return shape

    def name(self, prefix: str) -> str:
        self._name_count += 1
        return f"{prefix}{self._name_count}"

    def leaf(
        self, shape: Sequence[Size], fill: Callable[[list[int]], Tensor], constancy: float = 0
    ) -> Value:
        """An input or, with the probability `constancy` if its shape is fixed, a weight."""
        require(math.prod(map(most, shape)) <= 2 * self.max_count)
        shapes = [[size_in(size, run) for size in shape] for run in range(self.run_count)]
        if shapes[0] == shapes[-1] and self.chance(constancy):
            weight = np.asarray(fill(shapes[0]))
            return Value(self.name("w"), [weight] * self.run_count, role="weight")
        return Value(self.name("x"), [np.asarray(fill(each)) for each in shapes], role="input")

    def data(self, shape: Sequence[Size], dtype: Type, constancy: float = 0) -> Value:
        is_extreme = self.has_extremes and self.chance(0.6)
        style = "extreme" if is_extreme else self.choice(["smooth", "smooth", "grid"])
        return self.leaf(shape, lambda sizes: sample(self.numbers, sizes, dtype, style), constancy)

    def ranging(
        self, shape: Sequence[Size], dtype: Type, low: float, high: float, constancy: float = 0.85
    ) -> Value:
        def fill(sizes: list[int]) -> Tensor:
            values = self.numbers.uniform(low, high, sizes).astype(FLOAT32)
            return np.asarray(values if dtype in FLOATS else np.floor(values)).astype(dtype)

        return self.leaf(shape, fill, constancy)

    def weights(self, shape: Sequence[Size], dtype: Type, depth: int = 1) -> Value:
        """A sum over `depth` of them keeps the size of its input."""
        reach = 1.7 / math.sqrt(max(depth, 1))
        return self.ranging(shape, dtype, -reach, reach)

    def pick(
        self,
        types: Sequence[Type] = ALL_TYPES,
        ranks: Sequence[int] = ANY_RANK,
        suits: Callable[[Value], object] = lambda _: True,
    ) -> Value:
        """Mostly the latest value that fits, so that chains form. Failing that, a new input."""
        fitting = [x for x in self.pool if x.dtype in types and x.rank in ranks and suits(x)]
        if fitting and self.chance(0.95):
            return fitting[-1] if self.chance(0.65) else self.choice(fitting)
        is_usual = self.float_type in types and self.chance(0.7 + 0.3 * (types == FLOATS))
        rank = self.choice([*ranks, *[rank for rank in ranks if 2 <= rank <= 4] * 2])
        x = self.data(self.shape(rank), self.float_type if is_usual else self.choice(types))
        require(suits(x))
        self.pool.append(x)
        return x

    def broadcastable(self, x: Value) -> list[Size]:
        """A shape that broadcasts to that of `x`."""
        if self.chance(0.3):
            return x.shape
        shape = [size if self.chance(0.5) else 1 for size in x.shape]
        return shape[self.randint(0, x.rank) * self.flag() :]

    def partner(self, x: Value, dtype: Type | None = None) -> Value:
        """A value that broadcasts with `x`. One from the graph closes a branch."""
        dtype = x.dtype if dtype is None else dtype
        fitting = [y for y in self.pool if y.dtype == dtype and self._combine(x, y)]
        fitting = [y for y in fitting if y is not x or self.chance(0.1)]
        if fitting and self.chance(0.6):
            return self.choice(fitting)
        return self.data(self.broadcastable(x), dtype, constancy=0.6)

    def node(
        self,
        op_type: str,
        *operands: Operand,
        count: int,
        rule: Rule = EXACT,
        function: Function | None = None,
        captures: Sequence[Value] = (),
        **attributes: Any,
    ) -> list[Value]:
        """Appends a node with `count` results, or raises `UnsuitableError`."""
        step = Step(op_type, [self.value_of(x) for x in operands], attributes, list(captures))
        names = [self.name(op_type.lower() + "_") for _ in range(count)]
        step.results = self._oracle.evaluate(step, names, rule, function)
        return self.append(step)

    def op(self, op_type: str, *operands: Operand, **settings: Any) -> Value:
        return self.node(op_type, *operands, count=1, **settings)[0]

    def append(self, step: Step) -> list[Value]:
        self.steps.append(step)
        self.pool += [y for y in step.results if y.dtype in ALL_TYPES]
        return step.results

    @contextmanager
    def subgraph(self) -> Iterator[list[Step]]:
        """Collects the nodes that are added meanwhile, and keeps them out of the graph."""
        outer = self.steps, self.pool
        self.steps, self.pool = [], list(self.pool)
        try:
            yield self.steps
        finally:
            self.steps, self.pool = outer

    def value_of(self, operand: Operand) -> Value | None:
        if operand is None or isinstance(operand, Value):
            return operand
        array = operand if isinstance(operand, np.ndarray) else np.array(operand, np.int64)
        return Value(self.name("c"), [array] * self.run_count, role="literal")

    def _combine(self, x: Value, y: Value) -> bool:
        return all(
            a == b or 1 in (a, b)
            for first, second in zip(x.runs, y.runs, strict=True)
            for a, b in zip(first.shape[::-1], second.shape[::-1], strict=False)
        )


# Each with its share among them.
Recipes: TypeAlias = dict[Callable[[Draft], None], float]
