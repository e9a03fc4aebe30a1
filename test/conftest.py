"""Fixtures for the suites that drive the built `opweave`."""

import pytest

from harness.paths import OPWEAVE
from opweave_cli import Cli


def pytest_sessionstart():
    if not OPWEAVE.exists():
        raise pytest.UsageError(f"{OPWEAVE} is missing: run utils/setup, or set OPWEAVE_BUILD_DIR")


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(params=[[], ["--interpret"]], ids=["compiled", "interpreted"])
def mode(request):
    """The options of `run` that choose between the kernels and the interpreter."""
    return request.param
