"""The unit tests' random graphs, on Vulkan and under the validation layers."""

import subprocess

import pytest

from gpu_drivers import COMPLAINT, DRIVERS
from harness.paths import BUILD


@pytest.mark.parametrize("suite", ["RandomAttention", "RandomFusions", "RandomGraphs"])
def test_kernels_match_the_interpreter(suite, monkeypatch, pytestconfig):
    if pytestconfig.getoption("vulkan") == "none":
        pytest.skip("--vulkan none")
    DRIVERS["vulkan"].install(monkeypatch)
    monkeypatch.setenv("OPWEAVE_GPU", "vulkan")
    command = [BUILD / "bin" / "opweave-unit-tests", f"--gtest_filter={suite}.*"]
    result = subprocess.run(command, capture_output=True, text=True)
    report = result.stdout + result.stderr
    assert result.returncode == 0, report
    assert f"[       OK ] {suite}." in report
    assert COMPLAINT.findall(report) == []
