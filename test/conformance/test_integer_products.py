"""Quantized contractions multiply bytes, and give the exact sums on every kind of CPU.

Scales are powers of two and sums are small, so ONNX Runtime's float arithmetic is exact too.
"""

import numpy as np
import pytest

import aarch64
from comparisons import DYNAMIC_SIZES
from cpus import CPUS, runner_on
from harness.accuracy import violations
from harness.graph import Graph, constant, feed, given, weights
from harness.reference import Reference

PADDED = {"pads": [1, 1, 1, 1]}


def limits(dtype):
    return {"dtype": dtype, "low": np.iinfo(dtype).min, "high": np.iinfo(dtype).max + 1}


def inexact(actual, expected):
    return violations(actual, expected) + [
        name for name in expected if not np.array_equal(actual[name], expected[name])
    ]


class Products:
    """Builds integer operators or, as their reference, the same sums in float32."""

    def __init__(self, in_floats):
        self.graph, self.in_floats, self.outputs = Graph(), in_floats, []

    def add(self, op, x, w, x_zero, w_zero, **attributes):
        graph, name = self.graph, f"y{len(self.outputs)}"
        axes = 1 if op == "Conv" else -2, 0 if op == "Conv" else -1
        x, w, x_zero, w_zero = (graph.add(source) for source in (x, w, x_zero, w_zero))
        self.outputs.append(name)
        if not self.in_floats:
            return graph.op(f"{op}Integer", x, w, x_zero, w_zero, name=name, **attributes)
        factors = []
        for stored, zero, axis in zip((x, w), (x_zero, w_zero), axes, strict=True):
            ones = graph.op("Expand", 1.0, graph.op("Shape", zero))
            factors.append(graph.op("DequantizeLinear", stored, ones, zero, axis=axis))
        return graph.op("Cast", graph.op(op, *factors, **attributes), to=6, name=name)


