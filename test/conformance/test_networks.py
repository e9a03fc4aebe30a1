"""Small networks, in which fusion, layouts and memory planning all come into play."""

import pytest

from comparisons import DYNAMIC_SIZES, graph_violations, outputs_changed_by_threads
from environment import needs_haswell, needs_two_cores
from example_model import residual_cnn
from graph_tables import built_by
from harness.graph import feed, weights

WIDTH, HEADS = 60, 3


def inverted_residual(graph):
    def conv(x, *kernel, **attributes):
        return graph.op(
            "Conv", x, weights(*kernel, low=-0.3, high=0.3), weights(kernel[0]), **attributes
        )

    x = graph.add(feed(2, 24, 15, 13))
    wide = graph.op("Clip", conv(x, 72, 24, 1, 1), 0.0, 6.0)
    wide = graph.op("HardSwish", conv(wide, 72, 1, 3, 3, group=72, pads=[1, 1, 1, 1]))
    squeezed = graph.op("Relu", conv(graph.op("GlobalAveragePool", wide), 18, 72, 1, 1))
    wide = graph.op("Mul", wide, graph.op("HardSigmoid", conv(squeezed, 72, 18, 1, 1)))
    return graph.op("Add", x, conv(wide, 24, 72, 1, 1))


def transformer_layer(graph):
    def linear(x, inputs=WIDTH, outputs=WIDTH):
        product = graph.op("MatMul", x, weights(inputs, outputs, low=-0.2, high=0.2))
        return graph.op("Add", product, weights(outputs))

    def heads(x, permutation):
        split = graph.op("Reshape", linear(x), [0, 0, HEADS, WIDTH // HEADS])
        return graph.op("Transpose", split, perm=permutation)

    def add_and_norm(x, y):
        return graph.op("LayerNormalization", graph.op("Add", x, y), weights(WIDTH), weights(WIDTH))

    x = graph.add(feed("n", "m", WIDTH))
    mask = graph.op("Where", feed("n", 1, 1, "m", dtype="bool"), 0.0, -10000.0)
    scores = graph.op("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1]))
    scores = graph.op("Add", graph.op("Div", scores, (WIDTH / HEADS) ** 0.5), mask)
    mixed = graph.op("MatMul", graph.op("Softmax", scores), heads(x, [0, 2, 1, 3]))
    mixed = graph.op("Reshape", graph.op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
    x = add_and_norm(x, linear(mixed))
    hidden = graph.op("Gelu", linear(x, outputs=4 * WIDTH))
    return add_and_norm(x, linear(hidden, inputs=4 * WIDTH))


pytestmark = pytest.mark.parametrize(
    "graph",
    [
        pytest.param(residual_cnn((2, 3, 45, 39), (20, 48)), id="residual_cnn"),
        pytest.param(residual_cnn(("n", 3, "m", "k"), (16, 35)), id="residual_cnn_dynamic"),
        built_by(inverted_residual),
        built_by(transformer_layer, opset=20),
    ],
)


@pytest.mark.sampled_on("aarch64")
def test_matches_onnx_runtime(cli, graph, mode):
    assert graph_violations(cli, graph, *mode) == []


@needs_haswell
def test_matches_onnx_runtime_on_haswell(cli, graph):
    assert graph_violations(cli, graph, "--cpu", "haswell") == []


@needs_two_cores
def test_threads_change_no_bit(cli, graph):
    inputs = graph.sample_inputs(**DYNAMIC_SIZES[0])
    assert outputs_changed_by_threads(cli, cli.save_model(graph), inputs) == []
