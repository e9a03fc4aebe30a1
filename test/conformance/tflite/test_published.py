"""The published TFLite models of ../shared/models, against LiteRT's reference kernels."""

import functools

import numpy as np
import pytest

import aarch64
from environment import needs_haswell, needs_shared
from harness.litert import repaired, run_litert, step_violations
from harness.published import INPUTS, MODELS, files_with, sample_inputs, shape_options

pytestmark = needs_shared("models")
FILES = files_with(".tflite")
TARGETS = [
    pytest.param([], 3, id="host"),
    pytest.param(["--cpu", "haswell"], 2, id="haswell", marks=needs_haswell),
    pytest.param(aarch64.OPTIONS, 1, id="aarch64"),
]


@functools.cache
def loadable(file):
    return repaired((MODELS / file).read_bytes())


@functools.cache
def expected(file, seed):
    return run_litert(loadable(file), sample_inputs(file, seed))


@pytest.mark.parametrize(("options", "seeds"), TARGETS)
@pytest.mark.parametrize("file", FILES)
def test_matches_litert(cli, file, options, seeds):
    artifact = cli.compile(MODELS / file, *shape_options(sample_inputs(file)), *options)
    for seed in range(seeds):
        actual = cli.run(artifact, sample_inputs(file, seed))
        assert step_violations(actual, expected(file, seed)) == []


@pytest.mark.parametrize("file", [f for f in FILES if "int8" in f and -1 in INPUTS[f][0]["shape"]])
def test_the_batch_stays_open(cli, file):
    artifact = cli.compile(MODELS / file)
    for count in 1, 7:
        items = [sample_inputs(file, seed) for seed in range(count)]
        inputs = {name: np.concatenate([item[name] for item in items]) for name in items[0]}
        assert step_violations(cli.run(artifact, inputs), run_litert(loadable(file), inputs)) == []
