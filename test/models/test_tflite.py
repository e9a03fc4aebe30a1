"""The float and the large published TFLite models on other CPUs."""

import pytest

from conformance.tflite.published import ON_OTHER_CPUS, is_small_and_quantized, published_violations
from harness.published import files_with


@ON_OTHER_CPUS
@pytest.mark.parametrize(
    "file", [file for file in files_with(".tflite") if not is_small_and_quantized(file)]
)
def test_on_other_cpus(cli, file, options):
    assert published_violations(cli, file, 2, *options) == []
