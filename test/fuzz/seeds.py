"""Writes valid inputs for a harness in test/fuzz to start from."""

import argparse
import functools
import hashlib
import io
import json
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases

import conformance.directml.families  # noqa: F401 (It registers the variants.)
from conformance.directml.registry import VARIANTS
from conformance.directml.scenario import Scenario
from environment import SHARED
from harness.paths import ROOT

MAX_BYTES = 16384
Seeds = Iterator[bytes]


def _examples(key: str) -> Iterator[tuple[Path, str]]:
    """The manual's blocks of JSON that have `key`."""
    for page in sorted((ROOT / "docs").glob("*.md")):
        for block in re.findall(r"```json\n(.*?)```", page.read_text(), re.DOTALL):
            if f'"{key}"' in block:
                yield page, block


def _written_by(suite: str, pattern: str) -> Seeds:
    """The files that the tests in test/conformance/`suite` give the interpreter."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "pytest", ROOT / "test/conformance" / suite]
        subprocess.run([*command, "-k", "interpreted", "--basetemp", folder], check=True)
        yield from (path.read_bytes() for path in Path(folder).rglob(pattern))


def layouts() -> Seeds:
    tags = "nhwc mkldnn_nChw16c:s8:down gOIhw4i16o4i_s8s8 aBcd16b:f32 strides:12x1x4:uint8 ldigo"
    yield from map(str.encode, tags.split())


def arrays() -> Seeds:
    values = np.arange(6).reshape(2, 3)
    for array in (values, values.T.astype(">f4"), values > 2, np.float16(1), np.zeros((0, 2))):
        plain, stored, deflated = io.BytesIO(), io.BytesIO(), io.BytesIO()
        np.save(plain, array)
        np.savez(stored, x=array, y=values)
        np.savez_compressed(deflated, x=array)
        yield from (file.getvalue() for file in (plain, stored, deflated))


def definitions() -> Seeds:
    yield from (block.encode() for _, block in _examples("format_version"))
    for path in sorted((ROOT / "dialects").glob("*/definitions.json")):
        dialect = json.loads(path.read_text())
        yield from map(str.encode, re.findall(r'"formula": *"(.*?)"', path.read_text()))
        for operator in dialect["operators"]:
            text = json.dumps(operator)
            types = {
                key: [entry for entry in dialect.get(key, []) if entry["name"] in text]
                for key in ("enums", "structs")
            }
            yield json.dumps(dialect | types | {"constants": {}, "operators": [operator]}).encode()


def _dispatches(operator: str) -> Seeds:
    """The tests' first variants of the operator, each alone and with resources of zeros."""
    scenario = Scenario()
    VARIANTS[operator](functools.partial(scenario.run, operator), operator)
    with tempfile.TemporaryDirectory() as folder:
        model = json.loads(scenario.model.save(Path(folder)).read_text())
    for name, resource in model["resources"].items():
        resource["initialValues"] = {"valueCount": scenario.model.resources[name].size, "value": 0}
    for command in model["commands"][:3]:
        name = command["dispatchable"]
        one = {"dispatchables": {name: model["dispatchables"][name]}, "commands": [command]}
        text = json.dumps(one)
        used = {key: value for key, value in model["resources"].items() if f'"{key}"' in text}
        yield json.dumps({"resources": used} | one).encode()


def json_models() -> Seeds:
    for operator in VARIANTS:
        yield from _dispatches(operator)
    defined = dict(_examples("format_version"))
    for page, graph in _examples("opweave_graph"):
        yield (f"[{defined[page]}, {graph}]" if page in defined else graph).encode()
    yield from (block.encode() for _, block in _examples("dispatchables"))
    for path in [*(ROOT / "test/Codegen").rglob("*.json"), *(SHARED / "directml").rglob("*.json")]:
        yield path.read_bytes()


def onnx_models() -> Seeds:
    """ONNX's node tests, as they are and with their short inputs as constants."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        cases = collect_testcases(None)
    for case in cases:
        if not case.model or not case.data_sets or "expanded" in case.name:
            continue
        yield case.model.SerializeToString()
        graph = case.model.graph
        for port, value in list(zip(graph.input, case.data_sets[0][0], strict=True))[1:]:
            if isinstance(value, np.ndarray | np.generic) and value.ndim <= 1:
                graph.initializer.append(numpy_helper.from_array(np.asarray(value), port.name))
                graph.input.remove(port)
        yield case.model.SerializeToString()


HARNESSES: dict[str, Callable[[], Seeds]] = {
    "layouts": layouts,
    "arrays": arrays,
    "definitions": definitions,
    "json": json_models,
    "onnx": onnx_models,
    "tflite": lambda: _written_by("tflite", "*.tflite"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("harness", choices=HARNESSES)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for seed in HARNESSES[arguments.harness]():
        if len(seed) <= MAX_BYTES:
            (arguments.folder / hashlib.sha1(seed).hexdigest()).write_bytes(seed)


if __name__ == "__main__":
    main()
