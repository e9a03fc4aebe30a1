"""ONNX files as exporters and caches leave them."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from harness.accuracy import violations
from harness.graph import Graph, feed, weights
from harness.reference import Reference


def layer(x="x", w="w", inner="inner", y="y"):
    graph = Graph()
    product = graph.op(
        "MatMul", graph.add(feed(3, 40), x), graph.add(weights(40, 300), w), name=inner
    )
    return graph.returning(graph.op("Add", product, weights(300), name=y))


@pytest.fixture
def matches(cli):
    """Whether a file gives what ONNX Runtime does for the plain layer."""
    inputs = layer().sample_inputs()
    expected = Reference(cli.save_model(layer(), "plain.onnx")).run(inputs)
    return lambda path: violations(cli.run(path, inputs), expected) == []


def save_external(folder, location="model.onnx_data"):
    (folder / location).parent.mkdir(parents=True, exist_ok=True)
    options = {"save_as_external_data": True, "location": location, "size_threshold": 0}
    onnx.save(layer().model(), folder / "model.onnx", **options)
    return folder / "model.onnx"


def edit_external(path, key, edit):
    model = onnx.load(path, load_external_data=False)
    for entry in (e for x in model.graph.initializer for e in x.external_data if e.key == key):
        entry.value = edit(entry.value)
    path.write_bytes(model.SerializeToString())


def test_external_data_in_a_subfolder_at_odd_offsets(cli, matches):
    model = save_external(cli.folder / "m", "data/all")
    data = cli.folder / "m/data/all"
    data.write_bytes(b"odd" + data.read_bytes())
    edit_external(model, "offset", lambda offset: str(int(offset) + 3))
    assert matches(model)


def test_external_data_past_4_gb_of_a_sparse_file(cli, matches):
    model, data, gap = save_external(cli.folder), cli.folder / "model.onnx_data", 5 << 30
    contents = data.read_bytes()
    with data.open("wb") as file:
        file.seek(gap)
        file.write(contents)
    edit_external(model, "offset", lambda offset: str(int(offset) + gap))
    assert matches(model)


def test_the_hugging_face_cache_links_each_file_to_a_blob(cli, matches):
    snapshot, blobs = cli.folder / "snapshots/0123/onnx", cli.folder / "blobs"
    save_external(snapshot)
    blobs.mkdir()
    for number, file in enumerate(sorted(snapshot.iterdir())):
        file.rename(blobs / str(number))
        file.symlink_to(f"../../../blobs/{number}")
    assert matches(snapshot / "model.onnx")


@pytest.mark.parametrize("way", ["relative", "absolute", "link", "folder link"])
def test_external_data_must_not_lead_elsewhere(cli, way):
    folder, outside = cli.folder / "m", cli.folder / "elsewhere/data"
    model = save_external(folder, "data")
    outside.parent.mkdir()
    (folder / "data").rename(outside)
    (folder / "link").symlink_to(outside)
    (folder / "door").symlink_to(outside.parent)
    locations = {"relative": "../elsewhere/data", "absolute": outside, "folder link": "door/data"}
    edit_external(model, "location", lambda _: str(locations.get(way, "link")))
    assert "inside the folder" in cli.fail("check", model)


def test_missing_or_short_external_data_is_named(cli):
    model, data = save_external(cli.folder), cli.folder / "model.onnx_data"
    data.write_bytes(data.read_bytes()[:-1])
    assert "model.onnx_data is truncated" in cli.fail("check", model)
    data.unlink()
    assert "model.onnx_data: No such file" in cli.fail("check", model)


def list_initializers_as_inputs(model):
    for x in model.graph.initializer:
        model.graph.input.insert(0, helper.make_tensor_value_info(x.name, x.data_type, x.dims))


def leave_stale_annotations(model):
    model.graph.value_info.append(helper.make_tensor_value_info("inner", TensorProto.INT8, [7]))
    model.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, [1, 2, 3]))


def reverse_the_nodes(model):
    model.graph.node.reverse()


def spell_the_domain(model):
    for entry in [*model.opset_import, *model.graph.node]:
        entry.domain = "ai.onnx"


def import_unused_domains(model):
    model.opset_import.extend([helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("x", 9)])


def repeat_a_name(model):
    for node in model.graph.node:
        node.name = "node"


HABITS = [
    list_initializers_as_inputs,
    leave_stale_annotations,
    reverse_the_nodes,
    spell_the_domain,
    import_unused_domains,
    repeat_a_name,
]


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_nothing(cli, matches, habit):
    model = layer().model()
    habit(model)
    onnx.save(model, cli.folder / "model.onnx")
    assert matches("model.onnx")


def test_names_hold_any_characters(cli):
    names = {"x": 'in/put:0 "é"=\\', "w": "%w\n{}", "inner": "a\0b'", "y": "../出力.npy"}
    graph = layer(**names)
    model = graph.model()
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = 'Min(s0, 7) + "é" // 2'
    onnx.save(model, cli.folder / "model.onnx")
    (actual,) = cli.run(cli.compile("model.onnx"), graph.sample_inputs()).items()
    expected = Reference(cli.save_model(layer())).run(layer().sample_inputs())["y"]
    assert actual[0] == names["y"]
    np.testing.assert_allclose(actual[1], expected, atol=1e-4)
