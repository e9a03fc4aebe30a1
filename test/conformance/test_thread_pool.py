"""The process's one pool of threads, through the C API."""

import multiprocessing
import os
import time
from pathlib import Path

import pytest

from harness.graph import Graph, feed, weights
from harness.runtime import Context, Model

pytestmark = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")


@pytest.fixture
def chain():
    """Many short kernels, each of which reads what all threads wrote in the one before."""
    graph = Graph()
    x = feed("rows", 64)
    for _ in range(20):
        x = graph.op("Tanh", graph.op("MatMul", x, weights(64, 64)))
        x = graph.op("Sub", x, graph.op("ReduceMean", x, [0]))
    return graph.returning(x)


@pytest.fixture
def loaded(cli, chain):
    with Model(cli.compile(cli.save_model(chain))) as opened:
        yield opened


def thread_count():
    return len(list(Path("/proc/self/task").iterdir()))


def result_of(context, inputs):
    return next(iter(context.run(inputs).values())).tobytes()


def test_workers_that_spin_or_sleep_give_the_same_bits(chain, loaded):
    input_sets = [chain.sample_inputs(rows=rows) for rows in (25, 31, 200, 1000)]
    with Context(loaded, 1) as alone, Context(loaded, 0) as together:
        expected = [result_of(alone, inputs) for inputs in input_sets]
        for turn in range(100):
            if turn % 10 == 0:
                time.sleep(0.002)
            assert [result_of(together, inputs) for inputs in input_sets] == expected


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_child_gets_workers_of_its_own(chain, loaded):
    inputs = chain.sample_inputs(rows=1000)
    with Context(loaded, 2) as context:
        expected = result_of(context, inputs)

        def run_in_child():
            assert thread_count() == 1
            assert result_of(context, inputs) == expected
            assert thread_count() == 2

        child = multiprocessing.get_context("fork").Process(target=run_in_child, daemon=True)
        child.start()
        child.join(60)
        assert child.exitcode == 0
        assert result_of(context, inputs) == expected
