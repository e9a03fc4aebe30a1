"""The quantized operators of com.microsoft, against ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper

from comparisons import model_violations
from harness.accuracy import violations
from harness.graph import Graph, constant, feed, weights
from harness.reference import Reference

MICROSOFT = "com.microsoft"


def contrib(op_type, *operands, results=("y",), **attributes):
    graph = Graph(21)
    graph.node(op_type, *operands, results=list(results), domain=MICROSOFT, **attributes)
    return pytest.param(graph.returning(*results), id=op_type)


def save(cli, graph):
    model = graph.model(helper.make_opsetid(MICROSOFT, 1))
    onnx.save(model, cli.folder / "model.onnx")
    return cli.folder / "model.onnx"


def octets(*shape, dtype="uint8", source=feed):
    return source(*shape, dtype=dtype, low=np.iinfo(dtype).min, high=np.iinfo(dtype).max + 1)


def codes(*shape, dtype="int8"):
    """Small enough that ONNX Runtime's sums of two products do not saturate on AVX2."""
    return weights(*shape, dtype=dtype, low=-63, high=64)


def scales(*shape, dtype="float32"):
    return weights(*shape, dtype=dtype, low=0.002, high=0.01)


def quantized(*shape, scale=0.043, dtype="uint8"):
    return octets(*shape, dtype=dtype), scale, constant(119 if dtype == "uint8" else -7, dtype)


def nibbles(*shape, dtype):
    values = np.random.default_rng(len(shape)).integers(0, 16, shape) - 8 * (dtype == "int4")
    return constant(values, dtype)


def packed(*shape):
    return octets(*shape, source=weights)


def ids(below):
    return feed(2, 5, dtype="int32", low=0, high=below)


