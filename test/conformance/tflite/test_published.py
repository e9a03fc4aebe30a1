"""The published TFLite models of ../shared/models, against LiteRT's reference kernels."""

import numpy as np
import pytest

from conformance.tflite.published import ON_OTHER_CPUS, is_small_and_quantized, published_violations
from environment import needs_shared
from harness.litert import run_litert, step_violations
from harness.published import INPUTS, MODELS, files_with, sample_inputs

pytestmark = needs_shared("models")
FILES = files_with(".tflite")


@pytest.mark.parametrize("file", FILES)
def test_matches_litert(cli, file):
    assert published_violations(cli, file, seeds=3) == []


@ON_OTHER_CPUS
@pytest.mark.parametrize("file", [file for file in FILES if is_small_and_quantized(file)])
def test_on_other_cpus(cli, file, options):
    """`test/models` has the others."""
    assert published_violations(cli, file, 2, *options) == []


@pytest.mark.parametrize("file", [f for f in FILES if "int8" in f and -1 in INPUTS[f][0]["shape"]])
def test_the_batch_stays_open(cli, file):
    artifact = cli.compile(MODELS / file)
    for count in 1, 7:
        items = [sample_inputs(file, seed) for seed in range(count)]
        inputs = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
        expected = run_litert((MODELS / file).read_bytes(), inputs)
        assert step_violations(cli.run(artifact, inputs), expected) == []
