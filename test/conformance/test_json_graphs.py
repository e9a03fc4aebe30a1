"""Opweave's own graph format, and its schema."""

import json

import numpy as np
import pytest

from harness.accuracy import violations
from json_files import GRAPH_SCHEMA, graph_of, node, replaced, save_graph, save_json, tensor

W, BIAS = [[1, -2], [0.5, 3], [-1, 0]], [0.25, -4]
# The nodes are of two dialects, and last to first.
LAYER = graph_of(
    [tensor("features", "batch", 3)],
    [
        node(
            "dml.REDUCE", {"InputTensor": "active"}, {"OutputTensor": "y"}, Function="SUM", Axes=[1]
        ),
        node("dml.ACTIVATION_LEAKY_RELU", "scores", "active", Alpha=0.5),
        node("onnx.Gemm", ["features", "w", "bias"], ["scores"]),
    ],
    constants=[{"name": "w", "type": "float32", "values": W}, tensor("bias", 2, values=BIAS)],
)


def layer_violations(cli, model, *options, batch=2):
    features = np.linspace(-2, 3, 3 * batch).reshape(batch, 3)
    scores = features @ W + BIAS
    y = np.maximum(scores, scores / 2).sum(1, keepdims=True)
    outputs = cli.run(model, {"features": np.float32(features)}, *options)
    return violations(outputs, {"y": np.float32(y)})


def test_nodes_come_in_any_order_and_dialect(cli, mode):
    assert layer_violations(cli, save_graph(cli, LAYER), *mode) == []


def test_one_artifact_serves_every_symbolic_size(cli):
    artifact = cli.compile(save_graph(cli, LAYER))
    assert [layer_violations(cli, artifact, batch=batch) for batch in (1, 37)] == [[], []]


def test_a_constant_file_is_found_beside_the_graph(cli):
    path = save_graph(cli, replaced(LAYER, "constants.0", {"name": "w", "file": "w.npy"}))
    folder = cli.folder / "elsewhere"
    folder.mkdir()
    np.save(folder / "w.npy", np.asfortranarray(W, np.float32))
    assert layer_violations(cli, path.rename(folder / path.name)) == []


def test_inline_constants_keep_their_values(cli, mode):
    constants = [
        tensor("filled", 2, 2, dtype="int8", values=-128),
        tensor("special", 3, dtype="float16", values=["inf", "-inf", "NaN"]),
        tensor("huge", dtype="uint64", values=2**64 - 1),
        tensor("flags", 2, 1, dtype="bool", values=[True, False]),
        tensor("empty", 0, values=[]),
    ]
    expected = {
        "filled": np.full((2, 2), -128, np.int8),
        "special": np.float16([np.inf, -np.inf, np.nan]),
        "huge": np.array(2**64 - 1, np.uint64),
        "flags": np.array([[True], [False]]),
        "empty": np.float32([]),
    }
    model = save_graph(cli, graph_of([], [], expected, constants=constants))
    assert violations(cli.run_with(model, *mode), expected) == []


def test_a_declared_output_gives_a_cast_its_type(cli):
    cast = node("dml.CAST", "x", [tensor("y", "n", dtype="int32")])
    model = save_graph(cli, graph_of([tensor("x", "n")], [cast]))
    assert violations(cli.run(model, {"x": np.float32([2, -7])}), {"y": np.int32([2, -7])}) == []


