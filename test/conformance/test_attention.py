"""Attention, as each exporter spells it, is one kernel."""

import numpy as np
import pytest

from comparisons import graph_violations
from graph_tables import built_by
from harness.graph import Graph, constant, feed, given, weights

BATCH, TOKENS, HEADS, HEAD_SIZE = 2, 21, 3, 20
WIDTH = HEADS * HEAD_SIZE
SCALE = HEAD_SIZE**-0.5
LOWEST = float(np.finfo("float32").min)
HEADS_FIRST, KEYS_TURNED = [0, 2, 1, 3], [0, 2, 3, 1]


def linear(graph, x, inputs=WIDTH, outputs=WIDTH):
    product = graph.op("MatMul", x, weights(inputs, outputs, low=-0.2, high=0.2))
    return graph.op("Add", product, weights(outputs))


def split_heads(graph, x, order=HEADS_FIRST):
    return graph.op("Transpose", graph.op("Reshape", x, [0, 0, HEADS, HEAD_SIZE]), perm=order)


def join_heads(graph, x):
    return graph.op("Reshape", graph.op("Transpose", x, perm=HEADS_FIRST), [0, 0, WIDTH])


def projections(graph, x, key_order=KEYS_TURNED):
    orders = [HEADS_FIRST, key_order, HEADS_FIRST]
    return [split_heads(graph, linear(graph, x), order) for order in orders]


def score(graph, queries, keys):
    return graph.op("MatMul", queries, keys, name="scoring")


def mix(graph, probabilities, values):
    return graph.op("MatMul", probabilities, values, name="mixing")


def softmax(graph, scores, axis=-1):
    return graph.op("Softmax", scores, axis=axis, name="softmax")


def finish(graph, scores, values, axis=-1):
    return linear(graph, join_heads(graph, mix(graph, softmax(graph, scores, axis), values)))


def tokens(graph):
    return graph.add(feed(BATCH, TOKENS, WIDTH))


def bert(graph):
    queries, keys, values = projections(graph, graph.add(feed("n", "m", WIDTH)))
    kept = graph.op("Unsqueeze", feed("n", "m", dtype="int64", low=0, high=2), [1, 2])
    mask = graph.op("Mul", graph.op("Sub", 1.0, graph.op("Cast", kept, to=1)), LOWEST)
    scores = graph.op("Div", score(graph, queries, keys), 1 / SCALE)
    return finish(graph, graph.op("Add", scores, mask), values)


def timm(graph):
    joined = linear(graph, tokens(graph), outputs=3 * WIDTH)
    joined = graph.op("Reshape", joined, [BATCH, TOKENS, 3, HEADS, HEAD_SIZE])
    joined = graph.op("Transpose", joined, perm=[2, 0, 3, 1, 4])
    parts = graph.node("Split", joined, [1, 1, 1], results=["q", "k", "v"])
    queries, keys, values = (graph.op("Squeeze", part, [0]) for part in parts)
    keys = graph.op("Transpose", keys, perm=[0, 1, 3, 2])
    return finish(graph, score(graph, graph.op("Mul", queries, SCALE), keys), values)


def scaled_dot_product(graph, queries, keys, values):
    """One query may see no key, so its weights are NaN until they are zeroed."""
    visible = np.tri(TOKENS, k=-1, dtype=bool)
    scores = score(graph, *(graph.op("Mul", x, SCALE**0.5) for x in (queries, keys)))
    mask = graph.op("Where", given(visible, "bool"), 0.0, -np.inf)
    probabilities = softmax(graph, graph.op("Add", scores, mask))
    probabilities = graph.op("Where", graph.op("IsNaN", probabilities), 0.0, probabilities)
    return linear(graph, join_heads(graph, mix(graph, probabilities, values)))


def pytorch_by_torchscript(graph):
    return scaled_dot_product(graph, *projections(graph, tokens(graph)))


def pytorch_by_dynamo(graph):
    queries, keys, values = projections(graph, tokens(graph), key_order=HEADS_FIRST)
    keys = graph.op("Transpose", graph.op("Reshape", keys, [-1, TOKENS, HEAD_SIZE]), perm=[0, 2, 1])
    keys = graph.op("Reshape", keys, [BATCH, HEADS, HEAD_SIZE, TOKENS])
    return scaled_dot_product(graph, queries, keys, values)


def gpt2(graph):
    joined = linear(graph, tokens(graph), outputs=3 * WIDTH)
    parts = graph.node("Split", joined, [WIDTH] * 3, results=["q", "k", "v"], axis=2)
    queries, keys, values = (split_heads(graph, part) for part in parts)
    scores = score(graph, queries, graph.op("Transpose", keys, perm=[0, 1, 3, 2]))
    causal = constant(np.tri(TOKENS)[None, None], "bool")
    return finish(graph, graph.op("Where", causal, graph.op("Div", scores, 4.0), LOWEST), values)


