"""ONNX's backend node tests, compiled for the CPU, and with `--vulkan all` for Vulkan too."""

import tomllib
from pathlib import Path

import numpy as np
import onnx
import pytest

import operator_table
import opweave
from harness.accuracy import violations
from harness.reference import Reference
from onnx_backend import backend_cases, mismatches, run_case, tensors_of

GROUPS = tomllib.loads(Path(__file__).with_name("onnx_backend_failures.toml").read_text())["group"]


def failures_on(target):
    groups = [group for group in GROUPS if group.get("target", target) == target]
    return {name: group for group in groups for name in group["cases"].split()}


def pytest_generate_tests(metafunc):
    targets = ["cpu", "vulkan"] if metafunc.config.getoption("vulkan") == "all" else ["cpu"]
    rows = {"passing": [], "refused": [], "differing": []}
    for target in targets:
        failures = failures_on(target)
        for name in sorted(backend_cases()):
            group = failures.get(name)
            kind = "passing" if not group else "refused" if "message" in group else "differing"
            rows[kind].append((target, name))
    for kind in rows.keys() & metafunc.fixturenames:
        metafunc.parametrize(("target", kind), rows[kind])


def test_passes(target, passing):
    assert mismatches(passing, run_case(passing, target)) == []


def test_is_refused_for_the_listed_reason(target, refused):
    with pytest.raises(opweave.Error) as refusal:
        run_case(refused, target)
    assert failures_on(target)[refused]["message"] in str(refusal.value)


def test_differs_only_as_listed(tmp_path, target, differing):
    inputs, expected = tensors_of(differing)
    outputs, group = run_case(differing, target), failures_on(target)[differing]
    if group.get("is_random"):
        forms = [{port: (x.dtype, x.shape) for port, x in xs.items()} for xs in (outputs, expected)]
        assert forms[0] == forms[1]
    elif "error" in group:
        for port, reference in expected.items():
            np.testing.assert_allclose(outputs[port], reference, rtol=0, atol=group["error"])
    else:
        onnx.save(backend_cases()[differing].model, tmp_path / "model.onnx")
        assert violations(outputs, Reference(tmp_path / "model.onnx").run(inputs)) == []


def test_every_listed_case_exists():
    assert {name for group in GROUPS for name in group["cases"].split()} <= backend_cases().keys()


def test_the_manual_lists_the_operators():
    is_current = operator_table.PAGE.read_text() == operator_table.updated_page()
    assert is_current, "run `.venv/bin/python utils/operator_table.py`"
