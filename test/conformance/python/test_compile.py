"""`compile`, `load`, `save` and pickles."""

import copy
import gc
import pickle
from pathlib import Path

import numpy as np
import onnx
import pytest

import opweave
from environment import needs_haswell
from harness.accuracy import violations
from harness.graph import Graph, feed
from python_process import run_python


@pytest.mark.parametrize("form", [Path, str, Path.read_bytes, onnx.load])
def test_forms_of_a_model(model, inputs, expected, form):
    assert violations(opweave.compile(form(model)).run(inputs), expected) == []


def test_artifacts_pass_to_and_from_the_command_line(cli, model, artifact, inputs):
    opweave.compile(model).save(cli.folder / "saved.so")
    ours, theirs = opweave.load(artifact).run(inputs), cli.run("saved.so", inputs)
    np.testing.assert_array_equal(ours["scores"], theirs["scores"])


def test_options(model, inputs):
    assert opweave.compile(model, dims={"batch": np.int64(5)}).outputs[1].shape == (5,)
    assert opweave.compile(model, shapes={"features": (2, 19)}).outputs[1].shape == (2,)
    turned = opweave.compile(model, layouts={"scores": "ba"}, disable=["fuse-ops"], threads=1)
    assert (turned.threads, turned.run(inputs)["scores"].shape) == (1, (23, 5))


@needs_haswell
def test_another_cpu(cli, model):
    opweave.compile(model, cpu="haswell").save(cli.folder / "haswell.so")
    assert cli.inspect("haswell.so")["cpu"] == "haswell"


def test_faulty_options(model):
    for options, message in [
        ({"cpu": "z80"}, "'z80' is not a known CPU"),
        ({"target": "tpu"}, "'tpu' is not a target"),
        ({"dims": {"batch": -1}}, "'batch' cannot have the size -1"),
        ({"disable": ["all"]}, "'all' is not a rewrite"),
        ({"definitions": ["absent.json"]}, "absent.json: cannot read"),
    ]:
        with pytest.raises(opweave.CompileError, match=message):
            opweave.compile(model, **options)
    for options in [{"thread": 1}, {"gradients": "x"}, {"cpu": 3}, {"dims": {"batch": 1.5}}]:
        with pytest.raises(TypeError, match=f"'{min(options)}'"):
            opweave.compile(model, **options)


def test_faulty_models(tmp_path, capfd):
    graph = Graph()
    unknown = graph.returning(graph.op("Relu", feed(3), name="culprit")).model()
    unknown.graph.node[0].op_type = "Rellu"
    with pytest.raises(opweave.CompileError, match=r"culprit.*did you mean 'Relu'"):
        opweave.compile(unknown)
    with pytest.raises(opweave.CompileError, match="not an ONNX model"):
        opweave.compile(b"\xff\xff")
    with pytest.raises(opweave.CompileError, match=r"absent\.onnx: cannot read"):
        opweave.compile(tmp_path / "absent.onnx")
    assert capfd.readouterr() == ("", "")


def test_faulty_artifacts(model, artifact):
    with pytest.raises(opweave.ArtifactError, match=r"model\.onnx: it is not an Opweave artifact"):
        opweave.load(model)
    with pytest.raises(FileNotFoundError):
        opweave.load(artifact.with_name("absent.so"))
    with pytest.raises(opweave.Error, match="compiled for cpu"):
        opweave.load(artifact, device="vulkan")


def test_a_model_outlives_its_file_and_then_closes_it(artifact, inputs, expected):
    def open_files():
        gc.collect()
        return len(list(Path("/proc/self/fd").iterdir()))

    before = open_files()
    loaded = opweave.load(artifact, threads=1)
    loaded.save(artifact)
    artifact.unlink()
    twin = copy.deepcopy(loaded)
    assert (twin.threads, violations(twin.run(inputs), expected)) == (1, [])
    del loaded, twin
    assert open_files() == before


def test_a_pickle_runs_in_a_process_that_never_loads_the_compiler(model, inputs, expected):
    model.with_name("job.pickle").write_bytes(pickle.dumps((opweave.compile(model), inputs)))
    model.unlink()
    script = """
import pathlib, pickle
model, inputs = pickle.loads(pathlib.Path("job.pickle").read_bytes())
pathlib.Path("outputs.pickle").write_bytes(pickle.dumps(model.run(inputs)))
print("LLVM" in pathlib.Path("/proc/self/maps").read_text())
"""
    assert run_python(script, model.parent) == "False\n"
    assert violations(pickle.loads(model.with_name("outputs.pickle").read_bytes()), expected) == []


def test_a_gpu(gpu, model, inputs, expected):
    script = f"""
import numpy, opweave
model = opweave.compile("model.onnx", target="{gpu[1]}")
numpy.savez("outputs.npz", **model.run(numpy.load("inputs.npz")))
print(model.device)
"""
    np.savez(model.with_name("inputs.npz"), **inputs)
    assert run_python(script, model.parent).startswith(f"{gpu[1]}:")
    assert violations(dict(np.load(model.with_name("outputs.npz"))), expected) == []
