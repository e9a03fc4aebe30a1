"""A full disk or a kill leaves the old output as it was, and no other file."""

import os
import signal
import subprocess

import pytest

from harness.graph import Graph, feed, weights
from harness.paths import OPWEAVE

EARLIER = "an earlier result"
COMMANDS = {
    "model.so": ["compile", "model.onnx", "-o"],
    "model.o": ["compile", "model.onnx", "-o"],
    "model.mlir": ["compile", "model.onnx", "--emit", "weave", "-o"],
    "report.html": ["report", "model.onnx", "-o"],
    "outputs.npz": ["run", "model.onnx", "--interpret", "--inputs", "inputs.npz", "--outputs"],
}


@pytest.fixture
def temporary(cli, monkeypatch):
    """The temporary folder, beside a model whose weights are more than a pipe holds."""
    graph = Graph()
    graph.returning(graph.op("MatMul", feed(4, 512), weights(512, 1024)))
    cli.save_model(graph)
    cli.save_inputs(graph.sample_inputs())
    (cli.folder / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(cli.folder / "tmp"))
    return cli.folder / "tmp"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk(cli, temporary, name):
    (cli.folder / name).write_text(EARLIER)
    before = set(cli.folder.rglob("*"))
    assert "File too large" in cli.capped(fsize=4096).fail(*COMMANDS[name], name)
    assert (cli.folder / name).read_text() == EARLIER
    assert set(cli.folder.rglob("*")) == before


def test_a_full_temporary_folder_is_named(cli, temporary):
    message = cli.capped(fsize=4096).fail("compile", "model.onnx", "-o", "model.so")
    assert f"a temporary file in {temporary}" in message


def test_a_full_device_is_named(cli, temporary):
    (cli.folder / "full.so").symlink_to("/dev/full")
    message = cli.fail("compile", "model.onnx", "-o", "full.so")
    assert "full.so: cannot write the file: No space left" in message


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_temporary_file(cli, temporary, cause):
    os.mkfifo(cli.folder / "pipe")
    command = ["env", "--default-signal", OPWEAVE, "compile", "model.onnx", "-o", "pipe"]
    with (
        subprocess.Popen(command, cwd=cli.folder) as process,
        (cli.folder / "pipe").open("rb", buffering=0) as pipe,
    ):
        # It now waits for the pipe, with every temporary file in use.
        assert pipe.read(4) == b"\x7fELF"
        process.send_signal(cause)
        assert process.wait() == -cause
    assert list(temporary.iterdir()) == []


def test_a_folder_may_have_any_name(cli, temporary):
    (cli.folder / "100%").mkdir()
    cli.succeed("compile", "model.onnx", "-o", "100%/" + "m" * 252 + ".so")
    assert len(list((cli.folder / "100%").iterdir())) == 1


def test_many_kernels_need_few_open_files(cli):
    graph = Graph()
    graph.returning(*(graph.op("Relu", feed(size)) for size in range(1, 41)))
    cli.capped(nofile=32).succeed("compile", cli.save_model(graph), "-o", "model.so")
