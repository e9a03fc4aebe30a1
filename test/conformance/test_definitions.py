"""Operators that `--definitions` loads, whose meaning is a formula or a graph."""

import json

import numpy as np
import onnx
import pytest

from harness.accuracy import violations
from harness.graph import Graph, feed
from json_files import (
    definitions_of,
    graph_of,
    node,
    replaced,
    save_graph,
    tensor,
    with_definitions,
)

SWISH = {
    "name": "Swish",
    "summary": "A smooth ReLU.",
    "operands": ["x"],
    "results": ["y"],
    "attributes": [{"name": "alpha", "type": "float", "default": 1.5}],
    "formula": "x * sigmoid(alpha * x)",
}
CENTERED = {
    "name": "Centered",
    "operands": ["x"],
    "results": ["y"],
    "attributes": [{"name": "alpha", "type": "float", "default": 0.5}],
    "graph": {
        "nodes": [
            node("dml.ELEMENT_WISE_SUBTRACT", ["gated", "mean"], "y"),
            node("onnx.ReduceMean", "gated", "mean"),
            node("acme.Swish", "x", "gated", alpha="$alpha"),
        ]
    },
}
ACME = definitions_of(SWISH, CENTERED, onnx_domain="com.acme")
X = np.linspace(-3, 4, 38, dtype=np.float32).reshape(2, 19)


def swish(alpha):
    return X / (1 + np.exp(-alpha * X))


USES = [
    pytest.param("Swish", {}, swish(1.5), id="formula-default"),
    pytest.param("Swish", {"alpha": 2}, swish(2), id="formula"),
    pytest.param("Centered", {}, swish(0.5) - swish(0.5).mean(), id="graph-default"),
    pytest.param("Centered", {"alpha": 2.5}, swish(2.5) - swish(2.5).mean(), id="graph"),
]


def one_node(op, **attributes):
    return graph_of([tensor("x", "n", 19)], [node(f"acme.{op}", "x", "y", **attributes)])


def custom_onnx_model(cli, op, **attributes):
    graph = Graph()
    model = graph.returning(graph.op("Relu", graph.add(feed("n", 19), "x"), name="y")).model()
    custom = onnx.helper.make_node(op, ["x"], ["y"], domain="com.acme", **attributes)
    model.graph.node[0].CopyFrom(custom)
    model.opset_import.append(onnx.helper.make_opsetid("com.acme", 1))
    onnx.save(model, cli.folder / "model.onnx")
    return "model.onnx"


@pytest.fixture
def acme(cli):
    return with_definitions(cli, ACME)


@pytest.mark.parametrize(("op", "attributes", "y"), USES)
def test_runs_in_a_json_graph(cli, acme, op, attributes, y, mode):
    model = save_graph(cli, one_node(op, **attributes))
    assert violations(cli.run(model, {"x": X}, *acme, *mode), {"y": y}) == []


@pytest.mark.parametrize(("op", "attributes", "y"), USES)
def test_runs_as_a_custom_onnx_node_whose_artifact_stands_alone(cli, acme, op, attributes, y):
    artifact = cli.compile(custom_onnx_model(cli, op, **attributes), *acme)
    assert violations(cli.run(artifact, {"x": X}), {"y": y}) == []


def test_a_custom_onnx_node_asks_for_definitions(cli):
    message = cli.fail("verify", custom_onnx_model(cli, "Swish"))
    assert [word for word in ["Swish", "com.acme", "--definitions"] if word not in message] == []


@pytest.mark.parametrize(
    ("formula", "y"),
    [
        ("1 - x - 2 * -x / 4", 1 - X / 2),
        (
            "where(x > 1 && x < 3 || !(x > -2), x, 1e-1)",
            np.where((abs(X - 2) < 1) | (X <= -2), X, 0.1),
        ),
        ("(x > 0) + (x > 1)", 1.0 * (X > 0) + (X > 1)),
        ("pow(x, 2) * pi / sqrt(2)", X**2 * np.pi / 2**0.5),
        ("alpha", np.full_like(X, 1.5)),
    ],
    ids=["precedence", "logic", "truth-as-number", "functions", "no-operand"],
)
def test_formula_syntax(cli, formula, y):
    options = with_definitions(cli, replaced(ACME, "operators.0.formula", formula))
    outputs = cli.run(save_graph(cli, one_node("Swish")), {"x": X}, *options)
    assert violations(outputs, {"y": y.astype(np.float32)}) == []


def test_a_formula_after_a_convolution_adds_no_kernel(cli, acme):
    def kernels_up_to(output):
        nodes = [node("onnx.Conv", ["x", "w"], "sums"), node("acme.Swish", "sums", "gated")]
        constants = [tensor("w", 16, 16, 3, 3, values=0.5)]
        graph = graph_of([tensor("x", 1, 16, 9, 9)], nodes, [output], constants=constants)
        return cli.kernel_count(save_graph(cli, graph), *acme)

    assert kernels_up_to("gated") == kernels_up_to("sums")


