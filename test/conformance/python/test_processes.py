"""Threads, forks and signals."""

import contextlib
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import opweave
from harness.graph import Graph, feed, weights
from python_process import run_python

THREADS = 8
WIDTH = 256


@pytest.fixture(scope="module")
def network():
    """Large enough for the thread pool to join in."""
    graph = Graph()
    hidden = graph.op("MatMul", graph.add(feed("batch", WIDTH), name="x"), weights(WIDTH, WIDTH))
    hidden = graph.op("Softmax", hidden)
    return graph.returning(graph.op("MatMul", hidden, weights(WIDTH, WIDTH), name="y")).model()


def batch_of(size):
    return {"x": np.random.default_rng(size).standard_normal((size, WIDTH), np.float32)}


def test_threads_share_a_model(network):
    model = opweave.compile(network)
    batches = [batch_of(size) for size in range(1, 400, 19)]
    expected = [model.run(batch)["y"] for batch in batches]
    with ThreadPoolExecutor(THREADS) as pool:
        for outputs, wanted in zip(pool.map(model.run, batches * 8), expected * 8, strict=True):
            np.testing.assert_array_equal(outputs["y"], wanted)


def test_threads_compile_at_once(network):
    def run_fixed(size):
        return opweave.compile(network, dims={"batch": size}).run(batch_of(size))["y"]

    sizes, model = [1, 7, 30], opweave.compile(network)
    with ThreadPoolExecutor(len(sizes)) as pool:
        for size, y in zip(sizes, pool.map(run_fixed, sizes), strict=True):
            np.testing.assert_allclose(y, model.run(batch_of(size))["y"], atol=1e-5)


@pytest.mark.parametrize("call", ["run", "compile"])
def test_the_gil_is_released(call):
    """With no forced switches, the other thread can get the GIL only if a call gives it up."""
    graph = Graph()
    source = graph.returning(graph.op("ReduceSum", graph.op("Sin", feed(1 << 20)))).model()
    inputs, serialized = graph.sample_inputs(), source.SerializeToString()
    model = opweave.compile(serialized, threads=1)
    calls = {
        "run": lambda: model.run(inputs),
        "compile": lambda: opweave.compile(b""),
    }
    gate, has_run = threading.Lock(), []
    gate.acquire()
    other = threading.Thread(target=lambda: has_run.append(gate.acquire()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        for _ in range(1000):
            with contextlib.suppress(opweave.CompileError):
                calls[call]()
            if has_run:
                break
        assert has_run
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_forked_child_runs_and_compiles(network, tmp_path):
    onnx.save(network, tmp_path / "model.onnx")
    script = """
import os, signal, threading, numpy, opweave
model = opweave.compile("model.onnx")
inputs = {"x": numpy.random.default_rng(0).standard_normal((300, 256), numpy.float32)}
expected = model.run(inputs)["y"]
done = threading.Event()
def keep_running():
    while not done.is_set():
        model.run(inputs)
busy = threading.Thread(target=keep_running)
busy.start()
children = []
for index in range(4):
    if (child := os.fork()) == 0:
        signal.alarm(200)
        used = opweave.compile("model.onnx") if index == 0 else model
        os._exit(int((used.run(inputs)["y"] != expected).any()))
    children.append(child)
done.set()
print([os.waitpid(child, 0)[1] for child in children])
"""
    assert run_python(script, tmp_path) == "[0, 0, 0, 0]\n"


def test_compiling_leaves_signal_handlers_alone(model):
    script = """
import os, signal, opweave
numbers = [signal.SIGUSR1, signal.SIGTERM, signal.SIGINT]
for number in numbers:
    signal.signal(number, lambda number, _: print(signal.Signals(number).name))
os.environ.update(OPWEAVE_CACHE_MB="10", OPWEAVE_CACHE_DIR="cache")
opweave.compile("model.onnx")
for number in numbers:
    signal.raise_signal(number)
"""
    assert run_python(script, model.parent).split() == ["SIGUSR1", "SIGTERM", "SIGINT"]
