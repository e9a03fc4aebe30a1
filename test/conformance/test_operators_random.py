"""Random operators, against their distributions. Each bound is five standard errors."""

import math

import numpy as np
import onnx.parser
import pytest
from onnx import TensorProto

from harness.graph import Graph, feed, given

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
    graph.op("RandomUniform", shape=[COUNT], low=-1.0, high=3.0, name="a")
    graph.op("RandomUniformLike", like, dtype=TensorProto.DOUBLE, low=-1.0, high=3.0, name="b")
    graph.op("RandomNormal", shape=[COUNT], mean=2.0, scale=3.0, name="c")
    graph.op("RandomNormalLike", like, mean=2.0, scale=3.0, name="d")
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
    graph.op("Bernoulli", given(np.tile(chances, (COUNT, 1))), dtype=TensorProto.BOOL, name="a")
    with np.errstate(divide="ignore"):
        logits = given(np.log([chances, chances[::-1]]) + 200)
    graph.op("Multinomial", logits, sample_size=COUNT, name="b")
    hits, classes = draw(cli, graph.returning("a", "b"), mode).values()
    assert (hits.dtype, classes.dtype) == ("bool", "int32")
    shares = [np.bincount(row, minlength=5) / COUNT for row in classes]
    for share in (hits.mean(0), shares[0], shares[1][::-1]):
        assert (np.abs(share - chances) <= NOISE * np.sqrt(chances * (1 - chances))).all()


@pytest.mark.parametrize("trains", [False, True])
def test_dropout_follows_its_mode(cli, trains):
    graph = Graph(22)
    graph.node("Dropout", feed("n"), given(0.25), given(trains, "bool"), results=["y", "kept"])
    y, kept = draw(cli, graph.returning("y", "kept")).values()
    share = 0.75 if trains else 1
    assert abs(kept.mean() - share) <= NOISE * math.sqrt(share * (1 - share))
    np.testing.assert_allclose(y, graph.sample_inputs(n=COUNT)["x0"] * kept / share, rtol=1e-6)
