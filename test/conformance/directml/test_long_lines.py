"""Scatter, scan and sort on GPUs, at the sizes that take each of their schedules."""

import numpy as np
import pytest

from conformance.directml.scenario import Result
from harness.accuracy import violations
from harness.graph import feed, given
from json_files import graph_of, node, save_graph, tensor

# The axis is the middle one: short and long lines, alone, one after another, and side by side.
SHAPES = [(1, 5003, 1), (37, 70, 1), (3, 1100, 5), (2, 9, 300), (1, 1, 1)]


def scan(scenario, operator, source, axis=0, direction="INCREASING", is_exclusive=False):
    flag = "HasExclusiveSum" if operator == "SUMMATION" else "HasExclusiveProduct"
    fields = {"Axis": axis, "AxisDirection": direction, flag: is_exclusive}
    scenario.run(f"CUMULATIVE_{operator}", InputTensor=source, **fields)


def top(scenario, source, k):
    outputs = {"OutputValueTensor": Result(source.dtype), "OutputIndexTensor": Result("uint32")}
    scenario.run("TOP_K1", InputTensor=source, Axis=1, K=k, AxisDirection="DECREASING", **outputs)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_scans(cli, scenario, gpu, shape):
    scan(scenario, "SUMMATION", feed(*shape), 1)
    scan(scenario, "SUMMATION", feed(*shape, dtype="int64", high=2**40), 1, "DECREASING", True)
    scan(scenario, "PRODUCT", feed(*shape, low=-1.1, high=-0.9), 1, "DECREASING")
    assert scenario.violations(cli, *gpu) == []


def test_rounding_errors_do_not_pile_up_along_a_scan(cli, scenario, gpu):
    scan(scenario, "PRODUCT", np.full(30_000, 1.0001, "float32"))
    scan(scenario, "SUMMATION", np.tile(np.float32([1e4, 0.1, -1e4, 0.1]), 7500))
    assert scenario.violations(cli, *gpu) == []


def test_a_product_overflows_only_where_a_prefix_does(cli, scenario, gpu):
    for start in (0, 1e-30, np.inf, np.nan):
        scan(scenario, "PRODUCT", given([start, *[1] * 60, 1e30, -1e30, *[1] * 60]))
    scan(scenario, "SUMMATION", given([*[1] * 60, np.inf, *[1] * 60, -np.inf, 1]))
    assert scenario.violations(cli, *gpu) == []


@pytest.mark.parametrize(
    ("shape", "k", "dtype"),
    [
        ((1, 5003, 1), 1, "float32"),
        ((37, 70, 1), 5, "uint8"),
        ((3, 300, 5), 40, "int64"),
        ((2, 9, 300), 9, "float16"),
        ((2, 700, 1), 600, "int16"),
        ((1, 2100, 1), 2060, "int32"),
    ],
    ids=str,
)
def test_equal_keys_are_sorted_by_position(cli, scenario, gpu, shape, k, dtype):
    top(scenario, feed(*shape, dtype=dtype, low=-30, high=30), k)
    assert scenario.violations(cli, *gpu) == []


def test_the_extreme_keys_are_sorted_like_any_other(cli, scenario, gpu):
    top(scenario, np.tile(np.int8([-128, 127, -128]), (1, 100)), 300)
    assert scenario.violations(cli, *gpu) == []


@pytest.mark.parametrize(("rows", "width", "count"), [(700, 1, 2500), (3, 1, 1100), (40, 300, 90)])
def test_the_last_of_equal_indices_wins(cli, scenario, gpu, rows, width, count):
    scenario.run(
        "SCATTER_ND",
        InputTensor=feed(rows, width),
        IndicesTensor=feed(count, 1, dtype="int64", low=-rows, high=rows + 2),
        UpdatesTensor=feed(count, width),
        InputDimensionCount=2,
        IndicesDimensionCount=2,
    )
    assert scenario.violations(cli, *gpu) == []


def test_one_artifact_adds_up_updates_of_any_size(cli, gpu):
    sources = [tensor("x", 2, "rows", 3), tensor("at", "count", dtype="int64")]
    graph = graph_of(sources, [node("onnx.Gather", ["x", "at"], "y", axis=1)])
    artifact = cli.compile(save_graph(cli, graph), "--gradients", "x", *gpu)
    rng = np.random.default_rng(0)
    for rows, count in [(5, 1500), (300, 7), (4, 0)]:
        x, updates = (rng.standard_normal((2, size, 3), "float32") for size in (rows, count))
        at, totals = rng.integers(rows, size=count), np.zeros_like(x)
        np.add.at(totals, (slice(None), at), updates)
        actual = cli.run(artifact, {"x": x, "at": at, "y.grad": updates})
        assert violations(actual, {"y": x[:, at], "x.grad": totals}) == []
