"""Float activations, and weights that are codes of a few bits."""

from dataclasses import replace

import ml_dtypes
import numpy as np

from hunting.draft import Draft, Operand, Recipes
from hunting.oracle import ROUNDED, SUMMED, require
from hunting.recipes.layers import columns
from hunting.recipes.movement import indices
from hunting.values import FLOAT16, FLOAT32, INT8, UINT8, Type, Value, most

CODES: list[Type] = [INT8, UINT8, np.dtype(ml_dtypes.int4), np.dtype(ml_dtypes.uint4)]
TYPES: list[Type] = [FLOAT32, FLOAT16]


def rows(d: Draft) -> Value:
    return d.pick(TYPES, range(2, 5), lambda x: isinstance(x.shape[-1], int) and x.shape[-1])


def matrix(d: Draft, shape: list[int], dtype: Type, depth_axis: int) -> Value:
    """With a scale for all of it, for each line, or for blocks."""
    require(d.opset >= 21 and shape[0] * shape[1] <= d.max_count)
    code = d.choice(CODES)
    limits = ml_dtypes.iinfo(code)  # type: ignore[no-untyped-call]
    low, high = (limits.min, limits.max) if d.chance(0.7) else (max(limits.min, -2), 3)
    axis = depth_axis if d.chance(0.8) else 1 - depth_axis
    block, scales = d.choice([0, 0, 2, 4, 12, 16, 32, 32, 128]), list(shape)
    if block:
        scales[axis] = -(-shape[axis] // block)
    else:
        axis = 1 - axis
        scales = [shape[axis]] * d.flag()
    codes, zero = (
        np.asarray(d.numbers.integers(low, high + 1, each)).astype(code) for each in (shape, scales)
    )
    reach = 3 / (high - low) / shape[depth_axis] ** 0.5
    operands: list[Operand] = [
        codes,
        d.ranging(scales, dtype, -reach * d.flag(), reach, 1),
        *[zero] * d.flag(),
    ]
    return d.op("DequantizeLinear", *operands, axis=axis, block_size=block, rule=ROUNDED)


def dequantized_matmul(d: Draft) -> None:
    x = rows(d)
    shape = [most(x.shape[-1]), columns(d, x)]
    if x.rank == 2 and d.flag():
        d.op("Gemm", x, matrix(d, shape[::-1], x.dtype, 1), transB=1, rule=SUMMED)
    else:
        d.op("MatMul", x, matrix(d, shape, x.dtype, 0), rule=SUMMED)


def embedding(d: Draft) -> None:
    words = d.fixed_size(130)
    table = matrix(d, [words, d.fixed_size(130)], d.choices(TYPES, [4, 1])[0], 1)
    d.op("Gather", table, indices(d, [d.size(9), d.size(9)], words))


def packed_matmul(d: Draft) -> None:
    x = rows(d)
    depth, count = most(x.shape[-1]), columns(d, x)
    bits, block = d.choice([2, 4, 4, 4, 8]), d.choice([16, 32, 32, 64, 128])
    blocks, reach = -(-depth // block), 3 / 2**bits / depth**0.5
    codes = d.numbers.integers(0, 256, [count, blocks, block * bits // 8], UINT8)
    zero = d.numbers.integers(0, 256, [count, -(-blocks * bits // 8)], UINT8) if d.flag() else None
    scales = d.ranging([count, blocks], x.dtype, -reach, reach, 0.95)
    bias = d.weights([count], x.dtype) if d.flag() else None
    d.op(
        "MatMulNBits",
        *(x, codes, scales, zero, None, bias),
        K=depth,
        N=count,
        bits=bits,
        block_size=block,
        domain="com.microsoft",
        # ONNX Runtime may take the zero points out of the sum, which turns an Inf into NaN.
        rule=replace(SUMMED, takes_inf=False, takes_empty=False),
    )


RECIPES: Recipes = {dequantized_matmul: 3, embedding: 1, packed_matmul: 3}
