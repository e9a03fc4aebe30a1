"""Matmuls and lookups whose constant weights stay narrow codes."""

import numpy as np
import onnx
import pytest
from onnx import helper

from comparisons import model_violations, outputs_changed_by_threads
from cpus import runner_on
from environment import needs_cpu_flag
from harness.accuracy import relative_error, violations
from harness.graph import Graph, constant, feed, weights
from harness.reference import Reference

BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "int8": 8, "uint8": 8}
# Tiles that decode for themselves, and those that share weights in one block of rows or more.
ROW_COUNTS = (1, 2, 5, 11, 14, 203)


def codes(dtype, *shape):
    least = 0 if dtype.startswith("u") else -(1 << BITS[dtype] - 1)
    values = np.random.default_rng(sum(shape)).integers(0, 1 << BITS[dtype], shape)
    return constant(values + least, dtype)


def scales(*shape, dtype="float32"):
    return weights(*shape, dtype=dtype, low=0.002, high=0.01)


def dequantized(graph, dtype, shape, grid, has_zeros=False, **attributes):
    zeros = codes(dtype, *grid) if has_zeros else None
    return graph.op("DequantizeLinear", codes(dtype, *shape), scales(*grid), zeros, **attributes)


def n_bits(graph, x, depth, columns, bits=4, block=32, zeros="", **attributes):
    blocks = -(-depth // block)
    points = {
        "": None,
        "packed": codes("uint8", columns, -(-blocks * bits // 8)),
        "float": weights(columns, blocks, low=5, high=9),
    }[zeros]
    stored = codes("uint8", columns, blocks, block * bits // 8), scales(columns, blocks), points
    sizes = {"K": depth, "N": columns, "bits": bits, "block_size": block}
    return graph.op("MatMulNBits", x, *stored, domain="com.microsoft", **sizes, **attributes)


def save(cli, graph):
    onnx.save(graph.model(helper.make_opsetid("com.microsoft", 1)), cli.folder / "model.onnx")
    return cli.folder / "model.onnx"


def schedules(cli, model, *options):
    kernels = cli.inspect(model, *options)["kernels"]
    return [kernel["schedule"] for kernel in kernels if "matmul" in kernel["schedule"]]


def every_format(rows):
    """The depth ends in part of a word, and the columns in part of a vector."""
    graph, (depth, columns) = Graph(21), (301, 83)
    x, shape = graph.add(feed(rows, depth)), (depth, columns)
    by_rows = dequantized(graph, "int8", shape[::-1], [columns], axis=0)
    matrices = [
        dequantized(graph, "uint8", shape, [], has_zeros=True),
        dequantized(graph, "int4", shape, [13, columns], has_zeros=True, axis=0, block_size=24),
    ]
    return graph.returning(
        graph.op("Relu", graph.op("Gemm", x, by_rows, weights(columns), transB=1)),
        *(graph.op("MatMul", x, matrix) for matrix in matrices),
        graph.op("Add", n_bits(graph, x, *shape), feed(rows, columns)),
        n_bits(graph, x, depth, 5, bits=2, block=16, zeros="packed"),
        n_bits(graph, x, *shape, block=128, zeros="float"),
    )


def rounded_inputs(rows):
    graph = Graph(21)
    x, level = graph.add(feed(2, rows, 256)), {"accuracy_level": 4}
    return graph.returning(
        graph.op("Relu", n_bits(graph, x, 256, 83, **level)),
        n_bits(graph, x, 256, 19, bits=8, zeros="packed", **level),
        n_bits(graph, x, 256, 70, block=128, zeros="float", **level),
        n_bits(graph, x, 256, 5, bits=2, block=16, **level),
    )


def differences_from_interpreter(cli, graph, row_counts, cpu):
    model = save(cli, graph)
    run = runner_on(cpu, cli, model)
    return [
        line
        for inputs in (graph.sample_inputs(rows=rows) for rows in row_counts)
        for line in violations(run(inputs), cli.run(model, inputs, "--interpret"))
    ]


@pytest.mark.parametrize(
    ("network", "cpu"),
    [
        (every_format, "native"),
        pytest.param(every_format, "haswell", marks=needs_cpu_flag("avx2")),
        (every_format, "neon"),
        (rounded_inputs, "native"),
        pytest.param(rounded_inputs, "x86-64", marks=needs_cpu_flag("sse2")),
        pytest.param(rounded_inputs, "alderlake", marks=needs_cpu_flag("avx_vnni")),
        (rounded_inputs, "neoverse-v1"),
    ],
)
def test_open_rows_match_the_interpreter(cli, network, cpu):
    row_counts = (0, *ROW_COUNTS) if cpu == "native" else ROW_COUNTS
    assert differences_from_interpreter(cli, network("rows"), row_counts, cpu) == []


@pytest.mark.parametrize(
    ("network", "rows"), [(every_format, 1), (every_format, 37), (rounded_inputs, 9)]
)
def test_fixed_rows_match_the_interpreter(cli, network, rows):
    assert differences_from_interpreter(cli, network(rows), [rows], "native") == []


@pytest.mark.parametrize("options", [[], ["--precision", "bf16", "--disable", "fuse-ops"]])
def test_every_format_is_decoded_in_its_kernel(cli, options):
    graph = every_format(3)
    model = save(cli, graph)
    kinds = [schedule.split()[1] for schedule in schedules(cli, model, *options)]
    assert sorted(kinds) == ["int2", "int4", "int4", "int4", "int8", "int8"]
    assert model_violations(cli, model, [graph.sample_inputs()], *options) == []


def test_gpus_give_the_same_results(cli, gpu):
    graph = every_format(3)
    assert model_violations(cli, save(cli, graph), [graph.sample_inputs()], *gpu) == []


@pytest.mark.parametrize(("cpu_name", "count"), [("znver4", 4), ("neoverse-n1", 4), ("haswell", 0)])
def test_rounded_inputs_take_dot_products_where_there_are_any(cli, cpu_name, count):
    found = schedules(cli, save(cli, rounded_inputs("rows")), "--cpu", cpu_name)
    assert sum("int8 by" in schedule for schedule in found) == count


def test_rounded_inputs_are_near_onnx_runtime(cli):
    """Whether and how it rounds depends on the CPU. A step is 1/127 of a block's largest value."""
    graph = rounded_inputs(5)
    model, inputs = save(cli, graph), graph.sample_inputs()
    actual, expected = cli.run(model, inputs), Reference(model).run(inputs)
    assert max(relative_error(actual[name], expected[name]) for name in expected) < 1 / 127


@pytest.mark.parametrize(
    ("network", "rows"), [(every_format, 3), (every_format, 37), (rounded_inputs, 7)]
)
def test_nan_and_inf_stay_in_their_rows(cli, network, rows):
    graph = network(rows)
    model, inputs = save(cli, graph), graph.sample_inputs()
    inputs["x0"][..., 0, :] = 0
    inputs["x0"][..., 1, 0], inputs["x0"][..., -1, 7] = np.nan, np.inf
    actual = cli.run(model, inputs)
    assert violations(actual, cli.run(model, inputs, "--interpret")) == []
    assert all(np.isfinite(y[..., 0, :]).all() for y in actual.values())


def test_threads_change_no_bit(cli):
    graph = every_format(203)
    assert outputs_changed_by_threads(cli, save(cli, graph), graph.sample_inputs()) == []


@pytest.mark.parametrize(
    ("dtype", "grid", "attributes"),
    [
        ("int8", [], {}),
        ("uint8", [256], {"axis": 1}),
        ("int4", [512, 8], {"axis": 1, "block_size": 32}),
        ("uint4", [16, 256], {"axis": 0, "block_size": 32}),
    ],
)
def test_table_stays_narrow(cli, dtype, grid, attributes):
    graph = Graph(21)
    table = dequantized(graph, dtype, (512, 256), grid, has_zeros=True, **attributes)
    graph.returning(graph.op("Gather", table, feed("n", 3, dtype="int64", low=-512, high=512)))
    model = save(cli, graph)
    assert cli.inspect(model)["weight_bytes"] < 512 * 256 * (BITS[dtype] + 1.5) / 8
    assert model_violations(cli, model, [graph.sample_inputs(n=5)]) == []
    beyond = cli.save_inputs({"x0": np.full((1, 3), 512)})
    assert "out of range" in cli.fail("run", model, "--inputs", beyond)


def test_layers_share_their_narrow_weights(cli):
    graph = Graph(21)
    shared = dequantized(graph, "int4", (256, 256), [8, 256], axis=0, block_size=32)
    x = graph.op("Tanh", graph.op("MatMul", feed(4, 256), shared))
    model = save(cli, graph.returning(graph.op("MatMul", x, shared)))
    assert cli.inspect(model)["weight_bytes"] < 256 * 256 * 5.5 / 8
    assert ["codes" in schedule for schedule in schedules(cli, model)] == [True, True]
    assert model_violations(cli, model, [graph.sample_inputs()]) == []


def test_scales_that_change_at_each_step_are_folded(cli):
    graph = Graph(21)
    matrix = dequantized(graph, "int8", (40, 19), [40], axis=0)
    model = save(cli, graph.returning(graph.op("MatMul", feed(3, 40), matrix)))
    assert "codes" not in schedules(cli, model)[0]
    assert model_violations(cli, model, [graph.sample_inputs()]) == []


@pytest.mark.parametrize(("dtype", "has_zeros"), [("float32", True), ("float16", False)])
def test_coded_weights_trade_multiplications(cli, dtype, has_zeros):
    graph = Graph(21)
    stored = codes("int4", 768, 200), scales(24, 200, dtype=dtype)
    zeros = constant(np.resize([-1, 0, 1], (24, 200)), "int4") if has_zeros else None
    matrix = graph.op("DequantizeLinear", *stored, zeros, axis=0, block_size=32)
    graph.returning(graph.op("MatMul", feed("rows", 768, dtype=dtype), matrix))
    model = save(cli, graph)
    assert "traded" in schedules(cli, model, "--cpu", "znver5")[0]
    artifact = cli.compile(model)
    for inputs in (graph.sample_inputs(rows=rows) for rows in (3, 13, 131)):
        (actual,), (expected,) = (
            cli.run(artifact, inputs).values(),
            Reference(model).run(inputs).values(),
        )
        assert relative_error(actual, expected) < (2e-3 if dtype == "float16" else 1e-4)


def test_branches_keep_their_weights_narrow(cli):
    graph = Graph(21)
    n_bits(graph, feed(3, 256), 256, 256, name="y")
    model = graph.returning("y").model(helper.make_opsetid("com.microsoft", 1))
    result = helper.make_tensor_value_info("y", onnx.TensorProto.FLOAT, [3, 256])
    branch = helper.make_graph(model.graph.node, "branch", [], [result])
    model.graph.node[0].CopyFrom(
        helper.make_node("If", ["c"], ["z"], then_branch=branch, else_branch=branch)
    )
    model.graph.input.append(helper.make_tensor_value_info("c", onnx.TensorProto.BOOL, []))
    model.graph.output[0].name = "z"
    onnx.save(model, path := cli.folder / "model.onnx")
    assert ["codes" in schedule for schedule in schedules(cli, path)] == [True, True]
    assert model_violations(cli, path, [graph.sample_inputs() | {"c": np.asarray(False)}]) == []


def test_odd_shapes_and_views(cli):
    graph = Graph(21)

    def times(x, depth, columns):
        matrix = dequantized(graph, "int4", (depth, columns), [], has_zeros=True)
        return graph.op("MatMul", x, matrix)

    table = dequantized(graph, "uint4", (5, 9), [5], axis=0)
    one_code = graph.op("DequantizeLinear", constant(np.full((6, 2), 255), "uint8"), 0.5)
    graph.returning(
        times(feed(3, 1), 1, 19),
        times(feed(3), 3, 1),
        times(graph.op("Transpose", feed(21, 2, 15), perm=[1, 2, 0]), 21, 4),
        times(graph.op("Expand", feed(2, 1), [2, 9]), 9, 3),
        graph.op("MatMul", feed(2, 6), one_code),
        graph.op("Gather", table, feed(dtype="int64", low=0, high=5)),
        graph.op("Gather", table, feed(2, 2, dtype="int32", low=0, high=9), axis=1),
        graph.op("MatMul", feed(2, 5), table),
        n_bits(graph, feed(32), 32, 1, accuracy_level=1),
    )
    assert model_violations(cli, save(cli, graph), [graph.sample_inputs()]) == []
