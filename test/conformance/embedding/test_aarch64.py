"""Cross-compiling. The tests marked `sampled_on("aarch64")` run its kernels."""

import pytest

import aarch64
from environment import IS_X86
from harness.accuracy import violations

needs_x86 = pytest.mark.skipif(not IS_X86, reason="the host must be of another architecture")


@pytest.mark.parametrize("options", [["--cpu", "neoverse-v2"], [*aarch64.OPTIONS, "--cpu=a64fx"]])
def test_a_newer_cpu_can_be_named(cli, model, inputs, expected, options):
    assert violations(aarch64.run(cli.compile(model, *options), inputs, "max"), expected) == []


def test_the_runtime_reports_bad_inputs(cli, model, inputs):
    inputs["offset"] = inputs["offset"][1:]
    result = aarch64.call(cli.compile(model, *aarch64.OPTIONS), inputs)
    assert result.returncode == 1
    assert b"input 'offset' is float32[22]" in result.stderr


@needs_x86
def test_each_runtime_refuses_the_other_architecture(cli, model, artifact, inputs):
    assert b"for another CPU architecture" in aarch64.call(artifact, inputs).stderr
    assert "for another CPU architecture" in cli.fail("run", cli.compile(model, *aarch64.OPTIONS))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--triple", "riscv64-linux-gnu"], "is not supported; use aarch64-linux-gnu"),
        (["--triple", "aarch64-apple-darwin"], "is not supported"),
        (["--triple", "aarch64-linux-android"], "is not supported"),
        ([*aarch64.OPTIONS, "--cpu", "haswell"], "'haswell' is not a CPU of the triple"),
    ],
)
def test_other_systems_are_refused(cli, model, options, message):
    assert message in cli.fail("compile", model, "-o", "model.so", *options)
    assert not (cli.folder / "model.so").exists()
