"""`--precision bf16` and `f16` on CPUs round the factors of products, and nothing else."""

import json
import re

import ml_dtypes
import numpy as np
import pytest

from comparisons import DYNAMIC_SIZES
from cpus import CPUS, runner_on
from harness.accuracy import relative_error, violations
from harness.dxdispatch import DispatchModel
from harness.graph import Graph, constant, feed, given, weights
from harness.reference import Reference

TYPES = {"bf16": ml_dtypes.bfloat16, "f16": np.float16}
RNG = np.random.default_rng(0)


def whole(*shape):
    """Small integers, which no precision rounds."""
    return RNG.integers(-15, 16, shape)


def products():
    graph = Graph()

    def floats(*shape):
        return graph.op("Floor", feed(*shape, low=-15, high=16))

    def conv(x, *shape, **attributes):
        return graph.op("Conv", x, constant(whole(*shape)), **attributes)

    expanded = conv(floats(1, 9, 6, 7), 24, 9, 1, 1)
    return graph.returning(
        graph.op("MatMul", floats("m", 71), constant(whole(71, 83))),
        graph.op("MatMul", floats(2, "m", "k"), floats(2, "k", 5)),
        conv(floats("n", 3, 9, 21), 18, 3, 3, 3, pads=[1] * 4, strides=[2, 2]),
        conv(floats(1, 22, 5, "k"), 34, 11, 3, 3, pads=[1] * 4, group=2),
        conv(expanded, 24, 1, 3, 3, pads=[1] * 4, group=24),
    )


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("precision", TYPES)
def test_products_match_onnx_runtime(cli, cpu, precision):
    graph = products()
    model = cli.save_model(graph)
    run = runner_on(cpu, cli, model, "--precision", precision, "--strict-math")
    for sizes in DYNAMIC_SIZES:
        inputs = graph.sample_inputs(**sizes)
        assert violations(run(inputs), Reference(model).run(inputs)) == []


@pytest.mark.parametrize("precision", TYPES)
def test_weights_are_rounded_and_the_rest_is_not(cli, precision):
    x, w, graph = whole(7, 300) / 16, RNG.standard_normal((300, 40), "f4"), Graph()
    graph.returning(graph.op("Softmax", graph.op("MatMul", given(x), constant(w)), name="y"))
    powers = np.exp(x @ w.astype(TYPES[precision]).astype("f8"))
    expected = {"y": (powers / powers.sum(1, keepdims=True)).astype("f4")}
    model, inputs = cli.save_model(graph), graph.sample_inputs()
    assert violations(cli.run(model, inputs, "--precision", precision), expected) == []
    assert violations(cli.run(model, inputs), expected) != []


def test_weights_beyond_float16_keep_their_type(cli):
    graph = Graph()
    graph.returning(graph.op("MatMul", feed(3, 8), weights(8, 5, low=-1e6, high=1e6)))
    model, inputs = cli.save_model(graph), graph.sample_inputs()
    outputs = cli.run(model, inputs, "--precision", "f16")
    assert violations(outputs, Reference(model).run(inputs)) == []


@pytest.mark.parametrize(
    ("cpu", "instruction"), [("znver4", "vdpbf16ps"), ("neoverse-v1", "bfdot")]
)
def test_bfloat16_uses_the_dot_product(cli, model, cpu, instruction):
    options = "compile", model, "--cpu", cpu, "--emit", "asm"
    assert instruction in cli.succeed(*options, "--precision", "bf16")
    assert instruction not in cli.succeed(*options)


@pytest.mark.parametrize(("precision", "step"), [("bf16", 2.0**-8), ("f16", 2.0**-11)])
def test_verify_shows_what_a_precision_costs(cli, precision, step):
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("MatMul", feed(9, 200), weights(200, 30))))
    report = cli.succeed("verify", model, "--precision", precision)
    assert step / 10 < float(re.search(r"relative error (\S+)", report)[1]) < step


def test_tf32_is_not_for_cpus(cli, model):
    assert "bf16" in cli.fail("inspect", model, "--precision", "tf32")


@pytest.mark.parametrize(
    ("flag", "factors"), [("NONE", "f4"), ("ALLOW_HALF_PRECISION_COMPUTATION", "f2")]
)
def test_directml_can_permit_float16(cli, flag, factors):
    x, w = RNG.standard_normal((1, 1, 2, 50), "f4"), RNG.standard_normal((1, 1, 50, 9), "f4")
    model = DispatchModel()
    y = model.add("y", np.zeros((1, 1, 2, 9), "f4"))
    operands = {"ATensor": model.add("x", x), "BTensor": model.add("w", w, is_constant=True)}
    options = {"TransA": "NONE", "TransB": "NONE", "Alpha": 1, "Beta": 0}
    model.dispatch("GEMM", **operands, OutputTensor=y, **options)
    path = model.save(cli.folder)
    document = json.loads(path.read_text())
    document["dispatchables"]["gemm_0"]["executionFlags"] = f"DML_EXECUTION_FLAG_{flag}"
    path.write_text(json.dumps(document))
    assert relative_error(cli.run_with(path)["y"], (x @ w.astype(factors)).ravel()) < 1e-6
