"""The comparison that the other tests rely on must itself tell right from wrong."""

import numpy as np
import pytest

from harness.accuracy import violations


def floats(*values):
    return np.array(values, "float32")


def test_rounding_errors_and_matching_non_finite_values_pass():
    actual, expected = floats(1.00001, np.nan, -np.inf), floats(1, np.nan, -np.inf)
    assert violations({"y": actual}, {"y": expected}) == []


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        (floats(1.001), floats(1)),
        (floats(1e-30), floats(0)),
        (floats(np.nan), floats(1)),
        (floats(1), floats(np.nan)),
        (floats(np.inf), floats(-np.inf)),
        (floats(1), np.array([1], "float64")),
        (floats(1), np.array(1, "float32")),
        (np.array(2**60 + 1), np.array(2**60)),
    ],
)
def test_differences_are_reported(actual, expected):
    assert violations({"y": actual}, {"y": expected}) != []
