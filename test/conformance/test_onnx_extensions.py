"""A model's own functions, and ONNX Runtime's own operators, against ONNX Runtime."""

import numpy as np
import onnx
import onnx.parser
import pytest
from onnx import helper

from comparisons import model_violations
from harness.graph import Graph, constant, feed, weights

FUNCTIONS = """
<ir_version: 10, opset_import: ["" : 18, "local" : 1]>
main (float[2, 5] x) => (float[2, 5] y, float[2, 5] z, float[2, 5] w) {
    t = local.Leak(x)
    y = local.Twice<slope = 0.75>(t)
    z = local.Leak:steep(x)
    w = local.Limit(x)
}
<domain: "local", opset_import: ["" : 18]>
Leak <slope: float = 0.25> (a) => (b) {
    t = LeakyRelu<alpha: float = @slope>(a)
    b = Neg(t)
}
<domain: "local", overload: "steep", opset_import: ["" : 18]>
Leak (a) => (b) { b = LeakyRelu<alpha = 3.0>(a) }
<domain: "local", opset_import: ["" : 18, "local" : 1]>
Twice <slope> (a) => (b) {
    t = local.Leak<slope: float = @slope>(a)
    b = local.Leak(t)
}
<domain: "local", opset_import: ["" : 18]>
Limit (a, low) => (b) {
    high = Constant<value_float = 1.0>()
    b = Clip(a, low, high)
}
"""


def save_text(cli, text):
    onnx.save(onnx.parser.parse_model(text), cli.folder / "model.onnx")
    return cli.folder / "model.onnx"


def test_functions_are_inlined(cli):
    inputs = {"x": np.linspace(-3, 3, 10, dtype="float32").reshape(2, 5)}
    assert model_violations(cli, save_text(cli, FUNCTIONS), [inputs]) == []


def test_function_that_calls_itself_is_refused(cli):
    model = save_text(cli, FUNCTIONS.replace("b = local.Leak(t)", "b = local.Twice(t)"))
    assert "call itself" in cli.fail("compile", model, "-o", "model.so")


def test_fault_in_a_function_names_the_call(cli):
    model = save_text(cli, FUNCTIONS.replace("Clip(a, low, high)", "StringSplit(a)"))
    assert "Limit/StringSplit" in cli.fail("compile", model, "-o", "model.so")


def contrib(op_type, *operands, results=("y",), domain="com.microsoft", **attributes):
    graph = Graph(17)
    graph.node(op_type, *operands, results=list(results), domain=domain, **attributes)
    return pytest.param(graph.returning(*filter(None, results)), id=op_type)


def quantized(*shape, scale=0.043):
    return feed(*shape, dtype="uint8", high=256), scale, constant(119, "uint8")


def ids(below):
    return feed(2, 5, dtype="int32", low=0, high=below)


TOKENS, VECTOR = feed(2, 5, 19), weights(19)
CONV = feed(1, 3, 6, 7), weights(5, 3, 3, 3), weights(5)
RESULT = 0.0713, constant(100, "uint8")
WITH_SUM = ["y", "", "", "sum"]

GRAPHS = [
    contrib("Gelu", TOKENS),
    contrib("BiasGelu", TOKENS, VECTOR),
    contrib("FastGelu", TOKENS, VECTOR),
    contrib("QuickGelu", TOKENS),
    contrib("FusedConv", *CONV, activation="HardSigmoid", activation_params=[0.1, 0.4]),
    contrib("FusedConv", *CONV, feed(1, 5, 4, 5), activation="Relu"),
    contrib("FusedGemm", feed(4, 19), weights(19, 6), activation="LeakyRelu", activation_alpha=0.2),
    contrib("FusedMatMul", TOKENS, feed(2, 7, 19), transB=1, alpha=0.5),
    contrib("FusedMatMul", feed(4, 2, 3), feed(4, 2, 6), transA=1, transBatchA=1, transBatchB=1),
    contrib("SimplifiedLayerNormalization", TOKENS, VECTOR, domain=""),
    contrib("SkipLayerNormalization", TOKENS, TOKENS, VECTOR, VECTOR, VECTOR, results=WITH_SUM),
    contrib("SkipSimplifiedLayerNormalization", TOKENS, TOKENS, VECTOR, results=WITH_SUM),
    contrib(
        "EmbedLayerNormalization",
        *(ids(9), ids(2), weights(9, 19), weights(8, 19), weights(2, 19), VECTOR, VECTOR, ids(2)),
        results=["y", "lengths"],
    ),
    contrib("QLinearAdd", *quantized(3, 19), *quantized(19, scale=0.011), *RESULT),
    contrib("QLinearMul", *quantized(3, 19), *quantized(19, scale=0.011), *RESULT),
    contrib("QLinearSigmoid", *quantized(3, 19), *RESULT),
    contrib("QLinearLeakyRelu", *quantized(3, 19), *RESULT, alpha=0.3),
    contrib("QLinearConcat", *RESULT, *quantized(3, 4), *quantized(3, 5, scale=0.2), axis=1),
    contrib("QLinearAveragePool", *quantized(1, 3, 6, 7), *RESULT, kernel_shape=[2, 3]),
    contrib("QLinearGlobalAveragePool", *quantized(2, 3, 4, 5), *RESULT, channels_last=1),
]


@pytest.mark.parametrize("graph", GRAPHS)
def test_contrib_operator_matches_onnx_runtime(cli, graph):
    model = graph.model(helper.make_opsetid("com.microsoft", 1))
    onnx.save(model, cli.folder / "model.onnx")
    assert model_violations(cli, cli.folder / "model.onnx", [graph.sample_inputs()]) == []