def test_opsets_choose_an_operators_version(cli):
    unsqueeze = node("onnx.Unsqueeze", "x", "y", axes=[0])
    model = save_graph(cli, graph_of([tensor("x", 2)], [unsqueeze], opsets={"onnx": 11}))
    assert cli.run(model, {"x": np.float32([1, 2])})["y"].tolist() == [[1, 2]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_takes_comments_a_byte_order_mark_and_crlf(cli, encoding):
    text = "// Größe\n" + json.dumps(LAYER, indent=1).replace('"nodes"', '/* a\nb */ "nodes"')
    (cli.folder / "model.json").write_text(text, encoding, newline="\r\n")
    assert layer_violations(cli, "model.json") == []


def test_takes_keys_in_any_order_and_integers_with_a_fraction(cli):
    text = json.dumps(json.loads(json.dumps(LAYER), parse_int=float), sort_keys=True)
    (cli.folder / "model.json").write_text(text)
    assert layer_violations(cli, "model.json") == []


def test_another_encoding_is_named(cli):
    (cli.folder / "model.json").write_text('{"outputs": ["Größe"]}', "cp1252")
    assert "not UTF-8" in cli.fail("check", "model.json")


@pytest.mark.parametrize(
    ("text", "mention"),
    [
        ('{"values": NaN}', '"nan" and "inf" go in double quotes'),
        ('{\r\n "opweave_graph": 1\r\n "nodes": []}', "line 3, column 2"),
        ('{"nodes": [],\n "nodes": []}', "the key 'nodes' appears twice"),
        ("", "line 1, column 1"),
        ("[" * 1000, "nested more than 64 deep"),
        ("{}", "neither a graph"),
        ('{"operators": []}', "--definitions"),
    ],
    ids=["nan", "comma", "twice", "empty", "deep", "unknown", "definitions"],
)
def test_text_that_is_no_model_is_refused(cli, text, mention):
    (cli.folder / "model.json").write_text(text)
    assert mention in cli.fail("check", "model.json")


@pytest.mark.parametrize(
    ("path", "value", "mention"),
    [
        ("opweave_graph", 2, "opweave_graph: this release reads version 1"),
        ("opset", {}, "did you mean 'opsets'?"),
        ("outputs", [], "no outputs"),
        ("inputs.0.name", "", "inputs[0].name"),
        ("inputs.0.type", "flaot32", "did you mean 'float32'?"),
        ("inputs.0.shape.1", -1, "inputs[0].shape[1]"),
        ("inputs.0.shape.1", 2.5, "inputs[0].shape[1]: expected an integer"),
        ("constants.0.file", "w.npy", "constants[0]: give 'values' or 'file'"),
        ("constants.1.values.0", "one", "constants[1].values[0]: expected a number"),
        ("nodes", {}, "nodes: expected an array"),
        ("nodes.2.op", "Gemm", "nodes[2].op: 'Gemm' needs its dialect"),
        ("nodes.2.atributes", {}, "did you mean 'attributes'?"),
        ("nodes.2.inputs.0", 7, "nodes[2].inputs[0]: expected text"),
        ("nodes.2.outputs", [], "nodes[2].outputs: a node needs an output"),
    ],
)
def test_the_reader_and_the_schema_refuse_a_bad_form(cli, path, value, mention):
    graph = replaced(LAYER, path, value)
    assert not GRAPH_SCHEMA.is_valid(graph)
    assert mention in cli.fail("verify", save_json(cli, graph))


@pytest.mark.parametrize(
    ("path", "value", "mention"),
    [
        ("opsets", {"onnx": 1000}, "opsets.onnx"),
        ("outputs.0", "scorse", "did you mean 'scores'?"),
        ("inputs.0.shape.1", 4, "Gemm 'scores'"),
        ("constants.0.name", "bias", "'bias' is defined twice"),
        ("constants.0.values.1", [1], "constants[0].values[1]"),
        ("constants.1.shape", [3], "needs 3 values, and there are 2"),
        ("constants.1.shape", [2**40, 2**40], "constants[1]"),
        ("constants.1", tensor("bias", dtype="uint8", values=256), "256 does not fit into uint8"),
        ("constants.1", {"name": "bias", "file": "absent.npy"}, "absent.npy"),
        ("constants.1", {"name": "bias", "file": "../bias.npy"}, "must lie inside the folder"),
        ("nodes.2.op", "onxx.Gemm", "did you mean 'onnx'?"),
        ("nodes.0.op", "dml.REDUSE", "did you mean 'REDUCE'?"),
        ("nodes.0.attributes.Function", "SUMM", "did you mean 'SUM'?"),
        ("nodes.0.attributes.Axes", [9], "REDUCE 'y'"),
        ("nodes.0.inputs", {"InputTensr": "active"}, "did you mean 'InputTensor'?"),
        ("nodes.0.outputs", [tensor("y", "rows", 1)], "no input has a size named 'rows'"),
        ("nodes.1.outputs", [tensor("active", "batch", 3)], "declared as float32[batch, 3]"),
        ("nodes.1.attributes", {}, "nodes[1].attributes: 'Alpha' is missing"),
        ("nodes.2.inputs.0", "featurs", "did you mean 'features'?"),
        ("nodes.2.inputs.0", "active", "cycle"),
        ("nodes.2.outputs", "active", "two nodes define the value 'active'"),
    ],
)
def test_the_reader_refuses_what_a_schema_cannot_see(cli, path, value, mention):
    assert mention in cli.fail("verify", save_graph(cli, replaced(LAYER, path, value)))
