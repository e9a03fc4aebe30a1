"""Reductions, scans, sorts and norms."""

from dataclasses import replace

import numpy as np

from harness.tensors import Tensor
from hunting.draft import Draft, Recipes
from hunting.oracle import (
    COMPOSED,
    CURVED,
    FILLED,
    ORDERED,
    ROUNDED,
    SUMMED,
    Function,
    Rule,
    require,
)
from hunting.values import FLOATS, INT32, INT64, NUMBERS, Value, least, widened

RANKED = range(1, 7)
# ONNX Runtime's variance may be E[x²] - E[x]², whose error the shadows do not show.
MAX_MEAN_OVER_DEVIATION = 4
NORMED = replace(COMPOSED, floor=1e-6)
REDUCTIONS = [
    *[("ReduceSum", SUMMED)] * 3,
    *[("ReduceMean", replace(SUMMED, takes_empty=False))] * 2,
    *[("ReduceMax", replace(ORDERED, takes_empty=False))] * 2,
    ("ReduceMin", replace(ORDERED, takes_empty=False)),
    ("ReduceL1", SUMMED),
    ("ReduceL2", COMPOSED),
    ("ReduceSumSquare", SUMMED),
    ("ReduceLogSumExp", NORMED),
    ("ReduceProd", COMPOSED),
]


def reduce(
    d: Draft,
    op_type: str,
    x: Value,
    axes: list[int],
    rule: Rule,
    keeps: int = 1,
    function: Function | None = None,
) -> Value:
    if d.opset >= 18 or op_type == "ReduceSum":
        return d.op(op_type, x, axes, keepdims=keeps, rule=rule, function=function)
    return d.op(op_type, x, axes=axes, keepdims=keeps, rule=rule, function=function)


def reduction(d: Draft) -> None:
    op_type, rule = d.choice(REDUCTIONS)
    takes_integers = op_type in ("ReduceSum", "ReduceMax", "ReduceMin")
    x = d.pick(NUMBERS if takes_integers else FLOATS, RANKED)
    axes, keeps = d.axes(x)[: d.randint(1, 3)], d.flag()
    if op_type in ("ReduceMax", "ReduceMin") and not x.is_finite():
        extreme = np.max if op_type == "ReduceMax" else np.min

        def keeping_nan(array: Tensor) -> list[Tensor]:
            return [np.asarray(extreme(array, tuple(axes), keepdims=bool(keeps)))]

        reduce(d, op_type, x, axes, FILLED, keeps, keeping_nan)
        return
    if op_type == "ReduceProd":
        # A long product may overflow or vanish on the way.
        require(all(np.prod([run.shape[axis] for axis in axes]) <= 9 for run in x.runs))
        require(x.magnitude() < 100)
    # ONNX Runtime's sums of integers saturate.
    require(x.dtype in FLOATS or op_type != "ReduceSum" or x.magnitude() * x.count < 2**31)
    reduce(d, op_type, x, axes, rule, keeps)


def require_clear_order(x: Value, axis: int, places: int, largest: int) -> None:
    """The first `places` along `axis` must not hang on rounding."""
    require(not x.is_ever_empty)
    for run in [] if x.is_exact else x.runs:
        lines = np.sort(np.moveaxis(widened(run), axis, -1) * (-1 if largest else 1))
        require((np.diff(lines[..., : places + 1]) > 2 * x.uncertainty()).all())


def position_of_extreme(d: Draft) -> None:
    x = d.pick(NUMBERS, RANKED)
    axis, largest = d.axis(x), d.flag()
    require_clear_order(x, axis, 1, largest)
    if largest and x.dtype in FLOATS and d.chance(0.2):
        d.op("Hardmax", x, axis=axis, rule=replace(ORDERED, jumps=True))
        return
    op_type = "ArgMax" if largest else "ArgMin"
    d.op(op_type, x, axis=axis, keepdims=d.flag(), select_last_index=d.flag(), rule=ORDERED)


def top(d: Draft) -> None:
    x = d.pick(NUMBERS, RANKED)
    axis, largest = d.axis(x), d.flag()
    count = d.fixed_size(least(x.shape[axis]))
    require_clear_order(x, axis, count, largest)
    d.node("TopK", x, [count], count=2, axis=axis, largest=largest, rule=ORDERED)


