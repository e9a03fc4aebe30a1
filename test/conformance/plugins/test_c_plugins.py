"""Operators in C, through the command line and Python."""

import json
import pickle
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest

import opweave
from harness.accuracy import violations
from harness.graph import Graph, constant, feed
from harness.paths import ROOT, RUNTIME_LIBRARY
from native_builds import CC, succeed
from python_process import code_blocks, run_python

WEIGHT = np.float32([0.5, -1, 3])
EXAMPLE = ROOT / "examples" / "plugin" / "running_max.c"


def build(source, library, headers=ROOT / "include"):
    succeed(CC, "-shared", "-fPIC", f"-I{headers}", source, "-o", library)
    return library


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    source = Path(__file__).with_name("mxnet_style.c")
    return build(source, tmp_path_factory.mktemp("plugin") / "libmx.so")


def save_scaling(cli, weight=WEIGHT, dtype="float32", **attributes):
    """The operator reads the caller's memory and a weight, and kernels follow it."""
    graph = Graph()
    x, w = graph.add(feed("rows", 3, dtype=dtype), name="x"), graph.add(constant(weight), name="w")
    scaled, sums = graph.node(
        "Scale", x, w, results=["scaled", "sums"], domain="org.mx", **attributes
    )
    graph.returning(graph.op("Add", graph.op("Tanh", scaled), x, name="y"), sums)
    onnx.save(graph.model(onnx.helper.make_opsetid("org.mx", 1)), cli.folder / "model.onnx")
    return cli.folder / "model.onnx"


def scaling(rows):
    x = np.random.default_rng(rows).uniform(-1, 1, (rows, 3)).astype(np.float32)
    return {"x": x}, {"y": np.tanh(2 * x * WEIGHT) + x, "sums": (2 * x * WEIGHT).sum(1)}


def save_graph(cli, nodes, **sizes):
    inputs = [{"name": name, "type": "float32", "shape": shape} for name, shape in sizes.items()]
    graph = {"opweave_graph": 1, "inputs": inputs, "nodes": nodes, "outputs": ["y"]}
    (cli.folder / "graph.json").write_text(json.dumps(graph))
    return "graph.json"


@pytest.mark.sampled_on("vulkan", "cuda")
@pytest.mark.parametrize("sizes", [[], ["--dim", "rows=5"]], ids=["open", "fixed"])
def test_forward_and_backward(cli, plugin, sizes, mode):
    if "--triple" in mode:
        pytest.skip("the plugin is built for the host")
    inputs, expected = scaling(5)
    seeds = {"y.grad": inputs["x"] + 2, "sums.grad": np.arange(5, dtype=np.float32)}
    slope = 1 - np.tanh(2 * inputs["x"] * WEIGHT) ** 2
    back = 2 * (seeds["y.grad"] * slope + seeds["sums.grad"][:, None])
    expected |= {"x.grad": back * WEIGHT + seeds["y.grad"], "w.grad": (back * inputs["x"]).sum(0)}
    options = [*sizes, *mode, "--plugin", plugin, "--gradients", "x,w"]
    assert violations(cli.run(save_scaling(cli), inputs | seeds, *options), expected) == []


def test_a_loss_gets_no_gradient_of_its_output(cli, plugin):
    nodes = [{"op": "mx.Loss", "inputs": {"data": "x", "label": "t"}, "outputs": ["y"]}]
    inputs = {"x": WEIGHT, "t": WEIGHT**2, "y.grad": np.zeros_like(WEIGHT)}
    graph = save_graph(cli, nodes, x=[3], t=[3])
    outputs = cli.run(graph, inputs, "--plugin", plugin, "--gradients", "x")
    assert violations(outputs, {"y": WEIGHT, "x.grad": WEIGHT - WEIGHT**2}) == []


def test_an_artifact_names_its_operators_and_loads_nothing(cli, plugin):
    artifact = cli.compile(save_scaling(cli), "--plugin", plugin)
    assert plugin.name.encode() not in artifact.read_bytes()
    assert cli.inspect(artifact)["native_operators"] == ["mx.Scale"]
    assert "needs the native operator mx.Scale" in cli.fail("bench", artifact)
    with pytest.raises(opweave.OperatorError, match=r"needs the native operator mx\.Scale"):
        opweave.load(artifact)
    inputs, expected = scaling(4)
    assert violations(cli.run(artifact, inputs, "--plugin", plugin), expected) == []


