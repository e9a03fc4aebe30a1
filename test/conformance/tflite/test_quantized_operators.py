"""Quantized operators against LiteRT's reference kernels: to the bit, unless a test says not."""

import numpy as np
import pytest

from conformance.tflite.builder import (
    BOOL,
    FLOAT,
    INT32,
    NONE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    Type,
)

TYPES = ["int8", "uint8", "int16"]


def quantized(m, name, reach=4):
    """A type with a random scale and zero point, whose values span about `2 * reach`."""
    scale = m.rng.uniform(0.7, 1.4) * reach / (32768 if name == "int16" else 128)
    zero = 0 if name == "int16" else m.rng.integers(-40, 40) + 128 * (name == "uint8")
    return Type(name, float(np.float32(scale)), int(zero))


def parameters(m, x, shape, axis, weights="int8", bias=None):
    """Weights and a bias for an input of type `x`, with a scale for each channel where it may."""
    if x.name == "uint8":
        kind = Type("uint8", 0.0021, 117)
    else:
        scales = m.rng.uniform(0.2, 1, shape[axis]) / (30 if weights == "int4" else 400)
        kind = Type(weights, scales, 0, axis)
    if x == FLOAT:
        return m.constant(shape, kind), m.constant((shape[axis],))
    units = np.float32(x.scale) * np.float32(kind.scale)
    bias = bias or ("int64" if x.name == "int16" else "int32")
    return m.constant(shape, kind), m.constant((shape[axis],), Type(bias, units))


def add_layers(m, kind, result, weights="int8"):
    x, steps = m.input((2, 9, 11, 12), kind), {"strideH": 2, "strideW": 1}
    for padding, activation in (SAME, NONE), (VALID, RELU6):
        options = steps | {"padding": padding, "fusedActivationFunction": activation}
        inputs = [x, *parameters(m, kind, (19, 3, 3, 12), 0, weights)]
        m.check("CONV_2D", inputs, result(), "Conv2D", dilationWFactor=2, **options)
        inputs = [x, *parameters(m, kind, (1, 3, 5, 12 * (1 + padding)), 3, weights)]
        m.check(
            "DEPTHWISE_CONV_2D",
            inputs,
            result(),
            "DepthwiseConv2D",
            depthMultiplier=1 + padding,
            **options,
        )
        inputs = [x, *parameters(m, kind, (21, 132), 0, weights)]
        m.check(
            "FULLY_CONNECTED",
            inputs,
            result(),
            "FullyConnected",
            fusedActivationFunction=activation,
            asymmetricQuantizeInputs=padding == SAME,
        )
    return x, steps


@pytest.mark.sampled_on("aarch64")
@pytest.mark.parametrize("name", TYPES)
def test_products(m, differences, mode, name):
    kind = quantized(m, name)
    x, steps = add_layers(m, kind, lambda: quantized(m, name, 8))
    weights, bias = parameters(m, kind, (5, 3, 2, 12), 0)
    inputs = [m.ints([2, 18, 11, 5]), weights, x, bias]
    m.check("TRANSPOSE_CONV", inputs, quantized(m, name, 8), "TransposeConv", **steps)
    if name != "uint8":
        other = m.input((9, 7, 12), quantized(m, name, 1))
        m.check("BATCH_MATMUL", [x, other], quantized(m, name, 8), "BatchMatMul", adjY=True)
    assert differences(*mode) == []


@pytest.mark.sampled_on("vulkan")
@pytest.mark.parametrize("name", ["int8", "uint8"])
def test_convolutions_of_few_channels(m, differences, mode, name):
    kind = quantized(m, name)
    for channels, padding in (1, SAME), (2, VALID):
        inputs = [m.input((2, 7, 19, channels), kind), *parameters(m, kind, (9, 2, 5, channels), 0)]
        steps = {"strideH": 2, "strideW": 3, "dilationWFactor": channels, "padding": padding}
        m.check("CONV_2D", inputs, quantized(m, name), "Conv2D", **steps)
    assert differences(*mode) == []


def test_int4_weights(m, differences, mode):
    add_layers(m, quantized(m, "int8"), lambda: quantized(m, "int8", 8), "int4")
    assert differences(*mode) == []


