"""Recurrent layers, attention, Einsum, transforms, scatters and quantization, against ONNX Runtime.

ONNX's own tests cover each attribute. These add dynamic sizes, old opsets and longer inputs.
"""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import single
from harness.accuracy import violations
from harness.graph import Graph, constant, feed, given, weights


def recurrent(op_type, gates, directions, *operands, **attributes):
    rows = gates * 6
    layer = weights(directions, rows, 5), weights(directions, rows, 6)
    return single(
        op_type,
        feed(4, 3, 5),
        *layer,
        weights(directions, 2 * rows),
        given([4, 1, 3], "int32"),
        feed(directions, 3, 6),
        *operands,
        hidden_size=6,
        result_count=3 if op_type == "LSTM" else 2,
        **attributes,
    )


def einsum(equation, *shapes):
    return single("Einsum", *(feed(*shape) for shape in shapes), equation=equation)


def indices(*shape, below):
    return feed(*shape, dtype="int64", low=-below, high=below)


def octets(*shape):
    return feed(*shape, dtype="uint8", high=256)


# ONNX Runtime's 8-bit products saturate on some CPUs unless the weights are small.
def small_weights(*shape):
    return weights(*shape, dtype="int8", low=-60, high=60)


HEADS = feed("n", 4, "m", 16), feed("n", 2, "k", 16), feed("n", 2, "k", 8)
ZERO = constant(121, "uint8")

GRAPHS = [
    recurrent("RNN", 1, 1, opset=7, direction="reverse", activations=["Relu"]),
    recurrent("GRU", 3, 2, direction="bidirectional", linear_before_reset=1, clip=0.8),
    recurrent("LSTM", 4, 2, feed(2, 3, 6), weights(2, 18), direction="bidirectional", clip=0.8),
    recurrent(
        "LSTM",
        4,
        1,
        activations=["HardSigmoid", "Softsign", "LeakyRelu"],
        activation_alpha=[0.3, 0.1],
        activation_beta=[0.4],
    ),
    single("LSTM", feed(3, "n", 5), weights(1, 8, 5), weights(1, 8, 2), hidden_size=2),
    single("Attention", *HEADS, feed("m", "k"), opset=23),
    single("Attention", *HEADS, opset=23, is_causal=1, softcap=2.0),
    single("RotaryEmbedding", HEADS[0], feed("n", "m", 8), feed("n", "m", 8), opset=23),
    single(
        "RotaryEmbedding",
        HEADS[0],
        feed("n", "m", 5),
        feed("n", "m", 5),
        opset=23,
        interleaved=1,
        rotary_embedding_dim=10,
    ),
    einsum("ab,cd,bc,d,e->ea", (9, 30), (31, 40), (30, 31), (40,), (2,)),
    einsum("bhqd,bhkd->bhqk", ("n", 2, "m", 5), ("n", 2, "k", 5)),
    einsum("...ij,...jk", (3, 1, 4, 5), (1, 2, 5, 6)),
    einsum("ab,bc,cd->da", (3, "m"), ("m", 5), (5, 6)),
    einsum("iji,jk->k", (4, 3, 4), (3, 5)),
    single("Einsum", indices(3, 4, below=9), indices(4, 5, below=9), equation="ij,jk"),
    # A length that splits, and a prime.
    single("DFT", feed("n", 400, 2), opset=17),
    single("DFT", feed(2, 131, 2), opset=17, inverse=1),
    single("STFT", feed(2, 700, 1), 160, weights(256), opset=17),
    single("Det", feed("n", 5, 5)),
    single("TopK", feed("n", "m"), opset=9, k=3, result_count=2),
    single("CumSum", feed("n", "m", 3), 1, reverse=1, exclusive=1),
    single("Hardmax", feed("n", 4, "k"), opset=11),
    single("Trilu", feed("n", "m", "k"), given(-2, "int64")),
    single("OneHot", indices("n", "m", below=7), 5, constant([-1, 2]), axis=1),
    single("GatherElements", feed("n", 6, "k"), indices("n", "m", "k", below=6), axis=1),
    single("ScatterElements", feed(5, 7), indices(33, 7, below=5), feed(33, 7), reduction="max"),
    single("ScatterND", feed(5, "k"), indices(21, 1, below=5), feed(21, "k"), reduction="mul"),
    single("ScatterND", feed(5, 4), indices("m", 2, below=4), feed("m"), reduction="add"),
    single("GroupNormalization", feed("n", 6, "m"), weights(6), weights(6), opset=21, num_groups=2),
    single("LRN", feed("n", 7, "m", 3), size=3, alpha=0.5),
    single("QuantizeLinear", feed("n", 2, "m"), constant([0.01, 0.1]), constant([3, -9], "int8")),
    single("DynamicQuantizeLinear", feed("n", "m"), result_count=3),
    single("MatMulInteger", octets("n", "m", 19), small_weights(19, 23), ZERO),
    single(
        "QLinearConv",
        *(octets("n", 4, "m", "k"), 0.02, ZERO),
        *(small_weights(3, 4, 3, 3), constant([0.01, 0.02, 0.005]), constant([0] * 3, "int8")),
        *(0.1, ZERO, weights(3, dtype="int32", low=-999, high=999)),
        pads=[1] * 4,
    ),
]


