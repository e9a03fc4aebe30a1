"""bfloat16 and the types of 8 bits and fewer, against ml_dtypes and ONNX's reference evaluator."""

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from harness.graph import Graph, Source, constant, given
from harness.runtime import Context, Model

BFLOAT16, POWER_OF_TWO = np.dtype(ml_dtypes.bfloat16), np.dtype(ml_dtypes.float8_e8m0fnu)
TYPES = [
    helper.tensor_dtype_to_np_dtype(code)
    for code in range(TensorProto.BFLOAT16, TensorProto.FLOAT6E3M2 + 1)
]
INTEGERS = [dtype for dtype in TYPES if "int" in dtype.name]
FLOATS = [dtype for dtype in TYPES if dtype not in [*INTEGERS, POWER_OF_TWO]]
code_of = helper.np_dtype_to_tensor_dtype
everywhere = pytest.mark.sampled_on("vulkan", "cuda")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_value(dtype):
    info = ml_dtypes.iinfo if dtype in INTEGERS else ml_dtypes.finfo
    return np.arange(2 ** info(dtype).bits).astype(f"u{dtype.itemsize}").view(dtype)


def around_every_tie(dtype):
    """Each value, each point between two, and the floats next to those."""
    values = np.unique(every_value(dtype).astype("float64"))
    values = values[np.isfinite(values)]
    past = 2 * values[-1] - values[-2]
    values = np.concatenate([[-past], values, [past]])
    ties = ((values[1:] + values[:-1]) / 2).astype("float32")
    neighbours = [np.nextafter(ties, np.float32(end)) for end in (-np.inf, np.inf)]
    special = [np.inf, -np.inf, -0.0, 1e-40, 3e38]
    has_nan = np.isnan(every_value(dtype)).any()
    return np.concatenate([values, ties, *neighbours, special, [np.nan] * int(has_nan)]).astype("f")


def run(cli, graph, expected, mode):
    """Returns the names of the outputs that differ at all, the sign of a zero included."""
    outputs = cli.run(cli.save_model(graph.returning(*expected)), graph.sample_inputs(), *mode)

    def differs(name):
        wanted = expected[name].astype("float64")
        actual = outputs[name].view(expected[name].dtype).astype("float64")
        is_same = (actual == wanted) & (np.signbit(actual) == np.signbit(wanted))
        return not (is_same | (np.isnan(actual) & np.isnan(wanted))).all()

    return list(filter(differs, expected))


@everywhere
def test_every_value_is_decoded(cli, mode):
    graph, expected = Graph(28), {}
    for dtype in TYPES:
        values = every_value(dtype)
        name = graph.op("Cast", given(values, dtype), to=TensorProto.FLOAT, name=dtype.name)
        expected[name] = values.astype("float32")
    assert run(cli, graph, expected, mode) == []


@everywhere
def test_floats_round_to_even_and_saturate_on_request(cli, mode):
    graph, expected = Graph(28), {}
    for dtype in FLOATS:
        values, largest = around_every_tie(dtype), float(ml_dtypes.finfo(dtype).max)
        source = graph.add(given(values))
        for saturate in (0, 1):
            name = f"{dtype}-{saturate}"
            graph.op("Cast", source, to=code_of(dtype), saturate=saturate, name=name)
            limit = largest if saturate and dtype != BFLOAT16 else np.inf
            expected[name] = np.clip(values, -limit, limit).astype(dtype)
    assert run(cli, graph, expected, mode) == []


@everywhere
def test_wide_values_round_once(cli, mode):
    graph = Graph(28)
    above_a_tie = given([1 + 2**-8 + 2**-40], "float64"), given([2**30 + 2**22 + 1], "int32")
    names = [graph.op("Cast", x, to=TensorProto.BFLOAT16) for x in above_a_tie]
    results = np.array([[1 + 2**-7], [2**30 + 2**23]], BFLOAT16)
    assert run(cli, graph, dict(zip(names, results, strict=True)), mode) == []


@everywhere
def test_powers_of_two_and_integers(cli, mode):
    graph, expected = Graph(28), {}
    values = np.abs(around_every_tie(POWER_OF_TWO))
    # A GPU may flush subnormals.
    values = values[~np.isinf(values) & ~((values > 0) & (values < 2**-125))]
    source = graph.add(given(values))
    for rounding, saturate in [("up", 1), ("down", 1), ("nearest", 1), ("nearest", 0)]:
        to = TensorProto.FLOAT8E8M0
        name = graph.op("Cast", source, to=to, round_mode=rounding, saturate=saturate)
        expected[name] = numpy_helper.to_float8e8m0(values, saturate, rounding)
    whole = np.arange(-20, 21, dtype="int8")
    for dtype in INTEGERS:
        for x in (given(whole, "int8"), given(whole + np.sign(whole) * 0.75)):
            expected[graph.op("Cast", x, to=code_of(dtype))] = x.values.astype(dtype)
    assert run(cli, graph, expected, mode) == []