def test_int16_with_an_int32_bias(m, differences, mode):
    kind = quantized(m, "int16")
    inputs = [m.input((1, 5, 5, 9), kind), *parameters(m, kind, (7, 3, 3, 9), 0, bias="int32")]
    m.check("CONV_2D", inputs, quantized(m, "int16", 8), "Conv2D", strideH=1, strideW=1)
    assert differences(*mode) == []


@pytest.mark.parametrize("zero", [-128, 5])
def test_ties_and_extreme_scales(m, differences, mode, zero):
    """Powers of two make ties. Other channels need a left shift, none, or nearly 31 bits."""
    x = m.input(np.arange(-128, 128).reshape(1, 16, 16, 1), Type("int8", 0.5, 3))
    for scales in [2**-2, 2**-5], [4.1, 1.5, 2**-3], [1e-9, 1e-12, 0.1]:
        count = len(scales)
        weights = m.constant(np.full((count, 1, 1, 1), 3), Type("int8", scales))
        biases = [2**31 - 999 if scale < 1e-8 else -7 for scale in scales]
        bias = m.constant(biases, Type("int32", 0.5 * np.float32(scales)))
        m.check(
            "CONV_2D", [x, weights, bias], Type("int8", 1, zero), "Conv2D", strideH=1, strideW=1
        )
        weights = m.constant(np.full((count, 1), 3), Type("int8", scales))
        m.check("FULLY_CONNECTED", [x, weights, bias], Type("int8", 1, zero), "FullyConnected")
    assert differences(*mode) == []


@pytest.mark.parametrize("name", TYPES)
def test_elementwise(m, differences, mode, name):
    kind = quantized(m, name)
    a, b = m.input((40, 61), kind), m.input((40, 61), quantized(m, name, 2))
    row, alike = m.constant((61,), quantized(m, name, 9)), m.input((61,), kind)
    for op, activation in ("Add", NONE), ("Sub", RELU_N1_TO_1), ("Mul", RELU):
        m.check(op.upper(), [a, b], quantized(m, name), op, fusedActivationFunction=activation)
        m.check(op.upper(), [a, row], quantized(m, name, 20), op)
    for op in ["MAXIMUM", "MINIMUM"]:
        m.check(op, [a, alike], kind)
    for op in ["RELU", "RELU6", "QUANTIZE"]:
        m.check(op, [a], quantized(m, name, 11))
    m.check("RELU6", [a], kind)
    m.check("LEAKY_RELU", [a], quantized(m, name), "LeakyRelu", alpha=0.2)
    m.check("QUANTIZE", [a], quantized(m, "uint8" if name == "int8" else "int8"))
    m.check("QUANTIZE", [m.input((40, 61))], kind)
    m.check("DEQUANTIZE", [a])
    if name != "int16":
        m.check("PRELU", [a, row], quantized(m, name, 20))
        m.check("LESS", [a, alike], BOOL)
    if name == "int8":
        m.check("SQUARED_DIFFERENCE", [a, b], quantized(m, name, 30))
        m.check("ABS", [a], quantized(m, name, 11))
    assert differences(*mode) == []


@pytest.mark.parametrize("name", TYPES)
def test_pooling_and_reductions(m, differences, mode, name):
    kind = quantized(m, name)
    x, image = m.input((3, 7, 6, 37), kind), m.ints([1, 2])
    options = {"strideH": 2, "strideW": 1, "filterHeight": 3, "filterWidth": 2}
    for op in ["AVERAGE_POOL_2D", "MAX_POOL_2D"]:
        m.check(op, [x], kind, "Pool2D", padding=SAME, **options)
        m.check(op, [x], kind, "Pool2D", padding=VALID, fusedActivationFunction=RELU, **options)
    for result in kind, quantized(m, name, 1):
        m.check("MEAN", [x, image], result, "Reducer", keepDims=True)
        m.check("MEAN", [x, m.ints([-1])], result, "Reducer")
    m.check("SUM", [x, image], quantized(m, name, 50), "Reducer")
    m.check("REDUCE_MAX", [x, image], kind, "Reducer")
    m.check("RESIZE_NEAREST_NEIGHBOR", [x, m.ints([14, 9])], kind, "ResizeNearestNeighbor")
    if name != "int16":
        m.check("ARG_MAX", [x, m.ints(3)], INT32, "ArgMax", outputType=2)
    assert differences(*mode) == []


