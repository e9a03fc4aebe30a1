"""Small files that ask for very much. Each runs under caps that it would otherwise pass."""

import os

import onnx
import onnx.parser
import pytest

from harness.graph import Graph, constant, feed, weights
from json_files import definitions_of, graph_of, node, save_json, tensor, with_definitions


@pytest.fixture
def capped(cli):
    return cli.capped(data=3 << 30, cpu=120)


def save_text(cli, nodes, functions=""):
    header = '<ir_version: 10, opset_import: ["" : 18, "local" : 1]>'
    text = f"{header} main (float[2] x, bool c) => (float[2] y) {{ {nodes} }} {functions}"
    onnx.save(onnx.parser.parse_model(text), cli.folder / "model.onnx")
    return "model.onnx"


def doubling_functions(levels, leaf):
    bodies = [leaf] + [f"t = local.F{i}(a) b = local.F{i}(t)" for i in range(levels)]
    header = '<domain: "local", opset_import: ["" : 18, "local" : 1]>'
    return "".join(f"{header} F{i} (a) => (b) {{ {body} }}" for i, body in enumerate(bodies))


def test_nodes(capped):
    model = onnx.ModelProto()
    model.graph.MergeFromString(b"\n\0" * (2**20 + 1))
    onnx.save(model, capped.folder / "model.onnx")
    assert "more than 1048576 nodes" in capped.fail("check", "model.onnx")


def test_functions_that_multiply_nodes(capped):
    model = save_text(capped, "y = local.F40(x)", doubling_functions(40, "b = Neg(a)"))
    assert "its functions expand to more than" in capped.fail("check", model)


def test_functions_that_multiply_bytes(capped):
    leaf = f'b = Constant<value_string = "{"x" * 2**20}">()'
    model = save_text(capped, "y = local.F15(x)", doubling_functions(15, leaf))
    assert "more than 1024 MiB" in capped.fail("check", model)


def nested_branches(depth):
    model = Graph().returning().model()
    model.graph.input.add(name="c").type.tensor_type.CopyFrom(
        onnx.helper.make_tensor_type_proto(onnx.TensorProto.BOOL, []).tensor_type
    )
    graph = model.graph
    for level in range(depth):
        graph.output.add(name=f"y{level}")
        branch = graph.node.add(op_type="If", input=["c"], output=[f"y{level}"])
        other = branch.attribute.add(name="else_branch", type=onnx.AttributeProto.GRAPH)
        other.g.output.add(name="c")
        graph = branch.attribute.add(name="then_branch", type=onnx.AttributeProto.GRAPH).g
    graph.output.add(name="c")
    return model.SerializeToString()


def test_nested_graphs(capped):
    (capped.folder / "model.onnx").write_bytes(nested_branches(64))
    assert "Every node is supported" in capped.succeed("check", "model.onnx")
    (capped.folder / "model.onnx").write_bytes(nested_branches(65))
    assert "nested more than 64 deep" in capped.fail("check", "model.onnx")


def test_nested_loops_that_unroll(capped):
    nodes = "y0 = Neg(x0)"
    for i in range(1, 13):
        ports = f"(int64 i{i}, bool c{i}, float[2] x{i - 1}) => (bool c{i}, float[2] y{i - 1})"
        nodes = f"y{i} = Loop(n, , x{i}) <body = g{i} {ports} {{ {nodes} }}>"
    nodes = f"n = Constant<value_int = 8>() x12 = Identity(x) {nodes} y = Identity(y12)"
    assert "the model expands to more than" in capped.fail("check", save_text(capped, nodes))


def test_nested_definitions(capped):
    def operator(level):
        inner = f"acme.Op{level - 1}" if level else "onnx.Neg"
        values = ["x", *"abcdefg", "y"]
        nodes = [node(inner, [values[i]], [values[i + 1]]) for i in range(8)]
        return {
            "name": f"Op{level}",
            "operands": ["x"],
            "results": ["y"],
            "graph": {"nodes": nodes},
        }

    options = with_definitions(capped, definitions_of(*map(operator, range(12))))
    model = save_json(capped, graph_of([tensor("x", 2)], [node("acme.Op11", ["x"], ["y"])]))
    assert "the model expands to more than" in capped.fail("check", model, *options)


