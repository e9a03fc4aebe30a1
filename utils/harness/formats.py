"""Memory formats in NumPy, by the offset of each element: the reference for `--layout`."""

import math
import re

import numpy as np

from harness.tensors import Tensor

COMPENSATED = "_s8s8"


def axis_letters(tag: str) -> str:
    """The tag's axes in the tensor's own order."""
    letters = set(re.split(r"[\d_]", tag)[0].lower())
    if "a" in letters:
        return "".join(sorted(letters))
    order = "ldsnicgo" if "l" in letters else "xtngocidhw"
    return "".join(sorted(letters, key=order.index))


def store(tensor: Tensor, tag: str, padding: float = 0) -> Tensor:
    """The array that holds `tensor` in the format `tag`, with `padding` in every other place."""
    name, letters = tag.removesuffix(COMPENSATED), axis_letters(tag)
    blocks = [(int(size), letter) for size, letter in re.findall(r"(\d+)([a-z])", name)]
    block = {axis: math.prod(size for size, of in blocks if of == axis) for axis in letters}
    count = {
        axis: -(-size // block[axis]) for axis, size in zip(letters, tensor.shape, strict=True)
    }
    digits = [(count[axis], axis) for axis in name[: len(letters)].lower()] + blocks

    # From the innermost, each digit takes the low part of what is left of its axis's position.
    left: dict[str, Tensor] = dict(zip(letters, np.indices(tensor.shape, sparse=True), strict=True))
    offsets, stride = np.zeros(tensor.shape, np.int64), 1
    for size, axis in reversed(digits):
        offsets += left[axis] % size * stride
        left[axis], stride = left[axis] // size, stride * size
    flat = np.full(stride, padding, tensor.dtype)
    flat[offsets] = tensor
    if not tag.endswith(COMPENSATED):
        return flat.reshape([size for size, _ in digits])

    kept = letters[: letters.index("o") + 1]
    totals = tensor.sum(tuple(range(len(kept), tensor.ndim)), np.int32)
    compensation = np.zeros([count[axis] * block[axis] for axis in kept], "<i4")
    compensation[tuple(map(slice, totals.shape))] = -128 * totals
    return np.concatenate([flat, compensation.ravel().view(np.int8)])
