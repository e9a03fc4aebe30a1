"""The BERT-base encoder, from both of PyTorch's exporters."""

import pytest

from comparisons import model_violations
from harness import zoo


@pytest.mark.parametrize("exporter", zoo.EXPORTERS)
def test_matches_onnx_runtime(cli, exporter):
    whole, padded = (zoo.token_inputs(zoo.BERT_TOKENS) for _ in range(2))
    padded["attention_mask"][:, 37:] = 0
    assert model_violations(cli, zoo.bert_base(exporter).path, [whole, padded]) == []
