"""Small networks put through each mode of ONNX Runtime's quantizer, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType
from onnxruntime.quantization.matmul_bnb4_quantizer import MatMulBnb4Quantizer

from comparisons import model_violations
from harness.graph import Graph, feed, weights
from harness.quantized import write_static, write_weight_only
from harness.reference import Reference

WIDTH = 32
# Seven bits of weights keep ONNX Runtime's sums of two products from saturating on AVX2.
SMALL_WEIGHTS = {"reduce_range": True}


def dense(*shape):
    return weights(*shape, low=-0.3, high=0.3)


def convolutions():
    graph = Graph()
    x = graph.op("Relu", graph.op("Conv", feed(2, 3, 9, 9), dense(8, 3, 3, 3), dense(8)))
    y = graph.op("Conv", x, dense(8, 1, 3, 3), dense(8), group=8, pads=[1] * 4)
    x = graph.op("Add", x, graph.op("Mul", y, graph.op("Sigmoid", y)))
    pools = (graph.op(pool, x, kernel_shape=[2, 2]) for pool in ("MaxPool", "AveragePool"))
    x = graph.op("Conv", graph.op("Concat", *pools, axis=1), dense(12, 16, 1, 1))
    x = graph.op("GlobalAveragePool", graph.op("LeakyRelu", x))
    return graph.returning(
        graph.op("Gemm", graph.op("Flatten", x), dense(9, 12), dense(9), transB=1)
    )


def tokens():
    graph = Graph()
    x = graph.op("Gather", weights(50, WIDTH), feed(2, 5, dtype="int64", low=0, high=50))
    queries, keys = (graph.op("MatMul", x, dense(WIDTH, WIDTH)) for _ in range(2))
    scores = graph.op("MatMul", queries, graph.op("Transpose", keys, perm=[0, 2, 1]))
    mixed = graph.op("MatMul", graph.op("Softmax", scores), x)
    x = graph.op("Where", feed(2, 5, 1, dtype="bool"), mixed, x)
    return graph.returning(graph.op("Add", graph.op("MatMul", x, dense(WIDTH, 19)), dense(19)))


def recurrence():
    graph = Graph()
    layer = dense(2, 20, 7), dense(2, 20, 5), dense(2, 40)
    y = graph.op("LSTM", feed(3, 2, 7), *layer, hidden_size=5, direction="bidirectional")
    return graph.returning(y)


def fused_encoder():
    """As ONNX Runtime's optimizer leaves one."""
    graph, fused = Graph(), {"domain": "com.microsoft"}
    ids = [feed(2, 5, dtype="int32", low=0, high=below) for below in (50, 2)]
    tables = weights(50, WIDTH), weights(8, WIDTH), weights(2, WIDTH), dense(WIDTH), dense(WIDTH)
    x, _ = graph.node("EmbedLayerNormalization", *ids, *tables, results=["x", "ends"], **fused)
    y = graph.op("Attention", x, dense(WIDTH, 3 * WIDTH), dense(3 * WIDTH), num_heads=2, **fused)
    return graph.returning(y)


def operators_of(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def last_step(path):
    """The scale of the DequantizeLinear that gives the output."""
    graph = onnx.load(path).graph
    (last,) = (node for node in graph.node if graph.output[0].name in node.output)
    (scale,) = (tensor for tensor in graph.initializer if tensor.name == last.input[1])
    return float(onnx.numpy_helper.to_array(scale))


@pytest.mark.parametrize(
    ("form", "activations", "weight_type", "per_channel"),
    [
        (QuantFormat.QDQ, QuantType.QInt8, QuantType.QInt8, True),
        (QuantFormat.QDQ, QuantType.QUInt8, QuantType.QUInt8, False),
        (QuantFormat.QDQ, QuantType.QUInt16, QuantType.QInt4, True),
        (QuantFormat.QOperator, QuantType.QUInt8, QuantType.QInt8, True),
        (QuantFormat.QOperator, QuantType.QInt8, QuantType.QInt8, False),
    ],
)
@pytest.mark.parametrize("network", [convolutions, tokens])
def test_static_model_is_within_a_step(cli, network, form, activations, weight_type, per_channel):
    graph, path = network(), cli.folder / "quantized.onnx"
    inputs = graph.sample_inputs()
    options = {"activation_type": activations, "weight_type": weight_type, **SMALL_WEIGHTS}
    options["extra_options"] = {"ForceQuantizeNoInputCheck": True}  # For Where.
    write_static(
        cli.save_model(graph), path, [inputs], quant_format=form, per_channel=per_channel, **options
    )
    (actual,), (expected,) = cli.run(path, inputs).values(), Reference(path).run(inputs).values()
    assert np.round(np.abs(actual - expected) / last_step(path)).max() <= 1


@pytest.mark.parametrize(
    ("weight_type", "per_channel"), [(QuantType.QInt8, True), (QuantType.QUInt8, False)]
)
@pytest.mark.parametrize(
    ("network", "operators"),
    [
        (convolutions, {"ConvInteger"}),
        (tokens, {"MatMulInteger"}),
        (recurrence, {"DynamicQuantizeLSTM"}),
        (fused_encoder, {"QAttention", "QEmbedLayerNormalization"}),
    ],
)
def test_dynamic_model_meets_the_contract(cli, network, operators, weight_type, per_channel):
    graph, path = network(), cli.folder / "quantized.onnx"
    model = graph.model(helper.make_opsetid("com.microsoft", 1))
    options = {"extra_options": {"DefaultTensorType": onnx.TensorProto.FLOAT}, **SMALL_WEIGHTS}
    quantization.quantize_dynamic(
        model, path, per_channel=per_channel, weight_type=weight_type, **options
    )
    assert operators <= operators_of(path)
    assert model_violations(cli, path, [graph.sample_inputs()]) == []


@pytest.mark.parametrize("is_symmetric", [False, True])
@pytest.mark.parametrize(
    ("options", "operators"),
    [
        ({"bits": 2}, {"MatMulNBits"}),
        ({"bits": 8}, {"MatMulNBits"}),
        ({"op_types_to_quantize": ("MatMul", "Gather")}, {"MatMulNBits", "GatherBlockQuantized"}),
        ({"quant_format": QuantFormat.QDQ}, {"DequantizeLinear"}),
    ],
)
def test_weight_only_model_meets_the_contract(cli, options, operators, is_symmetric):
    graph, path = tokens(), cli.folder / "quantized.onnx"
    source = cli.save_model(graph)
    write_weight_only(source, path, block_size=16, is_symmetric=is_symmetric, **options)
    assert operators <= operators_of(path)
    assert model_violations(cli, path, [graph.sample_inputs()]) == []


@pytest.mark.parametrize("kind", [MatMulBnb4Quantizer.FP4, MatMulBnb4Quantizer.NF4])
def test_bnb4_model_meets_the_contract(cli, kind):
    graph, path = tokens(), cli.folder / "quantized.onnx"
    quantizer = MatMulBnb4Quantizer(graph.model(), kind, block_size=16)
    quantizer.process()
    onnx.save(quantizer.model.model, path)
    assert "MatMulBnb4" in operators_of(path)
    assert model_violations(cli, path, [graph.sample_inputs()]) == []
