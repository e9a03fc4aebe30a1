"""`ops import`, and the operators that DirectML gained after its metadata was written."""

import json

import numpy as np
import pytest

from environment import SHARED, needs_shared
from harness.paths import ROOT
from json_files import (
    definitions_of,
    graph_of,
    node,
    save_graph,
    save_json,
    tensor,
    with_definitions,
)

pytestmark = needs_shared("definitions")
DIRECTML = SHARED / "definitions" / "AI.MachineLearning.DirectML.json"
TYPES_ONLY = SHARED / "definitions" / "System.Restore.json"
IMPORTED = "imported.json"


def import_metadata(cli, metadata, dialect, *options):
    return cli.succeed("ops", "import", metadata, "--dialect", dialect, "-o", IMPORTED, *options)


def implemented(cli, dialect):
    text = cli.succeed("ops", "list", "--definitions", IMPORTED, "--dialect", dialect, "--json")
    return {entry["name"]: entry["implemented"] for entry in json.loads(text)}


@pytest.fixture
def newer_metadata(cli):
    """DirectML's, with a Swish that has the fields of ELU."""
    metadata = json.loads(DIRECTML.read_bytes())
    elu = next(t for t in metadata["Types"] if t["Name"] == "DML_ACTIVATION_ELU_OPERATOR_DESC")
    metadata["Types"].append(elu | {"Name": "DML_ACTIVATION_SWISH_OPERATOR_DESC"})
    return save_json(cli, metadata, "metadata.json")


def test_reproduces_the_dml_dialect(cli):
    import_metadata(cli, DIRECTML, "dml")
    committed = ROOT / "dialects" / "dml" / "definitions.json"
    assert (cli.folder / IMPORTED).read_bytes() == committed.read_bytes()


def test_reports_what_it_skips(cli):
    imported, interfaces, functions = import_metadata(cli, DIRECTML, "dml").splitlines()
    assert imported.startswith("Imported 149 operators")
    assert interfaces.startswith("Skipped 12 COM interfaces: IDMLObject, IDMLDevice")
    assert functions == "Skipped 2 functions: DMLCreateDevice, DMLCreateDevice1"


def test_a_file_without_operators_gives_its_types(cli):
    import_metadata(cli, TYPES_ONLY, "restore")
    definitions = json.loads((cli.folder / IMPORTED).read_text())
    names = [entry["name"] for entry in definitions["enums"] + definitions["structs"]]
    assert sorted(names) == sorted(t["Name"] for t in json.loads(TYPES_ONLY.read_bytes())["Types"])
    assert implemented(cli, "restore") == {}


@pytest.mark.parametrize("dialect", ["dml", "newer"])
def test_one_more_descriptor_gives_one_more_operator(cli, newer_metadata, dialect):
    import_metadata(cli, newer_metadata, dialect)
    operators = implemented(cli, dialect)
    assert operators.pop("ACTIVATION_SWISH") is False
    assert list(operators.values()) == [True] * 149


def test_an_annotation_gives_the_new_operator_its_meaning(cli, newer_metadata):
    annotations = json.loads((ROOT / "dialects" / "dml" / "annotations.json").read_text())
    annotations["operators"]["ACTIVATION_SWISH"] = {"formula": "InputTensor * sigmoid(Alpha)"}
    import_metadata(cli, newer_metadata, "dml", "--annotations", save_json(cli, annotations))
    graph = graph_of([tensor("x", 1)], [node("dml.ACTIVATION_SWISH", "x", "y", Alpha=0)])
    outputs = cli.run(save_graph(cli, graph), {"x": np.float32([3])}, "--definitions", IMPORTED)
    assert outputs["y"].tolist() == [1.5]


@needs_shared("directml")
def test_a_definition_supplies_clip1(cli, mode):
    clip1 = {
        "name": "ELEMENT_WISE_CLIP1",
        "operands": ["InputTensor"],
        "results": ["OutputTensor"],
        "attributes": [
            {"name": "ScaleBias", "type": "DML_SCALE_BIAS", "optional": True},
            {"name": "MinMaxDataType", "type": "DML_TENSOR_DATA_TYPE"},
            {"name": "Min", "type": "DML_SCALAR_UNION"},
            {"name": "Max", "type": "DML_SCALAR_UNION"},
        ],
        "formula": "clamp(InputTensor, Min, Max)",
    }
    model = SHARED / "directml" / "dxdispatch" / "dml_scalar_union_fp16.json"
    assert "ELEMENT_WISE_CLIP1" in cli.fail("run", model, *mode)
    options = with_definitions(cli, definitions_of(clip1, dialect="dml"))
    assert cli.succeed("run", model, *options, *mode) == "Resource 'output': 2, 2, 3, 4, 4\n"


@pytest.mark.parametrize(
    ("metadata", "dialect", "mention"),
    [
        ({"Constants": []}, "acme", "'Types' is missing"),
        ({"Types": [{"Name": "A", "Kind": "Struct", "Fields": 3}]}, "acme", "Types[0].Fields"),
        ({"Types": []}, "two words", "two words"),
    ],
)
def test_a_failed_import_says_why_and_writes_nothing(cli, metadata, dialect, mention):
    path = save_json(cli, metadata)
    assert mention in cli.fail("ops", "import", path, "--dialect", dialect, "-o", IMPORTED)
    assert not (cli.folder / IMPORTED).exists()
