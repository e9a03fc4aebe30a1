"""The C API on a GPU. test_devices.py runs this file once for each driver."""

import ctypes
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from harness.accuracy import violations
from harness.graph import Graph, feed, weights
from harness.reference import Reference
from harness.runtime import (
    Context,
    CTensor,
    Memory,
    Model,
    Observer,
    OpweaveError,
    Status,
    devices,
    library,
)

TARGET = os.environ["OPWEAVE_TEST_TARGET"]
IS_STAGED = TARGET == "cuda" or "OPWEAVE_VULKAN_STAGING" in os.environ
only_cuda = pytest.mark.skipif(TARGET != "cuda", reason="needs the simulated driver")
only_vulkan = pytest.mark.skipif(TARGET != "vulkan", reason="needs Vulkan")


@pytest.fixture
def keep():
    with ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def load(cli, keep):
    return lambda graph, target=TARGET: keep(
        Model(cli.compile(cli.save_model(graph), "--target", target))
    )


@pytest.fixture
def loaded(load, dense_layer):
    return load(dense_layer)


@pytest.fixture
def context(keep, loaded):
    return keep(Context(loaded))


def refusal(call, *arguments):
    with pytest.raises(OpweaveError) as raised:
        call(*arguments)
    return raised.value


def calls_of(*names):
    count = ctypes.CDLL("libcuda.so.1").opweave_simulated_calls
    return [count(name.encode()) for name in names]


def single(op, *operands, **attributes):
    graph = Graph()
    return graph.returning(graph.op(op, *operands, name="y", **attributes))


@only_vulkan
def test_the_validation_layers_are_on(context):
    assert "libVkLayer_khronos_validation" in Path("/proc/self/maps").read_text()


def test_context_describes_itself(loaded, context):
    assert library().opweave_model_target(loaded.handle).decode() == TARGET
    assert context.device.startswith(f"{TARGET}:")
    assert context.threads == 1


def test_shapes_change_between_runs(dense_layer, model, context):
    reference = Reference(model)
    # The arena grows, and there are more shapes than recordings are kept for.
    for batch in [0, 3, 100, 1, 0, 3, 300, *range(4, 14), 3, 100]:
        inputs = dense_layer.sample_inputs(batch=batch)
        assert violations(context.run(inputs), reference.run(inputs)) == []


@only_cuda
def test_shapes_that_were_seen_cost_one_graph_launch(dense_layer, context):
    input_sets = [dense_layer.sample_inputs(batch=batch) for batch in (1, 40, 7)]
    for inputs in input_sets:
        context.run(inputs)
    names = "cuMemAlloc_v2", "cuMemHostAlloc", "cuStreamBeginCapture_v2", "cuGraphLaunch"
    before = calls_of(*names)
    for inputs in input_sets * 2:
        context.run(inputs)
    assert np.subtract(calls_of(*names), before).tolist() == [0, 0, 0, 6]


@only_cuda
def test_contexts_share_weights_and_kernels(loaded, context):
    names = "cuMemAlloc_v2", "cuMemcpyAsync", "cuModuleLoadDataEx"
    before = calls_of(*names)
    with Context(loaded):
        assert calls_of(*names) == before


@only_cuda
def test_one_model_runs_on_two_devices(keep, loaded, inputs, expected):
    for device in "cuda:1", "cuda:2":
        context = keep(Context(loaded, device=device))
        assert context.device == device
        assert violations(context.run(inputs), expected) == []
    context.bind_input(0, keep(Memory("cuda:1", 1024)).address, 1024)
    assert "not on cuda:2" in str(refusal(context.run, inputs))


