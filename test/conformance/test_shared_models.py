"""The published ONNX models of ../shared/models, against ONNX Runtime."""

import pytest

from comparisons import model_violations
from environment import needs_shared
from harness.published import MODELS, files_with, sample_inputs

pytestmark = needs_shared("models")


@pytest.mark.parametrize("file", files_with(".onnx"))
def test_matches_onnx_runtime(cli, file):
    assert model_violations(cli, MODELS / file, [sample_inputs(file)]) == []
