"""The accuracy contract: exact integers and booleans, close floats, NaN and Inf in their places."""

import math

import numpy as np

from harness.tensors import Tensor, Tensors

MAX_RELATIVE_ERROR = 1e-4


def relative_error(actual: Tensor, expected: Tensor) -> float:
    """The relative L2 error over the finite values, or infinity where anything else differs."""
    return math.inf if _exact_mismatch(actual, expected) else _finite_error(actual, expected)


def violations(actual: Tensors, expected: Tensors) -> list[str]:
    """One line for each output that breaks the contract."""
    if actual.keys() != expected.keys():
        return [f"the outputs are {sorted(actual)}, not {sorted(expected)}"]
    lines = []
    for name, reference in expected.items():
        if mismatch := _exact_mismatch(actual[name], reference):
            lines.append(f"{name}: {mismatch}")
        elif not (error := _finite_error(actual[name], reference)) <= MAX_RELATIVE_ERROR:
            lines.append(f"{name}: the relative L2 error is {error:.3g}")
    return lines


def _exact_mismatch(actual: Tensor, expected: Tensor) -> str:
    """Describes a difference for which there is no tolerance, if there is one."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    differs = np.asarray(actual != expected)
    if expected.dtype.kind == "f":
        differs &= ~(np.isfinite(actual) & np.isfinite(expected))
        differs &= ~(np.isnan(actual) & np.isnan(expected))
    if not differs.any():
        return ""
    first = tuple(np.argwhere(differs)[0].tolist())
    return f"{differs.sum()} values differ; {first} is {actual[first]}, not {expected[first]}"


def _finite_error(actual: Tensor, expected: Tensor) -> float:
    finite = np.isfinite(expected)
    reference = expected[finite].astype(np.float64)
    distance = float(np.linalg.norm(actual[finite].astype(np.float64) - reference))
    if distance == 0:
        return 0.0
    size = float(np.linalg.norm(reference))
    return distance / size if size else math.inf
