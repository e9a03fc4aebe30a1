"""Fixtures for the suites that drive the built `opweave`."""

import shutil

import pytest

import aarch64
from gpu_drivers import DRIVERS
from harness.paths import BUILD, OPWEAVE
from native_builds import succeed
from opweave_cli import Cli

CPU_MODES = {"compiled": [], "interpreted": ["--interpret"]}
# For each GPU target, what runs its kernels and how many of the tests do so by default.
GPUS = {"vulkan": ("a Vulkan device", "sample"), "cuda": ("the simulated driver", "sample")}
DEVICES = GPUS | {"aarch64": ("an emulated AArch64 CPU", "sample")}


def pytest_addoption(parser):
    for target, (where, default) in DEVICES.items():
        parser.addoption(
            f"--{target}",
            choices=["all", "sample", "none"],
            default=default,
            help=f"which tests of operators also run on {where} (default: {default})",
        )


def pytest_generate_tests(metafunc):
    """A sample is the tests that ask for `gpu`, and those whose `sampled_on` mark names it."""
    extents = {target: metafunc.config.getoption(target) for target in DEVICES}
    targets = [target for target in DEVICES if extents[target] != "none"]
    if "gpu" in metafunc.fixturenames:
        metafunc.parametrize("gpu", [t for t in targets if t in GPUS], indirect=True)
    if "mode" in metafunc.fixturenames:
        mark = metafunc.definition.get_closest_marker("sampled_on")
        chosen = [t for t in targets if extents[t] == "all" or (mark and t in mark.args)]
        metafunc.parametrize("mode", [*CPU_MODES, *chosen], indirect=True)


def pytest_sessionstart():
    if not OPWEAVE.exists():
        raise pytest.UsageError(f"{OPWEAVE} is missing: run utils/setup, or set OPWEAVE_BUILD_DIR")


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)


@pytest.fixture(scope="session")
def installed_package(tmp_path_factory):
    """A folder with what the wheel holds."""
    folder = tmp_path_factory.mktemp("packages")
    succeed("cmake", "--install", BUILD, "--prefix", folder, "--component", "python")
    yield folder
    shutil.rmtree(folder)


def on_gpu(target, request):
    DRIVERS[target].install(request.getfixturevalue("monkeypatch"))
    return ["--target", target]


@pytest.fixture
def mode(request):
    """The options of `run` that choose the CPU's kernels, the interpreter or another device."""
    if request.param == "aarch64":
        return aarch64.OPTIONS
    return (
        CPU_MODES[request.param] if request.param in CPU_MODES else on_gpu(request.param, request)
    )


@pytest.fixture
def gpu(request):
    """The options that choose a GPU, for tests whose subject is its kernels."""
    return on_gpu(request.param, request)
