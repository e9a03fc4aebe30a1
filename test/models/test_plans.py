"""The kernels that real networks compile to, however they were exported."""

import pytest

from comparisons import model_violations
from harness import zoo

EXPORTS = [*zoo.EXPORTERS, "channels_last"]

each_network = pytest.mark.parametrize("name", zoo.CHANNELS_LAST_TWINS)
each_export = pytest.mark.parametrize("export", EXPORTS)


def path_of(name, export):
    is_twin = export == "channels_last"
    return (zoo.channels_last_twin(name) if is_twin else zoo.classifier(name, export)).path


def inner_copies(kernels):
    """The nodes of each kernel that only moves data, and touches no input or output."""
    return [
        kernel["nodes"]
        for kernel in kernels
        if kernel["only_moves_data"]
        and {"input", "output"}.isdisjoint(
            tensor["space"] for tensor in kernel["operands"] + kernel["results"]
        )
    ]


@each_network
def test_no_export_moves_data_or_needs_more_kernels(cli, name):
    plans = {export: cli.inspect(path_of(name, export))["kernels"] for export in EXPORTS}
    assert {export: inner_copies(plans[export]) for export in EXPORTS} == {e: [] for e in EXPORTS}
    assert max(map(len, plans.values())) == len(plans["torchscript"])


@each_export
def test_resnet50_is_at_most_57_kernels(cli, export):
    assert len(cli.inspect(path_of("resnet50", export))["kernels"]) <= 57


@pytest.mark.parametrize("export", ["minilm", *zoo.EXPORTERS])
def test_bert_layer_is_at_most_seven_kernels(cli, export):
    model, layers = (zoo.minilm(), 6) if export == "minilm" else (zoo.bert_base(export), 12)
    kernels = cli.inspect(model.path)["kernels"]
    attentions = [i for i, k in enumerate(kernels) if k["schedule"].startswith("attention")]
    assert len(attentions) == layers
    assert attentions[-1] - attentions[0] <= 7 * (layers - 1)
    assert inner_copies(kernels) == []


@each_network
@each_export
@pytest.mark.parametrize("layout", ["nchw", "nhwc", "nChw8c", "nChw16c"])
def test_matches_onnx_runtime_under_a_forced_layout(cli, name, export, layout):
    inputs = zoo.channels_last_inputs() if export == "channels_last" else zoo.image_inputs()
    assert model_violations(cli, path_of(name, export), [inputs], "--force-layout", layout) == []