def t5(graph):
    queries, keys, values = projections(graph, tokens(graph))
    buckets = feed(TOKENS, TOKENS, dtype="int64", low=0, high=32)
    bias = graph.op("Transpose", graph.op("Gather", weights(32, HEADS), buckets), perm=[2, 0, 1])
    bias = graph.op("Add", graph.op("Unsqueeze", bias, [0]), feed(BATCH, 1, 1, TOKENS))
    return finish(graph, graph.op("Add", score(graph, queries, keys), bias), values)


def heads_in_the_batch(graph):
    x = graph.add(feed("n", TOKENS, WIDTH))
    queries, keys, values = (
        graph.op("Reshape", part, [-1, TOKENS, HEAD_SIZE])
        for part in projections(graph, x, key_order=HEADS_FIRST)
    )
    scores = score(graph, queries, graph.op("Transpose", keys, perm=[0, 2, 1]))
    scores = graph.op("Reshape", scores, [-1, HEADS, TOKENS, TOKENS])
    scores = graph.op("Add", scores, feed("n", 1, TOKENS, TOKENS))
    probabilities = softmax(graph, graph.op("Reshape", scores, [-1, TOKENS, TOKENS]))
    mixed = graph.op("Reshape", mix(graph, probabilities, values), [-1, HEADS, TOKENS, HEAD_SIZE])
    return linear(graph, join_heads(graph, mixed))


def softmax_that_flattens(graph):
    queries, keys, values = projections(graph, graph.add(feed("n", "m", WIDTH)))
    return finish(graph, graph.op("Mul", score(graph, queries, keys), SCALE), values, axis=3)


def relative_positions(graph):
    queries, keys, values = projections(graph, tokens(graph))
    bias = graph.op("MatMul", queries, weights(HEAD_SIZE, TOKENS))
    return finish(graph, graph.op("Add", score(graph, queries, keys), bias), values)


def one_query_and_a_cache(graph):
    x = graph.add(feed("n", 1, WIDTH))
    queries, *new = projections(graph, x, key_order=HEADS_FIRST)
    keys, values = (graph.op("Concat", feed("n", HEADS, "m", HEAD_SIZE), x, axis=2) for x in new)
    keys = graph.op("Transpose", keys, perm=[0, 1, 3, 2])
    return finish(graph, score(graph, queries, keys), values)


WITH_OTHER_KERNELS = [built_by(relative_positions), built_by(one_query_and_a_cache)]
SPELLINGS = [
    *map(built_by, [bert, timm, pytorch_by_torchscript, pytorch_by_dynamo, gpt2, t5]),
    built_by(heads_in_the_batch),
    built_by(softmax_that_flattens, opset=11),
]


@pytest.mark.parametrize("graph", SPELLINGS + WITH_OTHER_KERNELS)
def test_matches_onnx_runtime(cli, graph):
    assert graph_violations(cli, graph) == []


@pytest.mark.parametrize("graph", SPELLINGS)
def test_is_one_kernel_between_two_projections(cli, graph):
    kernels = cli.inspect(cli.save_model(graph))["kernels"]
    products = [kernel for kernel in kernels if "matmul" in kernel["ops"]]
    assert [k["schedule"].split()[0] for k in products] == ["matmul", "attention", "matmul"]
    steps = {"MatMul 'scoring'", "Softmax 'softmax'", "MatMul 'mixing'"}
    assert steps <= set(products[1]["node_list"])
    assert [k["nodes"] for k in kernels if k["only_moves_data"] and "gather" not in k["ops"]] == []


@pytest.mark.parametrize("graph", WITH_OTHER_KERNELS)
def test_is_one_kernel(cli, graph):
    kernels = cli.inspect(cli.save_model(graph))["kernels"]
    steps = {"MatMul 'scoring'", "Softmax 'softmax'", "MatMul 'mixing'"}
    assert any(steps <= set(kernel["node_list"]) for kernel in kernels)


def bert_encoder(layers):
    def add_and_norm(x, y):
        return graph.op("LayerNormalization", graph.op("Add", x, y), weights(WIDTH), weights(WIDTH))

    graph = Graph(opset=20)
    x = graph.add(feed("n", "m", WIDTH))
    mask = graph.op("Where", feed("n", 1, 1, "m", dtype="bool"), 0.0, -10000.0)
    for _ in range(layers):
        queries, keys, values = projections(graph, x)
        scores = graph.op("Add", graph.op("Mul", graph.op("MatMul", queries, keys), SCALE), mask)
        mixed = graph.op("MatMul", graph.op("Softmax", scores), values)
        x = add_and_norm(x, linear(graph, join_heads(graph, mixed)))
        hidden = graph.op("Gelu", linear(graph, x, outputs=4 * WIDTH))
        x = add_and_norm(x, linear(graph, hidden, inputs=4 * WIDTH))
    return graph.returning(x)


def test_bert_layer_is_at_most_seven_kernels(cli):
    one, two = (len(cli.inspect(cli.save_model(bert_encoder(n)))["kernels"]) for n in (1, 2))
    assert two - one <= 7
