"""ONNX's backend node tests, as models that `opweave run` takes.

Inputs stay run-time inputs, except the operands that decide a result's shape: those become
initializers, since shapes must follow from input shapes and constants.
"""

import warnings
from functools import cache

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

# For each operator, the positions of those operands.
SHAPE_OPERANDS = {
    **dict.fromkeys(["BlackmanWindow", "ConstantOfShape", "HammingWindow", "HannWindow"], (0,)),
    **dict.fromkeys(["AffineGrid", "CenterCropPad", "CumProd", "CumSum", "Expand"], (1,)),
    **dict.fromkeys(["OneHot", "Reshape", "Split", "Squeeze", "Tile", "TopK"], (1,)),
    **dict.fromkeys(["Unpack", "Unsqueeze", "Upsample"], (1,)),
    "Col2Im": (1, 2),
    "DFT": (1, 2),
    "MaxUnpool": (2,),
    "MelWeightMatrix": (0, 1),
    "Pad": (1, 3),
    "Range": (0, 1, 2),
    "Resize": (2, 3),
    "Slice": (1, 2, 3, 4),
    "STFT": (1, 3),
}


@cache
def backend_cases():
    """By name. The package computes them, from seeded random inputs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {case.name.removeprefix("test_"): case for case in collect_testcases(None)}


def shape_inputs(name):
    """An expanded case holds an operator's function body, and has the inputs of the plain case."""
    plain = backend_cases().get(name.partition("_expanded")[0], backend_cases()[name])
    return {
        operand
        for node in plain.model.graph.node
        for position, operand in enumerate(node.input)
        if position in SHAPE_OPERANDS.get(node.op_type, ())
        or (node.op_type.startswith("Reduce") and position == 1)
    }


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def save_model(name, path):
    """Returns the inputs that are left to feed, and the expected outputs."""
    case = backend_cases()[name]
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    given, expected = case.data_sets[0]
    inputs = {port.name: as_array(x) for port, x in zip(model.graph.input, given, strict=True)}
    for operand in shape_inputs(name) & inputs.keys():
        values = np.asarray(inputs.pop(operand))
        model.graph.initializer.append(numpy_helper.from_array(values, operand))
    onnx.save(model, path)
    ports = zip(model.graph.output, expected, strict=True)
    return inputs, {port.name: as_array(y) for port, y in ports}


def mismatches(name, actual, expected):
    """Floats are held to the case's own tolerances, element by element. The rest is exact."""
    case = backend_cases()[name]
    lines = []
    for port, reference in expected.items():
        result, wanted = actual[port], np.asarray(reference)
        # A .npy file holds only the bits of a type that NumPy itself lacks.
        is_encoded = wanted.dtype.type.__module__ == "ml_dtypes"
        if is_encoded and result.dtype == np.dtype((np.void, wanted.itemsize)):
            result = result.view(wanted.dtype)
        if (result.dtype, result.shape) != (wanted.dtype, wanted.shape):
            lines.append(
                f"{port} is {result.dtype}{result.shape}, not {wanted.dtype}{wanted.shape}"
            )
            continue
        agrees = np.asarray(result == wanted)
        if is_encoded or wanted.dtype.kind == "f":
            # ONNX's own runner allows bfloat16 two units in the last place.
            rtol = max(case.rtol, 2**-6) if wanted.dtype.name == "bfloat16" else case.rtol
            wide = (x.astype("float64") if is_encoded else x for x in (result, wanted))
            agrees = np.isclose(*wide, rtol, case.atol, equal_nan=True)
        if not agrees.all():
            first = tuple(np.argwhere(~agrees)[0].tolist())
            lines.append(f"{port}{list(first)} is {result[first]}, not {wanted[first]}")
    return lines
