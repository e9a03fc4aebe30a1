"""Elementwise layers, reductions and custom layers, against NumPy and ONNX Runtime."""

import math

import numpy as np

from conformance.armnn.trial import Fixed, onnx_runtime, round_away, trial

A, B = 1.5, -0.75
ACTIVATIONS = {
    "Sigmoid": lambda x: onnx_runtime("Sigmoid", x),
    "TanH": lambda x: A * np.tanh(B * x),
    "Linear": lambda x: A * x + B,
    "ReLu": lambda x: np.maximum(x, 0),
    "BoundedReLu": lambda x: np.clip(x, B, A),
    "SoftReLu": lambda x: onnx_runtime("Softplus", x),
    "LeakyReLu": lambda x: onnx_runtime("LeakyRelu", x, alpha=A),
    "Abs": np.abs,
    "Sqrt": np.sqrt,
    "Square": np.square,
    "Elu": lambda x: onnx_runtime("Elu", x, alpha=A),
    "HardSwish": lambda x: onnx_runtime("HardSwish", x),
    "Gelu": lambda x: x / 2 * (1 + onnx_runtime("Erf", x / math.sqrt(2))),
}


@trial
def activations(t):
    for function, reference in ACTIVATIONS.items():
        x = t.floats(3, 19, low=0 if function == "Sqrt" else -5, high=5)
        t.check("Activation", [x], reference(x), Function=function, A=A, B=B)
    t.check("Activation", [x], ACTIVATIONS["Sigmoid"](x))
    t.check(
        "Addition",
        [x, x],
        np.clip(2 * x, 0, 6),
        FusedActivation={"Function": "BoundedReLu", "A": 6},
    )
    slope = t.floats(19)
    t.check("Prelu", [x, Fixed(slope)], onnx_runtime("PRelu", x, slope))


@trial
def unary(t):
    x, positive = t.floats(2, 21), t.floats(2, 21, low=0.1)
    references = {"Abs": np.abs, "Exp": np.exp, "Neg": np.negative, "Sin": np.sin, "Ceil": np.ceil}
    for operation, reference in references.items():
        t.check("ElementwiseUnary", [x], reference(x), Operation=operation)
    for operation, reference in {
        "Sqrt": np.sqrt,
        "Rsqrt": lambda v: v**-0.5,
        "Log": np.log,
    }.items():
        t.check("ElementwiseUnary", [positive], reference(positive), Operation=operation)
    t.check("ElementwiseUnary", [x > 0], x <= 0, Operation="LogicalNot")
    t.check("Floor", [x], np.floor(x))


@trial
def binary(t):
    a, b = t.floats(2, 1, 19, low=0.1), t.floats(3, 1)
    expected = {
        "Add": a + b,
        "Sub": a - b,
        "Mul": a * b,
        "Div": a / b,
        "SqDiff": (a - b) ** 2,
        "Power": a**b,
    }
    expected |= {"Maximum": np.maximum(a, b), "Minimum": np.minimum(a, b)}
    for operation, values in expected.items():
        t.check("ElementwiseBinary", [a, b], values, Operation=operation)
    layers = {"Addition": "Add", "Subtraction": "Sub", "Multiplication": "Mul", "Division": "Div"}
    for layer, operation in (layers | {"Maximum": "Maximum", "Minimum": "Minimum"}).items():
        t.check(layer, [a, b], expected[operation])
    a, b = t.integers(4, 9, dtype="int32", limit=2), t.integers(9, dtype="int32", limit=2)
    t.check("Multiplication", [a, b], a * b)
    expected = {"Equal": a == b, "Greater": a > b, "GreaterOrEqual": a >= b, "NotEqual": a != b}
    for operation, values in (expected | {"Less": a < b, "LessOrEqual": a <= b}).items():
        t.check("Comparison", [a, b], values, Operation=operation)
    t.check("LogicalBinary", [a > 0, b > 0], (a > 0) & (b > 0), Operation="LogicalAnd")
    t.check("LogicalBinary", [a > 0, b > 0], (a > 0) | (b > 0), Operation="LogicalOr")


@trial
def conversions(t):
    x = t.floats(37, low=-12, high=12)
    half = x.astype(np.float16)
    t.check("ConvertFp32ToFp16", [x], half)
    t.check("ConvertFp16ToFp32", [half], half.astype(np.float32))
    t.check("Dequantize", [half], half.astype(np.float32))
    t.check("Addition", [half, half], half + half)
    targets = {"Signed32": "int32", "Signed64": "int64", "Boolean": "bool", "Float16": "float16"}
    for name, dtype in targets.items():
        t.check("Cast", [x], x.astype(dtype), OutputInfos=[{"DataType": name}])
    t.check("Cast", [half], half.astype(np.float32), OutputInfos=[{"DataType": "Float32"}])
    for low, high, attributes in (-6, 6, {}), (-1, 9, {"Min": -1, "Max": 9}):
        steps = round_away(x / np.float32((high - low) / 255)) + int(-low * 255 / (high - low))
        t.check("FakeQuantization", [x], np.clip(steps, 0, 255), **attributes)


@trial
def reductions(t):
    x = t.floats(3, 4, 17, low=0.5, high=1.5)
    references = {"Sum": np.sum, "Max": np.max, "Mean": np.mean, "Min": np.min, "Prod": np.prod}
    for i, (operation, reference) in enumerate(references.items()):
        expected = reference(x, axis=(0, 2), keepdims=i % 2 == 0)
        t.check(
            "Reduce", [x], expected, ReduceOperation=operation, vAxis=[0, 2], KeepDims=i % 2 == 0
        )
    t.check("Reduce", [x], x.sum())
    t.check("Mean", [x], x.mean(axis=1, keepdims=True), Axis=[1, -2], KeepDims=True, open_axis=1)
    t.check("Mean", [x], x.mean())
    t.check("Mean", [np.int8([100, 120, 111])], np.int8(110))
    tied = np.round(x * 3)
    t.check("ArgMinMax", [tied], tied.argmin(-1).astype(np.int32))
    t.check("ArgMinMax", [tied], tied.argmax(1), Function="Max", Axis=1, Output_Type="Signed64")


@trial
def custom_layers(t):
    a, b, scale, shift = t.floats(2, 19), t.floats(2, 19), t.floats(19), t.floats(19)
    operands, y = [a, b, Fixed(scale), Fixed(shift)], (a + b) * scale + shift
    t.check("Fused", operands, y, FusedKernelType="AddMulAdd", NumInputSlots=4, NumOutputSlots=1)
    t.check("Fused", operands, [a + b, np.maximum(y, 0)], FusedActivation={"Function": "ReLu"})
    nodes = [
        {"op": "armnn.Addition", "inputs": ["a", "b"], "outputs": ["sum"]},
        {"op": "onnx.Sub", "inputs": ["a", "b"], "outputs": ["difference"]},
    ]
    t.operators += [
        {"name": "Cube", "operands": ["x"], "results": ["y"], "formula": "x * x * x"},
        {"name": "Butterfly", "operands": ["a", "b"], "results": ["sum", "difference"]}
        | {"graph": {"nodes": nodes}},
    ]
    t.check("StandIn", [a], a**3, Operator="acme.Cube", NumInputs=1, NumOutputs=1)
    slots = {"NumInputSlots": 2, "NumOutputSlots": 2}
    t.check("PreCompiled", [a, b], [a + b, a - b], Operator="acme.Butterfly", **slots)
