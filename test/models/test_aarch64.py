"""Real networks on an emulated AArch64 CPU."""

import aarch64
from comparisons import model_violations
from harness import zoo


def test_resnet18(cli):
    model = zoo.classifier("resnet18", zoo.EXPORTERS[0]).path
    assert model_violations(cli, model, [zoo.image_inputs()], *aarch64.OPTIONS) == []


def test_minilm(cli):
    input_sets = [zoo.token_inputs(32), zoo.token_inputs(7, 3)]
    assert model_violations(cli, zoo.minilm().path, input_sets, *aarch64.OPTIONS) == []
