"""What a model's files and a run's inputs must not be able to reach."""

import io
import json
import os
import zipfile

import numpy as np
import pytest

from graph_tables import single
from harness.graph import feed, given
from json_files import graph_of, save_json, tensor

WILD = np.int64([2**32 + 1, 2**62, -(2**62), -(2**63), 2**63 - 1, 2**31, -(2**32)])
WILD_PLACES = np.float32([np.nan, np.inf, -np.inf, 1e30, -1e30, 2.0**32, -(2.0**31)])


def naming(source):
    """A graph and a DxDispatch model that take a constant from the file `source`."""
    resource = {"initialValuesDataType": "FLOAT32", "initialValues": {"sourcePath": source}}
    return {
        "graph": graph_of([], [], constants=[{"name": "y", "file": source}]),
        "dispatch": {"resources": {"y": resource}, "dispatchables": {}, "commands": []},
    }


@pytest.mark.parametrize("form", ["graph", "dispatch"])
@pytest.mark.parametrize(
    ("source", "mention"),
    [
        ("../secret.npy", "inside the folder"),
        ("link.npy", "inside the folder"),
        ("door/secret.npy", "inside the folder"),
        ("link.npy\0.npy", "inside the folder"),
        ("pipe.npy", "not a regular file"),
    ],
)
def test_a_json_model_reads_only_files_in_its_folder(cli, form, source, mention):
    folder = cli.folder / "m"
    folder.mkdir()
    np.save(cli.folder / "secret.npy", np.float32([1]))
    (folder / "link.npy").symlink_to("../secret.npy")
    (folder / "door").symlink_to("..")
    os.mkfifo(folder / "pipe.npy")
    assert mention in cli.fail("check", save_json(cli, naming(source)[form], "m/model.json"))


def run_on(cli, graph):
    return ["run", cli.save_model(graph), "--inputs", cli.save_inputs(graph.sample_inputs())]


@pytest.mark.sampled_on("vulkan", "cuda")
@pytest.mark.parametrize(
    "graph",
    [
        single("Gather", feed(9, 4), given(WILD[:1], "int64")),
        single("GatherElements", feed(9), given(WILD, "int64")),
        single("GatherND", feed(9, 4), given(WILD[:6].reshape(3, 2), "int64")),
        single("ScatterElements", feed(9), given(WILD, "int64"), feed(7), reduction="add"),
        single("MaxUnpool", feed(1, 1, 7), given([[WILD]], "int64"), kernel_shape=[2]),
    ],
)
def test_a_wild_index_fails_the_run(cli, graph, mode):
    assert "out of range" in cli.fail(*run_on(cli, graph), *mode)


@pytest.mark.parametrize(
    "graph",
    [
        single("GridSample", feed(1, 1, 4, 4), given(np.resize(WILD_PLACES, (1, 7, 3, 2)))),
        single(
            "RoiAlign",
            feed(1, 1, 4, 4),
            given(np.resize(WILD_PLACES, (7, 4))),
            given([0] * 7, "i8"),
        ),
        single(
            "MaxRoiPool", feed(1, 1, 4, 4), given([[0, *WILD_PLACES[2:6]]]), pooled_shape=[2, 2]
        ),
        single("ReverseSequence", feed(3, 7), given(WILD, "int64")),
    ],
)
def test_a_wild_coordinate_stays_inside(cli, graph, mode):
    assert cli.succeed(*run_on(cli, graph), *mode).startswith("y0  float32")


def npy_header(shape, is_fortran=False):
    file = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        file, {"descr": "<f4", "fortran_order": is_fortran, "shape": shape}
    )
    return file.getvalue()


@pytest.mark.parametrize(
    ("entry", "mention"),
    [
        (npy_header((2**37,)), "it is truncated"),
        (npy_header((2**62, 4)), "past the limit"),
        (npy_header((1,)) + bytes(2**20), "more bytes than float32[1] needs"),
        (b"\x93NUMPY\2\0\xff\xff\xff\xff", "its header has 4294967295 bytes"),
        (npy_header((2**37, 0), is_fortran=True), "input 'y' is float32[137438953472, 0]"),
    ],
    ids=["short", "overflow", "long", "header", "empty"],
)
def test_an_array_gets_no_more_than_it_has(cli, entry, mention):
    with zipfile.ZipFile(cli.folder / "in.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("y.npy", entry)
    model = save_json(cli, graph_of([tensor("y", 1)], []))
    assert mention in cli.fail("run", model, "--interpret", "--inputs", "in.npz")


def test_numbers_at_the_ends_of_the_range(cli):
    numbers = ["1e-400", "0." + "0" * 400 + "1234567890123456789012", "123456789012345678901e-345"]
    numbers += ["5e-324", "1.7976931348623157e308", "-0.0", "1E2"]
    text = json.dumps(graph_of([], [], constants=[tensor("y", 7, dtype="float64", values="@")]))
    (cli.folder / "model.json").write_text(text.replace('"@"', f"[{', '.join(numbers)}]"))
    actual = cli.run_with("model.json", "--interpret")["y"]
    assert actual.tobytes() == np.float64(list(map(float, numbers))).tobytes()
    (cli.folder / "model.json").write_text(text.replace('"@"', "99e308"))
    assert "too large" in cli.fail("check", "model.json")
