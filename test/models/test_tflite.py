"""The large published TFLite models on other CPUs. The conformance tests have the rest."""

import pytest

from conformance.tflite.published import ON_OTHER_CPUS, is_large, published_violations
from harness.published import files_with


@ON_OTHER_CPUS
@pytest.mark.parametrize("file", [file for file in files_with(".tflite") if is_large(file)])
def test_on_other_cpus(cli, file, options):
    assert published_violations(cli, file, 2, *options) == []
