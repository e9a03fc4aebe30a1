"""Random operators, against their distributions. Each bound is five standard errors."""

import math
import os
import sys

import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto

from harness.graph import Graph, feed, given
from harness.paths import ROOT
from harness.runtime import Context, Model
from native_builds import succeed

COUNT = 40000
NOISE = 5 / math.sqrt(COUNT)


def draw(cli, graph, mode=()):
    return cli.run(cli.save_model(graph), graph.sample_inputs(n=COUNT), *mode)


def distance(values, distribution):
    """Kolmogorov's: the largest gap between the sample's distribution and the true one."""
    return np.abs(distribution(np.sort(values)) - np.linspace(0, 1, len(values))).max()


@pytest.mark.sampled_on("vulkan")
def test_uniform_and_normal_numbers(cli, mode):
    graph = Graph(22)
    like = graph.add(feed("n", dtype="float16"))
    graph.op("RandomUniform", shape=[COUNT], low=-1.0, high=3.0, seed=1.0, name="a")
    double = TensorProto.DOUBLE
    graph.op("RandomUniformLike", like, dtype=double, low=-1.0, high=3.0, seed=1.0, name="b")
    graph.op("RandomNormal", shape=[COUNT], mean=2.0, scale=3.0, seed=1.0, name="c")
    graph.op("RandomNormalLike", like, mean=2.0, scale=3.0, seed=1.0, name="d")
    a, b, c, d = draw(cli, graph.returning(*"abcd"), mode).values()
    assert [x.dtype.name for x in (a, b, c, d)] == ["float32", "float64", "float32", "float16"]
    for x in (a, b):
        assert x.min() >= -1
        assert x.max() < 3
        assert distance(x, lambda x: (x + 1) / 4) < NOISE / 2
    normal = np.vectorize(lambda x: (1 + math.erf((x - 2) / 3 / math.sqrt(2))) / 2)
    for x in (c, d):
        assert distance(x.astype("float64"), normal) < NOISE / 2
    assert np.abs(np.corrcoef([a, b, c, d, np.roll(a, 1)]) - np.eye(5)).max() < NOISE


def test_a_seed_chooses_the_numbers(cli):
    def numbers(seed):
        graph = Graph(22)
        graph.op("RandomUniform", shape=[99], seed=seed, name="y")
        return draw(cli, graph.returning("y"))["y"]

    first, same, other = map(numbers, (1.0, 1.0, 2.0))
    assert (first == same).all()
    assert (first != other).all()


def noise(**seed):
    """Every random operator. No two draws of any are alike, but once in 2^64 times."""
    graph = Graph(22)
    halves = graph.add(given(np.full((1, 128), 0.5)))
    floats = {name: float(value) for name, value in seed.items()}
    return graph.returning(
        graph.op("RandomUniform", shape=[128], **floats),
        graph.op("RandomNormalLike", halves, **floats),
        graph.op("Bernoulli", halves, **floats),
        graph.op("Multinomial", halves, sample_size=64, **floats),
        graph.op("Dropout", halves, 0.5, given(True, "bool"), **seed),
    )


def series(artifact, graph, seed=None):
    """Each output of the first three runs of a fresh context."""
    with Model(artifact) as model, Context(model) as context:
        if seed is not None:
            context.run(graph.sample_inputs())
            context.set_seed(seed)
        runs = [context.run(graph.sample_inputs()) for _ in range(3)]
    return [y.tobytes() for outputs in runs for y in outputs.values()]


@pytest.mark.parametrize("measures", [False, True], ids=["plain", "segments"])
def test_a_seeded_node_draws_one_series_in_every_context(cli, measures):
    graph = noise(seed=5)
    if measures:
        found = graph.op("NonZero", given(np.ones(64)))
        graph.returning(graph.op("RandomUniformLike", found, dtype=TensorProto.FLOAT, seed=5.0))
    artifact = cli.compile(cli.save_model(graph))
    first = series(artifact, graph)
    assert len(set(first)) == len(first)
    assert series(artifact, graph) == series(artifact, graph, seed=9) == first


