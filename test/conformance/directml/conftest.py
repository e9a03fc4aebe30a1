"""The fixture on which tests of DirectML models build."""

import pytest

import conformance.directml.families  # noqa: F401 (It registers the references.)
from conformance.directml.scenario import Scenario


@pytest.fixture
def scenario():
    return Scenario()