@pytest.mark.parametrize("graph", GRAPHS)
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


def one_node(op_type, *operands, opset=23, **attributes):
    graph = Graph(opset)
    results = ["culprit", "positions"] if op_type == "TopK" else ["culprit"]
    graph.node(op_type, *operands, results=results, **attributes)
    return graph.returning("culprit")


@pytest.mark.parametrize("rows", [0, 1, 77])
def test_grouped_matmul_in_tiles(cli, rows, mode):
    """ONNX Runtime lacks it. No row picks group 1."""
    rng = np.random.default_rng(0)
    x, matrices = (rng.standard_normal(shape, "float32") for shape in [(rows, 19), (4, 19, 23)])
    groups = rng.choice([0, 2, 3], (rows, 2), p=[0.8, 0.15, 0.05])
    graph = one_node(
        "GroupedMatMul", feed("n", 19), constant(matrices), indices("n", 2, below=4), opset=29
    )
    outputs = cli.run(cli.save_model(graph), {"x0": x, "x1": groups}, *mode)
    assert violations(outputs, {"culprit": np.einsum("rk,rpkn->rpn", x, matrices[groups])}) == []


def test_attention_is_one_kernel(cli):
    queries, keys = feed(1, 4, 128, 32), feed(1, 2, 128, 32)
    model = cli.save_model(one_node("Attention", queries, keys, keys, is_causal=1))
    assert cli.kernel_count(model) == 1


@pytest.mark.parametrize(
    ("graph", "words"),
    [
        (one_node("Einsum", feed(2, 3), equation="ijk"), "does not fit the shape"),
        (one_node("Einsum", feed(2, 3), equation="ij->ik"), "no operand has"),
        (one_node("TopK", feed(4), [5]), "cannot take 5 of 4"),
        (one_node("TopK", feed(4), given([7], "int64")), "cannot take"),
        (one_node("Resize", feed(4), None, constant([-1])), "must be positive"),
        (one_node("Resize", feed(4), None, given([-2])), "must be positive"),
        (one_node("RNN", feed("n", 2), weights(1, 2, 2), weights(1, 2, 2)), "must have rank 3"),
        (one_node("Attention", feed(1, 3, 2, 4), *[feed(1, 2, 2, 4)] * 2), "do not divide"),
        (one_node("GatherElements", feed(4), given([4], "int64")), "out of range"),
        (one_node("ScatterND", feed(4), given([[-5]], "int64"), feed(1)), "out of range"),
    ],
)
def test_bad_node_is_named(cli, graph, words, mode):
    inputs = cli.save_inputs(graph.sample_inputs(n=2))
    message = cli.fail("run", cli.save_model(graph), "--inputs", inputs, *mode)
    assert words in message
    assert "culprit" in message
