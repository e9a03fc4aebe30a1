"""The DxDispatch format. directml/ tests what its operators compute."""

import json
import struct
from dataclasses import replace

import numpy as np
import pytest

from harness.accuracy import violations
from harness.dxdispatch import DispatchModel
from json_files import replaced, save_json

VECTOR = {"DataType": "FLOAT32", "Sizes": [4]}
PRINT = {"type": "print", "resource": "y"}


def floats(values):
    return {"initialValuesDataType": "FLOAT32", "initialValues": values}


def dispatch(name, **bindings):
    return {"type": "dispatch", "dispatchable": name, "bindings": bindings}


def edge(source, target, slot):
    return {"FromNodeIndex": source, "FromNodeOutputIndex": 0} | into(target, slot)


def into(target, slot):
    return {"ToNodeIndex": target, "ToNodeInputIndex": slot}


RELU = {
    "resources": {"x": floats([1, -2, 3, -4]), "y": floats({"valueCount": 4, "value": 9})},
    "dispatchables": {
        "relu": {
            "type": "DML_OPERATOR_ACTIVATION_RELU",
            "desc": {"InputTensor": VECTOR, "OutputTensor": VECTOR},
        },
        "subtract": {
            "type": "DML_OPERATOR_ELEMENT_WISE_SUBTRACT",
            "desc": {"ATensor": VECTOR, "BTensor": VECTOR, "OutputTensor": VECTOR},
        },
        # x - relu(x), with the nodes last to first.
        "negative_part": {
            "type": "DML_GRAPH_DESC",
            "desc": {
                "Nodes": ["subtract", "relu"],
                "InputEdges": [{"GraphInputIndex": 0} | into(target, 0) for target in (0, 1)],
                "IntermediateEdges": [edge(1, 0, 1)],
                "OutputEdges": [
                    {"FromNodeIndex": 0, "FromNodeOutputIndex": 0, "GraphOutputIndex": 0}
                ],
            },
        },
    },
    "commands": [dispatch("relu", InputTensor="x", OutputTensor="y"), PRINT],
}
GRAPH = replaced(RELU, "commands.0", dispatch("negative_part", in_0="x", out_0="y"))


def writing(cli, target, **fields):
    command = {"type": "writeFile", "resource": "y", "targetPath": str(target), **fields}
    return save_json(cli, replaced(RELU, "commands.1", command))


def test_a_graph_of_operators_runs_as_one_kernel(cli, mode):
    model = save_json(cli, GRAPH)
    assert cli.succeed("run", model, *mode) == "Resource 'y': 0, -2, 0, -4\n"
    assert cli.kernel_count(model) == 1


def test_print_between_two_writes_shows_the_first(cli, mode):
    model = save_json(cli, RELU | {"commands": [PRINT, *RELU["commands"], *GRAPH["commands"]]})
    printed = cli.succeed("run", model, *mode).replace("Resource 'y': ", "").splitlines()
    assert printed == ["9, 9, 9, 9", "1, 0, 3, 0", "0, -2, 0, -4"]
    resources = {name: values.tolist() for name, values in cli.run_with(model, *mode).items()}
    assert resources == {"x": [1, -2, 3, -4], "y": [0, -2, 0, -4]}


def test_takes_comments_a_byte_order_mark_and_crlf(cli):
    text = "// A ReLU\n" + json.dumps(RELU, indent=1)
    (cli.folder / "model.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert cli.succeed("run", "model.json") == "Resource 'y': 1, 0, 3, 0\n"


def test_write_file_gives_npy_or_raw_bytes(cli):
    cli.succeed("run", writing(cli, "sub/y.npy", dimensions=[2, 2]), "--output-folder", "out")
    cli.succeed("run", writing(cli, "y.dat"), "--output-folder", "out")
    assert np.load(cli.folder / "out/sub/y.npy").tolist() == [[1, 0], [3, 0]]
    assert (cli.folder / "out/y.dat").read_bytes() == struct.pack("<4f", 1, 0, 3, 0)


@pytest.mark.parametrize("target", ["../y.dat", "a/../../y.dat", "{folder}/y.dat", "link/y.dat"])
def test_write_file_stays_inside_the_output_folder(cli, target):
    (cli.folder / "out").mkdir()
    (cli.folder / "out/link").symlink_to(cli.folder)
    model = writing(cli, target.format(folder=cli.folder))
    assert "y.dat" in cli.fail("run", model, "--output-folder", "out")
    assert not (cli.folder / "y.dat").exists()


@pytest.mark.parametrize("source", ["x.npy", "x.dat"])
def test_initial_values_come_from_a_file(cli, source):
    x = np.float32([[5, -6], [-7, 8]])
    np.save(cli.folder / "x.npy", x)
    x.tofile(cli.folder / "x.dat")
    model = save_json(cli, replaced(RELU, "resources.x", floats({"sourcePath": source})))
    assert cli.run_with(model)["y"].tolist() == [5, 0, 0, 8]


def test_struct_values_are_packed_without_padding(cli):
    members = [("FLOAT32", 2.5), ("UINT8", 1), ("UINT16", 2), ("INT8", 64), ("FLOAT64", 2.25)]
    values = [{"name": "member", "type": dtype, "value": value} for dtype, value in members]
    resource = {"initialValuesDataType": "UNKNOWN", "initialValues": values}
    resources = cli.run_with(save_json(cli, replaced(RELU, "resources.x", resource)))
    packed = struct.pack("<fBHbd", *(value for _, value in members))
    assert resources["x"].tobytes() == resources["y"].tobytes() == packed


def convolution(is_nhwc=False, has_activation=False):
    rng, model = np.random.default_rng(0), DispatchModel()
    channels, side = 16, 6

    def image(name):
        view = model.add(name, rng.standard_normal((1, channels, side, side), np.float32))
        strides = (side * side * channels, 1, side * channels, channels)
        return replace(view, strides=strides) if is_nhwc else view

    weights = rng.standard_normal((channels, channels, 3, 3), np.float32)
    sums = image("sums")
    model.dispatch(
        "CONVOLUTION",
        InputTensor=image("x"),
        FilterTensor=model.add("w", weights, is_constant=True),
        OutputTensor=sums,
        Mode="CROSS_CORRELATION",
        Direction="FORWARD",
        **{field: [1, 1] for field in ["Strides", "Dilations", "StartPadding", "EndPadding"]},
        OutputPadding=[0, 0],
        GroupCount=1,
    )
    if has_activation:
        model.dispatch("ACTIVATION_RELU", InputTensor=sums, OutputTensor=image("y"))
    return model


@pytest.mark.parametrize("is_nhwc", [False, True])
def test_consecutive_dispatches_fuse(cli, is_nhwc):
    alone = cli.kernel_count(convolution(is_nhwc).save(cli.folder))
    assert cli.kernel_count(convolution(is_nhwc, has_activation=True).save(cli.folder)) == alone


def test_nhwc_strides_are_a_layout_and_not_a_copy(cli):
    model = convolution(is_nhwc=True)
    path = model.save(cli.folder)
    x = np.pad(model.resources["x"].reshape(6, 6, 16), [(1, 1), (1, 1), (0, 0)])
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (0, 1))
    sums = windows.reshape(36, -1) @ model.resources["w"].reshape(16, -1).T
    assert violations({"sums": cli.run_with(path)["sums"]}, {"sums": sums.ravel()}) == []
    assert cli.kernel_count(path) == 1


