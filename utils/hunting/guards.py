"""Runs an artifact so that a stray access to memory crashes or shows in the results."""

import ctypes
import math
import mmap
from collections.abc import Callable, Iterator

import numpy as np

import opweave
from harness import runtime
from harness.tensors import Tensor, Tensors

WORKSPACE_ALIGNMENT = 64
# All bits set: NaN in each float type.
DIRT = 0xFF
NO_ACCESS = 0
LIBC = ctypes.CDLL(None, use_errno=True)


def guarded_copy(array: Tensor, guards_start: bool) -> Tensor:
    """A copy that ends, or else starts, at a page that no one may touch."""
    inner = math.ceil(array.nbytes / mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    pages[:] = DIRT
    for guard in (pages, pages[-mmap.PAGESIZE :]):
        if LIBC.mprotect(ctypes.c_void_p(guard.ctypes.data), mmap.PAGESIZE, NO_ACCESS) != 0:
            raise OSError(ctypes.get_errno(), "cannot protect a page")
    start = mmap.PAGESIZE + (0 if guards_start else inner - array.nbytes)
    copy = np.ndarray(array.shape, array.dtype, pages, start)
    copy[...] = array
    return copy


def _backward(_: int, count: int, task: Callable[[int, int], None], argument: int) -> None:
    """Splits a kernel's tasks as threads would, but needs no second core."""
    for index in reversed(range(count)):
        task(argument, index)


def run_guarded(
    model: runtime.Model, input_sets: list[Tensors], guards_start: bool
) -> Iterator[Tensors]:
    pool = runtime.CThreadPool(3, runtime.ParallelFor(_backward))
    with runtime.Context(model) as context:
        context.set_thread_pool(pool)
        yield from (_run_twice(model, context, inputs, guards_start) for inputs in input_sets)


def _run_twice(
    model: runtime.Model, context: runtime.Context, inputs: Tensors, guards_start: bool
) -> Tensors:
    """The runtime owns the outputs, so a first run finds them, and they get dirt for a second."""
    guarded = {name: guarded_copy(x, guards_start) for name, x in inputs.items()}
    views = context.views(guarded)
    run, size = context.prepare(views), model.workspace_bytes(views)
    while True:
        size = math.ceil(size / WORKSPACE_ALIGNMENT) * WORKSPACE_ALIGNMENT
        workspace = guarded_copy(np.full(size, DIRT, np.uint8), guards_start)
        context.set_workspace(workspace)
        try:
            outputs = run()
            break
        except runtime.OpweaveError as error:
            # The plan cannot know the sizes that depend on data.
            if error.status != runtime.Status.OUT_OF_MEMORY:
                raise
            size = 2 * size + 1
    starts = [y.data for y in outputs]
    ends = [y.data + y.copy().nbytes for y in outputs]
    ctypes.memset(starts[0], DIRT, ends[-1] - starts[0])
    workspace[:] = DIRT
    outputs = run()
    for port, end, following in zip(model.outputs, ends, starts[1:], strict=False):
        if set(ctypes.string_at(end, following - end)) - {DIRT}:
            raise opweave.Error(f"the run wrote past the end of '{port.name}'")
    return {port.name: y.copy() for port, y in zip(model.outputs, outputs, strict=True)}
