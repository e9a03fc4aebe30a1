"""Finds a node's results with ONNX Runtime, and refuses a node whose results are open to doubt.

The accuracy contract can only judge results that rounding cannot move. So each inexact value has
shadows, which are computed with about ten times the rounding error at every node. A node stays out
of the graph if its shadows stray, or if an operand is within its error of a jump.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as ort_errors

from harness.accuracy import MAX_RELATIVE_ERROR, relative_error
from harness.graph import Graph, Source
from harness.reference import Reference
from harness.tensors import Tensor
from hunting.values import (
    BFLOAT16,
    FLOAT16,
    FLOAT32,
    FLOATS,
    HALVES,
    SHADOW_COUNT,
    Type,
    Value,
    widened,
)

NOISE = 2e-6
HALF_NOISE = {FLOAT16: 2.0**-11, BFLOAT16: 2.0**-8}
HALF_LIMITS = {FLOAT16: 2e-3, BFLOAT16: 1.6e-2}
# Some kernels flush subnormals, and the order of a sum decides whether it overflows.
SMALLEST, LARGEST, LARGEST_TERM = 1e-33, 1e36, 1e9
CONTRIB = onnx.helper.make_opsetid("com.microsoft", 1)
REFUSALS = (
    ort_errors.Fail,
    ort_errors.InvalidArgument,
    ort_errors.InvalidGraph,
    ort_errors.NotImplemented,
    ort_errors.RuntimeException,
    onnx.shape_inference.InferenceError,
)


class UnsuitableError(Exception):
    """The graph must go on in another way."""


def require(condition: object) -> None:
    if not condition:
        raise UnsuitableError


@dataclass(frozen=True)
class Rule:
    """How far the correct implementations of an operator may differ."""

    rounds: bool = False
    # It is constant but for jumps, as a comparison is.
    jumps: bool = False
    # Its error near 0 is absolute, and about this large.
    floor: float = 0
    # Otherwise ONNX does not say what NaN and Inf give, or ONNX Runtime strays from it.
    takes_nan: bool = True
    takes_inf: bool = True
    takes_large: bool = True
    takes_empty: bool = True


EXACT = Rule()
FILLED = Rule(takes_empty=False)
ORDERED = Rule(takes_nan=False)
JUMPS = Rule(jumps=True)
ROUNDED = Rule(rounds=True)
SUMMED = Rule(rounds=True, takes_large=False)
COMPOSED = Rule(rounds=True, takes_inf=False, takes_large=False, takes_empty=False)
# Whether a NaN with a weight of 0 counts is open.
SAMPLED = Rule(rounds=True, takes_nan=False, takes_large=False, takes_empty=False)
CURVED = Rule(rounds=True, floor=1e-6, takes_inf=False, takes_large=False)


@dataclass
class Step:
    op_type: str
    operands: list[Value | None]
    attributes: dict[str, Any]
    # What its subgraphs read from outside.
    captures: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)

    @property
    def reads(self) -> list[Value]:
        return list(dict.fromkeys([x for x in self.operands if x] + self.captures))

    @property
    def operand_names(self) -> list[str]:
        return [x.name if x else "" for x in self.operands]


def limit_of(dtype: Type) -> float:
    return HALF_LIMITS.get(dtype, MAX_RELATIVE_ERROR)


Function = Callable[..., list[Tensor]]


class Oracle:
    def __init__(self, opset: int, rng: np.random.Generator, max_count: int) -> None:
        self._opset, self._rng, self._max_count = opset, rng, max_count

    def evaluate(
        self, step: Step, names: list[str], rule: Rule, function: Function | None = None
    ) -> list[Value]:
        """`function` stands in for ONNX Runtime. It takes the operands that are no literals."""
        fed = [x for x in step.reads if x.role != "literal"]
        floats = [x for x in fed if x.dtype in FLOATS]
        require(fed)
        require(rule.takes_nan or all(x.is_finite() for x in floats))
        require(rule.takes_inf or not any(np.isinf(x.elements()).any() for x in floats))
        require(rule.takes_large or all(x.magnitude() < LARGEST_TERM for x in fed))
        require(rule.takes_empty or not any(x.is_ever_empty for x in fed))
        try:
            return self._follow(fed, names, rule, function or self._function_of(step, fed, names))
        except REFUSALS as refusal:
            raise UnsuitableError from refusal

    def _model_of(self, step: Step, names: list[str], widens: bool) -> onnx.ModelProto:
        graph = Graph(self._opset)
        for x in step.reads:
            array = widened(x.runs[0]) if widens else x.runs[0]
            is_literal = x.role == "literal"
            shape = tuple(f"{x.name}_{axis}" for axis in range(x.rank))
            graph.add(Source(shape, array.dtype, values=array, is_constant=is_literal), x.name)
        graph.node(step.op_type, *step.operand_names, results=names, **step.attributes)
        return graph.returning(*names).model(CONTRIB)

    def _function_of(self, step: Step, fed: list[Value], names: list[str]) -> Function:
        """A node of 16-bit floats computes in float32, and rounds once."""
        half = next((x.dtype for x in step.reads if x.dtype in HALVES), None)
        if half is not None:
            declared = self._model_of(step, names, widens=False)
            onnx.shape_inference.infer_shapes(declared, check_type=True, strict_mode=True)
        model = self._model_of(step, names, widens=True)
        reference = Reference(model.SerializeToString(), is_silent=True)

        def run(*arrays: Tensor) -> list[Tensor]:
            inputs = {x.name: np.asarray(widened(a)) for x, a in zip(fed, arrays, strict=True)}
            results = reference.run(inputs).values()
            return [y if half is None or y.dtype != FLOAT32 else y.astype(half) for y in results]

        return run

    def _follow(
        self, fed: list[Value], names: list[str], rule: Rule, function: Function
    ) -> list[Value]:
        results = [Value(name, []) for name in names]
        for run in range(len(fed[0].runs)):
            arrays = function(*(x.runs[run] for x in fed))
            require(all(y.size <= self._max_count and y.ndim <= 6 for y in arrays))
            for result, array in zip(results, arrays, strict=True):
                result.runs.append(array)
            if rule.jumps:
                self._check_margins(fed, run, rule, function, arrays)
            elif rule.rounds or not all(x.is_exact for x in fed):
                shadows = [
                    function(*(self._shadow_of(x, run, which, rule) for x in fed))
                    for which in range(SHADOW_COUNT)
                ]
                for result, each in zip(results, zip(*shadows, strict=True), strict=True):
                    self._adopt(result, list(each), rule)
        return results

    def _check_margins(
        self, fed: list[Value], run: int, rule: Rule, function: Function, arrays: list[Tensor]
    ) -> None:
        def moved(x: Value, sign: int) -> Tensor:
            if x.dtype not in FLOATS or (x.is_exact and not rule.rounds):
                return x.runs[run]
            wide = widened(x.runs[run])
            margin = max(x.uncertainty(), HALF_NOISE.get(x.dtype, NOISE) * x.magnitude())
            return np.asarray(wide + sign * margin, wide.dtype)

        for sign in (1, -1):
            others = function(*(moved(x, sign * (-1) ** i) for i, x in enumerate(fed)))
            for other, array in zip(others, arrays, strict=True):
                require(relative_error(widened(other), widened(array)) == 0)

    def _shadow_of(self, x: Value, run: int, which: int, rule: Rule) -> Tensor:
        shadow = x.shadows_in(run)[which]
        return self._blurred(shadow, NOISE) if rule.rounds and x.dtype in FLOATS else shadow

    def _adopt(self, result: Value, shadows: list[Tensor], rule: Rule) -> None:
        array = widened(result.runs[-1])
        if result.dtype not in FLOATS:
            require(all(np.array_equal(shadow, array) for shadow in shadows))
            return
        shadows = [widened(shadow) for shadow in shadows]
        if rule.rounds:
            sizes = np.abs(array[np.isfinite(array) & (array != 0)])
            require(sizes.size == 0 or (sizes.min() > SMALLEST and sizes.max() < LARGEST))
            # The spacing of float16's subnormals is absolute.
            floor = max(rule.floor, 6e-8 if result.dtype == FLOAT16 else 0)
            noise = HALF_NOISE.get(result.dtype, NOISE)
            shadows = [self._blurred(shadow, noise, floor) for shadow in shadows]
        limit = limit_of(result.dtype) * (0.6 if result.dtype in HALVES else 0.25)
        require(all(relative_error(shadow, array) <= limit for shadow in shadows))
        result.shadows.append(shadows)

    def _blurred(self, array: Tensor, noise: float, floor: float = 0) -> Tensor:
        draws = self._rng.random(array.shape, np.float32) - np.float32(0.5)
        # From a half to all of the noise, so that a lone element is never left where it was.
        shares = draws + np.copysign(np.float32(0.5), draws)
        return np.asarray(array * (1 + shares * noise) + shares * floor, array.dtype)
