"""Workspaces and threads that belong to the caller, and many callers at once."""

import ctypes
import mmap
import sys
from ctypes import byref, c_size_t, c_void_p

import pytest

import piped
from example_model import residual_cnn
from harness.accuracy import violations
from harness.paths import ROOT
from harness.reference import Reference
from harness.runtime import Context, CThreadPool, Model, OpweaveError, ParallelFor, Status, library
from native_builds import build_program, succeed

NO_ACCESS = 0


def set_workspace(context, address, size):
    call = library().opweave_context_set_workspace
    return call(context.handle, c_void_p(address), c_size_t(size))


def set_pool(context, pool):
    return library().opweave_context_set_thread_pool(context.handle, pool and byref(pool))


@pytest.fixture
def network():
    return residual_cnn(("n", 3, 40, 40), (16, 32))


@pytest.fixture
def model(cli, network):
    return cli.save_model(network)


@pytest.fixture
def inputs(network):
    return network.sample_inputs(n=3)


@pytest.fixture
def context(artifact):
    with Model(artifact) as loaded, Context(loaded) as context:
        yield context


def test_the_planned_workspace_is_enough_and_no_less_is(cli, artifact, context, inputs, expected):
    size = cli.inspect(artifact, "--dim", "n=3")["workspace_bytes"]
    # It ends at a page that faults, and holds NaN.
    usable = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = mmap.mmap(-1, usable + mmap.PAGESIZE)
    memory[:] = b"\xff" * len(memory)
    end = ctypes.addressof(ctypes.c_char.from_buffer(memory)) + usable
    assert ctypes.CDLL(None).mprotect(c_void_p(end), c_size_t(mmap.PAGESIZE), NO_ACCESS) == 0
    start = (end - size) // 64 * 64

    assert set_workspace(context, start + 1, size) == Status.BAD_ARGUMENT
    assert set_workspace(context, start, size - 1) == Status.OK
    with pytest.raises(OpweaveError, match=f"this run needs {size}") as raised:
        context.run(inputs)
    assert raised.value.status == Status.OUT_OF_MEMORY

    assert set_workspace(context, start, size) == Status.OK
    assert violations(context.run(inputs), expected) == []
    used = memory[:usable]
    assert set(used) != {0xFF}

    memory[:usable] = bytes(usable)
    assert set_workspace(context, None, 0) == Status.OK
    assert violations(context.run(inputs), expected) == []
    assert memory[:usable] == bytes(usable)


def test_the_callers_pool_runs_the_tasks_in_any_order(context, inputs):
    counts, own_threads = [], context.threads

    @ParallelFor
    def backwards(_, count, task, argument):
        counts.append(count)
        for index in reversed(range(count)):
            task(argument, index)

    def result():
        return context.run(inputs)["probabilities"].tobytes()

    expected = result()
    assert set_pool(context, CThreadPool(0, backwards)) == Status.BAD_ARGUMENT
    assert set_pool(context, CThreadPool(5, ParallelFor())) == Status.BAD_ARGUMENT
    assert set_pool(context, CThreadPool(5, backwards)) == Status.OK
    assert (result(), context.threads) == (expected, 5)
    assert max(counts) >= 5

    counts.clear()
    assert set_pool(context, None) == Status.OK
    assert (result(), context.threads, counts) == (expected, own_threads, [])


def test_a_gpu_takes_neither(cli, dense_layer, gpu):
    artifact = cli.compile(cli.save_model(dense_layer), *gpu)
    script = (
        "import sys; from harness.runtime import *\n"
        "context = Context(Model(sys.argv[1])); handle, api = context.handle, library()\n"
        "print(api.opweave_context_set_workspace(handle, None, c_size_t(0)),"
        " api.opweave_context_set_thread_pool(handle, None))"
    )
    printed = succeed(sys.executable, "-c", script, artifact, cwd=ROOT / "utils")
    assert printed.split()[-2:] == [str(Status.BAD_ARGUMENT.value)] * 2


def test_eight_threads_under_thread_sanitizer(model, artifact, inputs):
    flags = ["-DCMAKE_CXX_FLAGS=-fsanitize=thread", "-DRUNTIME=opweave_runtime_static"]
    command = [build_program("tsan", *flags), artifact, "8"]
    assert violations(piped.run(command, inputs), Reference(model).run(inputs)) == []
