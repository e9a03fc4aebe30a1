"""`--disable` and `--force-layout` change the plan, and not the results."""

import re

import pytest

from comparisons import graph_violations
from harness.graph import Graph, feed, given, weights

CHANNELS, SIDE = 24, 12

REWRITES = [
    "integer-products",
    "pack-codes",
    "tabulate",
    "skip-round-trips",
    "hoist-slices",
    "sink-views",
    "fold-scales",
    "merge-siblings",
    "place-padding",
    "fuse-attention",
    "split-reductions",
    "split-concats",
    "fuse-ops",
    "fuse-outputs",
    "fuse-shuffles",
    "fuse-depthwise",
    "fuse-prologues",
    "fuse-pooling",
    "winograd",
    "trade-multiplies",
    "share-buffers",
]


def conv(graph, x, inputs=CHANNELS, taps=1, **attributes):
    bound = (inputs * taps * taps) ** -0.5
    kernel = weights(CHANNELS, inputs, taps, taps, low=-bound, high=bound)
    return graph.op("Conv", x, kernel, **attributes)


@pytest.fixture
def network():
    """Has work for every rewrite."""
    graph = Graph()
    x = conv(graph, graph.op("Relu", feed(2, CHANNELS, SIDE, SIDE)))
    x = graph.op("Mul", x, weights(CHANNELS, 1, 1))
    y = graph.op("Pad", conv(graph, graph.op("Tanh", x)), [0, 0, 1, 1] * 2)
    y = conv(graph, y, inputs=1, taps=3, group=CHANNELS)
    y = graph.op("Concat", x, y, axis=1)
    y = graph.op("Reshape", y, [0, 2, CHANNELS, SIDE, SIDE])
    y = graph.op("Reshape", graph.op("Transpose", y, perm=[0, 2, 1, 3, 4]), [0, -1, SIDE, SIDE])
    y = graph.op("Concat", y, conv(graph, y, inputs=2 * CHANNELS), axis=1)
    y = conv(graph, y, inputs=3 * CHANNELS, taps=3, pads=[1] * 4)
    y = graph.op("Reshape", y, [0, 0, -1])
    tokens = graph.op("Tanh", graph.op("Transpose", y, perm=[0, 2, 1]))
    queries, keys, values = (graph.op("MatMul", tokens, weights(CHANNELS, 8)) for _ in range(3))
    scores = graph.op("MatMul", queries, graph.op("Transpose", keys, perm=[0, 2, 1]))
    mixed = graph.op("MatMul", graph.op("Softmax", scores), values)
    projected = graph.op("MatMul", feed(192, 256), weights(256, 256))
    first = graph.op("Gather", graph.op("MatMul", projected, weights(256, 8)), 0)
    rest = graph.op("Softmax", projected)
    image = conv(graph, feed(1, CHANNELS, SIDE, SIDE), inputs=1, taps=3, group=CHANNELS)
    pooled = graph.op("GlobalAveragePool", image)
    small = graph.op("MatMulInteger", feed(5, 8, dtype="uint8"), weights(8, 3, dtype="int8"))
    steps = graph.op("QuantizeLinear", graph.op("Cast", small, to=1), 2.0)
    rounded = graph.op("DequantizeLinear", steps, 2.0)
    curve = graph.op("Tanh", graph.op("DequantizeLinear", given(range(256), "uint8"), 0.01))
    curve = graph.op("QuantizeLinear", curve, 0.005)
    matrix = graph.op("DequantizeLinear", weights(8, 3, dtype="int8", low=-8, high=8), 0.1)
    coded = graph.op("MatMul", feed(5, 8), matrix)
    largest = graph.op("ReduceMax", feed(300_000))
    return graph.returning(mixed, largest, first, rest, pooled, rounded, curve, coded)


@pytest.fixture
def convolutions():
    graph = Graph()
    x = conv(graph, feed("n", 3, SIDE, "m"), inputs=3, taps=3)
    y = conv(graph, x, inputs=1, taps=3, group=CHANNELS, pads=[1] * 4, name="depthwise")
    y = conv(graph, y, taps=3, pads=[1] * 4, name="dense")
    return graph.returning(conv(graph, graph.op("Add", x, y)))


def plan(cli, graph, *options, cpu="haswell"):
    facts = cli.inspect(cli.save_model(graph), "--cpu", cpu, *options)
    return [(kernel["ops"], kernel["schedule"]) for kernel in facts["kernels"]]


@pytest.mark.parametrize("rewrite", REWRITES)
def test_disabled_rewrite_changes_only_the_plan(cli, network, rewrite):
    cpu = "znver5" if rewrite in ("trade-multiplies", "tabulate") else "haswell"
    assert plan(cli, network, "--disable", rewrite, cpu=cpu) != plan(cli, network, cpu=cpu)
    assert graph_violations(cli, network, "--disable", rewrite) == []


def test_strict_math_trades_no_multiplications(cli, network):
    assert "traded" in str(plan(cli, network, cpu="znver5"))
    assert "traded" not in str(plan(cli, network, "--strict-math", cpu="znver5"))


def test_all_rewrites_can_be_off_at_once(cli, network):
    assert graph_violations(cli, network, "--disable", ",".join(REWRITES)) == []


def test_names_may_be_listed_or_repeated(cli, network):
    listed = plan(cli, network, "--disable", "fuse-attention,fuse-shuffles")
    assert listed == plan(cli, network, "--disable", "fuse-shuffles", "--disable", "fuse-attention")
    assert listed != plan(cli, network, "--disable", "fuse-attention")


@pytest.mark.parametrize("name", ["fuse-everything", "assign-layouts"])
def test_unknown_rewrite_is_refused_with_the_choices(cli, model, name):
    message = cli.fail("inspect", model, "--disable", name)
    assert name in message
    assert re.search(r"\{(.*)\}", message)[1].split(",") == REWRITES


@pytest.mark.parametrize(
    ("tag", "layout"),
    [
        ("nchw", "abcd"),
        ("nhwc", "acdb"),
        ("chwn", "bcda"),
        ("nChw8c", "aBcd8b"),
        ("nChw16c", "aBcd16b"),
        ("NChw16n16c", "ABcd16a16b"),
    ],
)
def test_forced_layout_lies_between_convolutions(cli, convolutions, tag, layout):
    kernels = cli.inspect(cli.save_model(convolutions), "--force-layout", tag)["kernels"]
    inner = [kernel for kernel in kernels if re.search("'depthwise'|'dense'", kernel["nodes"])]
    assert [kernel["results"][0]["layout"] for kernel in inner if kernel["flops"]] == [layout] * 2
    assert graph_violations(cli, convolutions, "--force-layout", tag) == []


@pytest.mark.parametrize("tag", ["nchw", "nhwc", "nChw8c", "nChw16c"])
def test_forced_layout_suits_every_form_of_kernel(cli, network, tag):
    assert graph_violations(cli, network, "--force-layout", tag) == []


@pytest.mark.parametrize("tag", ["sideways", "nChw0c", "nchh"])
def test_unknown_layout_is_refused(cli, model, tag):
    assert f"'{tag}'" in cli.fail("inspect", model, "--force-layout", tag)


@pytest.mark.parametrize("option", [("--disable", "fuse-ops"), ("--force-layout", "nhwc")])
def test_artifact_takes_neither(cli, artifact, inputs, option):
    assert option[0] in cli.fail("run", artifact, "--inputs", cli.save_inputs(inputs), *option)
