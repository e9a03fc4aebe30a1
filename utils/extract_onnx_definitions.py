"""Writes dialects/onnx/definitions.json from the schemas in the installed onnx package."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import onnx
from onnx.defs import OpSchema

OLDEST_OPSET = 7
# What a JSON graph that names no opset is written in. Stored graphs rely on it, so it stays.
DEFAULT_OPSET = 23
ATTRIBUTE_TYPES = {
    "ints": "int[]",
    "floats": "float[]",
    "strings": "string[]",
    "sparse_tensor": "opaque",
    "type_proto": "opaque",
    "graph": "opaque",
}
TYPE_NAMES = {"float": "float32", "double": "float64"}

Json = dict[str, Any]


def type_name(onnx_name: str) -> str:
    """Turns `tensor(float)` into `float32`. Sequences and optionals keep ONNX's spelling."""
    if not onnx_name.startswith("tensor("):
        return onnx_name
    element = onnx_name.removeprefix("tensor(").removesuffix(")")
    return TYPE_NAMES.get(element, element)


def describe_value(parameter: OpSchema.FormalParameter) -> Json:
    value: Json = {"name": parameter.name, "type": type_name(parameter.type_str)}
    if parameter.option == OpSchema.FormalParameterOption.Optional:
        value["optional"] = True
    if parameter.option == OpSchema.FormalParameterOption.Variadic:
        value["variadic"] = True
        if not parameter.is_homogeneous:
            del value["type"]
        if parameter.min_arity == 0:
            value["optional"] = True
    return value


def decoded(value: object) -> object:
    if isinstance(value, list):
        return [decoded(item) for item in value]
    return value.decode() if isinstance(value, bytes) else value


def describe_attribute(attribute: OpSchema.Attribute) -> Json:
    kind = str(attribute.type).removeprefix("AttrType.").lower()
    result: Json = {"name": attribute.name, "type": ATTRIBUTE_TYPES.get(kind, kind)}
    if attribute.default_value.type != onnx.AttributeProto.UNDEFINED:
        result["default"] = decoded(onnx.helper.get_attribute_value(attribute.default_value))
    elif not attribute.required:
        result["optional"] = True
    return result


def describe_version(schema: OpSchema) -> Json:
    return {
        "since": schema.since_version,
        "operands": [describe_value(value) for value in schema.inputs],
        "results": [describe_value(value) for value in schema.outputs],
        "attributes": [describe_attribute(item) for _, item in sorted(schema.attributes.items())],
        "types": {
            constraint.type_param_str: sorted(map(type_name, constraint.allowed_type_strs))
            for constraint in schema.type_constraints
        },
    }


def schemas_by_operator() -> dict[str, list[OpSchema]]:
    """The versions of each standard operator that a model of a supported opset can select."""
    history: dict[str, list[OpSchema]] = defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        if schema.domain == "":
            history[schema.name].append(schema)
    for schemas in history.values():
        schemas.sort(key=lambda schema: schema.since_version)
        while len(schemas) > 1 and schemas[1].since_version <= OLDEST_OPSET:
            del schemas[0]
    return history


def render() -> str:
    """One line for each version, so that a new opset shows as added lines."""
    operators = []
    for name, schemas in sorted(schemas_by_operator().items()):
        versions = ",\n".join(f"      {json.dumps(describe_version(item))}" for item in schemas)
        operators.append(f'    {{"name": "{name}", "versions": [\n{versions}\n    ]}}')
    header = {
        "format_version": 1,
        "dialect": "onnx",
        "origin": f"The operator schemas of ONNX {onnx.__version__} (Apache-2.0)",
        "conventions": "onnx",
        "onnx_domain": "ai.onnx",
        "default_version": DEFAULT_OPSET,
        "oldest_version": OLDEST_OPSET,
        "newest_version": onnx.defs.onnx_opset_version(),
    }
    fields = "".join(f'  "{key}": {json.dumps(value)},\n' for key, value in header.items())
    return "{\n" + fields + '  "operators": [\n' + ",\n".join(operators) + "\n  ]\n}\n"


def main() -> None:
    default = Path(__file__).resolve().parent.parent / "dialects/onnx/definitions.json"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=default)
    parser.parse_args().output.write_text(render())


if __name__ == "__main__":
    main()
