"""The C API, as a host program uses it."""

from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_void_p
from pathlib import Path

import numpy as np
import pytest

from environment import needs_x86_without_avx512
from harness.accuracy import violations
from harness.graph import Graph, feed, weights
from harness.reference import Reference
from harness.runtime import Context, CTensor, Model, Observer, OpweaveError, Status, library


@pytest.fixture
def loaded(artifact):
    with Model(artifact) as loaded:
        yield loaded


@pytest.fixture
def context(loaded):
    with Context(loaded) as context:
        yield context


def refusal(call, *arguments):
    with pytest.raises(OpweaveError) as raised:
        call(*arguments)
    assert str(raised.value), "a failure must leave a message"
    return raised.value


def test_ports_describe_the_model(loaded):
    ports = [(p.name, p.dtype, p.shape, p.size_names) for p in loaded.inputs + loaded.outputs]
    assert ports == [
        ("features", "float32", [-1, 19], ["batch", "19"]),
        ("offset", "float32", [23], ["23"]),
        ("scores", "float32", [-1, 23], ["batch", "23"]),
        ("best", "int64", [-1], ["batch"]),
    ]


def test_port_past_the_count_is_null(loaded):
    assert not library().opweave_model_input(loaded.handle, len(loaded.inputs))
    assert not library().opweave_model_output(loaded.handle, len(loaded.outputs))


def test_shapes_change_between_runs(dense_layer, model, context):
    reference = Reference(model)
    for batch in [3, 300, 1, 0, 3, 1000]:
        inputs = dense_layer.sample_inputs(batch=batch)
        assert violations(context.run(inputs), reference.run(inputs)) == []


@pytest.mark.parametrize("grows", [False, True])
def test_outputs_may_be_the_next_inputs(cli, grows):
    # A transpose goes wrong if it writes where it reads, and growth makes the context reallocate.
    graph = Graph()
    x = graph.op("Transpose", feed("rows", "columns"))
    graph.returning(graph.op("Concat", x, x, axis=0) if grows else graph.op("Neg", x))
    expected = graph.sample_inputs(rows=19, columns=37)["x0"]
    first = expected.copy()

    with Model(cli.compile(cli.save_model(graph))) as loaded, Context(loaded) as context:
        views = [CTensor.viewing(first)]
        for _ in range(6):
            views = list(context.prepare(views)())
            expected = np.concatenate([expected.T] * 2) if grows else -expected.T
            assert np.array_equal(views[0].copy(), expected)


@pytest.mark.parametrize("threads", [1, 2])
def test_contexts_run_at_the_same_time(dense_layer, loaded, context, threads):
    input_sets = [dense_layer.sample_inputs(batch=batch) for batch in (1, 50, 700, 3000)]
    alone = [context.run(inputs)["scores"].tobytes() for inputs in input_sets]

    def distinct_results(inputs):
        with Context(loaded, threads) as own:
            return {own.run(inputs)["scores"].tobytes() for _ in range(50)}

    with ThreadPoolExecutor(len(input_sets)) as pool:
        together = list(pool.map(distinct_results, input_sets))
    assert together == [{result} for result in alone]


def test_thread_count_is_capped(loaded):
    with Context(loaded, 1) as one, Context(loaded, 0) as every, Context(loaded, 9999) as too_many:
        assert 1 == one.threads <= every.threads == too_many.threads < 9999


def test_path_is_recompiled_while_its_old_model_is_loaded(cli):
    def compile_scaling(factor):
        graph = Graph()
        graph.returning(graph.op("Mul", feed(1), factor, name="y"))
        return cli.compile(cli.save_model(graph))

    def factor_of(loaded):
        with Context(loaded) as context:
            return context.run({"x0": np.ones(1, "float32")})["y"].item()

    with Model(compile_scaling(2.0)) as old, Model(compile_scaling(3.0)) as new:
        assert (factor_of(old), factor_of(new)) == (2.0, 3.0)


def test_profile_counts_the_work(context, inputs):
    kernels = context.profile(inputs)
    product = next(kernel for kernel in kernels if b"projection" in kernel.source_nodes)
    assert product.flops >= 2 * 5 * 19 * 23
    assert all(kernel.name and kernel.bytes > 0 and kernel.seconds >= 0 for kernel in kernels)


