"""The CNNs as tf2onnx would leave them, with Transposes around each convolution."""

import pytest

from comparisons import model_violations
from harness import zoo


@pytest.mark.parametrize("name", zoo.CHANNELS_LAST_TWINS)
def test_matches_onnx_runtime(cli, name):
    model = zoo.channels_last_twin(name).path
    assert model_violations(cli, model, [zoo.channels_last_inputs()]) == []
