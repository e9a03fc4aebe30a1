"""The arithmetic that is written out for GPUs, element by element against NumPy."""

import math

import numpy as np
import pytest

from json_files import graph_of, node, save_graph, tensor

FLOATS = ["float32", "float64"]
SPECIAL = [0, 0.5, 1, 1.5, 2, 3, 1e-30, 1e30, 2**24 - 1, np.inf, np.nan]
COUNT = 1000


def run(cli, gpu, operator, *operands, **attributes):
    inputs = {f"x{i}": operand for i, operand in enumerate(operands)}
    sources = [tensor(name, *x.shape, dtype=x.dtype.name) for name, x in inputs.items()]
    graph = graph_of(sources, [node(operator, list(inputs), "y", **attributes)])
    return cli.run(save_graph(cli, graph), inputs, *gpu)["y"]


def reference(function, *operands):
    with np.errstate(all="ignore"):
        return function(*(x.astype(np.longdouble) for x in operands)).astype(operands[0].dtype)


def mismatches(actual, expected, operands, ulps=0):
    """Only a subnormal result has more leeway: Vulkan allows it to become zero."""
    assert actual.dtype == expected.dtype
    with np.errstate(all="ignore"):
        is_close = np.abs(actual - expected) <= ulps * np.spacing(np.abs(expected))
    is_flushed = (actual == 0) & (np.abs(expected) < np.finfo("float32").tiny)
    if expected.dtype == "float64":
        is_flushed &= np.abs(expected) < np.finfo("float64").tiny
    is_right = (actual == expected) | is_close | is_flushed
    is_right &= np.signbit(actual) == np.signbit(expected)
    is_right |= np.isnan(actual) & np.isnan(expected)
    return list(zip(*(x[~is_right].tolist() for x in (*operands, actual, expected)), strict=True))


def special(dtype):
    values = np.array([*SPECIAL, np.finfo(dtype).max, np.finfo(dtype).tiny], dtype)
    return np.concatenate([values, -values])


def of_any_magnitude(rng, dtype):
    info = np.finfo(dtype)
    mantissas = rng.uniform(1, 1.99, COUNT) * rng.choice([-1, 1], COUNT)
    return np.ldexp(mantissas, rng.integers(info.minexp, info.maxexp, COUNT)).astype(dtype)


def special_pairs(dtype):
    return np.reshape(np.meshgrid(special(dtype), special(dtype)), (2, -1))


def erf(x):
    return np.vectorize(math.erf)(x.astype("float64"))


@pytest.mark.parametrize(
    ("name", "function", "ulps"),
    [
        ("EXP", np.exp, 1),
        ("LOG", np.log, 1),
        ("SIN", np.sin, 4),
        ("COS", np.cos, 4),
        ("TANH", np.tanh, 4),
        ("ATAN", np.arctan, 4),
        ("ERF", erf, 16),
        ("SQRT", np.sqrt, 1),
        ("FLOOR", np.floor, 0),
        ("CEIL", np.ceil, 0),
    ],
)
def test_float64_functions(cli, gpu, name, function, ulps):
    rng = np.random.default_rng(0)
    spans = [rng.uniform(-limit, limit, COUNT) for limit in (1, 7, 760)]
    x = np.concatenate([special("float64"), of_any_magnitude(rng, "float64"), *spans])
    actual = run(cli, gpu, f"dml.ELEMENT_WISE_{name}", x)
    assert mismatches(actual, reference(function, x), [x], ulps) == []


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("operator", "function"), [("onnx.Sin", np.sin), ("onnx.Cos", np.cos)])
def test_large_angles(cli, gpu, operator, function, dtype):
    near_zeros = (np.arange(6000, 6000 + COUNT) * np.pi / 2).astype(dtype)
    x = np.concatenate([special(dtype), of_any_magnitude(np.random.default_rng(0), dtype)])
    x = np.concatenate([x[~(np.abs(x) <= 8192)], near_zeros])
    assert mismatches(run(cli, gpu, operator, x), reference(function, x), [x], 4) == []


@pytest.mark.parametrize("dtype", FLOATS)
def test_powers(cli, gpu, dtype):
    rng = np.random.default_rng(0)
    bases = np.concatenate([of_any_magnitude(rng, dtype), rng.uniform(0.5, 2, COUNT)], dtype=dtype)
    # The results span the type's range, and go a little beyond it.
    exponents = rng.uniform(-1.1, 1.1, bases.size) * np.finfo(dtype).maxexp / np.log2(abs(bases))
    exponents = np.where(bases < 0, exponents.round(), exponents)
    operands = np.concatenate([special_pairs(dtype), [bases, exponents]], 1, dtype=dtype)
    actual = run(cli, gpu, "onnx.Pow", *operands)
    assert mismatches(actual, reference(np.power, *operands), operands, 2) == []


@pytest.mark.parametrize(("dtype", "bits"), [("float32", 24), ("int64", 53)])
def test_whole_powers_are_exact(cli, gpu, dtype, bits):
    pairs = [(x, y) for x in range(-300, 301) for y in range(bits) if abs(x**y) < 2**bits]
    actual = run(cli, gpu, "onnx.Pow", *np.array(pairs, dtype).T.copy())
    assert actual.tolist() == [x**y for x, y in pairs]


@pytest.mark.parametrize("dtype", FLOATS)
def test_remainders_are_exact(cli, gpu, dtype):
    rng = np.random.default_rng(0)
    wide = [of_any_magnitude(rng, dtype), of_any_magnitude(rng, dtype)]
    parts = [special_pairs(dtype), wide, rng.uniform(-9, 9, (2, COUNT))]
    operands = np.concatenate(parts, 1, dtype=dtype)
    actual = run(cli, gpu, "onnx.Mod", *operands, fmod=1)
    assert mismatches(actual, reference(np.fmod, *operands), operands) == []


def assert_same_floats(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual, expected)
    assert (np.signbit(actual) == np.signbit(expected))[~np.isnan(expected)].all()


@pytest.mark.parametrize(("dtype", "code"), [("float32", 1), ("float64", 11)])
def test_every_float16_widens_exactly(cli, gpu, dtype, code):
    x = np.arange(2**16, dtype="uint16").view("float16")
    with np.errstate(invalid="ignore"):
        assert_same_floats(run(cli, gpu, "onnx.Cast", x, to=code), x.astype(dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_narrowing_to_float16_rounds_to_nearest_even(cli, gpu, dtype):
    halves = np.append(np.arange(0x7C00, dtype="uint16").view("float16").astype(dtype), 2**16)
    ties = ((halves[:-1] + halves[1:]) / 2).astype(dtype)
    x = np.concatenate([ties, -np.nextafter(ties, 0), np.nextafter(ties, np.inf), special(dtype)])
    with np.errstate(over="ignore"):
        assert_same_floats(run(cli, gpu, "onnx.Cast", x, to=10), x.astype("float16"))


@pytest.mark.parametrize("dtype", ["int8", "int16", "int32"])
def test_widened_integers_keep_their_sign(cli, gpu, dtype):
    x = np.array([np.iinfo(dtype).min, -1, 0, 1, np.iinfo(dtype).max], dtype)
    nodes = [node("onnx.Cast", ["x"], "wide", to=7), node("onnx.Less", ["wide", "zero"], "y")]
    zero = tensor("zero", dtype="int64", values=[0])
    graph = graph_of([tensor("x", x.size, dtype=dtype)], nodes, constants=[zero])
    assert cli.run(save_graph(cli, graph), {"x": x}, *gpu)["y"].tolist() == (x < 0).tolist()