def test_list_shows_all_of_directml_as_implemented(cli):
    assert cli.succeed("ops", "list", "--dialect", "dml").endswith(
        "149 operators, 149 implemented\n"
    )


def test_list_tells_which_have_a_meaning(cli):
    bare = {"name": "Bare", "operands": ["x"], "results": ["y"]}
    options = with_definitions(cli, definitions_of(SWISH, bare))
    entries = json.loads(cli.succeed("ops", "list", "--dialect", "acme", "--json", *options))
    assert {e["name"]: e["implemented"] for e in entries} == {"Bare": False, "Swish": True}
    assert "Bare" in cli.fail("verify", save_graph(cli, one_node("Bare")), *options)


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("acme.Swish", ["A smooth ReLU.", "`alpha`: float, default 1.5", SWISH["formula"]]),
        ("DML_OPERATOR_GEMM", ["dml.GEMM", "`CTensor`, optional", "NONE, TRANSPOSE"]),
        ("SCATTER_ELEMENTS", ["## dml.SCATTER\n"]),
        ("dml.SCATTER_ELEMENTS", ["## dml.SCATTER\n"]),
    ],
)
def test_show_explains_an_operator(cli, acme, op, words):
    text = cli.succeed("ops", "show", op, *acme)
    assert [word for word in words if word not in text] == []


def test_list_and_show_correct_a_misspelling(cli):
    assert "did you mean 'dml.GEMM'?" in cli.fail("ops", "show", "dml.GEM")
    assert "did you mean 'dml'?" in cli.fail("ops", "list", "--dialect", "dmll")


@pytest.mark.parametrize(
    ("path", "value", "mention"),
    [
        ("format_version", 2, "format_version: this release reads version 1"),
        ("dialect", "weave", "'weave' is taken"),
        ("dialect", "two words", "'two words' is not a name"),
        ("conventions", "directlm", "did you mean 'directml'?"),
        ("operators.1.name", "Swish", "operators[1]: the operator 'Swish' is defined twice"),
        ("operators.0.results", [], "operators[0].results: an operator needs a result"),
        ("operators.0.operands", ["x", "x"], "'x'"),
        ("operators.0.operands", [{"name": "x", "type": "flaot32"}], "flaot32"),
        ("operators.0.operands", [{"name": "x", "variadic": True}], "variadic"),
        ("operators.0.attributes.0.type", "real", "operators[0].attributes[0].type"),
        ("operators.0.attributes.0.default", "big", "operators[0].attributes[0].default"),
        ("operators.0.formula", "x * (1 +", "column 9"),
        ("operators.0.formula", "sigmod(x)", "did you mean 'sigmoid'?"),
        ("operators.0.formula", "alpah * x", "did you mean 'alpha'?"),
        ("operators.0.formula", "min(x)", "'min' takes 2"),
        ("operators.0.formula", "-" * 5000 + "x", "at most 2000 characters"),
        ("operators.1.graph.nodes", [], "no node produces the result 'y'"),
        ("operators.1.graph.nodes.0.outputs", [tensor("y", 2, 19)], "declare"),
        ("operators.1.graph.nodes.2.op", "acme.Swich", "did you mean 'Swish'?"),
        ("operators.1.graph.nodes.2.inputs", "z", "'z', which nothing defines"),
        ("operators.1.graph.nodes.2.attributes.alpha", "$beta", "no attribute 'beta'"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_definition_is_refused_on_loading(cli, path, value, mention):
    message = cli.fail("ops", "list", *with_definitions(cli, replaced(ACME, path, value)))
    assert "definitions.json" in message
    assert mention in message


def test_an_operator_defined_through_itself_is_refused(cli):
    endless = replaced(ACME, "operators.1.graph.nodes.2.op", "acme.Centered")
    model = save_graph(cli, one_node("Centered"))
    message = cli.fail("verify", model, *with_definitions(cli, endless))
    assert "is Centered defined through itself?" in message


@pytest.mark.parametrize(
    ("path", "value", "mention"),
    [
        ("nodes.0.attributes", {"alhpa": 1}, "did you mean 'alpha'?"),
        ("nodes.0.attributes", {"alpha": [1]}, "nodes[0].attributes.alpha: expected a number"),
        ("nodes.0.inputs", ["x", "x"], "takes at most 1"),
        ("nodes.0.inputs", [], "input 'x' is missing"),
        ("inputs.0.type", "int32", "int32"),
    ],
)
def test_a_node_is_verified_against_its_definition(cli, acme, path, value, mention):
    model = save_graph(cli, replaced(one_node("Swish"), path, value))
    assert mention in cli.fail("verify", model, *acme)


def test_an_adapter_refuses_an_attribute_of_another_type(cli):
    alpha = {"name": "alpha", "type": "string", "default": "steep"}
    leaky = {"name": "LeakyRelu", "operands": ["x"], "results": ["y"], "attributes": [alpha]}
    options = with_definitions(cli, definitions_of(leaky, conventions="onnx"))
    message = cli.fail("check", save_graph(cli, one_node("LeakyRelu")), *options)
    assert "attribute 'alpha' another type" in message
