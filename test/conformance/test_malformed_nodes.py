"""Nodes that no exporter writes, most of them found by the fuzzers. Each gets a plain message."""

import pytest

from graph_tables import single
from harness.graph import Graph, constant, feed, weights
from json_files import graph_of, node, save_json, tensor

HUGE_LIST = feed(2**32, dtype="int64")


def refused(mention, *arguments, **attributes):
    case = single(*arguments, **attributes)
    return pytest.param(*case.values, mention, id=case.id)


@pytest.mark.parametrize(
    ("graph", "mention"),
    [
        refused("a list of sizes must have", "Reshape", feed(2, 3), HUGE_LIST),
        refused("4294967296 entries for 2 axes", "Slice", feed(2, 3), HUGE_LIST, HUGE_LIST),
        refused("must be positive", "LRN", feed(1, 5, 2, 2), size=-(2**63)),
        refused(
            "axis 1 is out of range",
            "BatchNormalization",
            feed(3),
            *[weights(3)] * 4,
            training_mode=1,
        ),
    ],
)
def test_an_onnx_node(cli, graph, mention):
    assert mention in cli.capped(data=1 << 30).fail("check", cli.save_model(graph))


def test_a_position_with_no_element(cli):
    graph = Graph()
    sequence = graph.op("SequenceConstruct", feed(2))
    graph.returning(graph.op("SequenceAt", sequence, constant([], "int64")))
    assert "must be one number" in cli.fail("check", cli.save_model(graph))


def test_a_directml_rank_past_the_limit(cli):
    gather = node("dml.GATHER", ["x", "i"], ["y"], Axis=0, IndexDimensions=2**39)
    model = save_json(cli, graph_of([tensor("x", 3), tensor("i", 2, dtype="int32")], [gather]))
    assert "a rank of 549755813888, and the limit is 16" in cli.fail("check", model)
