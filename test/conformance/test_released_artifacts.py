"""Artifacts of earlier format versions still load, and give the same results.

Each file in `released` is the `dense_layer` fixture, as the release that wrote that version
compiled it with `--cpu x86-64`.
"""

from pathlib import Path

import pytest

from environment import IS_X86
from gpu_drivers import DRIVERS
from harness.accuracy import violations

RELEASED = Path(__file__).with_name("released")
pytestmark = pytest.mark.skipif(not IS_X86, reason="the files hold x86-64 code")


@pytest.mark.parametrize(("file", "target"), [("version1.so", "cpu"), ("version2.so", "vulkan")])
def test_runs(cli, monkeypatch, inputs, expected, file, target):
    if target in DRIVERS:
        DRIVERS[target].install(monkeypatch)
    assert violations(cli.run(RELEASED / file, inputs), expected) == []
    assert cli.inspect(RELEASED / file)["kernels"] != []
