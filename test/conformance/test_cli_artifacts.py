"""Running compiled files, and refusing those that cannot run."""

import shutil

import pytest

from environment import needs_x86_without_avx512
from harness.accuracy import violations
from harness.paths import RUNTIME_LIBRARY


def test_artifact_needs_no_model(cli, model, artifact, inputs, expected):
    model.unlink()
    # A bare file name must mean the current folder, not the library search path.
    assert violations(cli.run(artifact.name, inputs), expected) == []


@pytest.mark.parametrize("kept_share", [0, 0.01, 0.5, 0.9])
def test_truncated_artifact_is_refused(cli, artifact, inputs, kept_share):
    content = artifact.read_bytes()
    artifact.write_bytes(content[: int(len(content) * kept_share)])
    assert artifact.name in cli.fail("run", artifact, "--inputs", cli.save_inputs(inputs))


def test_foreign_shared_object_is_refused(cli, inputs):
    shutil.copyfile(RUNTIME_LIBRARY, cli.folder / "foreign.so")
    assert "foreign.so" in cli.fail("run", "foreign.so", "--inputs", cli.save_inputs(inputs))


@needs_x86_without_avx512
def test_artifact_for_a_newer_cpu_is_refused(cli, model, inputs):
    artifact = cli.compile(model, "--cpu", "skylake-avx512")
    message = cli.fail("run", artifact.name, "--inputs", cli.save_inputs(inputs).name)
    assert "avx512" in message.lower().replace("-", "")
