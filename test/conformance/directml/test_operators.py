"""Every DirectML operator against NumPy. All its variants share a model, to save processes."""

import functools
import json

import pytest

from conformance.directml.registry import VARIANTS

OPERATOR_COUNT = 149


@pytest.mark.parametrize("operator", sorted(VARIANTS))
def test_matches_the_reference(cli, scenario, operator, mode):
    VARIANTS[operator](functools.partial(scenario.run, operator), operator)
    assert scenario.expected, "the operator has no variants"
    assert scenario.violations(cli, *mode) == []


def test_every_listed_operator_is_implemented_and_tested(cli):
    listed = json.loads(cli.succeed("ops", "list", "--dialect", "dml", "--json"))
    assert len(listed) == OPERATOR_COUNT
    assert {entry["name"]: entry["implemented"] for entry in listed} == dict.fromkeys(
        VARIANTS, True
    )
