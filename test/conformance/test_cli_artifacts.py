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


@pytest.mark.parametrize("is_stripped", [False, True])
def test_unfinished_download_is_refused(cli, artifact, is_stripped):
    content = bytearray(artifact.read_bytes())
    half = len(content) // 2
    if is_stripped:
        # The place and the number of the section headers.
        content[0x28:0x30], content[0x3C:0x40] = bytes(8), bytes(4)
    artifact.write_bytes(content[:half] + (b"" if is_stripped else bytes(len(content) - half)))
    assert "the file is truncated" in cli.fail("inspect", artifact)


def test_artifact_of_a_later_version_is_refused(cli, artifact):
    content = bytearray(artifact.read_bytes())
    content[content.index(b"Opweave\0") + 8] = 99
    artifact.write_bytes(content)
    assert "format version 99" in cli.fail("inspect", artifact)


def test_foreign_shared_object_is_refused(cli, inputs):
    shutil.copyfile(RUNTIME_LIBRARY, cli.folder / "foreign.so")
    assert "foreign.so" in cli.fail("run", "foreign.so", "--inputs", cli.save_inputs(inputs))


@needs_x86_without_avx512
def test_artifact_for_a_newer_cpu_is_refused(cli, model, inputs):
    artifact = cli.compile(model, "--cpu", "skylake-avx512")
    message = cli.fail("run", artifact.name, "--inputs", cli.save_inputs(inputs).name)
    assert "avx512" in message.lower().replace("-", "")
