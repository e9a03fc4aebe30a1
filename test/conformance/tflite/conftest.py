"""The fixtures on which tests of TFLite models build."""

import pytest

from conformance.tflite.builder import Model
from harness.litert import run_litert, step_violations


@pytest.fixture
def m():
    return Model()


@pytest.fixture
def save(cli, m):
    def write(contents=None):
        (cli.folder / "model.tflite").write_bytes(m.bytes() if contents is None else contents)
        return cli.folder / "model.tflite"

    return write


@pytest.fixture
def differences(cli, m, save):
    """Compares the model with LiteRT. Integers must be equal, unless `steps` is given."""

    def compare(*options, steps=0, kernels="BUILTIN_REF"):
        expected = run_litert(m.bytes(), m.feeds, kernels)
        return step_violations(cli.run(save(), m.feeds, *options), expected, steps)

    return compare
