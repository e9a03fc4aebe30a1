"""Rows for table-driven tests: small graphs, each with a readable test id."""

import pytest

from harness.graph import DEFAULT_OPSET, Graph, Source

SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
FLOATS = ["float32", "float64"]
NUMBERS = SIGNED + UNSIGNED + FLOATS
ALL_TYPES = ["bool", *NUMBERS]


def single(op_type, *operands, opset=DEFAULT_OPSET, result_count=1, **attributes):
    """A graph of one node."""
    graph = Graph(opset)
    results = [f"y{index}" for index in range(result_count)]
    graph.returning(*graph.node(op_type, *operands, results=results, **attributes))
    settings = [f"{name}={value}" for name, value in attributes.items()]
    words = [f"{op_type}{opset}", *map(_describe, operands), *settings]
    return pytest.param(graph, id="-".join(words).replace(" ", "")[:100])


def for_each_type(op_type, dtypes, make_operands, opset=DEFAULT_OPSET, **attributes):
    """One graph with a node for each type: a graph apiece would cost a process apiece."""
    graph = Graph(opset)
    results = [graph.op(op_type, *make_operands(t), name=t, **attributes) for t in dtypes]
    return pytest.param(graph.returning(*results), id=f"{op_type}{opset}-types")


def built_by(build, opset=DEFAULT_OPSET):
    """A graph whose nodes `build` adds. It returns the output, or a list of them."""
    graph = Graph(opset)
    outputs = build(graph)
    graph.returning(*([outputs] if isinstance(outputs, str) else outputs))
    return pytest.param(graph, id=build.__name__)


def _describe(operand):
    if not isinstance(operand, Source):
        return str(operand)
    kind = "" if operand.dtype == "float32" else operand.dtype.name
    return f"{'const' * operand.is_constant}{kind}({'x'.join(map(str, operand.shape))})"
