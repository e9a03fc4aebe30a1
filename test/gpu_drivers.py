"""The environments in which tests run GPU code with no GPU."""

import functools
import json
import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from harness.paths import BUILD, OPWEAVE

# How the validation layers and the simulated driver start what they print.
COMPLAINT = re.compile(r"^.*(?:Validation (?:Error|Warning|Performance)|simulated CUDA:).*", re.M)


@dataclass(frozen=True)
class Driver:
    target: str
    variables: dict[str, str]

    def install(self, monkeypatch):
        """For the processes that the test starts."""
        if self.target == "vulkan" and not has_vulkan():
            pytest.skip("no Vulkan device")
        for name, value in self.variables.items():
            monkeypatch.setenv(name, value)


VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT:"
    "VALIDATION_CHECK_ENABLE_SYNCHRONIZATION_VALIDATION_QUEUE_SUBMIT",
}
SIMULATION = {
    "LD_LIBRARY_PATH": os.pathsep.join(
        filter(None, [str(BUILD / "lib" / "simulated-cuda"), os.environ.get("LD_LIBRARY_PATH")])
    ),
    "OPWEAVE_SIMULATED_GPUS": "sm_75,sm_80,sm_90",
}
DRIVERS = {
    "vulkan": Driver("vulkan", VALIDATION),
    "vulkan_staged": Driver("vulkan", VALIDATION | {"OPWEAVE_VULKAN_STAGING": "1"}),
    "cuda": Driver("cuda", SIMULATION),
}


@functools.cache
def has_vulkan():
    report = subprocess.run([OPWEAVE, "devices", "--json"], capture_output=True, check=True)
    return "vulkan" not in json.loads(report.stdout)["unavailable"]
