"""Real networks for the GPU targets: run on Vulkan, and checked by each vendor's own tool."""

import pytest

from gpu_drivers import DRIVERS
from harness import zoo
from harness.accuracy import violations
from harness.device_code import PTXAS, SPIRV_VAL, read_device_code
from harness.reference import Reference

needs_ptxas = pytest.mark.skipif(not PTXAS, reason="no ptxas")
TARGETS = [
    pytest.param(
        "vulkan", "portable", "f32", marks=pytest.mark.skipif(not SPIRV_VAL, reason="no spirv-val")
    ),
    pytest.param("cuda", "sm_80", "f32", marks=needs_ptxas),
    pytest.param("cuda", "sm_90", "f32", marks=needs_ptxas),
    pytest.param("cuda", "sm_80", "tf32", marks=needs_ptxas),
    pytest.param("cuda", "sm_90", "f16", marks=needs_ptxas),
]


def path_of(name):
    return (zoo.minilm() if name == "minilm" else zoo.classifier(name, "torchscript")).path


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2", "minilm"])
def test_matches_onnx_runtime_on_vulkan(cli, monkeypatch, name):
    DRIVERS["vulkan"].install(monkeypatch)
    tokens = [zoo.token_inputs(128), zoo.token_inputs(37, 20)]
    artifact = cli.compile(path_of(name), "--target", "vulkan")
    reference = Reference(path_of(name))
    for inputs in tokens if name == "minilm" else [zoo.image_inputs()]:
        assert violations(cli.run(artifact, inputs), reference.run(inputs)) == []


@pytest.mark.parametrize(("target", "architecture", "precision"), TARGETS)
@pytest.mark.parametrize("name", ["resnet18", "resnet50", "mobilenet_v2", "minilm"])
def test_every_kernel_is_valid_and_spills_nothing(cli, name, target, architecture, precision):
    options = ["--target", target, "--gpu-arch", architecture, "--precision", precision]
    code = read_device_code(cli.compile(path_of(name), *options))
    assert code.kernels
    assert code.violations() == []
