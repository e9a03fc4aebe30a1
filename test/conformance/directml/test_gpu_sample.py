"""A few variants of every operator on each GPU. `--vulkan all` and `--cuda all` run the rest.

The operators of a family share a model, since a process takes a while to open a device.
"""

import pytest

from conformance.directml.registry import VARIANTS
from harness.device_code import PTXAS, SPIRV_VAL, read_device_code

VARIANTS_PER_OPERATOR = 2
CHECKERS = {"vulkan": SPIRV_VAL, "cuda": PTXAS}


def family_of(operator):
    return VARIANTS[operator].__module__.rpartition(".")[2]


def variants_of(operator):
    found = []
    VARIANTS[operator](lambda **fields: found.append(fields), operator)
    return found


@pytest.fixture(params=sorted(set(map(family_of, VARIANTS))))
def sample(request, scenario):
    """The picks move on from one operator to the next, so that a family covers the types."""
    operators = [name for name in sorted(VARIANTS) if family_of(name) == request.param]
    for turn, operator in enumerate(operators):
        variants = variants_of(operator)
        step = -(-len(variants) // VARIANTS_PER_OPERATOR)
        for fields in variants[(turn + 1) % step :: step]:
            scenario.run(operator, **fields)
    return scenario


def test_matches_the_references(cli, sample, gpu):
    assert sample.violations(cli, *gpu) == []


@pytest.mark.parametrize("target", CHECKERS)
def test_every_kernel_passes_the_vendors_check(cli, sample, target):
    if not CHECKERS[target]:
        pytest.skip(f"no tool that checks kernels for {target}")
    code = read_device_code(cli.compile(sample.model.save(cli.folder), "--target", target))
    assert code.kernels
    assert code.violations() == []
