"""Graphs of any number of nodes, in the forms that would show a step that is not linear."""

from collections.abc import Callable

from onnx import helper

from harness.graph import Graph, constant, feed, weights

WIDTH = 12


def _dense(graph: Graph, x: str) -> str:
    return graph.op("Tanh", graph.op("MatMul", x, weights(WIDTH, WIDTH, low=-0.5, high=0.5)))


def layers(nodes: int) -> Graph:
    """A chain of residual dense layers, with an open batch size."""
    graph = Graph()
    x = graph.add(feed("batch", WIDTH))
    for _ in range(nodes // 4):
        x = graph.op("Add", graph.op("Mul", x, 0.5), _dense(graph, x))
    return graph.returning(x)


def convolutions(nodes: int) -> Graph:
    """A chain of convolutions, each scaled by a gate that its result computes."""
    graph = Graph()
    x = graph.add(feed(1, WIDTH, 4, 4))
    for _ in range(nodes // 5):
        x = graph.op("Relu", graph.op("Conv", x, weights(WIDTH, WIDTH, 1, 1, low=-0.4, high=0.4)))
        x = graph.op("Mul", x, graph.op("Sigmoid", graph.op("GlobalAveragePool", x)))
    return graph.returning(x)


def views(nodes: int) -> Graph:
    """A chain of views that do not cancel, before a product."""
    graph = Graph()
    x = graph.add(feed(WIDTH, WIDTH))
    backward = [graph.add(constant([value], "int64")) for value in (-1, -WIDTH - 1, 0, -1)]
    for _ in range(nodes // 2):
        x = graph.op("Transpose", graph.op("Slice", x, *backward))
    return graph.returning(_dense(graph, x))


def branches(nodes: int) -> Graph:
    """Dense layers side by side on one input, and a concat of all."""
    graph = Graph()
    x = graph.add(feed(4, WIDTH))
    ends = [_dense(graph, _dense(graph, x)) for _ in range(nodes // 4)]
    return graph.returning(graph.op("Concat", *ends, axis=0))


def ports(nodes: int) -> Graph:
    """Layers side by side, each with an input and an output of its own."""
    graph = Graph()
    inputs = [graph.add(feed("batch", WIDTH)) for _ in range(nodes // 3)]
    return graph.returning(*(graph.op("Mul", _dense(graph, x), 0.5) for x in inputs))


def skips(nodes: int) -> Graph:
    """A chain whose second half reads the first backward, so that all values live at once."""
    graph = Graph()
    saved = [graph.add(feed("batch", WIDTH))]
    for _ in range(nodes // 5):
        saved.append(_dense(graph, saved[-1]))
    x = saved.pop()
    for skip in reversed(saved):
        x = graph.op("Add", _dense(graph, x), skip)
    return graph.returning(x)


def conditions(nodes: int) -> Graph:
    """A chain of dense layers, with a branch after every fourth."""
    graph = Graph()
    x, flag = graph.add(feed(4, WIDTH)), graph.add(feed(dtype="bool"))
    for _ in range(nodes // 11):
        for _ in range(4):
            x = _dense(graph, x)
        sides = {}
        for side, op in {"then_branch": "Neg", "else_branch": "Abs"}.items():
            result = helper.make_empty_tensor_value_info(f"{x}_{op}")
            only = helper.make_node(op, [x], [result.name])
            sides[side] = helper.make_graph([only], side, [], [result])
        x = graph.node("If", flag, results=[f"{x}_chosen"], **sides)[0]
    return graph.returning(x)


FORMS: dict[str, Callable[[int], Graph]] = {
    form.__name__: form
    for form in (layers, convolutions, views, branches, ports, skips, conditions)
}
