"""Finding and choosing devices, and the commands on them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_drivers import COMPLAINT, DRIVERS
from harness.accuracy import violations

IN_OWN_PROCESS = Path(__file__).parent / "gpu_process"


@pytest.fixture(params=DRIVERS)
def driver(request, monkeypatch):
    DRIVERS[request.param].install(monkeypatch)
    return DRIVERS[request.param]


@pytest.fixture
def simulated(monkeypatch):
    DRIVERS["cuda"].install(monkeypatch)


@pytest.fixture
def no_devices(simulated, monkeypatch):
    monkeypatch.setenv("OPWEAVE_SIMULATED_GPUS", "")
    for name in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, "/dev/null")


def output_of_tests(name):
    """A process keeps the driver that it opened first, so these tests need one of their own."""
    command = [sys.executable, "-m", "pytest", "--capture=no", IN_OWN_PROCESS / name]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert result.returncode == 0, result.stdout
    return result.stdout


def quietly(cli, *arguments):
    result = cli.call(*arguments)
    assert result.returncode == 0, result.stderr
    assert COMPLAINT.findall(result.stdout + result.stderr) == []
    return result.stdout


def refusal(cli, *arguments):
    result = cli.call(*arguments)
    assert result.returncode == 1, result.stderr
    return result.stderr


def patch(path, old, new):
    data = path.read_bytes()
    assert old in data
    assert len(old) == len(new)
    path.write_bytes(data.replace(old, new))


def test_c_api(driver, monkeypatch):
    monkeypatch.setenv("OPWEAVE_TEST_TARGET", driver.target)
    assert COMPLAINT.findall(output_of_tests("api.py")) == []


def test_simulator_finds_faults(simulated):
    assert COMPLAINT.search(output_of_tests("simulator.py"))


def test_devices_are_listed(cli, simulated):
    found = {each["id"]: each for each in json.loads(cli.succeed("devices", "--json"))["devices"]}
    assert found["cpu"]["memory_bytes"] > 0
    assert found["cuda:2"] == {
        "id": "cuda:2",
        "target": "cuda",
        "name": "Simulated GPU 90",
        "kind": "discrete",
        "architecture": "sm_90",
        "memory_bytes": 2**30,
    }
    rows = cli.succeed("devices").splitlines()[1 : len(found) + 1]
    assert [row.split()[0] for row in rows] == list(found)


def test_a_target_with_no_device_says_why(cli, no_devices):
    report = json.loads(cli.succeed("devices", "--json"))
    assert [each["id"] for each in report["devices"]] == ["cpu"]
    assert "install" in report["unavailable"]["vulkan"]
    assert "CUDA_ERROR_NO_DEVICE" in report["unavailable"]["cuda"]
    assert "No cuda device" in cli.succeed("devices")


@pytest.mark.parametrize("target", ["vulkan", "cuda"])
def test_only_running_needs_a_driver(cli, model, no_devices, target):
    artifact = cli.compile(model, "--target", target)
    assert json.loads(cli.succeed("inspect", artifact, "--json"))["kernels"]
    assert "driver" in refusal(cli, "bench", artifact)


def test_verify_checks_each_kernel(cli, model, driver):
    report = quietly(
        cli, "verify", model, "--target", driver.target, "--kernels", "--dim", "batch=5"
    )
    assert "projection" in report


def test_bench_profiles_each_kernel(cli, model, driver):
    options = "--target", driver.target, "--profile", "--json", "--seconds", 0
    kernels = json.loads(quietly(cli, "bench", model, *options))["kernels"]
    assert any("projection" in kernel["nodes"] for kernel in kernels)


def test_discrete_gpu_is_preferred(cli, model, simulated, monkeypatch):
    monkeypatch.setenv("OPWEAVE_SIMULATED_GPUS", "sm_75,sm_87,sm_80,sm_90")
    report = cli.succeed("bench", model, "--target", "cuda", "--json", "--seconds", 0)
    assert json.loads(report)["device"] == "cuda:2"


def test_device_must_fit_the_architecture(cli, model, inputs, expected, simulated):
    artifact = cli.compile(model, "--target", "cuda", "--gpu-arch", "sm_90")
    for options in [], ["--device", "cuda"], ["--device", "cuda:2"]:
        assert violations(cli.run(artifact, inputs, *options), expected) == []
    message = refusal(cli, "bench", artifact, "--device", "cuda:1")
    assert "is sm_80, and the model was compiled for sm_90" in message


@pytest.mark.parametrize(
    ("device", "advice"),
    [
        ("cuda:3", "choose from cuda:0"),
        ("cuda:", "choose from cuda:0"),
        ("cpu", "--target cpu"),
        ("vulkan:0", "--target vulkan"),
        ("tpu", "opweave devices"),
    ],
)
def test_wrong_device_is_refused(cli, model, simulated, device, advice):
    assert advice in refusal(cli, "bench", model, "--target", "cuda", "--device", device)


def test_cpu_artifact_runs_only_on_the_cpu(cli, artifact, inputs, expected):
    assert violations(cli.run(artifact, inputs, "--device", "cpu"), expected) == []
    assert "--target cuda" in cli.fail("bench", artifact, "--device", "cuda:0")


def test_log_of_the_ptx_compiler_is_shown(cli, model, simulated):
    artifact = cli.compile(model, "--target", "cuda")
    patch(artifact, b"\tret;", b"\tter;")
    assert "'ter': an unknown instruction" in refusal(cli, "bench", artifact)


def test_missing_feature_is_named(cli, model, monkeypatch):
    DRIVERS["vulkan"].install(monkeypatch)
    artifact = cli.compile(model, "--target", "vulkan", "--layout", "offset=a:float16")
    patch(artifact, b"storageBuffer16BitAccess", b"storageBuffer17BitAccess")
    assert "lacks storageBuffer17BitAccess" in refusal(cli, "bench", artifact)


def test_newer_format_is_refused(cli, artifact):
    patch(artifact, b"Opweave\0\3\0\0\0", b"Opweave\0\4\0\0\0")
    assert "use a newer runtime" in cli.fail("bench", artifact)
