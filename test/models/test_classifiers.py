"""Real image classifiers, from both of PyTorch's exporters."""

import warnings

import pytest

from comparisons import model_violations, outputs_changed_by_threads
from environment import needs_haswell, needs_two_cores
from harness import zoo

pytestmark = [
    pytest.mark.parametrize("name", zoo.CLASSIFIERS),
    pytest.mark.parametrize("exporter", zoo.EXPORTERS),
]


@pytest.fixture
def model(name, exporter):
    classifier = zoo.classifier(name, exporter)
    if classifier.caveat:
        warnings.warn(classifier.caveat, stacklevel=1)
    return classifier.path


def test_matches_onnx_runtime(cli, model):
    assert model_violations(cli, model, [zoo.image_inputs()]) == []


@needs_haswell
def test_matches_onnx_runtime_on_haswell(cli, model):
    assert model_violations(cli, model, [zoo.image_inputs()], "--cpu", "haswell") == []


@needs_two_cores
def test_threads_change_no_bit(cli, model):
    assert outputs_changed_by_threads(cli, model, zoo.image_inputs()) == []
