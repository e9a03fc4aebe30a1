"""A small model for the tests of the CLI and the runtime, whose subject is not the operators."""

import pytest

from harness.graph import Graph, feed, weights
from harness.reference import Reference


@pytest.fixture
def dense_layer():
    """Takes features[batch, 19] and offset[23]. Gives scores[batch, 23] and best[batch]."""
    graph = Graph()
    features = graph.add(feed("batch", 19), name="features")
    product = graph.op("MatMul", features, weights(19, 23), name="projection")
    scores = graph.op("Add", product, graph.add(feed(23), name="offset"), name="scores")
    return graph.returning(scores, graph.op("ArgMax", scores, axis=1, keepdims=0, name="best"))


@pytest.fixture
def model(cli, dense_layer):
    return cli.save_model(dense_layer)


@pytest.fixture
def artifact(cli, model):
    return cli.compile(model)


@pytest.fixture
def inputs(dense_layer):
    return dense_layer.sample_inputs(batch=5)


@pytest.fixture
def expected(model, inputs):
    return Reference(model).run(inputs)
