"""What only large graphs take: concats as trees, siblings in families, and plans by size."""

import pytest

from comparisons import model_violations
from harness import large_graphs
from harness.graph import Graph, feed


@pytest.mark.parametrize(
    ("form", "nodes"), [("branches", 520), ("views", 1000), ("ports", 300), ("skips", 8000)]
)
def test_matches_onnx_runtime(cli, form, nodes):
    graph = large_graphs.FORMS[form](nodes)
    assert model_violations(cli, cli.save_model(graph), [graph.sample_inputs(batch=3)]) == []


def test_a_concat_of_many_pieces(cli, mode):
    graph = Graph()
    pieces = [graph.add(feed(2, 1 + index % 2)) for index in range(65)]
    graph.returning(graph.op("Concat", *pieces, axis=1))
    assert model_violations(cli, cli.save_model(graph), [graph.sample_inputs()], *mode) == []


def test_a_long_chain_needs_no_deep_stack(cli):
    model = cli.save_model(large_graphs.views(10_000))
    cli.capped(stack=512 << 10).succeed("compile", model, "--emit", "fused")