@pytest.mark.parametrize(
    ("path", "value", "mention"),
    [
        ("dispatchables.relu.type", "hlsl", "HLSL dispatchables are not supported"),
        ("dispatchables.relu.type", "onnx", "give the .onnx file to opweave itself"),
        ("dispatchables.relu.type", "dmlSerializedGraph", "dmlSerializedGraph dispatchables"),
        ("dispatchables.relu.type", "DML_OPERATOR_ACTIVATION_RELLU", "mean 'ACTIVATION_RELU'?"),
        ("dispatchables.relu.desc", {"InputTenzor": VECTOR}, "did you mean 'InputTensor'?"),
        ("dispatchables.relu.desc.InputTensor.DataType", "FLAOT32", "did you mean 'FLOAT32'?"),
        ("dispatchables.relu.desc.InputTensor.Strids", [1], "did you mean 'Strides'?"),
        ("dispatchables.relu.desc.InputTensor.Sizes", [], "relu.desc.InputTensor.Sizes"),
        ("dispatchables.relu.desc.InputTensor.Sizes", [-4], "relu.desc.InputTensor.Sizes[0]"),
        ("dispatchables.relu.desc.InputTensor.Sizes", [5], "needs 20 bytes, and the resource 'x'"),
        ("resources.x.initialValues", "deferred", "deferred resources are not supported"),
        ("resources.x.initialValues", [], "at least one value"),
        ("resources.x.initialValues", {"sourcePath": "x.png"}, "images are not supported"),
        ("resources.x.initialValues", {"sourcePath": "absent.npy"}, "absent.npy"),
        ("commands.0.type", "dispach", "did you mean 'dispatch'?"),
        ("commands.0.dispatchable", "rellu", "did you mean 'relu'?"),
        ("commands.0.dispatchable", "negative_prat", "did you mean 'negative_part'?"),
        ("commands.0.bindings", {"OutputTensor": "y"}, "nothing is bound to InputTensor"),
        ("commands.0.bindings.InputTensor", "xx", "did you mean 'x'?"),
    ],
)
def test_a_bad_model_is_refused(cli, path, value, mention):
    assert mention in cli.fail("run", save_json(cli, replaced(RELU, path, value)))


@pytest.mark.parametrize(
    ("path", "value", "mention"),
    [
        ("Nodes.0", "negative_part", "a graph's node must be an operator"),
        ("IntermediateEdges", [], "nothing is bound to BTensor"),
        ("IntermediateEdges.0", edge(2, 0, 1), "the graph has 2 nodes"),
        ("IntermediateEdges.0", edge(1, 0, 2), "node 0 has no input 2"),
        ("IntermediateEdges.0", edge(1, 0, 0), "another edge already ends there"),
        ("IntermediateEdges.0", edge(0, 0, 1), "cycle"),
    ],
)
def test_a_bad_graph_is_refused(cli, path, value, mention):
    model = replaced(GRAPH, f"dispatchables.negative_part.desc.{path}", value)
    assert mention in cli.fail("run", save_json(cli, model))


def test_a_misspelt_binding_of_a_graph_is_refused(cli):
    model = replaced(GRAPH, "commands.0.bindings", {"in_0": "x", "out0": "y"})
    assert "did you mean 'out_0'?" in cli.fail("run", save_json(cli, model))