def test_other_nodes_follow_the_contexts_seed(cli):
    graph = noise()
    artifact = cli.compile(cli.save_model(graph))
    first, other = (series(artifact, graph, seed) for seed in (1, 2**32 - 1))
    assert len(set(first + other)) == 2 * len(first)
    assert series(artifact, graph, seed=1) == first
    # Their seeds come from the system. Three would be equal once in 2^64 times.
    assert len({series(artifact, graph)[0] for _ in range(3)}) > 1


def test_verify_draws_what_the_interpreter_does(cli):
    assert "FAILED" not in cli.succeed("verify", cli.save_model(noise()), "--kernels")


def test_a_gpu_draws_the_same_series(cli, gpu):
    graph = Graph(22)
    cli.save_model(graph.returning(graph.op("RandomUniform", shape=[99], name="y")))
    source = """if True:
        import sys
        from harness.runtime import Context, Model
        with Model(sys.argv[1]) as model, Context(model) as context:
            context.set_seed(2**32 - 1)
            print([context.run({})["y"].tolist() for _ in range(3)])"""
    variables = os.environ | {"PYTHONPATH": str(ROOT / "utils")}
    on_gpu, on_cpu = (
        succeed(sys.executable, "-c", source, cli.compile("model.onnx", *options), env=variables)
        for options in (gpu, [])
    )
    assert on_gpu == on_cpu


NESTED_LOOPS = """
<ir_version: 9, opset_import: ["": 22]>
g (int64 n) => (float[?, 3, 2] y) <int64 three = {3}> {
  y = Loop(n, "") <body = outer (int64 i, bool c) => (bool c, float[3, 2] rows) {
    rows = Loop(INNER, "") <body = inner (int64 j, bool d) => (bool d, float[2] row) {
      row = RandomUniform<shape = [2], seed = 1.0>()
    }>
  }>
}"""


@pytest.mark.parametrize("inner", ["n", "three"])
def test_each_turn_draws_anew(cli, inner):
    onnx.save(onnx.parser.parse_model(NESTED_LOOPS.replace("INNER", inner)), cli.folder / "m.onnx")
    assert len(np.unique(cli.run("m.onnx", {"n": np.array(3)})["y"])) == 18


def test_bernoulli_and_multinomial(cli, mode):
    chances = np.array([0, 0.1, 0.6, 0.3, 0])
    graph = Graph(22)
    graph.op(
        "Bernoulli", given(np.tile(chances, (COUNT, 1))), dtype=TensorProto.BOOL, seed=1.0, name="a"
    )
    with np.errstate(divide="ignore"):
        logits = given(np.log([chances, chances[::-1]]) + 200)
    graph.op("Multinomial", logits, sample_size=COUNT, seed=1.0, name="b")
    hits, classes = draw(cli, graph.returning("a", "b"), mode).values()
    assert (hits.dtype, classes.dtype) == ("bool", "int32")
    shares = [np.bincount(row, minlength=5) / COUNT for row in classes]
    for share in (hits.mean(0), shares[0], shares[1][::-1]):
        assert (np.abs(share - chances) <= NOISE * np.sqrt(chances * (1 - chances))).all()


@pytest.mark.parametrize("trains", [False, True])
def test_dropout_follows_its_mode(cli, trains):
    graph = Graph(22)
    graph.node(
        "Dropout", feed("n"), given(0.25), given(trains, "bool"), results=["y", "kept"], seed=1
    )
    y, kept = draw(cli, graph.returning("y", "kept")).values()
    share = 0.75 if trains else 1
    assert abs(kept.mean() - share) <= NOISE * math.sqrt(share * (1 - share))
    np.testing.assert_allclose(y, graph.sample_inputs(n=COUNT)["x0"] * kept / share, rtol=1e-6)