@pytest.mark.parametrize("grows", [False, True])
def test_outputs_may_be_the_next_inputs(keep, load, grows):
    graph = Graph()
    x = graph.op("Transpose", feed("rows", "columns"))
    graph.returning(graph.op("Concat", x, x, axis=0) if grows else graph.op("Neg", x))
    first = expected = graph.sample_inputs(rows=19, columns=37)["x0"]
    context, views = keep(Context(load(graph))), [CTensor.viewing(first)]
    for _ in range(5):
        views = list(context.prepare(views)())
        expected = np.concatenate([expected.T] * 2) if grows else -expected.T
        assert np.array_equal(views[0].copy(), expected)


def test_contexts_run_at_the_same_time(dense_layer, model, loaded):
    input_sets = [dense_layer.sample_inputs(batch=batch) for batch in (1, 5, 20, 70)]

    def results_of(inputs):
        with Context(loaded) as own:
            return [own.run(inputs) for _ in range(10)]

    with ThreadPoolExecutor(len(input_sets)) as pool:
        for inputs, results in zip(input_sets, pool.map(results_of, input_sets), strict=True):
            expected = Reference(model).run(inputs)
            assert [line for each in results for line in violations(each, expected)] == []


def test_kernel_with_more_arguments_than_push_constants(cli, keep, load):
    graph = single("Sum", *(feed(f"n{i}", 1) if i == 0 else feed(9) for i in range(20)))
    context, reference = keep(Context(load(graph))), Reference(cli.save_model(graph))
    for size in 3, 50, 3:
        inputs = graph.sample_inputs(n0=size)
        assert violations(context.run(inputs), reference.run(inputs)) == []


@only_vulkan
def test_more_tasks_than_a_row_of_the_grid(keep, load):
    x = np.arange(40_000_003, dtype="int32")
    result = keep(Context(load(single("Neg", feed("n", dtype="int32"))))).run({"x0": x})["y"]
    assert np.array_equal(result, -x)


def test_bad_index_is_reported_as_on_the_cpu(keep, load):
    graph = single("Gather", weights(5, 3), feed(4, dtype="int64"))
    gpu, cpu = (keep(Context(load(graph, target))) for target in (TARGET, "cpu"))
    bad, good = ({"x0": np.array([0, last, -5, 1])} for last in (5, 4))
    messages = [str(refusal(context.run, bad)) for context in (gpu, cpu)]
    assert messages[0] == messages[1]
    assert violations(gpu.run(good), cpu.run(good)) == []


def test_too_large_a_run_leaves_the_context_usable(keep, load):
    if devices(TARGET)[0].memory_bytes >= 2**32:
        pytest.skip("the device has room for the result")
    context = keep(
        Context(load(single("Add", feed("n", 1, dtype="int64"), feed("m", dtype="int64"))))
    )
    small = {"x0": np.ones((3, 1), "int64"), "x1": np.ones(5, "int64")}
    assert context.run(small)["y"].sum() == 30
    error = refusal(
        context.run, {"x0": np.ones((2**15, 1), "int64"), "x1": np.ones(2**14, "int64")}
    )
    assert error.status == Status.OUT_OF_MEMORY
    assert context.run(small)["y"].sum() == 30


def test_too_large_an_allocation_says_why():
    error = refusal(Memory, TARGET, 2**44)
    assert error.status == Status.OUT_OF_MEMORY
    assert ("in one allocation" if TARGET == "vulkan" else "memory is full") in str(error)
    assert refusal(Memory, TARGET, 2**64 - 1).status == Status.OUT_OF_MEMORY


def test_no_run_depends_on_the_workspace(keep, load):
    graph = Graph()
    hidden = graph.op("MatMul", feed(5, 19), weights(19, 40))
    graph.returning(graph.op("MatMul", hidden, weights(40, 3), name="y"))
    context, inputs, size = keep(Context(load(graph))), graph.sample_inputs(), ctypes.c_size_t()
    first = context.run(inputs)["y"]
    workspace = library().opweave_context_workspace(context.handle, ctypes.byref(size))
    assert (size.value == 0) == IS_STAGED
    ctypes.memset(workspace, 0xFF, size.value)
    assert np.array_equal(context.run(inputs)["y"], first)


