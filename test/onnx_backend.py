"""ONNX's backend node tests, through our `onnx.backend`, with every input given at run time."""

import warnings
from functools import cache

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

from opweave import backend


@cache
def backend_cases():
    """By name. The package computes them, from seeded random inputs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return {case.name.removeprefix("test_"): case for case in collect_testcases(None)}


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else value


def tensors_of(name):
    """The inputs and the expected outputs, by name."""
    case = backend_cases()[name]
    graph = case.model.graph
    return [
        {port.name: as_array(x) for port, x in zip(ports, values, strict=True)}
        for ports, values in zip((graph.input, graph.output), case.data_sets[0], strict=True)
    ]


def run_case(name, target):
    model = backend_cases()[name].model
    results = backend.prepare(model, target=target).run(tensors_of(name)[0])
    return {port.name: y for port, y in zip(model.graph.output, results, strict=True)}


def mismatches(name, actual):
    """Floats are held to the case's own tolerances, element by element. The rest is exact."""
    case = backend_cases()[name]
    lines = []
    for port, reference in tensors_of(name)[1].items():
        result, wanted = actual[port], np.asarray(reference)
        is_encoded = wanted.dtype.type.__module__ == "ml_dtypes"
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