@pytest.mark.parametrize("opening", "(-")
def test_nested_formulas(capped, opening):
    deep = {"name": "Deep", "operands": ["x"], "results": ["y"], "formula": opening * 1999 + "x"}
    options = with_definitions(capped, definitions_of(deep))
    assert "nest at most 128 deep" in capped.fail("ops", "list", *options)


def test_a_long_sequence(capped):
    graph = Graph()
    parts = graph.op("SplitToSequence", feed(2**37 + 1), constant(2, "int64"))
    graph.returning(graph.op("SequenceLength", parts))
    model = capped.save_model(graph)
    assert "the model expands to more than" in capped.fail("check", model)


def test_recurrent_layers_stop_unrolling_before_the_limit(capped):
    graph = Graph()
    x = graph.add(feed(4096, 1, 2))
    for _ in range(8):
        x = graph.op("LSTM", x, weights(1, 8, 2), weights(1, 8, 2), hidden_size=2)
        x = graph.op("Squeeze", x, [1])
    assert "Every node" in capped.succeed("check", capped.save_model(graph.returning(x)))


def test_rank(capped):
    model = save_json(capped, graph_of([tensor("y", *[1] * 17)], []))
    assert "its rank is 17, and the limit is 16" in capped.fail("check", model)


def test_a_constant_that_one_number_fills(capped):
    model = save_json(capped, graph_of([], [], constants=[tensor("y", 2**30 + 1, values=1)]))
    assert "at most 4 GiB" in capped.fail("check", model)


@pytest.mark.parametrize(
    "step",
    [
        lambda graph, size: graph.op("Mul", size, size),
        lambda graph, size: graph.op("Mod", graph.op("Sub", [1000], size), size, fmod=1),
        lambda graph, size: graph.op("Abs", graph.op("Sub", size, [7])),
    ],
    ids=["squares", "remainders", "distances"],
)
def test_sizes_whose_formulas_multiply(capped, step):
    graph = Graph()
    size = graph.op("Shape", feed("n"))
    for _ in range(60):
        size = step(graph, size)
    model = capped.save_model(graph.returning(graph.op("ConstantOfShape", size)))
    assert "float32[_size" in capped.succeed("check", model)


def test_a_constant_that_keeps_doubling(capped):
    graph = Graph()
    x = graph.add(weights(1024))
    for _ in range(26):
        x = graph.op("Concat", x, x, axis=0)
    model = capped.save_model(graph.returning(graph.op("ReduceSum", x)))
    assert "computes from constants" in capped.fail("compile", model, "--emit", "weave")


def test_many_folded_constants(capped):
    graph = Graph()
    ranges = [graph.op("Range", start, start + 2**21, 1) for start in range(1, 400)]
    model = capped.save_model(graph.returning(*ranges))
    assert "computes from constants" in capped.fail("compile", model, "--emit", "weave")


def test_a_long_product_of_constants_stays_for_run_time(capped):
    graph = Graph()
    image, taps = (graph.op("ConstantOfShape", [1, 1, size, size]) for size in (2000, 1000))
    model = capped.save_model(graph.returning(graph.op("Conv", image, taps)))
    assert "weave.conv" in capped.succeed("compile", model, "--emit", "weave")


def test_a_size_from_a_huge_constant_stays_for_run_time(capped):
    graph = Graph()
    size = graph.op("ReduceMax", graph.op("Range", 0, 2**34, 1))
    model = capped.save_model(graph.returning(graph.op("ConstantOfShape", size)))
    assert "float32[_size" in capped.succeed("check", model)


def test_lack_of_memory_is_an_error(cli):
    model = onnx.ModelProto().SerializeToString() + b":\x80\x80\x80\x08" + b"\n\0" * 2**23
    (cli.folder / "model.onnx").write_bytes(model)
    message = cli.capped(data=256 << 20).fail("check", "model.onnx")
    assert "not enough memory" in message or "ASAN_OPTIONS" in os.environ
