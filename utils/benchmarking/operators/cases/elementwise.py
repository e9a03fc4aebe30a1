"""Operators whose every result depends on one position of the inputs."""

from typing import Any

from benchmarking.operators.cases.shapes import MATRICES
from benchmarking.operators.twins import Case, Shape, Twins, repeated
from harness.dxdispatch import View
from harness.graph import constant, feed, given


def unary(family: str, operator: str, op_type: str, low: float = -3, **fields: float) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        x, y = t.add(feed(*shape, low=low)), t.result(*shape)
        t.dispatch(operator, InputTensor=x, OutputTensor=y, **fields)
        attributes: dict[str, Any] = {name.lower(): value for name, value in fields.items()}
        t.node(op_type, x, into=y, **attributes)

    return Case(family, operator, build, MATRICES)


def binary(
    family: str,
    operator: str,
    op_type: str,
    dtype: str = "float32",
    output: str = "",
    **attributes: Any,
) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        a, b = (t.add(feed(*shape, dtype=dtype, low=1, high=9)) for _ in range(2))
        y = t.result(*shape, dtype=output or dtype)
        t.dispatch(operator, ATensor=a, BTensor=b, OutputTensor=y)
        t.node(op_type, a, b, into=y, **attributes)

    return Case(family, operator, build, MATRICES)


def quantization(t: Twins, operator: str, op_type: str, x: View, y: View) -> None:
    # With a power of two, dividing and multiplying by the reciprocal round alike.
    scale, zero_point = t.add(constant(1 / 32)), t.add(constant(128, "uint8"))
    t.dispatch(
        operator,
        InputTensor=x,
        ScaleTensor=repeated(scale, x.sizes),
        ZeroPointTensor=repeated(zero_point, x.sizes),
        OutputTensor=y,
    )
    t.node(op_type, x, scale, zero_point, into=y)


def quantize(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape)), t.result(*shape, dtype="uint8")
    quantization(t, "ELEMENT_WISE_QUANTIZE_LINEAR", "QuantizeLinear", x, y)


def dequantize(t: Twins, shape: Shape) -> None:
    x, y = t.add(feed(*shape, dtype="uint8", high=256)), t.result(*shape)
    quantization(t, "ELEMENT_WISE_DEQUANTIZE_LINEAR", "DequantizeLinear", x, y)


def random(t: Twins, shape: Shape) -> None:
    """ONNX has no Philox. Both sides make 32 random bits' worth for each element."""
    state, y = t.add(given([[[[1, 2, 3, 4, 5, 6]]]], "uint32")), t.result(*shape, dtype="uint32")
    t.dispatch("RANDOM_GENERATOR", InputStateTensor=state, OutputTensor=y, Type="PHILOX_4X32_10")
    t.node("RandomUniform", into=y, shape=shape)
    t.should_agree = False


CASES = [
    binary("arithmetic", "ELEMENT_WISE_ADD", "Add"),
    binary("arithmetic", "ELEMENT_WISE_DIVIDE", "Div"),
    unary("arithmetic", "ELEMENT_WISE_SQRT", "Sqrt", low=0),
    unary("transcendental", "ELEMENT_WISE_EXP", "Exp"),
    unary("transcendental", "ELEMENT_WISE_LOG", "Log", low=0.01),
    unary("transcendental", "ELEMENT_WISE_ERF", "Erf"),
    unary("trigonometric", "ELEMENT_WISE_SIN", "Sin"),
    unary("trigonometric", "ELEMENT_WISE_ATAN", "Atan"),
    binary("logic and bits", "ELEMENT_WISE_LOGICAL_LESS_THAN", "Less", output="uint8"),
    binary("logic and bits", "ELEMENT_WISE_BIT_XOR", "BitwiseXor", "uint32"),
    binary("logic and bits", "ELEMENT_WISE_BIT_SHIFT_LEFT", "BitShift", "uint32", direction="LEFT"),
    unary("activations", "ACTIVATION_RELU", "Relu"),
    unary("activations", "ACTIVATION_SIGMOID", "Sigmoid"),
    unary("activations", "ACTIVATION_ELU", "Elu", Alpha=0.5),
    unary("softmax", "ACTIVATION_SOFTMAX", "Softmax"),
    unary("softmax", "ACTIVATION_LOG_SOFTMAX", "LogSoftmax"),
    Case("quantization", "ELEMENT_WISE_QUANTIZE_LINEAR", quantize, MATRICES),
    Case("quantization", "ELEMENT_WISE_DEQUANTIZE_LINEAR", dequantize, MATRICES),
    Case("random", "RANDOM_GENERATOR", random, MATRICES),
]
