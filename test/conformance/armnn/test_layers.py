"""Every layer against an outside reference, and the proof that none is left out."""

import json

import pytest

import conformance.armnn.layers  # noqa: F401 (It registers the trials.)
from conformance.armnn.trial import DEFINITIONS, TRIALS
from environment import SHARED, needs_shared
from json_files import graph_of, node, save_graph, tensor

OPERATORS = {op["name"]: op for op in DEFINITIONS["operators"]}
ENUMS = {enum["name"]: set(enum["values"]) for enum in DEFINITIONS["enums"]}
DESCRIPTOR_FILES = "armnn-24.02-descriptors.json", "compute-library-20.02-kernel-descriptors.json"
# The descriptors that are not named after their layer.
LAYERS = {"Origins": "Concat", "Views": "Splitter", "DWCWeightsKernel": "DWCKernel"}


@pytest.mark.parametrize("name", TRIALS)
def test_matches_the_reference(cli, name, mode):
    assert TRIALS[name]().violations(cli, *mode) == []


def test_channels_last_layers_need_no_kernels_that_only_move_data(cli):
    nhwc = {"DataLayout": "NHWC", "PadToSame": True}
    relu6 = {"Function": "BoundedReLu", "A": 6}
    window = {"PoolWidth": 3, "PoolHeight": 3, "StrideX": 2, "StrideY": 2}
    nodes = [
        node("armnn.Convolution2d", ["x", "dense"], ["a"], FusedActivation=relu6, **nhwc),
        node("armnn.DepthwiseConvolution2d", ["a", "depthwise"], ["b"], **nhwc),
        node("armnn.Activation", ["b"], ["c"], Function="HardSwish"),
        node("armnn.Convolution2d", ["c", "dense"], ["d"], **nhwc),
        node("armnn.Addition", ["d", "x"], ["e"]),
        node("armnn.Pooling2d", ["e"], ["y"], **window, **nhwc),
    ]
    constants = [
        tensor("dense", 32, 1, 1, 32, values=2),
        tensor("depthwise", 1, 3, 3, 32, values=2),
    ]
    graph = graph_of([tensor("x", 1, 14, 14, 32)], nodes, constants=constants)
    kernels = cli.inspect(save_graph(cli, graph))["kernels"]
    assert len(kernels) <= 4
    assert [kernel["nodes"] for kernel in kernels if kernel["only_moves_data"]] == []


def attributes_of(layer):
    return {attribute["name"]: attribute for attribute in OPERATORS[layer].get("attributes", [])}


def test_every_layer_is_implemented_and_tried_with_each_attribute(cli):
    listed = json.loads(cli.succeed("ops", "list", "--dialect", "armnn", "--json"))
    assert {op["name"]: op["implemented"] for op in listed} == dict.fromkeys(OPERATORS, True)
    nodes = [entry for build in TRIALS.values() for entry in build().nodes]
    untried = []
    for layer in OPERATORS:
        tried = [each.get("attributes", {}) for each in nodes if each["op"] == f"armnn.{layer}"]
        untried += [] if tried else [layer]
        for name, attribute in attributes_of(layer).items():
            if name == "DynamicQuantization":
                continue  # It is for TFLite models, whose tests have it.
            values = [given[name] for given in tried if name in given]
            untried += [] if values else [f"{layer}.{name}"]
            if attribute["type"] in ENUMS.keys() - {"DataType", "DataLayout"}:
                missing = ENUMS[attribute["type"]] - {attribute.get("default"), *values}
                untried += [f"{layer}.{name}={value}" for value in missing]
    # test_errors.py has it.
    assert untried == ["Normalization.NormMethodType=LocalContrast"]


def default_in_json(text):
    """Of a default as C++ writes it."""
    if "::" in text:
        return None if text.endswith("UNKNOWN") else text.rpartition("::")[2]
    return text == "true" if text in ("true", "false") else float(text.removesuffix("f"))


@needs_shared("definitions")
@pytest.mark.parametrize("file", DESCRIPTOR_FILES)
def test_definitions_have_each_published_field_and_default(file):
    descriptors = json.loads((SHARED / "definitions" / file).read_text())
    for name, descriptor in descriptors.items():
        stem = name.removesuffix("Descriptor").removesuffix("Info")
        ours = attributes_of(LAYERS.get(stem, stem))
        for field, facts in descriptors.get(descriptor.get("same_as"), descriptor)[
            "fields"
        ].items():
            assert field in ours, name
            if "default" in facts:
                assert ours[field].get("default") == default_in_json(facts["default"]), (
                    name,
                    field,
                )
