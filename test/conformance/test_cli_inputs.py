"""The forms in which `run` takes inputs, and what it says about wrong ones."""

import numpy as np
import pytest

from harness.accuracy import violations
from harness.graph import Graph, feed, given, weights


def test_compressed_npz(cli, model, inputs, expected):
    np.savez_compressed(cli.folder / "small.npz", **inputs)
    assert violations(cli.run_with(model, "--inputs", "small.npz"), expected) == []


def test_one_npy_for_each_input(cli, model, inputs, expected):
    for name, array in inputs.items():
        np.save(cli.folder / f"{name}.npy", array)
    options = ["--input", "offset=offset.npy", "--input", "features=features.npy"]
    assert violations(cli.run_with(model, *options), expected) == []


@pytest.mark.parametrize(("dtype", "order"), [("<f4", "F"), (">f4", "C"), (">f4", "F")])
def test_storage_order(cli, model, inputs, expected, dtype, order):
    stored = {name: array.astype(dtype, order=order) for name, array in inputs.items()}
    assert violations(cli.run(model, stored), expected) == []


def test_names_with_punctuation(cli):
    graph = Graph()
    graph.returning(graph.op("Neg", graph.add(given([1, 2]), "/in/x:0"), name="/out/y.1"))
    outputs = cli.run(cli.save_model(graph), graph.sample_inputs())
    assert outputs["/out/y.1"].tolist() == [-1, -2]


@pytest.mark.parametrize(
    ("replacement", "mentions"),
    [
        pytest.param({"faetures": np.zeros((5, 19), "float32")}, ["features"], id="name"),
        pytest.param({}, ["features"], id="missing"),
        pytest.param({"features": np.zeros((5, 19))}, ["features", "float32"], id="type"),
        pytest.param({"features": np.zeros((5, 18), "float32")}, ["features", "19"], id="size"),
        pytest.param({"features": np.zeros(5, "float32")}, ["features", "19"], id="rank"),
    ],
)
def test_wrong_input_is_told_what_the_model_expects(
    cli, model, inputs, replacement, mentions, mode
):
    wrong = cli.save_inputs({"offset": inputs["offset"], **replacement})
    message = cli.fail("run", model.name, "--inputs", wrong.name, *mode)
    assert [word for word in mentions if word not in message] == []


def test_inputs_must_agree_on_a_named_size(cli, mode):
    graph = Graph()
    graph.returning(graph.op("Add", feed("length"), feed("length")))
    inputs = cli.save_inputs({"x0": np.zeros(5, "float32"), "x1": np.zeros(7, "float32")})
    assert "length" in cli.fail("run", cli.save_model(graph), "--inputs", inputs, *mode)


@pytest.mark.parametrize("kept_share", [0, 0.5])
def test_truncated_npz_is_named(cli, model, inputs, kept_share):
    path = cli.save_inputs(inputs)
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * kept_share)])
    assert path.name in cli.fail("run", model, "--inputs", path)


@pytest.mark.parametrize("index", [10, -11, 2**40])
def test_out_of_range_gather_index_is_an_error(cli, index, mode):
    graph = Graph()
    graph.returning(graph.op("Gather", weights(10, 4), given([0, index, 9], "int64")))
    model, inputs = cli.save_model(graph), cli.save_inputs(graph.sample_inputs())
    assert "index" in cli.fail("run", model.name, "--inputs", inputs.name, *mode)