def integer_products(in_floats, input_type, weights_type):
    x, w = limits(input_type), limits(weights_type)
    zero, fed_zero = constant(77, input_type), given(5, input_type)
    middle = constant((w["low"] + w["high"]) // 2, weights_type)
    p = Products(in_floats)
    p.add("MatMul", feed(13, 70, **x), weights(70, 83, **w), zero, middle)
    p.add("MatMul", feed("m", 64, **x), weights(64, 17, **w), fed_zero, weights(17, **w))
    p.add("MatMul", feed(2, "m", "k", **x), feed(2, "k", 5, **w), zero, given(9, weights_type))
    p.add("Conv", feed(1, 3, 9, 21, **x), weights(18, 3, 3, 3, **w), zero, middle, **PADDED)
    deep = weights(35, 24, 3, 3, **w)
    p.add("Conv", feed("n", 24, 5, "k", **x), deep, zero, weights(35, **w), **PADDED)
    p.add("Conv", feed(1, 24, 7, 7, **x), deep, fed_zero, middle, strides=[2, 2], **PADDED)
    grouped = weights(6, 5, 3, 3, **w)
    p.add("Conv", feed(1, 10, 4, 5, **x), grouped, zero, weights(6, **w), group=2, **PADDED)
    depthwise = weights(19, 1, 3, 3, **w)
    p.add("Conv", feed(1, 19, 6, 17, **x), depthwise, zero, weights(19, **w), group=19, **PADDED)
    return p.graph.returning(*p.outputs)


def tiled_products(in_floats, input_type, weights_type):
    """Large enough for Winograd's method."""
    x, w = limits(input_type), limits(weights_type)
    zero, middle = constant(77, input_type), constant((w["low"] + w["high"]) // 2, weights_type)
    p = Products(in_floats)
    for image, kernel, attributes in [
        (("n", 66, 22, "m"), (70, 66, 3, 3), PADDED),
        ((1, 160, 8, 8), (64, 160, 3, 3), PADDED),
        ((1, 128, 24, 24), (128, 64, 3, 3), {"pads": [2] * 4, "dilations": [2, 2], "group": 2}),
        ((1, 96, 19, 21), (64, 96, 2, 3), {}),
        ((1, 192, 700), (64, 192, 3), {"pads": [1, 1]}),
    ]:
        p.add("Conv", feed(*image, **x), weights(*kernel, **w), zero, middle, **attributes)
    return p.graph.returning(*p.outputs)


def check_products(cli, cpu, build, *types):
    graph = build(False, *types)
    reference = Reference(cli.save_model(build(True, *types), "floats.onnx"))
    run = runner_on(cpu, cli, cli.save_model(graph))
    for sizes in DYNAMIC_SIZES:
        inputs = graph.sample_inputs(**sizes)
        assert inexact(run(inputs), reference.run(inputs)) == []


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("types", [("uint8", "int8"), ("int8", "uint8")], ids="-".join)
def test_integer_operators_are_exact(cli, cpu, types):
    check_products(cli, cpu, integer_products, *types)


@pytest.mark.parametrize("cpu", CPUS)
def test_winograd_is_exact(cli, cpu):
    types = ("int8", "uint8") if cpu == "haswell" else ("uint8", "int8")
    check_products(cli, cpu, tiled_products, *types)


@pytest.mark.parametrize(("cpu", "least"), [("haswell", 5), ("cascadelake", 1)])
def test_winograd_is_used(cli, cpu, least):
    model = cli.save_model(tiled_products(False, "uint8", "int8"))
    assert cli.succeed("inspect", model, "--cpu", cpu).count("winograd int8") >= least


@pytest.mark.parametrize("channels", [1, 2])
def test_few_channels_take_a_zero_point_for_each_filter(cli, channels):
    rng, graph = np.random.default_rng(0), Graph()
    x, w = rng.integers(0, 256, (1, channels, 5)), rng.integers(-128, 128, (2, channels, 3))
    zeros = np.array([-6, 3])
    operands = given(x, "uint8"), constant(w, "int8"), None, constant(zeros, "int8")
    model = cli.save_model(graph.returning(graph.op("ConvInteger", *operands, name="y")))
    windows = np.lib.stride_tricks.sliding_window_view(x, 3, axis=2)
    sums = np.einsum("ncwk,ock->now", windows, w - zeros[:, None, None])
    assert cli.run(model, graph.sample_inputs())["y"].tolist() == sums.tolist()


@pytest.mark.parametrize(("channels", "has_room"), [(112, True), (128, False)])
def test_winograd_is_left_where_sums_could_lose_their_top_bits(cli, channels, has_room):
    graph, x = Graph(), np.full((1, channels, 28, 28), 255)
    x[..., 14:] = np.random.default_rng(0).integers(0, 2, (28, 14)) * 255
    w = constant(np.full((64, channels, 3, 3), -128), "int8")
    graph.returning(graph.op("ConvInteger", given(x, "uint8"), w, name="y"))
    model = cli.save_model(graph)
    sums = np.lib.stride_tricks.sliding_window_view(x[0].sum(0), (3, 3)).sum((2, 3)) * -128
    assert (cli.run(model, graph.sample_inputs())["y"] == sums).all()
    assert ("winograd" in cli.succeed("inspect", model, "--cpu", "cascadelake")) == has_room


@pytest.mark.parametrize("cpu", CPUS)
def test_extreme_bytes_neither_saturate_nor_round(cli, cpu):
    depth, graph = 4099, Graph()
    x = np.repeat([[255], [0], [254]], depth, axis=1)
    w = np.repeat([[127, -128, -127]], depth, axis=0)
    graph.returning(graph.op("MatMulInteger", given(x, "uint8"), constant(w, "int8"), name="y"))
    outputs = runner_on(cpu, cli, cli.save_model(graph))(graph.sample_inputs())
    assert outputs["y"].tolist() == (x @ w).tolist()


class Network:
    """In QDQ form."""

    def __init__(self, dtype):
        self.graph, self.dtype, self.rng = Graph(), dtype, np.random.default_rng(0)

    def rounded(self, x, zero=100, scale=2.0**-4):
        parameters = scale, constant(np.iinfo(self.dtype).min + zero, self.dtype)
        steps = self.graph.op("QuantizeLinear", x, *parameters)
        return self.graph.op("DequantizeLinear", steps, *parameters)

    def layer(self, op, x, *shape, bias_scale=2.0**-4, **attributes):
        scales = 2.0 ** -self.rng.integers(8, 11, shape[0])
        stored = weights(*shape, **limits("int8"))
        w = self.graph.op("DequantizeLinear", stored, constant(scales), axis=0)
        steps = weights(shape[0], dtype="int32", low=-3000, high=3000)
        bias = self.graph.op("DequantizeLinear", steps, constant(scales * bias_scale), axis=0)
        return self.graph.op(op, x, w, bias, **attributes)


def network(dtype):
    net = Network(dtype)
    op, rounded, layer = net.graph.op, net.rounded, net.layer
    x = layer("Conv", rounded(feed("n", 3, 23, 37)), 24, 3, 3, 3, strides=[2, 2], **PADDED)
    x = rounded(op("Relu", x), zero=0)
    x = rounded(op("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], **PADDED), zero=0)
    y = rounded(op("Clip", layer("Conv", x, 40, 24, 1, 1), -1.0, 6.0), zero=31)
    y = rounded(layer("Conv", y, 40, 1, 3, 3, group=40, **PADDED), zero=131)
    y = rounded(layer("Conv", y, 20, 40, 3, 3, bias_scale=2.0**-6, **PADDED))
    y = rounded(op("Add", y, rounded(layer("Conv", x, 20, 24, 1, 1), zero=90)), scale=2.0**-3)
    z = rounded(layer("Conv", x, 24, 1, 3, 3, group=24, **PADDED), scale=2.0**-3)
    joined = rounded(op("Concat", y, z, axis=1), scale=2.0**-3)
    flat = rounded(op("Flatten", op("GlobalMaxPool", joined)), scale=2.0**-3)
    logits = layer("Gemm", flat, 11, 44, bias_scale=2.0**-3, transB=1)
    return net.graph.returning(logits, rounded(op("Relu", op("Add", y, y)), zero=0))


@pytest.mark.parametrize("cpu", CPUS)
def test_product_of_two_activations_is_exact(cli, cpu):
    net = Network("int8")
    queries, keys = net.rounded(feed(3, "m", 18)), net.rounded(feed(3, "m", 18), zero=140)
    scores = net.graph.op("MatMul", queries, net.graph.op("Transpose", keys, perm=[0, 2, 1]))
    graph = net.graph.returning(net.rounded(scores, scale=0.5))
    model, inputs = cli.save_model(graph), graph.sample_inputs(m=37)
    assert inexact(runner_on(cpu, cli, model)(inputs), Reference(model).run(inputs)) == []
    assert ["int8"] in [kernel["products"] for kernel in cli.inspect(model)["kernels"]]


def network_errors(cli, cpu, dtype, *options):
    graph = network(dtype)
    model, inputs = cli.save_model(graph), graph.sample_inputs(n=2)
    return inexact(runner_on(cpu, cli, model, *options)(inputs), Reference(model).run(inputs))


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("dtype", ["uint8", "int8"])
def test_qdq_network_is_exact(cli, cpu, dtype):
    assert network_errors(cli, cpu, dtype) == []


@pytest.mark.parametrize("tag", ["nchw", "nChw8c", "nChw16c"])
def test_bytes_can_have_any_layout(cli, tag):
    assert network_errors(cli, "native", "int8", "--force-layout", tag) == []


def test_qdq_network_on_a_gpu(cli, gpu):
    graph = network("int8")
    model, inputs = cli.save_model(graph), graph.sample_inputs(n=2)
    assert violations(cli.run(model, inputs, *gpu), Reference(model).run(inputs)) == []


@pytest.mark.parametrize(
    ("cpu", "instruction"),
    [
        ("cascadelake", "vpdpbusd\t%zmm"),
        ("alderlake", "vpdpbusd\t%ymm"),
        ("haswell", "vpmaddwd"),
        ("neoverse-n1", "sdot"),
    ],
)
def test_each_cpu_gets_its_instruction(cli, cpu, instruction):
    listing = cli.succeed("compile", cli.save_model(network("int8")), "--cpu", cpu, "--emit", "asm")
    assert instruction in listing
    assert "vpmaddubsw" not in listing


@pytest.mark.parametrize("cpu", ["cascadelake", "neoverse-n1"])
def test_only_bytes_lie_between_kernels(cli, cpu):
    kernels = cli.inspect(cli.save_model(network("int8")), "--cpu", cpu)["kernels"]
    results = [r for k in kernels if "output" not in k["boundary"] for r in k["results"]]
    assert {result["type"] for result in results} <= {"int8", "uint8"}


def test_a_core_without_dot_products_refuses_code_that_has_them(cli):
    graph = network("int8")
    artifact = cli.compile(cli.save_model(graph), "--cpu", "neoverse-n1")
    assert b"dotprod" in aarch64.call(artifact, graph.sample_inputs(n=1)).stderr


def test_inspect_says_what_stayed_in_float(cli):
    net = Network("uint8")
    hidden = net.layer("Gemm", net.rounded(feed(4, 32)), 16, 32, transB=1)
    model = cli.save_model(net.graph.returning(net.graph.op("MatMul", hidden, weights(16, 24))))
    kernels = cli.inspect(model)["kernels"]
    assert [kernel["products"] for kernel in kernels if kernel["products"]] == [
        ["int8"],
        ["float32"],
    ]
    assert f"1 in int8, and 1 stayed in float32: #{len(kernels) - 1}" in cli.succeed(
        "inspect", model
    )


def test_verify_allows_for_ties(cli):
    """Each sum is 0.3 * 0.5 * k, which lies on a tie of the output's steps if k is odd."""
    graph = Graph()
    x = graph.op("DequantizeLinear", feed(64, 16, dtype="uint8", low=0, high=9), 0.3)
    w = graph.op("DequantizeLinear", weights(16, 64, dtype="int8", low=0, high=5), 0.5)
    model = cli.save_model(
        graph.returning(graph.op("QuantizeLinear", graph.op("MatMul", x, w), 0.3))
    )
    inputs = cli.save_inputs(graph.sample_inputs())
    report = cli.succeed("verify", model, "--inputs", inputs, "--kernels")
    assert "ties in quantizing allow" in report


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("count", [1, 256, 300])
def test_function_of_a_byte_is_right_for_each(cli, dtype, count):
    net = Network(dtype)
    x = net.rounded(given((np.arange(count) * 37 % 256 - 100) / 16))
    gate = net.rounded(net.graph.op("Sigmoid", x), zero=0, scale=0.0039)
    graph = net.graph.returning(net.rounded(net.graph.op("Mul", x, gate), zero=9, scale=0.041))
    model, inputs = cli.save_model(graph), graph.sample_inputs()
    assert inexact(cli.run(model, inputs), Reference(model).run(inputs)) == []
    assert "exp" not in cli.inspect(model, "--cpu", "znver4")["kernels"][0]["ops"]
