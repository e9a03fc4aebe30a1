"""Builds JSON graphs and definitions files."""

import json

import jsonschema

from harness.paths import ROOT

GRAPH_SCHEMA = jsonschema.Draft202012Validator(
    json.loads((ROOT / "docs" / "graph.schema.json").read_text())
)
GRAPH_SCHEMA.check_schema(GRAPH_SCHEMA.schema)


def tensor(name, *shape, dtype="float32", **fields):
    """An input, a declared output, or with `values` a constant."""
    return {"name": name, "type": dtype, "shape": list(shape), **fields}


def node(op, inputs, outputs, **attributes):
    entry = {"op": op, "inputs": inputs, "outputs": outputs}
    return entry | {"attributes": attributes} if attributes else entry


def graph_of(inputs, nodes, outputs=("y",), **fields):
    return {"opweave_graph": 1, "inputs": inputs, "nodes": nodes, "outputs": [*outputs], **fields}


def definitions_of(*operators, dialect="acme", **fields):
    return {"format_version": 1, "dialect": dialect, "operators": list(operators), **fields}


def save_json(cli, content, name="model.json"):
    (cli.folder / name).write_text(json.dumps(content, indent=1))
    return cli.folder / name


def save_graph(cli, graph):
    """Every valid graph of the tests thus tests the schema too."""
    GRAPH_SCHEMA.validate(graph)
    return save_json(cli, graph)


def with_definitions(cli, definitions, name="definitions.json"):
    """The options that load them."""
    return ["--definitions", save_json(cli, definitions, name)]


def replaced(content, path, value):
    """A copy with `value` at a path such as "nodes.0.op"."""
    copy = parent = json.loads(json.dumps(content))
    *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
    for step in steps:
        parent = parent[step]
    parent[last] = value
    return copy
