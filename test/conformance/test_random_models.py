"""A slice of `utils/hunt`, and checks that its verdicts can fail."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness.paths import ROOT
from hunting.cases import Case, draw_case
from hunting.draft import Draft
from hunting.guards import guarded_copy
from hunting.oracle import JUMPS, ROUNDED, UnsuitableError
from hunting.setups import Setup
from hunting.verdicts import faults, save

COUNT = 20


@pytest.mark.parametrize(
    "options",
    ["--seed 0", "--seed 20", "--seed 40 --favor quantized"],
)
def test_graphs_match_onnx_runtime(tmp_path, options):
    command = [sys.executable, "-m", "hunting", *options.split(), "--count", str(COUNT)]
    ended = subprocess.run(
        [*command, "--jobs", "1", "--folder", tmp_path],
        env=os.environ | {"PYTHONPATH": str(ROOT / "utils")},
        capture_output=True,
        text=True,
    )
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert f"\n{COUNT} graphs with " in ended.stdout


def test_a_seed_gives_one_valid_model():
    for seed in range(10):
        model = draw_case(seed).model()
        assert model == draw_case(seed).model()
        assert 2 <= len(model.graph.node) <= 40
        onnx.shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


@pytest.mark.parametrize("setup", [Setup(), Setup({"cpu": "native"})], ids=str)
def test_a_small_error_is_a_fault(tmp_path, setup):
    d = Draft(0)
    y = d.op("Sqrt", d.ranging([50], np.dtype("float32"), 1, 2, 0), rule=ROUNDED)
    case = Case(d.opset, d.steps, [y])
    assert faults(case, setup, save(case, tmp_path)) == []
    y.runs[-1] = y.runs[-1] * np.float32(1.0002)
    assert len(faults(case, setup, save(case, tmp_path))) == 1


def test_results_that_hang_on_rounding_stay_out():
    d = Draft(0)
    x = d.leaf([3], lambda _: np.float32([2, 3, 4]))
    roots, again = (d.op("Sqrt", x, rule=ROUNDED) for _ in range(2))
    d.op("Round", roots, rule=JUMPS)
    with pytest.raises(UnsuitableError):
        d.op("Floor", roots, rule=JUMPS)
    with pytest.raises(UnsuitableError):
        d.op("Sub", roots, again, rule=ROUNDED)


@pytest.mark.parametrize(("guards_start", "offset"), [(False, 12), (True, -1)])
def test_the_byte_beside_an_input_is_guarded(guards_start, offset):
    copy = guarded_copy(np.float32([1, 2, 3]), guards_start)
    assert copy.tolist() == [1, 2, 3]
    ranges = [line.split()[:2] for line in Path("/proc/self/maps").read_text().splitlines()]
    address = copy.ctypes.data + offset
    spans = [([int(end, 16) for end in span.split("-")], rights) for span, rights in ranges]
    assert [rights[:3] for (start, end), rights in spans if start <= address < end] == ["---"]
