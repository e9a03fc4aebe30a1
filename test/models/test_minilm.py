"""all-MiniLM-L6-v2 as published: one artifact for every batch size and sequence length."""

import pytest

from comparisons import model_violations, outputs_changed_by_threads
from environment import needs_haswell, needs_two_cores
from harness import zoo

# The lengths of the sentences in each batch. Shorter ones are padded, and masked.
BATCHES = [[1], [32], [128], [7, 3], [37, 20, 1], [65] * 4 + [9], [512]]


@pytest.mark.parametrize(
    "options",
    [
        pytest.param([], id="host"),
        pytest.param(["--cpu", "haswell"], id="haswell", marks=needs_haswell),
    ],
)
def test_matches_onnx_runtime(cli, options):
    input_sets = [zoo.token_inputs(*lengths) for lengths in BATCHES]
    assert model_violations(cli, zoo.minilm().path, input_sets, *options) == []


@needs_two_cores
@pytest.mark.parametrize("lengths", [[128], [37, 20, 1]], ids=str)
def test_threads_change_no_bit(cli, lengths):
    assert outputs_changed_by_threads(cli, zoo.minilm().path, zoo.token_inputs(*lengths)) == []
