"""Operators that move elements, by their position or by indices."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from onnx import numpy_helper

from harness.tensors import Tensor
from hunting.draft import Draft, Recipes
from hunting.oracle import COMPOSED, EXACT, FILLED, ORDERED, SAMPLED, SUMMED, require
from hunting.values import BOOL, FLOAT32, FLOATS, INT32, INT64, NUMBERS, Size, Value, least, most

RANKED = range(1, 6)
FAR = 2**63 - 1


def transpose(d: Draft) -> None:
    x = d.pick(ranks=range(2, 7))
    d.op("Transpose", x, perm=d.sample(range(x.rank), x.rank))


def factors(d: Draft, count: int, parts: int) -> list[int]:
    sizes = []
    for _ in range(parts - 1):
        sizes.append(d.choice([n for n in range(1, min(count, 300) + 1) if count % n == 0]))
        count //= sizes[-1]
    return d.sample([*sizes, count], parts)


def reshape(d: Draft) -> None:
    """Regroups a range of axes, or all of them."""
    x = d.pick(ranks=range(1, 7))
    first = d.randrange(x.rank) * d.flag()
    end = d.randint(first + 1, x.rank)
    tail = x.shape[end:]
    if any(not isinstance(size, int) or size == 0 for size in tail):
        end, tail = x.rank, []
    counts = [math.prod(run.shape[first:end]) for run in x.runs]
    middle = factors(d, math.gcd(*counts) or 1, d.randint(1, 3))
    if len(set(counts)) > 1 or counts[0] == 0 or d.chance(0.3):
        middle[d.randrange(len(middle))] = -1
    d.op("Reshape", x, [0] * first + middle + [most(size) for size in tail])


def shape_arithmetic(d: Draft) -> None:
    x = d.pick(ranks=RANKED)
    sizes = d.op("Shape", x)
    shuffled = d.op("Gather", sizes, d.sample(range(x.rank), x.rank))
    form = d.randrange(4)
    if form == 0 and not x.is_ever_empty:
        d.op("Reshape", x, shuffled)
    elif form == 1:
        d.op("Expand", d.data([1] * d.flag(), x.dtype, 0.5), shuffled)
    elif form == 2:
        value = numpy_helper.from_array(np.array([3], d.choice([FLOAT32, INT32, BOOL])))
        d.op("ConstantOfShape", shuffled, value=value)
    else:
        length = d.op("Gather", sizes, d.axis(x))
        d.op("Range", d.randint(-2, 3), length, d.randint(1, 3))


def unit_axes(d: Draft) -> None:
    x = d.pick()
    units = [axis for axis, size in enumerate(x.shape) if size == 1]
    if units and d.flag():
        d.op("Squeeze", x, d.sample(units, d.randint(1, len(units))))
    elif d.chance(0.6):
        d.op("Unsqueeze", x, [d.randint(-x.rank - 1, x.rank)])
    else:
        d.op("Flatten", x, axis=d.randint(-x.rank, x.rank))


def identity(d: Draft) -> None:
    d.op(d.choice(["Identity", "Identity", "Dropout", "Size"]), d.pick())


def slicing(d: Draft) -> None:
    x = d.pick(ranks=RANKED)
    axes = d.axes(x)[:2]
    starts, ends, steps = [], [], []
    for axis in axes:
        reach = most(x.shape[axis])
        start, end = sorted([d.randint(0, reach), d.randint(0, reach)])
        start, end = d.choice([start, start, 0, start - reach - 1]), d.choice([end + 1, FAR, -1])
        step = d.choice([1, 1, 1, 1, 2, 3, -1, -2])
        if step < 0:
            start, end = d.choice([-1, min(end, reach)]), d.choice([-FAR, start - 1])
        starts.append(start)
        ends.append(end)
        steps.append(step)
    if d.chance(0.1):
        d.op("Slice", x, d.leaf([len(axes)], lambda _: np.array(starts)), ends, axes, steps)
    else:
        d.op("Slice", x, starts, ends, axes, steps)


def concat(d: Draft) -> None:
    x = d.pick(ranks=RANKED)
    axis = d.choice([min(1, x.rank - 1), d.randrange(x.rank)])

    def around(y: Value) -> list[Size]:
        return y.shape[:axis] + y.shape[axis + 1 :]

    fitting = [y for y in d.pool if (y.dtype, y.rank, around(y)) == (x.dtype, x.rank, around(x))]
    pieces = [x]
    for _ in range(d.randint(1, 3)):
        shape = [*x.shape[:axis], d.size(17), *x.shape[axis + 1 :]]
        pieces.append(d.choice(fitting) if d.chance(0.7) else d.data(shape, x.dtype, 0.4))
    d.op("Concat", *d.sample(pieces, len(pieces)), axis=axis - x.rank * d.flag())


def split(d: Draft) -> None:
    x = d.pick(ranks=RANKED)
    axis, count = d.axis(x), d.randint(2, 3)
    size = x.shape[axis]
    if isinstance(size, int) and d.chance(0.7):
        require(size >= count or d.has_empties)
        cuts = d.choices(range(size + 1), k=count - 1) if d.has_empties else None
        cuts = sorted(cuts or d.sample(range(1, max(size, count)), count - 1))
        d.node("Split", x, np.diff([0, *cuts, size]), count=count, axis=axis)
    else:
        attributes: dict[str, Any] = {"num_outputs": count} if d.opset >= 18 else {}
        d.node("Split", x, count=count, axis=axis, **attributes)


def pad(d: Draft) -> None:
    x = d.pick(ranks=RANKED, suits=lambda x: not x.is_ever_empty)
    mode = d.choice(["constant"] * 3 + ["edge", "reflect"] + ["wrap"] * (d.opset >= 19))
    first = d.choice([0, min(2, x.rank - 1), x.rank - 1])
    reaches = [min(3, least(size) - 1) if mode in ("reflect", "wrap") else 3 for size in x.shape]
    pads = [d.randint(0, reach) * (axis >= first) for axis, reach in [*enumerate(reaches)] * 2]
    if mode == "constant" and least(x.shape[-1]) > 1 and d.chance(0.2):
        pads[x.rank * d.randint(1, 2) - 1] = -1
    fill = d.data([], x.dtype, 0.7) if mode == "constant" and d.chance(0.4) else None
    d.op("Pad", x, pads, fill, mode=mode)


def repeat(d: Draft) -> None:
    x = d.pick(ranks=RANKED, suits=lambda x: x.count * 3 < d.max_count)
    if d.flag():
        d.op("Tile", x, [d.choice([1, 1, 2, 3]) for _ in x.shape])
    else:
        sizes = [d.fixed_size(9) if size == 1 else 1 for size in [1] * d.flag() + x.shape]
        d.op("Expand", x, sizes)


def blocks(d: Draft) -> None:
    x, size = d.pick(ranks=[4]), d.choice([2, 2, 3])
    if most(x.shape[1]) % size**2 == 0:
        d.op("DepthToSpace", x, blocksize=size, mode=d.choice(["DCR", "CRD"]))
    else:
        require(most(x.shape[2]) % size == 0 and most(x.shape[3]) % size == 0)
        d.op("SpaceToDepth", x, blocksize=size)


def triangle(d: Draft) -> None:
    x = d.pick(ranks=range(2, 6))
    d.op("Trilu", x, d.ranging([], INT64, -3, 4), upper=d.flag())


def indices(d: Draft, shape: list[Size], size: Size) -> Value:
    require(least(size) > 0)
    dtype = d.choice([INT32, INT64])
    return d.ranging(shape, dtype, -least(size) * d.flag(), least(size) - 0.01, 0.5)


def gather(d: Draft) -> None:
    x = d.pick(ranks=RANKED)
    axis = d.axis(x)
    if d.chance(0.6):
        shape = [d.size(9) for _ in range(d.randint(0, 2))]
        d.op("Gather", x, indices(d, shape, x.shape[axis]), axis=axis)
    else:
        shape = x.shape
        shape[axis] = d.size(17)
        d.op("GatherElements", x, indices(d, shape, x.shape[axis]), axis=axis)


def coordinates(d: Draft, leading: list[Size], sizes: list[Size], are_unique: bool) -> Value:
    bounds = [least(size) for size in sizes]
    require(all(bounds))

    def fill(shape: list[int]) -> Tensor:
        count = math.prod(shape[:-1])
        require(not are_unique or count <= math.prod(bounds))
        flat = d.numbers.choice(math.prod(bounds), count, replace=not are_unique)
        return np.stack(np.unravel_index(flat, bounds), -1).reshape(shape)

    return d.leaf([*leading, len(bounds)], fill, 0.5)


def gather_nd(d: Draft) -> None:
    x = d.pick(ranks=RANKED)
    batch = d.flag() * (x.rank > 1)
    sizes = x.shape[batch : d.randint(batch + 1, x.rank)]
    places = coordinates(d, [*x.shape[:batch], d.size(9)], sizes, are_unique=False)
    d.op("GatherND", x, places, batch_dims=batch)


def scatter(d: Draft) -> None:
    """Without a reduction, ONNX leaves the winner among equal indices open."""
    x = d.pick(NUMBERS, RANKED)
    reduction = d.choice(["none", "add", "mul", "max", "min"]) if d.opset >= 18 else "none"
    rule = {"none": EXACT, "add": SUMMED, "mul": COMPOSED}.get(reduction, ORDERED)
    attributes = {} if reduction == "none" else {"reduction": reduction}
    if d.flag():
        depth, count = d.randint(1, x.rank), d.size(9)
        places = coordinates(d, [count], x.shape[:depth], reduction == "none")
        updates = d.data([count, *x.shape[depth:]], x.dtype, 0.2)
        d.op("ScatterND", x, places, updates, rule=rule, **attributes)
        return
    axis, shape = d.axis(x), x.shape
    shape[axis] = 1 if reduction == "none" else d.size(9)
    places, updates = indices(d, shape, x.shape[axis]), d.data(shape, x.dtype, 0.2)
    d.op("ScatterElements", x, places, updates, axis=axis, rule=rule, **attributes)


def one_hot(d: Draft) -> None:
    depth = d.fixed_size(17)
    labels = d.pick([INT64], range(4), lambda x: x.magnitude() < 200)
    axis = d.randint(-labels.rank - 1, labels.rank)
    d.op("OneHot", labels, depth, np.array([-1, 2], FLOAT32), axis=axis)


def data_sized(d: Draft) -> None:
    x = d.pick(ranks=range(1, 4))
    form = d.randrange(3)
    if form == 0:
        axis = d.axis(x)
        d.op("Compress", x, d.data([x.shape[axis]], BOOL), axis=axis)
        return
    require(x.is_exact and not x.is_ever_empty)
    if form == 1:
        d.op("NonZero", x)
    else:
        d.node("Unique", x, count=d.randint(1, 4), rule=ORDERED, sorted=d.flag())


def reverse_sequence(d: Draft) -> None:
    x, batch = d.pick(ranks=range(2, 5), suits=lambda x: not x.is_ever_empty), d.flag()
    lengths = d.ranging([x.shape[batch]], INT64, 1, least(x.shape[1 - batch]) + 0.99, 0.3)
    d.op("ReverseSequence", x, lengths, batch_axis=batch, time_axis=1 - batch)


def resize(d: Draft) -> None:
    x = d.pick(FLOATS, [4], lambda x: all(least(size) > 1 for size in x.shape[2:]))
    mode = d.choice(["nearest", "linear", "linear", "cubic"])
    # Other factors put samples within a rounding error of the border between two pixels.
    factors = [2, 2, 1, 4, 0.5] if mode == "nearest" else [2, 1, 0.5, 1.5, 3]
    scales = np.array([1, 1, *d.choices(factors, k=2)], FLOAT32)
    ways = ["half_pixel", "asymmetric"] + ["align_corners"] * (
        mode != "nearest" and 0.5 not in scales
    )
    d.op(
        "Resize",
        x,
        None,
        scales,
        mode=mode,
        coordinate_transformation_mode=d.choice(ways),
        nearest_mode=d.choice(["floor", "ceil", "round_prefer_floor", "round_prefer_ceil"]),
        rule=FILLED if mode == "nearest" else SAMPLED,
    )


def grid_sample(d: Draft) -> None:
    x = d.pick([FLOAT32], [4], lambda x: not x.is_ever_empty)
    grid = d.ranging([x.shape[0], d.size(7), d.size(7), 2], FLOAT32, -1.1, 1.1, 0.2)
    edges = d.choice(["zeros", "border", "reflection"])
    d.op(
        "GridSample",
        x,
        grid,
        padding_mode=edges,
        align_corners=d.flag(),
        rule=replace(SAMPLED, floor=1e-6),
    )


RECIPES: Recipes = {
    transpose: 4,
    reshape: 4,
    shape_arithmetic: 1,
    unit_axes: 1.5,
    identity: 0.3,
    slicing: 3,
    concat: 3,
    split: 1.5,
    pad: 2,
    repeat: 1.5,
    blocks: 1,
    triangle: 0.4,
    gather: 2,
    gather_nd: 0.5,
    scatter: 1.2,
    one_hot: 0.2,
    data_sized: 0.6,
    reverse_sequence: 0.2,
    resize: 1,
    grid_sample: 0.2,
}
