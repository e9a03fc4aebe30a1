"""ONNX's backend node tests, compiled: a fixed sample, or with --all-onnx every one."""

import tomllib
import zlib
from pathlib import Path

import numpy as np

import operator_table
from harness.accuracy import violations
from harness.reference import Reference
from onnx_backend import backend_cases, mismatches, save_model

ONE_IN = 8
GROUPS = tomllib.loads(Path(__file__).with_name("onnx_backend_failures.toml").read_text())["group"]
FAILURES = {name: group for group in GROUPS for name in group["cases"].split()}


def pytest_generate_tests(metafunc):
    # A hash, so that a new case does not change which of the others are in the sample.
    step = 1 if metafunc.config.getoption("--all-onnx") else ONE_IN
    names = [name for name in sorted(backend_cases()) if zlib.crc32(name.encode()) % step == 0]
    for fixture, chosen in {
        "passing": [name for name in names if name not in FAILURES],
        "refused": [name for name in names if "message" in FAILURES.get(name, {})],
        "differing": [name for name, group in FAILURES.items() if "message" not in group],
    }.items():
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, chosen)


def test_passes(cli, passing):
    inputs, expected = save_model(passing, cli.folder / "model.onnx")
    assert mismatches(passing, cli.run("model.onnx", inputs), expected) == []


def test_is_refused_for_the_listed_reason(cli, refused):
    save_model(refused, cli.folder / "model.onnx")
    assert FAILURES[refused]["message"] in cli.fail("compile", "model.onnx", "-o", "model.so")


def test_differs_only_as_listed(cli, differing):
    inputs, expected = save_model(differing, cli.folder / "model.onnx")
    outputs = cli.run("model.onnx", inputs)
    if FAILURES[differing].get("is_random"):
        forms = [{port: (x.dtype, x.shape) for port, x in xs.items()} for xs in (outputs, expected)]
        assert forms[0] == forms[1]
        return
    if "error" not in FAILURES[differing]:
        assert violations(outputs, Reference(cli.folder / "model.onnx").run(inputs)) == []
        return
    for port, reference in expected.items():
        assert np.abs(outputs[port] - reference).max() <= FAILURES[differing]["error"]


def test_every_listed_case_exists():
    assert FAILURES.keys() <= backend_cases().keys()


def test_the_manual_lists_the_operators():
    is_current = operator_table.PAGE.read_text() == operator_table.updated_page()
    assert is_current, "run `.venv/bin/python utils/operator_table.py`"