@pytest.mark.parametrize("storage", ["raw", "field", "external"])
def test_initializers_are_unpacked(cli, storage):
    graph, expected = Graph(28), {}
    for dtype in TYPES:
        finite = every_value(dtype)[np.isfinite(every_value(dtype).astype("float32"))]
        # An odd count leaves a byte half full, and a long tensor is not kept inline.
        for values in (finite[1:4], np.resize(finite, 77)):
            expected[graph.add(constant(values, dtype))] = values
    model = graph.returning(*expected).model()
    for tensor in model.graph.initializer if storage == "field" else []:
        values = numpy_helper.to_array(tensor)
        tensor.CopyFrom(helper.make_tensor(tensor.name, tensor.data_type, tensor.dims, values))
    is_external = storage == "external"
    onnx.save(model, cli.folder / "model.onnx", save_as_external_data=is_external, size_threshold=0)
    outputs = cli.run("model.onnx", {})
    assert [name for name, x in expected.items() if outputs[name].tobytes() != x.tobytes()] == []


@everywhere
def test_they_are_moved_and_quantized(cli, mode):
    graph = Graph(28)
    results, real = [], graph.add(given(np.linspace(-9, 9, 40).reshape(5, 8)))
    for dtype in [*INTEGERS, *FLOATS[1:6]]:
        zero = constant(np.full(5, dtype in INTEGERS), dtype)
        scale = constant([0.5, 0.25, 1, 2, 4])
        codes = graph.op("QuantizeLinear", real, scale, zero, axis=0)
        moved = graph.op("Transpose", graph.op("Pad", codes, [0, 1, 0, 2]))
        results += [moved, graph.op("DequantizeLinear", moved, scale, zero, axis=1)]
    reference = ReferenceEvaluator(graph.returning(*results).model())
    values = reference.run(None, graph.sample_inputs())
    assert run(cli, graph, dict(zip(results, values, strict=True)), mode) == []


def bfloat16_layer():
    """With small integers, so that only the rounding of each node's result shows."""
    rng = np.random.default_rng(0)
    x, w = (rng.integers(-30, 30, shape).astype(BFLOAT16) for shape in [(3, 19), (19, 23)])
    graph = Graph(22)
    graph.op(
        "Relu",
        graph.op("MatMul", Source(("n", 19), BFLOAT16, values=x), constant(w, w.dtype)),
        name="y",
    )
    return graph.returning("y"), np.maximum(x.astype("f") @ w.astype("f"), 0).astype(BFLOAT16)


def test_bfloat16_computes_in_float32(cli, mode):
    graph, expected = bfloat16_layer()
    assert run(cli, graph, {"y": expected}, mode) == []


def test_bfloat16_passes_through_the_c_api(cli):
    graph, expected = bfloat16_layer()
    with Model(cli.compile(cli.save_model(graph))) as model, Context(model) as context:
        actual = context.run(graph.sample_inputs())["y"]
    assert (actual.dtype, actual.tolist()) == (BFLOAT16, expected.tolist())


def test_bfloat16_is_verified_and_has_gradients(cli):
    graph, expected = bfloat16_layer()
    model = cli.save_model(graph)
    assert "bfloat16[1, 23]" in cli.succeed("verify", model)
    inputs = graph.sample_inputs() | {"y.grad": np.ones_like(expected)}
    gradient = cli.run(model, inputs, "--gradients", "w0")["w0.grad"].view(BFLOAT16)
    wanted = inputs["x0"].astype("f").T @ (expected > 0).astype("f")
    assert gradient.tolist() == wanted.astype(BFLOAT16).tolist()


def test_a_node_computes_in_float64_on_request(cli):
    # The squares overflow float32.
    graph, x = Graph(23), given([[2.0**80, -(2.0**80)]])
    name = graph.op("RMSNormalization", x, constant([1, 1]), stash_type=TensorProto.DOUBLE)
    assert run(cli, graph, {name: np.array([[1, -1]], "f")}, []) == []
