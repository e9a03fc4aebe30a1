"""PTX kernels on the simulated driver, above all those that Vulkan does not share."""

from dataclasses import replace

import numpy as np
import pytest

from comparisons import graph_violations
from gpu_drivers import DRIVERS
from harness.accuracy import violations
from harness.graph import Graph, feed, given, weights

PRECISIONS = {"f32": 24, "tf32": 11, "f16": 11, "bf16": 8}


@pytest.fixture(autouse=True)
def _simulated(monkeypatch):
    DRIVERS["cuda"].install(monkeypatch)


def exact(graph, source):
    """Small integers, which no precision rounds. So the usual contract holds for all of them."""
    integers = replace(source, dtype=np.dtype("int32"), low=-9, high=9)
    return graph.op("Cast", integers, to=1)


def matmul(*operands):
    return "MatMul", operands, {}


def conv(image, kernel, **attributes):
    return "Conv", (image, kernel, weights(kernel.shape[0])), attributes


PRODUCTS = {
    "whole_tiles": matmul(feed(128, 64), weights(64, 128)),
    "tails": matmul(feed(37, 51), weights(51, 43)),
    "deep": matmul(feed(16, 2052), weights(2052, 40)),
    "batched": matmul(feed(3, 40, 24), feed(3, 24, 36)),
    "dynamic": matmul(feed("n", "m", "k"), feed("n", "k", "m")),
    "padded": conv(feed(1, 16, 9, 11), weights(40, 16, 3, 3), pads=[1] * 4),
    "strided": conv(feed(2, 3, 17, 17), weights(32, 3, 5, 5), pads=[2] * 4, strides=[2, 2]),
    "grouped": conv(feed("n", 32, "m", 6), weights(64, 16, 3, 3), group=2, pads=[1] * 4),
}


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_match_onnx_runtime(cli, name, precision):
    graph, (op, sources, attributes) = Graph(), PRODUCTS[name]
    product = graph.op(op, *(exact(graph, source) for source in sources), **attributes)
    graph.returning(graph.op("Relu", product))
    assert graph_violations(cli, graph, "--target", "cuda", "--precision", precision) == []


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
@pytest.mark.parametrize("precision", PRECISIONS)
def test_factors_are_rounded_to_the_precision(cli, precision, architecture):
    # Both factors are floats in memory, so cp.async brings them. 76 leaves a tail to fill with 0.
    random = np.random.default_rng(0)
    a, b = (random.uniform(-1, 1, shape).astype("float32") for shape in [(70, 76), (76, 68)])
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("MatMul", given(a), given(b), name="y")))
    options = "--target", "cuda", "--gpu-arch", architecture, "--precision", precision
    listing = cli.succeed("compile", model, "--emit", "asm", *options)
    assert "cp.async" in listing
    assert ("mma.sync" in listing) == (precision != "f32")

    def rounded(values):
        fraction, exponent = np.frexp(values.astype("float64"))
        bits = PRECISIONS[precision]
        return np.ldexp(np.rint(np.ldexp(fraction, bits)), exponent - bits)

    expected = (rounded(a) @ rounded(b)).astype("float32")
    assert violations(cli.run(model, graph.sample_inputs(), *options), {"y": expected}) == []


def attention(graph):
    scores = graph.op("MatMul", feed(2, "m", 32, low=-1, high=1), feed(2, 32, "m", low=-1, high=1))
    return graph.op("MatMul", graph.op("Softmax", scores, axis=-1), feed(2, "m", 32))


SKELETONS = {
    "map": lambda graph: graph.op("Sigmoid", graph.op("Add", feed("m", 67), feed(67))),
    "softmax": lambda graph: graph.op("Softmax", feed(3, 1500), axis=1),
    "columns": lambda graph: graph.op("ReduceSum", feed(300, "m"), [0]),
    "transpose": lambda graph: graph.op("Transpose", feed(70, 133)),
    "depthwise": lambda graph: graph.op(
        "Conv", feed(1, 12, 9, 9), weights(12, 1, 3, 3), group=12, pads=[1] * 4
    ),
    "attention": attention,
}


@pytest.mark.parametrize("name", SKELETONS)
def test_skeletons_match_onnx_runtime(cli, name):
    graph = Graph()
    assert graph_violations(cli, graph.returning(SKELETONS[name](graph)), "--target", "cuda") == []


@pytest.mark.parametrize("precision", ["tf32", "bf16"])
def test_verify_shows_what_a_precision_costs(cli, precision):
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("MatMul", feed(32, 64), weights(64, 32))))
    report = cli.succeed("verify", model, "--target", "cuda", "--precision", precision, "--kernels")
    error = float(report.split("relative error ")[1].split()[0])
    assert 1e-4 < error < 2.0 ** (1 - PRECISIONS[precision])