@pytest.mark.parametrize("name", ["int8", "uint8"])
def test_those_on_real_values_are_within_one_step(m, differences, mode, name):
    kind, lowest = quantized(m, name), np.iinfo(name).min
    x = m.input((2, 7, 10, 11), kind)
    m.check("LOGISTIC", [x], Type(name, 1 / 256, lowest))
    m.check("TANH", [x], Type(name, 1 / 128, lowest + 128))
    m.check("SOFTMAX", [x], Type(name, 1 / 256, lowest), "Softmax", beta=1.3)
    m.check("LOG_SOFTMAX", [x], Type(name, 1 / 16, lowest + 255))
    m.check("L2_NORMALIZATION", [x], Type(name, 1 / 128, lowest + 128), "L2Norm")
    m.check("HARD_SWISH", [x], quantized(m, name))
    m.check("GELU", [x], quantized(m, name), "Gelu", approximate=True)
    for options in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
        m.check("RESIZE_BILINEAR", [x, m.ints([5, 33])], kind, "ResizeBilinear", **options)
    if name == "uint8":
        other = m.input((2, 7, 10, 3), quantized(m, name))
        m.check("CONCATENATION", [x, other], quantized(m, name), "Concatenation", axis=3)
    else:
        m.check("EXP", [x], quantized(m, name))
        m.check(
            "RSQRT", [m.input(np.arange(-120, 128), Type(name, 0.05, -128))], quantized(m, name)
        )
    assert differences(*mode, steps=1) == []


def test_dynamic_range(m, differences, mode):
    x, steps = add_layers(m, FLOAT, lambda: FLOAT)
    one_scale = Type("int8", 0.01)
    inputs = [x, m.constant((7, 3, 3, 12), one_scale), m.constant((7,))]
    m.check("CONV_2D", inputs, FLOAT, "Conv2D", **steps)
    weights, bias = parameters(m, FLOAT, (5, 3, 2, 12), 0)
    m.check(
        "TRANSPOSE_CONV",
        [m.ints([2, 18, 11, 5]), weights, x, bias],
        FLOAT,
        "TransposeConv",
        **steps,
    )
    rows = m.input(m.draw(FLOAT, (3, 12)) * [[1], [0], [1e3]])
    for asymmetric in False, True:
        options = {"asymmetricQuantizeInputs": asymmetric}
        weights = m.constant((12, 12), one_scale)
        m.check("FULLY_CONNECTED", [rows, weights, None], FLOAT, "FullyConnected", **options)
        m.check("BATCH_MATMUL", [m.input((3, 5, 12)), weights], FLOAT, "BatchMatMul", **options)
    for kind in one_scale, Type("int8", [0.1, 0.2, 0.3]), Type("int4", [0.1, 0.2, 0.3]):
        m.check("EMBEDDING_LOOKUP", [m.input([2, 0], INT32), m.constant((3, 8), kind)])
    m.check("DEQUANTIZE", [m.constant((3, 8), Type("int8", [0.1, 0.2, 0.3]))])
    m.check("DEQUANTIZE", [m.constant((3, 8), Type("float16"))])
    assert differences(*mode) == []


def test_curves_on_int16(m, differences, mode):
    """LiteRT interpolates in tables, which errs by a few of these fine steps."""
    x, unit = m.input((50, 10), quantized(m, "int16")), Type("int16", 2**-15)
    m.check("LOGISTIC", [x], unit)
    m.check("TANH", [x], unit)
    m.check("SOFTMAX", [x], unit, "Softmax", beta=1)
    assert differences(*mode, steps=4) == []


def test_sums_that_only_microcontrollers_have(cli, m, save):
    x = m.input([10, 20, 31], Type("int8", 0.5, 10))
    m.check("ADD_N", [x, x], Type("int8", 1, -3))
    m.check("CUMSUM", [x, m.ints(0)], Type("int8", 0.25, 1), "Cumsum")
    assert [y.tolist() for y in cli.run(save(), m.feeds).values()] == [[-3, 7, 18], [1, 21, 63]]


def test_the_first_converters_dynamic_range_is_refused(cli, m, save):
    m.check("FULLY_CONNECTED", [m.input((1, 4)), m.constant((3, 4), Type("uint8", 0.1))])
    assert "convert the model again" in cli.fail("check", save())