def running_sum(d: Draft) -> None:
    x = d.pick([*FLOATS, INT32, INT64], RANKED)
    d.op("CumSum", x, d.axis(x), exclusive=d.flag(), reverse=d.flag(), rule=SUMMED)


def softmax(d: Draft) -> None:
    x = d.pick(FLOATS, RANKED)
    op_type, floor = d.choice([("Softmax", 1e-36), ("Softmax", 1e-36), ("LogSoftmax", 1e-6)])
    d.op(op_type, x, axis=d.choice([-1, d.axis(x)]), rule=replace(CURVED, floor=floor))


def require_spread(x: Value, groups: list[int]) -> None:
    """`groups` has the number of separately normalized parts in each run."""
    require(not x.is_ever_empty)
    for run, count in zip(x.runs, groups, strict=True):
        rows = run.astype(np.float64).reshape(count, -1)
        require(not (np.abs(rows.mean(1)) > MAX_MEAN_OVER_DEVIATION * rows.std(1)).any())


def layer_norm(d: Draft) -> None:
    require(d.opset >= 17)
    x = d.pick(FLOATS, RANKED)
    axis = d.choice([-1, -1, d.axis(x)])
    scale, bias = (d.weights(x.shape[axis:], x.dtype) for _ in range(2))
    if d.opset >= 23 and d.chance(0.3):
        d.op("RMSNormalization", x, scale, axis=axis, rule=COMPOSED)
        return
    require_spread(x, [int(np.prod(run.shape[:axis])) for run in x.runs])
    d.op("LayerNormalization", x, scale, bias if d.flag() else None, axis=axis, rule=NORMED)


def spelled_norm(d: Draft) -> None:
    """As exporters write it, so that several reductions share a kernel."""
    x = d.pick(FLOATS, RANKED)
    axes = d.choice([[-1], d.axes(x)])
    centered = d.op("Sub", x, reduce(d, "ReduceMean", x, axes, COMPOSED), rule=ROUNDED)
    variance = reduce(
        d, "ReduceMean", d.op("Mul", centered, centered, rule=ROUNDED), axes, COMPOSED
    )
    padded = d.op("Add", variance, np.array(1e-3, x.dtype), rule=ROUNDED)
    d.op("Div", centered, d.op("Sqrt", padded, rule=ROUNDED), rule=ROUNDED)


def batch_normalize(d: Draft, x: Value) -> Value:
    scale, bias, mean = (d.weights(x.shape[1:2], x.dtype) for _ in range(3))
    variance = d.ranging(x.shape[1:2], x.dtype, 0.3, 2)
    return d.op("BatchNormalization", x, scale, bias, mean, variance, rule=SUMMED)


def channel_norm(d: Draft) -> None:
    x = d.pick(FLOATS, [3, 4, 5], lambda x: isinstance(x.shape[1], int) and not x.is_ever_empty)
    channels, form = least(x.shape[1]), d.randrange(5)
    scale, bias = (d.weights([channels], x.dtype) for _ in range(2))
    if form == 0:
        require_spread(x, [len(run) * channels for run in x.runs])
        d.op("InstanceNormalization", x, scale, bias, rule=NORMED)
    elif form == 1 and d.opset >= 21:
        groups = d.choice([n for n in range(1, channels + 1) if channels % n == 0])
        require_spread(x, [len(run) * groups for run in x.runs])
        d.op("GroupNormalization", x, scale, bias, num_groups=groups, rule=NORMED)
    elif form == 2:
        require(x.magnitude() < 30)
        d.op("LRN", x, size=d.choice([1, 3, 5]), alpha=0.01, rule=COMPOSED)
    elif form == 3:
        require((x.elements() != 0).all())
        d.op("LpNormalization", x, axis=d.axis(x), p=d.randint(1, 2), rule=COMPOSED)
    else:
        batch_normalize(d, x)


RECIPES: Recipes = {
    reduction: 7,
    position_of_extreme: 1.2,
    top: 0.7,
    running_sum: 0.8,
    softmax: 2,
    layer_norm: 1.5,
    spelled_norm: 0.6,
    channel_norm: 2,
}
