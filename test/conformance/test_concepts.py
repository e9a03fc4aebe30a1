"""docs/concepts.md leaves nothing unmapped, and what it maps to exists."""

import json
import re
from fnmatch import fnmatchcase

import pytest

from environment import SHARED, needs_shared
from harness.accuracy import violations
from harness.graph import Graph, feed, weights
from harness.paths import ROOT
from harness.reference import Reference

LINES = (ROOT / "docs" / "concepts.md").read_text().splitlines()
HEADER, _, *ROWS = (
    [cell.strip() for cell in line.split("|")[1:-1]] for line in LINES if line.startswith("|")
)


def names_in(column):
    return [name for row in ROWS for name in re.findall("`([^`]+)`", row[HEADER.index(column)])]


def published(file):
    return json.loads((SHARED / "definitions" / file).read_text(encoding="utf-8-sig"))


def directml_names():
    metadata = published("AI.MachineLearning.DirectML.json")
    names = [entry["Name"] for entry in metadata["Types"] + metadata["Functions"]]
    return [name.removeprefix("DML_").removesuffix("_OPERATOR_DESC") for name in names]


def armnn_names():
    layers = json.loads((ROOT / "dialects" / "armnn" / "definitions.json").read_text())["operators"]
    names = [layer["name"] for layer in layers if not re.search("Kernel$|^FFT$", layer["name"])]
    return names + [
        name.removesuffix("Descriptor") for name in published("armnn-24.02-descriptors.json")
    ]


def mkldnn_names():
    enums = published("mkldnn-enums.json")
    # test_layouts.py tries each of these.
    enums["mkldnn_memory_format_t"] = ["memory_format_t"]
    return [entry.split()[0].removeprefix("mkldnn_") for enum in enums.values() for entry in enum]


def mxnet_names():
    text = (SHARED / "definitions" / "mxnet-native-op.md").read_text()
    members = re.findall(r"^\| (.*?) \| (?:int n|char|void)", text, re.MULTILINE)
    tags = re.findall(r"^\| \d \| (\w+)", text, re.MULTILINE)
    return [name for name in re.findall(r"\w+", " ".join(members)) if name != "then"] + tags


PUBLISHED = {
    "DirectML": directml_names,
    "Arm NN": armnn_names,
    "Compute Library": lambda: list(published("compute-library-20.02-kernel-descriptors.json")),
    "MKL-DNN": mkldnn_names,
    "MXNet": mxnet_names,
}


@needs_shared("definitions")
@pytest.mark.parametrize("library", PUBLISHED)
def test_every_published_name_has_a_row(library):
    names, patterns = PUBLISHED[library](), names_in(library)
    assert names
    assert [name for name in names if not any(fnmatchcase(name, p) for p in patterns)] == []


def test_every_row_has_a_counterpart_that_exists(cli):
    assert [row for row in ROWS if len(row) != len(HEADER) or not row[-1]] == []
    listed = json.loads(cli.succeed("ops", "list", "--json"))
    known = {f"{op['dialect']}.{op['name']}" for op in listed if op["implemented"]}
    known |= set(re.findall(r"--[\w-]+", cli.succeed("compile", "--help")))
    for header in (ROOT / "include" / "opweave").glob("*.h"):
        known |= set(re.findall(r"\w+", header.read_text()))
    named = [name.split()[0] for name in names_in("Opweave")]
    checked = [name for name in named if re.match(r"\w+\.|--|opweave_|OPWEAVE_", name)]
    assert set(checked) - known == set()


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
def test_both_directions_of_convolution_have_both_algorithms(cli, op):
    graph = Graph()
    model = cli.save_model(
        graph.returning(graph.op(op, feed(1, 64, 28, 28), weights(64, 64, 3, 3)))
    )
    inputs = graph.sample_inputs()
    for options in [], ["--disable", "winograd"]:
        artifact = cli.compile(model, *options)
        schedules = [kernel["schedule"] for kernel in cli.inspect(artifact)["kernels"]]
        assert any("winograd" in schedule for schedule in schedules) == (not options)
        assert violations(cli.run(artifact, inputs), Reference(model).run(inputs)) == []
