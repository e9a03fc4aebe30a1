"""Products that trade multiplications for additions, where kernels share their weights."""

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper

from comparisons import graph_violations, model_violations
from harness.graph import Graph, feed, weights

ROWS, WIDTH = 96, 256

BRANCHES = f"""
<ir_version: 9, opset_import: ["": 18]>
g (float[{ROWS}, {WIDTH}] x, bool c) => (float[{ROWS}, {WIDTH}] y) {{
  y = If(c) <
    then_branch = t () => (float[?, ?] a) {{ a = MatMul(x, w) }},
    else_branch = e () => (float[?, ?] b) {{
      p = MatMul(x, w)
      b = Relu(p)
    }}>
}}"""


def on_zen(cli, model):
    """How many kernels trade, and the bytes of all weights."""
    facts = cli.inspect(model, "--cpu", "znver5")
    return sum("traded" in kernel["schedule"] for kernel in facts["kernels"]), facts["weight_bytes"]


def test_layers_go_on_sharing_their_weights(cli):
    graph = Graph()
    shared = graph.add(weights(WIDTH, WIDTH, low=-0.1, high=0.1))
    x = graph.op("Tanh", graph.op("MatMul", feed(ROWS, WIDTH), shared))
    graph.returning(graph.op("MatMul", x, shared))
    traded, weight_bytes = on_zen(cli, cli.save_model(graph))
    assert traded == 2
    assert weight_bytes < 1.1 * WIDTH * WIDTH * 4
    assert graph_violations(cli, graph) == []


def test_both_branches_read_one_weight(cli):
    rng = np.random.default_rng(0)
    model = onnx.parser.parse_model(BRANCHES)
    shared = rng.standard_normal((WIDTH, WIDTH), "float32")
    model.graph.initializer.append(numpy_helper.from_array(shared, "w"))
    path = cli.folder / "model.onnx"
    onnx.save(model, path)
    assert on_zen(cli, path)[0] == 2
    x = rng.standard_normal((ROWS, WIDTH), "float32")
    assert model_violations(cli, path, [{"x": x, "c": np.asarray(c)} for c in (True, False)]) == []


def test_the_input_may_be_looked_up(cli):
    graph = Graph()
    rows = graph.op("Gather", feed(9, WIDTH), feed(ROWS, dtype="int64", low=0, high=9))
    graph.returning(graph.op("MatMul", graph.op("Tanh", rows), weights(WIDTH, 96)))
    assert on_zen(cli, cli.save_model(graph))[0] == 1
    assert graph_violations(cli, graph) == []
