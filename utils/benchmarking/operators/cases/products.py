"""Operators that spend their time multiplying by constant weights."""

from benchmarking.operators.twins import (
    Case,
    Shape,
    Twins,
    onnx_sliding,
    per_channel,
    rank4,
    sliding,
)
from harness.dxdispatch import View, activation
from harness.graph import constant, feed, weights

# The input's shape. The output has as many channels.
FEATURE_MAPS = (1, 16, 14, 14), (1, 64, 56, 56)
# Rows, depth and columns.
PRODUCTS = (16, 64, 64), (512, 512, 512)
# Steps, batch, and the size of both the input and the state.
SEQUENCES = (8, 1, 32), (32, 16, 256)


def convolution(
    name: str, kernel: int, is_depthwise: bool = False, is_backward: bool = False
) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        n, channels, height, width = shape
        stride, padding = 2 if is_backward else 1, (kernel - 1) // 2
        groups = channels if is_depthwise else 1
        x, y = t.add(feed(*shape)), t.result(n, channels, height * stride, width * stride)
        filters = t.add(weights(channels, channels // groups, kernel, kernel))
        bias = t.add(weights(channels))
        t.dispatch(
            "CONVOLUTION",
            InputTensor=x,
            FilterTensor=filters,
            BiasTensor=per_channel(bias),
            OutputTensor=y,
            Mode="CROSS_CORRELATION",
            Direction="BACKWARD" if is_backward else "FORWARD",
            Dilations=[1, 1],
            OutputPadding=[0, 0],
            GroupCount=groups,
            **sliding(stride, padding),
        )
        op_type = "ConvTranspose" if is_backward else "Conv"
        t.node(op_type, x, filters, bias, into=y, group=groups, **onnx_sliding(stride, padding))

    family = "backward convolution" if is_backward else "convolution"
    return Case(family, f"CONVOLUTION {name}", build, FEATURE_MAPS)


def gemm(t: Twins, shape: Shape) -> None:
    m, k, n = shape
    a, b, y = t.add(feed(m, k)), t.add(weights(k, n)), t.result(m, n)
    t.dispatch(
        "GEMM", ATensor=a, BTensor=b, OutputTensor=y, TransA="NONE", TransB="NONE", Alpha=1, Beta=0
    )
    t.node("Gemm", a, b, into=y)


def byte_operands(t: Twins, shape: Shape, weight_shape: Shape) -> tuple[View, View, View]:
    """Gives an input, its zero point and weights."""
    x, zero_point = t.add(feed(*shape, dtype="uint8", high=256)), t.add(constant(128, "uint8"))
    # Without VNNI, ONNX Runtime saturates on weights of more than seven bits.
    return x, zero_point, t.add(weights(*weight_shape, dtype="int8", low=-64, high=64))


def integer_matmul(t: Twins, shape: Shape) -> None:
    m, k, n = shape
    a, zero_point, b = byte_operands(t, (m, k), (k, n))
    y = t.result(m, n, dtype="int32")
    t.dispatch(
        "MATRIX_MULTIPLY_INTEGER",
        ATensor=rank4(a),
        AZeroPointTensor=rank4(zero_point),
        BTensor=rank4(b),
        OutputTensor=rank4(y),
    )
    t.node("MatMulInteger", a, b, zero_point, into=y)


def integer_convolution(operator: str) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        x, zero_point, filters = byte_operands(t, shape, (shape[1], shape[1], 3, 3))
        if operator == "CONVOLUTION_INTEGER":
            y, fields = t.result(*shape, dtype="int32"), {}
            t.node("ConvInteger", x, filters, zero_point, into=y, **onnx_sliding(1, 1))
        else:
            # Powers of two leave no room for the two sides to round differently.
            scale, output_scale = t.add(constant(1 / 64)), t.add(constant(1 / 4))
            y = t.result(*shape, dtype="uint8")
            fields = {
                "InputScaleTensor": rank4(scale),
                "FilterScaleTensor": rank4(scale),
                "OutputScaleTensor": rank4(output_scale),
                "OutputZeroPointTensor": rank4(zero_point),
            }
            operands = x, scale, zero_point, filters, scale, constant(0, "int8")
            t.node("QLinearConv", *operands, output_scale, zero_point, into=y, **onnx_sliding(1, 1))
        t.dispatch(
            operator,
            InputTensor=x,
            InputZeroPointTensor=rank4(zero_point),
            FilterTensor=filters,
            OutputTensor=y,
            Dilations=[1, 1],
            GroupCount=1,
            **fields,
            **sliding(1, 1),
        )

    return Case("integer convolution", operator, build, FEATURE_MAPS)


def recurrent(operator: str, gates: int, activations: list[str], **fields: object) -> Case:
    def build(t: Twins, shape: Shape) -> None:
        steps, batch, size = shape
        x, y = t.add(feed(*shape)), t.result(steps, 1, batch, size)
        # Larger weights would amplify rounding errors from step to step.
        limit = size**-0.5
        w, r = (t.add(weights(1, gates * size, size, low=-limit, high=limit)) for _ in range(2))
        bias = t.add(weights(1, 2 * gates * size))
        t.dispatch(
            operator,
            InputTensor=rank4(x),
            WeightTensor=rank4(w),
            RecurrenceTensor=rank4(r),
            BiasTensor=rank4(bias),
            OutputSequenceTensor=y,
            ActivationDescs=[activation(name) for name in activations],
            Direction="FORWARD",
            **fields,
        )
        t.node(operator, x, w, r, bias, into=y, hidden_size=size)

    return Case("recurrent", operator, build, SEQUENCES)


CASES = [
    convolution("3x3", 3),
    convolution("1x1", 1),
    convolution("3x3 depthwise", 3, is_depthwise=True),
    convolution("4x4 stride 2", 4, is_backward=True),
    Case("GEMM", "GEMM", gemm, PRODUCTS),
    Case("integer matmul", "MATRIX_MULTIPLY_INTEGER", integer_matmul, PRODUCTS),
    integer_convolution("CONVOLUTION_INTEGER"),
    integer_convolution("QUANTIZED_LINEAR_CONVOLUTION"),
    recurrent("RNN", 1, ["TANH"]),
    recurrent("GRU", 3, ["SIGMOID", "TANH"], LinearBeforeReset=False),
    recurrent(
        "LSTM",
        4,
        ["SIGMOID", "TANH", "TANH"],
        ClipThreshold=0,
        UseClipThreshold=False,
        CoupleInputForget=False,
    ),
]
