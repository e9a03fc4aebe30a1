"""Compares a published model with LiteRT's reference kernels."""

import pytest

import aarch64
from environment import needs_haswell
from harness.litert import repaired, run_litert, step_violations
from harness.published import MODELS, sample_inputs, shape_options

ON_OTHER_CPUS = pytest.mark.parametrize(
    "options",
    [pytest.param(["--cpu", "haswell"], marks=needs_haswell), aarch64.OPTIONS],
    ids=["haswell", "aarch64"],
)


def is_small_and_quantized(file):
    """These compile quickly, and each kind of CPU has its own instructions for them."""
    return "int8" in file or "dynamic_range" in file


def published_violations(cli, file, seeds, *options):
    artifact = cli.compile(MODELS / file, *shape_options(sample_inputs(file)), *options)
    reference = repaired((MODELS / file).read_bytes())
    return [
        line
        for inputs in (sample_inputs(file, seed) for seed in range(seeds))
        for line in step_violations(cli.run(artifact, inputs), run_litert(reference, inputs))
    ]
