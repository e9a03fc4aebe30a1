"""`--gradients` against finite differences in float64. test/models compares with PyTorch."""

import numpy as np
import pytest

import opweave
from harness.accuracy import violations
from json_files import graph_of, node, save_graph, tensor

STEP = 1e-6


def case(op, *shapes, constants=None, **attributes):
    """One node of float64 inputs, and then of int64 constants."""
    inputs = [tensor(f"x{i}", *shape, dtype="float64") for i, shape in enumerate(shapes)]
    fixed = [{"name": k, "type": "int64", "values": v} for k, v in (constants or {}).items()]
    nodes = [node(op, [entry["name"] for entry in inputs + fixed], "y", **attributes)]
    return pytest.param(graph_of(inputs, nodes, constants=fixed), id=op)


GRAPHS = [
    case("onnx.Div", ["n", 4], [4]),
    case("onnx.Gelu", [7]),
    case("onnx.MatMul", ["n", 2, 4], [4, 3]),
    case(
        "onnx.Conv", ["n", 4, 7], [2, 2, 2], [2], group=2, strides=[2], dilations=[2], pads=[1, 2]
    ),
    case("onnx.MaxPool", [1, 2, "n", 5], kernel_shape=[2, 3], strides=[1, 2]),
    case("onnx.AveragePool", [1, 2, 7], kernel_shape=[3], strides=[2], pads=[1, 1]),
    case("onnx.Softmax", ["n", 4]),
    case("onnx.LayerNormalization", ["n", 4], [4], [4]),
    case("onnx.ReduceProd", ["n", 2]),
    case("onnx.Concat", ["n", 2], [2, 2], axis=0),
    case("onnx.Gather", ["n", 2], constants={"indices": [2, 0, -1]}),
    case("onnx.Pad", [2, 3], constants={"pads": [1, -1, 0, 2]}),
    case("onnx.Slice", [7], constants={"starts": [5], "ends": [0], "axes": [0], "steps": [-2]}),
    case("dml.ELEMENT_WISE_ATAN_YX", [7], [7]),
    case(
        "dml.CUMULATIVE_PRODUCT",
        [2, 4],
        Axis=1,
        AxisDirection="DECREASING",
        HasExclusiveProduct=True,
    ),
]


def finite_differences(model, inputs, name):
    def objective(shift):
        return (model.run(inputs | {name: inputs[name] + shift})["y"] * inputs["y.grad"]).sum()

    shape = inputs[name].shape
    shifts = STEP * np.eye(inputs[name].size).reshape(-1, *shape)
    return np.reshape([(objective(s) - objective(-s)) / (2 * STEP) for s in shifts], shape)


@pytest.mark.parametrize("graph", GRAPHS)
def test_matches_finite_differences(cli, graph):
    rng = np.random.default_rng(0)
    inputs = {
        entry["name"]: rng.standard_normal([3 if size == "n" else size for size in entry["shape"]])
        for entry in graph["inputs"]
    }
    path, names = save_graph(cli, graph), list(inputs)
    inputs["y.grad"] = rng.standard_normal(cli.run(path, inputs, "--interpret")["y"].shape)
    option = ["--gradients", ",".join(names)]
    model = opweave.compile(cli.folder / path, gradients=names)
    compiled = model.run(inputs)
    expected = {f"{name}.grad": finite_differences(model, inputs, name) for name in names}
    expected["y"] = compiled["y"]
    assert violations(compiled, expected) == []
    assert violations(cli.run(path, inputs, *option, "--interpret"), expected) == []


@pytest.fixture
def two_outputs(cli):
    """y = x * w and z = y + x. Nothing reads `idle` or `count`."""
    inputs = [tensor("x", 2), tensor("idle", 2), tensor("count", dtype="int32")]
    nodes = [node("onnx.Mul", ["x", "w"], "y"), node("onnx.Add", ["y", "x"], "z")]
    return save_graph(cli, graph_of(inputs, nodes, "yz", constants=[tensor("w", values=3)]))


def test_sums_over_outputs_for_inputs_and_weights(cli, two_outputs, mode):
    values = {"x": [1, 2], "idle": [5, 5], "y.grad": [1, 10], "z.grad": [100, 1000]}
    inputs = {name: np.float32(value) for name, value in values.items()} | {"count": np.int32(0)}
    outputs = cli.run(two_outputs, inputs, "--gradients", "w,x,idle", *mode)
    assert [outputs[f"{name}.grad"].tolist() for name in ["w", "x", "idle"]] == [
        2121,
        [403, 4030],
        [0, 0],
    ]


@pytest.mark.parametrize(
    ("names", "mention"),
    [("count", "has no gradient"), ("y", "not an input or a weight"), ("x,x", "'x' twice")],
)
def test_a_bad_choice_is_refused(cli, two_outputs, names, mention):
    assert mention in cli.fail("verify", two_outputs, "--gradients", names)


def test_an_input_may_not_have_the_name_of_a_seed(cli):
    graph = graph_of(
        [tensor("x", 2), tensor("y.grad", 2)], [node("onnx.Add", ["x", "y.grad"], "y")]
    )
    assert "'y.grad'" in cli.fail("verify", save_graph(cli, graph), "--gradients", "x")


def test_verify_makes_a_seed_of_a_derived_size(cli):
    graph = graph_of([tensor("x", "n", 3)], [node("onnx.Concat", ["x", "x"], "y", axis=0)])
    assert "x.grad" in cli.succeed("verify", save_graph(cli, graph), "--gradients", "x")


def test_an_artifact_cannot_gain_gradients(cli, artifact):
    assert "--gradients" in cli.fail("bench", artifact, "--gradients", "offset", "--seconds", 0)
