"""Models of many kinds: one artifact each, for all of its sizes."""

import pytest

from comparisons import model_violations
from harness import wide
from harness.accuracy import violations
from harness.generation import generate
from harness.reference import Reference
from harness.runtime import Context, Model


@pytest.mark.parametrize("model", wide.MODELS.values(), ids=wide.MODELS)
def test_matches_onnx_runtime(cli, model):
    assert model_violations(cli, model.path, [model.inputs(sizes) for sizes in model.sizes]) == []


def test_generates_the_same_text_from_its_cache(cli):
    with Model(cli.compile(wide.GPT2.path)) as model, Context(model) as context:
        assert violations(generate(context.run), generate(Reference(wide.GPT2.path).run)) == []