def test_the_other_commands(cli, plugin):
    model = save_scaling(cli)
    assert "y  float32[rows, 3]" in cli.succeed("check", model, "--plugin", plugin)
    assert cli.succeed("verify", model, "--plugin", plugin).count(" ok\n") == 2
    cli.succeed("report", model, "-o", "page.html", "--profile", "--seconds", 0, "--plugin", plugin)
    listed = cli.succeed("ops", "list", "--dialect", "mx", "--plugin", plugin)
    assert listed == "mx.Loss\nmx.Scale\n2 operators, 2 implemented\n"
    assert "output `sums`" in cli.succeed("ops", "show", "mx.Scale", "--plugin", plugin)


def test_threads_take_turns_and_inputs_stay_as_they_were(cli, plugin, monkeypatch):
    monkeypatch.chdir(plugin.parent)
    compiled = opweave.compile(save_scaling(cli), plugins=[plugin.name])
    monkeypatch.chdir(cli.folder)
    compiled = pickle.loads(pickle.dumps(compiled))
    cases = [scaling(rows) for rows in (0, 1, 2, 300, 5000)] * 20
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(compiled.run, [inputs for inputs, _ in cases])
        for outputs, (_, expected) in zip(results, cases, strict=True):
            assert violations(outputs, expected) == []


def test_faulty_nodes(cli, plugin):
    def refusal(*options, **model):
        return cli.fail("bench", save_scaling(cli, **model), "--plugin", plugin, *options)

    misfit = "its input 'weight' has the shape [2], and infer_shape wants [3]"
    assert misfit in refusal("--dim", "rows=2", weight=[1, 2])
    assert misfit in refusal(weight=[1, 2])
    assert "its input 'data' is float64[rows, 3], and must be float32" in refusal(dtype="float64")
    assert "'alpha'" in refusal(alpha=1.0)
    assert "that name is taken" in refusal("--plugin", plugin)
    assert "--plugin" in cli.fail("check", save_scaling(cli))


def test_faulty_plugins(cli, model):
    assert "absent.so: cannot load the plugin" in cli.fail("check", model, "--plugin", "absent.so")
    assert "it is not a plugin" in cli.fail("check", model, "--plugin", RUNTIME_LIBRARY)


def test_the_manual(cli, installed_package):
    (cli.folder / "peaks.json").write_text(*code_blocks("plugins.md", "jsonc"))
    shutil.copy(EXAMPLE, cli.folder)
    (session,) = code_blocks("plugins.md", "console")
    headers = installed_package / "opweave" / "include"
    programs = {"cc": [CC, f"-I{headers}"], "opweave": [installed_package / "opweave" / "opweave"]}
    for step in session.split("$ ")[1:]:
        command, _, expected = step.partition("\n")
        program, *arguments = shlex.split(command)
        assert succeed(*programs[program], *arguments, cwd=cli.folder).startswith(expected)
    (source,) = code_blocks("plugins.md", "python")
    assert run_python(source, cli.folder, installed_package) == "[1. 3. 3. 5. 5.]\n" * 2


def test_the_example_has_a_gradient(cli):
    graph = save_graph(
        cli, [{"op": "acme.RunningMax", "inputs": ["x"], "outputs": ["y"]}], x=[2, 3]
    )
    inputs = {"x": [[1, 3, 2], [0, -1, 5]], "y.grad": [[1, 2, 4], [8, 16, 32]]}
    plugins = [build(EXAMPLE, cli.folder / "libacme.so")]
    outputs = opweave.compile(cli.folder / graph, plugins=plugins, gradients=["x"]).run(inputs)
    assert outputs["y"].tolist() == [[1, 3, 3], [0, 0, 5]]
    assert outputs["x.grad"].tolist() == [[1, 6, 0], [24, 0, 32]]