def test_observer_sees_each_kernel_until_it_is_removed(context, loaded, inputs):
    api, seen = library(), []
    observer = Observer(lambda _, kernel, buffers, count: seen.append((kernel, buffers[:count])))
    api.opweave_context_observe(context.handle, observer, None)
    outputs = context.prepare(context.views(inputs))()
    api.opweave_context_observe(context.handle, Observer(), None)
    context.run(inputs)

    count = api.opweave_model_kernel_count(loaded.handle)
    assert [kernel for kernel, _ in seen] == list(range(count))
    addresses = {address for _, buffers in seen for address in buffers}
    assert addresses >= {inputs["features"].ctypes.data, *(output.data for output in outputs)}


def test_missing_file_is_a_bad_artifact(tmp_path):
    error = refusal(Model, tmp_path / "absent.so")
    assert error.status == Status.BAD_ARTIFACT
    assert "absent.so" in str(error)


def test_onnx_file_is_a_bad_artifact(model):
    assert refusal(Model, model).status == Status.BAD_ARTIFACT


@needs_x86_without_avx512
def test_newer_cpu_is_unsupported(cli, model):
    artifact = cli.compile(model, "--cpu", "skylake-avx512")
    assert refusal(Model, artifact).status == Status.UNSUPPORTED_CPU


def set_negative_size(views):
    views[0].shape[0] = -1


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda views: views.pop(), id="too_few"),
        pytest.param(lambda views: views.append(views[0]), id="too_many"),
        pytest.param(lambda views: views.reverse(), id="swapped"),
        pytest.param(lambda views: setattr(views[0], "type", 7), id="wrong_type"),
        pytest.param(lambda views: setattr(views[0], "type", 99), id="unknown_type"),
        pytest.param(lambda views: setattr(views[0], "data", None), id="null_data"),
        set_negative_size,
    ],
)
def test_bad_inputs_leave_the_context_usable(context, inputs, expected, spoil):
    views = context.views(inputs)
    spoil(views)
    assert refusal(context.prepare(views)).status == Status.BAD_ARGUMENT
    assert violations(context.run(inputs), expected) == []


def test_overflowing_size_is_refused(context, inputs):
    views = context.views(inputs)
    views[0].shape[0] = 2**62
    assert refusal(context.prepare(views)).status in (Status.BAD_ARGUMENT, Status.OUT_OF_MEMORY)


def test_wrong_output_count_is_a_bad_argument(context, inputs):
    views = (CTensor * 2)(*context.views(inputs))
    assert library().opweave_run(context.handle, views, 2, CTensor(), 1) == Status.BAD_ARGUMENT


def test_null_handles_are_bad_arguments():
    api, handle = library(), c_void_p()
    assert api.opweave_model_load(None, byref(handle)) == Status.BAD_ARGUMENT
    assert api.opweave_context_create(None, 1, byref(handle)) == Status.BAD_ARGUMENT
    assert api.opweave_run(None, None, 0, None, 0) == Status.BAD_ARGUMENT


HUGE_PAGE_MODES = Path("/sys/kernel/mm/transparent_hugepage/enabled")


def bytes_mapped_from(path):
    lines = Path("/proc/self/maps").read_text().splitlines()
    ranges = [line.split()[0].split("-") for line in lines if line.endswith(str(path))]
    return sum(int(end, 16) - int(start, 16) for start, end in ranges)


@pytest.mark.parametrize("setting", ["", "0"])
def test_weights_move_to_huge_pages_under_running_threads(cli, monkeypatch, setting):
    monkeypatch.setenv("OPWEAVE_HUGE_WEIGHTS", setting)
    graph = Graph()
    graph.returning(graph.op("MatMul", feed(3, 1024), weights(1024, 2048), name="y"))
    artifact, inputs = cli.compile(cli.save_model(graph)), graph.sample_inputs()

    def run_often(_):
        with Context(loaded, 1) as context:
            return {context.run(inputs)["y"].tobytes() for _ in range(20)}

    with Model(artifact) as loaded, ThreadPoolExecutor(4) as pool:
        before = bytes_mapped_from(artifact)
        assert len(set.union(*pool.map(run_often, range(4)))) == 1
        moved = before - bytes_mapped_from(artifact)
    has_huge_pages = HUGE_PAGE_MODES.exists() and "[never]" not in HUGE_PAGE_MODES.read_text()
    assert moved >= 6 << 20 if has_huge_pages and setting != "0" else moved == 0