def test_profile_names_the_kernels(context, inputs, expected):
    kernels = context.profile(inputs)
    assert any(b"projection" in kernel.source_nodes for kernel in kernels)
    assert all(kernel.name and kernel.seconds >= 0 for kernel in kernels)
    assert violations(context.run(inputs), expected) == []


def test_observer_sees_host_copies(keep, load):
    context, seen = keep(Context(load(single("Neg", feed(7))))), []
    x = np.arange(7, dtype="float32")
    observer = Observer(
        lambda _, kernel, buffers, count: seen.extend(
            ctypes.string_at(buffer, x.nbytes) for buffer in buffers[:count]
        )
    )
    library().opweave_context_observe(context.handle, observer, None)
    assert np.array_equal(context.run({"x0": x})["y"], -x)
    assert seen == [x.tobytes(), (-x).tobytes()]


def test_memory_keeps_what_was_written(keep):
    # More than one piece of a copy.
    values = np.arange(5_000_001, dtype="int32")
    memory = keep(Memory(TARGET, values.nbytes + 3))
    memory.write(values, offset=3)
    assert np.array_equal(memory.read(values, offset=3), values)
    for call in memory.read, memory.write:
        for offset in 4, 2**64 - 1:
            assert refusal(call, values, offset).status == Status.BAD_ARGUMENT


def test_models_are_chained_on_the_device(keep, load, context, inputs, expected):
    second, scores = keep(Context(load(single("Neg", feed("n", 23))))), expected["scores"]
    between = keep(Memory(context.device, scores.nbytes))
    context.bind_output(0, between.address, between.size)
    second.bind_input(0, between.address, between.size)
    on_device, best = context.prepare(context.views(inputs))()
    assert on_device.data is None
    assert np.array_equal(best.copy(), expected["best"])
    assert violations({"y": second.prepare([on_device])()[0].copy()}, {"y": -scores}) == []

    context.bind_output(0, 0, 0)
    assert violations(context.run(inputs), expected) == []


def test_bound_tensors_may_share_one_allocation(keep, load):
    context, x = keep(Context(load(single("Add", feed(5), 1.0)))), np.zeros(5, "float32")
    memory = keep(Memory(context.device, 64))
    memory.write(np.zeros(16, "float32"))
    for source, target in [(0, 32), (32, 0)] * 2:
        context.bind_input(0, memory.address + source, x.nbytes)
        context.bind_output(0, memory.address + target, x.nbytes)
        context.prepare([CTensor.viewing(x)])()
    assert memory.read(np.zeros(16, "float32")).tolist() == [4] * 5 + [0] * 3 + [3] * 5 + [0] * 3


def test_bad_bindings_are_refused(keep, load, context, inputs, expected):
    memory = keep(Memory(context.device, 1024))
    with Memory(context.device, 1024) as freed:
        pass
    assert "multiple of 16" in str(refusal(context.bind_input, 0, memory.address + 4, 512))
    assert "2 output(s)" in str(refusal(context.bind_output, 2, memory.address, 512))
    context.bind_input(0, memory.address, 512)
    for address, size, complaint in [
        (memory.address + 512, 16, "needs 460 bytes"),
        (memory.address + 256, 512, "overlaps"),
        (memory.address + 768, 512, "is not on"),
        (freed.address, 512, "is not on"),
        (16, 512, "is not on"),
    ]:
        context.bind_output(0, address, size)
        assert complaint in str(refusal(context.run, inputs))
    context.bind_input(0, 0, 0)
    context.bind_output(0, 0, 0)
    assert violations(context.run(inputs), expected) == []

    on_cpu = keep(Context(load(single("Neg", feed(4)), "cpu")))
    assert "CPU" in str(refusal(on_cpu.bind_input, 0, memory.address, 512))
    assert refusal(Memory, "cpu", 16).status == Status.BAD_ARGUMENT