def n_bits(*extra, bits=4, depth=80, dtype="float32", **attributes):
    blocks = -(-depth // 32)
    stored = packed(19, blocks, 4 * bits), scales(19, blocks, dtype=dtype)
    sizes = {"K": depth, "N": 19, "bits": bits, "block_size": 32}
    x = feed(2, 3, depth, dtype=dtype)
    return contrib("MatMulNBits", x, *stored, *extra, **sizes, **attributes)


def bnb4(kind):
    stored = packed(-(-19 * 35 // 2)), scales(-(-19 * 35 // 16))
    return contrib("MatMulBnb4", feed(3, 35), *stored, K=35, N=19, block_size=16, quant_type=kind)


def lookup(*table, indices=None, **attributes):
    indices = indices or feed(2, 6, dtype="int64", low=-9, high=9)
    return contrib("GatherBlockQuantized", table[0], indices, *table[1:], **attributes)


def lstm(directions, *parameters, **attributes):
    stored = codes(directions, 7, 20), codes(directions, 5, 20), weights(directions, 40)
    states = None, feed(directions, 2, 5), feed(directions, 2, 5), None
    operands = feed(3, 2, 7), *stored, *states, *parameters, *parameters
    results = ["y", "hidden", "cell"]
    return contrib("DynamicQuantizeLSTM", *operands, results=results, hidden_size=5, **attributes)


RESULT, SIGNED_RESULT = (0.713, constant(100, "uint8")), (0.713, constant(-3, "int8"))
SHARES = 1 / 256, constant(0, "uint8")
ZERO, ONE_ZERO = constant(0, "int8"), constant(119, "uint8")
BIAS = weights(6, dtype="int32", low=-999, high=999)
FILTER = codes(6, 3, 3, 2), scales(6), constant([0] * 6, "int8")
SHUFFLED = np.random.default_rng(0).permutation(80)

GRAPHS = [
    contrib("QGemm", *quantized(5, 19), codes(19, 6), 0.02, ZERO, BIAS, *RESULT),
    contrib("QGemm", *quantized(5, 19), codes(19, 6), 0.02, constant(3, "int8")),
    contrib(
        "QGemm",
        *(*quantized(19, 5, dtype="int8"), codes(6, 19), scales(6), codes(6), BIAS),
        *SIGNED_RESULT,
        alpha=1.5,
        transA=1,
        transB=1,
    ),
    contrib("QLinearSoftmax", *quantized(3, 4, 19), *SHARES, opset=13, axis=1),
    contrib("QLinearSoftmax", *quantized(3, 4, 5), *SHARES, opset=11, axis=1),
    contrib(
        "QLinearWhere",
        *(feed(3, 1, dtype="bool"), *quantized(3, 19), *quantized(19, scale=0.011)),
        *(0.0713, constant(100, "uint8")),
    ),
    contrib("QLinearConv", *quantized(2, 3, 6, 7), *FILTER, *RESULT, BIAS),
    contrib(
        "QLinearConv", *quantized(2, 6, 7, 3), *FILTER, *RESULT, channels_last=1, pads=[1, 0, 2, 1]
    ),
    contrib("NhwcMaxPool", octets(2, 6, 7, 3), kernel_shape=[3, 2], strides=[2, 1], pads=[1] * 4),
    contrib("MatMulIntegerToFloat", octets(2, 5, 19), codes(19, 6), 0.04, 0.02),
    contrib(
        "MatMulIntegerToFloat",
        *(octets(5, 19), codes(19, 6), 0.04, scales(6), ONE_ZERO, codes(6), weights(6)),
    ),
    contrib("DynamicQuantizeMatMul", feed(2, 5, 19), codes(19, 6), 0.02),
    contrib("DynamicQuantizeMatMul", feed(5, 19), codes(19, 6), scales(6), codes(6), weights(6)),
    contrib("MatMulInteger16", octets(2, 5, 19, dtype="int16"), codes(19, 6, dtype="int16")),
    contrib("QAttention", octets(2, 5, 8), codes(8, 24), weights(24), 0.01, 0.01, num_heads=2),
    contrib(
        "QAttention",
        *(octets(2, 5, 8), codes(8, 24), weights(24), 0.01, scales(24)),
        *(constant([8, 6], "int32"), ONE_ZERO, codes(24), feed(2, 2, 2, 3, 4)),
        results=["y", "present"],
        num_heads=2,
        unidirectional=1,
    ),
    contrib(
        "QEmbedLayerNormalization",
        *(ids(9), ids(2), packed(9, 19), packed(8, 19), packed(2, 19), packed(19), packed(19)),
        *(ids(2), 0.01, 0.02, 0.03, 0.04, 0.05),
        *(constant(zero, "uint8") for zero in (119, 3, 250, 7, 99)),
        results=["y", "lengths"],
    ),
    lstm(1, scales(1), constant([0], "int8")),
    lstm(2, scales(2, 20), constant(np.zeros((2, 20)), "int8"), direction="bidirectional"),
    contrib("QuantizeLinear", feed(3, 19), 0.00007, constant(9, "int16")),
    contrib("QuantizeLinear", feed(3, 19), scales(3), weights(3, dtype="uint16", high=99), axis=0),
    contrib("DequantizeLinear", octets(3, 19, dtype="uint16"), scales(19), axis=1),
    contrib("DequantizeLinear", nibbles(3, 19, dtype="int4"), 0.3, constant(2, "int4")),
    *(n_bits(bits=bits) for bits in (2, 4, 8)),
    *(n_bits(packed(19, -(-3 * bits // 8)), bits=bits) for bits in (2, 4, 8)),
    n_bits(weights(19, 3, low=5, high=9), None, weights(19)),
    # With g_idx, ONNX Runtime ignores zero points that are packed.
    n_bits(weights(19, 3, low=5, high=9), constant(SHUFFLED // 32, "int32")),
    n_bits(weights(19, 3, low=5, high=9), constant(SHUFFLED % 3, "int32")),
    n_bits(None, feed(80, dtype="int32", low=0, high=3)),
    bnb4(0),
    bnb4(1),
    lookup(nibbles(9, 40, dtype="int4"), scales(9, 3), block_size=16),
    lookup(
        nibbles(9, 40, dtype="uint4"), scales(9, 3), nibbles(9, 3, dtype="uint4"), block_size=16
    ),
    lookup(nibbles(40, 9, dtype="int4"), scales(3, 9), block_size=16, quantize_axis=0),
    lookup(nibbles(2, 9, 40, dtype="int4"), scales(2, 9, 1), gather_axis=1, quantize_axis=2),
    lookup(packed(9, 24), scales(9, 3), packed(9, 2), block_size=16),
    lookup(packed(9, 40), scales(9, 3), block_size=16, bits=8),
    lookup(packed(9, 8), scales(9, 2), block_size=16, bits=2),
    lookup(packed(4, 24), scales(4, 3), block_size=16),
]


@pytest.mark.parametrize("graph", GRAPHS)
def test_matches_onnx_runtime(cli, graph):
    assert model_violations(cli, save(cli, graph), [graph.sample_inputs()]) == []


def test_float16_weights_are_within_its_rounding(cli):
    (graph,) = n_bits(packed(19, 2), dtype="float16").values
    model, inputs = save(cli, graph), graph.sample_inputs()
    actual, expected = cli.run(model, inputs)["y"], Reference(model).run(inputs)["y"]
    assert actual.dtype == np.float16
    np.testing.assert_allclose(actual, expected, atol=2e-3 * np.abs(expected).max())


def test_four_bits_are_quantized(cli):
    graph = Graph(21)
    parameters = 0.3, constant(2, "int4")
    steps = graph.op("QuantizeLinear", feed(3, 19), *parameters, domain=MICROSOFT)
    graph.returning(graph.op("DequantizeLinear", steps, *parameters, domain=MICROSOFT))
    assert model_violations(cli, save(cli, graph), [graph.sample_inputs()]) == []


@pytest.mark.parametrize(("axes", "keepdims"), [([1], 1), ([0, -1], 0)])
def test_mean_is_that_of_the_real_values(cli, axes, keepdims):
    """ONNX Runtime defines QLinearReduceMean so, and has no kernel for it."""
    x, scale, zero = quantized(3, 7, 5)
    result = 0.0113, constant(100, "uint8")
    spelled = Graph(17)
    real = spelled.op("DequantizeLinear", x, scale, zero)
    mean = spelled.op("ReduceMean", real, axes=axes, keepdims=keepdims)
    spelled.returning(spelled.op("QuantizeLinear", mean, *result, name="y"))
    inputs = spelled.sample_inputs()
    expected = Reference(cli.save_model(spelled, "spelled.onnx")).run(inputs)
    fused = contrib("QLinearReduceMean", x, scale, zero, *result, axes=axes, keepdims=keepdims)
    assert violations(cli.run(save(cli, *fused.values), inputs), expected) == []


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"bits": 3}, "must be 2, 4 or 8"),
        ({"block_size": 24}, "must be a power of two"),
        ({"N": -1}, "N is -1"),
        ({"K": 64}, "cannot combine"),
        ({"block_size": 16}, "cannot reshape"),
        ({"weight_prepacked": 1}, "export it without weight_prepacked"),
    ],
)
def test_weights_that_do_not_fit_are_refused(cli, attributes, message):
    sizes = {"K": 80, "N": 19, "block_size": 32} | attributes
    node = contrib("MatMulNBits", feed(3, 80), packed(19, 3, 16), scales(19, 3), **sizes)
    assert message in cli.fail("compile", save(cli, *node.values), "-o", "model.so")
