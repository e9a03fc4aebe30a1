"""`--layout`: the formats and stored types of a model's inputs and outputs."""

import json

import numpy as np
import pytest

from environment import SHARED, needs_haswell, needs_shared
from harness.accuracy import violations
from harness.formats import COMPENSATED, axis_letters, store
from harness.graph import Graph, feed, given, weights
from harness.reference import Reference

NOT_LAYOUTS = {"format_undef", "any", "blocked", "wino_fmt", "rnn_packed", "format_last"}
# Each axis that some format blocks has a whole block, and then a tail.
SIZES = {"c": 21, "g": 17, "o": 19, "i": 18}
SIZES |= {"x": 37, "n": 6, "t": 7, "l": 3, "s": 7, "d": 2, "h": 4, "w": 5}
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
CPUS = [
    pytest.param([], id="host"),
    pytest.param(["--cpu", "haswell"], id="haswell", marks=needs_haswell),
]


def named_formats():
    enums = json.loads((SHARED / "definitions" / "mkldnn-enums.json").read_text())
    names = (entry.split()[0].removeprefix("mkldnn_") for entry in enums["mkldnn_memory_format_t"])
    return [name for name in names if name not in NOT_LAYOUTS]


def numbered(shape, dtype="float32"):
    """Nonzero values, which as floats all differ."""
    values = np.arange(1, np.prod(shape) + 1).reshape(shape)
    if dtype == "float32":
        return values.astype(dtype)
    return (np.random.default_rng(0).integers(-128, 128, shape) | 1).astype(dtype)


def stored_input(tensor, tag):
    """With garbage in the padding lanes."""
    return store(tensor, tag, np.nan if tensor.dtype.kind == "f" else 99)


class Reorders:
    """Many reorders as the ports of one model, since each run of the compiler takes time."""

    def __init__(self):
        self.graph, self.options, self.inputs, self.expected = Graph(), [], {}, {}

    def add(self, tensor, source, stored, destination, expected):
        name = f"{len(self.inputs)} {source} to {destination}"
        self.graph.op(
            "Identity", self.graph.add(given(tensor, tensor.dtype), f"{name}:"), name=name
        )
        self.options += ["--layout", f"{name}:={source}", "--layout", f"{name}={destination}"]
        self.inputs[f"{name}:"], self.expected[name] = stored, expected

    def move(self, tensor, source, destination):
        self.add(
            tensor, source, stored_input(tensor, source), destination, store(tensor, destination)
        )

    def wrong(self, cli, *options):
        model = cli.save_model(self.graph.returning(*self.expected))
        actual = cli.run(model, self.inputs, *self.options, *options)
        return [
            name
            for name, array in self.expected.items()
            if actual[name].dtype != array.dtype or not np.array_equal(actual[name], array)
        ]


@needs_shared("definitions")
def test_every_named_format_is_written_and_read_back(cli, mode):
    reorders = Reorders()
    for tag in named_formats():
        plain = axis_letters(tag)
        shape = [SIZES[axis] if axis != "g" or "G" in tag else 3 for axis in plain]
        tensor = numbered(shape, "int8" if tag.endswith(COMPENSATED) else "float32")
        reorders.move(tensor, plain, tag)
        reorders.move(tensor, tag, plain)
    assert len(reorders.expected) == 2 * 153
    assert reorders.wrong(cli, *mode) == []


def test_the_reference_puts_elements_where_the_formats_define():
    tensor = numbered((19, 18, 2, 3), "int8")
    assert store(tensor, "nhwc")[4, 1, 2, 17] == tensor[4, 17, 1, 2]
    assert store(tensor, "nChw8c")[4, 2, 1, 2, 1] == tensor[4, 17, 1, 2]
    assert store(tensor, "OIhw4i16o4i")[1, 0, 1, 2, 3, 2, 1] == tensor[18, 13, 1, 2]
    compensation = store(tensor, "OIhw4i16o4i_s8s8")[32 * 32 * 6 :].view(np.int32)
    assert compensation.tolist() == [-128 * int(row.sum()) for row in tensor] + [0] * 13


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((2, 37, 5, 15), "float32"), ((17, 32, 3, 3), "float32"), ((5, 20, 4, 5), "int8")],
)
def test_reorders_between_layouts(cli, cpu, shape, dtype):
    tags = ["abcd", "acdb", "aBcd8b", "aBcd16b", "ABcd4b16a4b", "cdBa3b"]
    reorders = Reorders()
    for source in tags:
        for destination in tags:
            reorders.move(numbered(shape, dtype), source, destination)
    assert reorders.wrong(cli, *cpu) == []


@pytest.mark.parametrize("cpu", CPUS)
def test_results_larger_than_the_caches(cli, cpu):
    """These take stores of another kind."""
    tensor, reorders = numbered((2, 41, 320, 320)), Reorders()
    reorders.move(tensor, "nChw16c", "nchw")
    reorders.move(tensor, "nChw8c", "nChw16c")
    assert reorders.wrong(cli, *cpu) == []


@pytest.mark.parametrize("source", ["nchw", "nhwc", "nChw8c"])
@pytest.mark.parametrize("destination", ["nchw", "nhwc", "nChw16c"])
def test_reorders_of_open_sizes(cli, source, destination):
    graph = Graph()
    graph.op("Neg", feed("n", 21 if "C" in source else "c", "h", "w"), name="y")
    layouts = ["--layout", f"x0={source}", "--layout", f"y={destination}"]
    artifact = cli.compile(cli.save_model(graph.returning("y")), *layouts)
    for shape in [(2, 21, 5, 19), (1, 21, 1, 1), (2, 21, 0, 3)]:
        actual = cli.run(artifact, {"x0": stored_input(numbered(shape), source)})
        assert np.array_equal(actual["y"], store(-numbered(shape), destination))


def test_random_inputs_learn_a_size_from_any_input(cli):
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("Add", feed(2, "c"), feed("c"))))
    assert "ok" in cli.succeed("verify", model, "--layout", "x0=nC8c")


def test_strides(cli, mode):
    tensor, reorders = numbered((3, 4, 5)), Reorders()
    # Dense, permuted, with a pitch, with gaps everywhere, broadcast and overlapping.
    for strides in [(20, 5, 1), (1, 15, 3), (40, 8, 1), (2, 47, 7), (0, 1, 0), (2, 1, 1)]:
        tag = "strides:" + "x".join(map(str, strides))
        offsets = np.tensordot(strides, np.indices(tensor.shape), 1)
        stored = np.full(offsets.max() + 1, np.nan, np.float32)
        stored[offsets] = tensor
        reorders.add(tensor, tag, stored, "abc", stored[offsets])
        if len(np.unique(offsets)) == tensor.size:
            reorders.add(tensor, "abc", tensor, tag, np.nan_to_num(stored))
    assert reorders.wrong(cli, *mode) == []


def saturated(values, dtype):
    """In Python's integers, which are exact."""
    low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return np.array([0 if x != x else int(min(max(x, low), high)) for x in values.tolist()], dtype)


@pytest.mark.parametrize("source", ["float16", "float32", "float64"])
def test_floats_round_and_saturate(cli, mode, source):
    halves = [-2.5, -1.5, -0.5, -0.25, 0.5, 0.75, 1.5, 2.5, 126.5, 127.5, -128.5, 255.5]
    limits = [sign * 2.0**bits for sign in (1, -1) for bits in (15, 16, 31, 32, 63, 64, 100)]
    with np.errstate(over="ignore"):
        values = np.array([*halves, *limits, np.inf, -np.inf, np.nan]).astype(source)
    reorders = Reorders()
    for dtype in INTEGERS:
        for rounding, rounded in (("nearest", np.rint(values)), ("down", np.floor(values))):
            expected = saturated(rounded, dtype)
            reorders.add(values, "x", values, f"x:{dtype}:{rounding}", expected)
            reorders.add(expected, f"x:{source}:{rounding}", values, "x", expected)
    assert reorders.wrong(cli, *mode) == []


def test_integers_saturate(cli, mode):
    edges = [sign * 2**bits + step for sign in (1, -1) for bits in range(65) for step in (-1, 0)]
    reorders = Reorders()
    for source in INTEGERS:
        values = saturated(np.array(edges, object), source)
        for dtype in INTEGERS:
            reorders.add(values, "x", values, f"x:{dtype}", saturated(values, dtype))
    assert reorders.wrong(cli, *mode) == []


def test_compensation_sums_the_rounded_weights(cli, mode):
    tensor = np.random.default_rng(0).uniform(-200, 200, (19, 6, 3, 3)).astype(np.float32)
    rounded, reorders = np.floor(tensor).clip(-128, 127).astype(np.int8), Reorders()
    expected = store(rounded, "OIhw4i16o4i_s8s8")
    reorders.add(tensor, "oihw", tensor, "mkldnn_OIhw4i16o4i_s8s8:s8:down", expected)
    assert reorders.wrong(cli, *mode) == []


@pytest.fixture
def convolution(cli):
    graph = Graph()
    image = graph.add(feed("batch", 3, "height", 9), name="image")
    features = graph.op("Conv", image, weights(21, 3, 3, 3), pads=[1] * 4)
    return cli.save_model(graph.returning(graph.op("Relu", features, name="features")))


@pytest.mark.parametrize("source", ["nhwc", "nChw8c"])
def test_one_artifact_serves_all_sizes(cli, convolution, source):
    layouts = ["--layout", f"image={source}:uint8", "--layout", "features=nChw16c"]
    artifact = cli.compile(convolution, *layouts)
    for batch, height in [(1, 1), (3, 14)]:
        image = numbered((batch, 3, height, 9), "uint8")
        expected = Reference(convolution).run({"image": image.astype(np.float32)})["features"]
        actual = cli.run(artifact, {"image": stored_input(image, source)})
        assert violations(actual, {"features": store(expected, "nChw16c")}) == []
        assert not actual["features"][:, 1, ..., 5:].any()


def test_an_output_may_block_an_open_size(cli, mode):
    graph = Graph()
    model = cli.save_model(graph.returning(graph.op("Neg", feed("n", "c", 19), name="y")))
    for shape in [(2, 3, 19), (1, 32, 19), (3, 37, 19)]:
        actual = cli.run(model, {"x0": numbered(shape)}, "--layout", "y=nCw16c", *mode)
        assert np.array_equal(actual["y"], store(-numbered(shape), "nCw16c"))


def test_shape_names_the_tensor_and_commands_show_what_is_stored(cli, convolution):
    options = ["--shape", "image=2x3x7x9", "--layout", "image=nhwc:uint8"]
    options += ["--layout", "features=nChw8c"]
    ports = cli.succeed("check", convolution, *options)
    assert "image  uint8[2, 7, 9, 3]" in ports
    assert "features  float32[2, 3, 7, 9, 8]" in ports
    assert "ok" in cli.succeed("verify", convolution, *options)
    assert json.loads(cli.succeed("bench", convolution, "--json", "--seconds", 0, *options))["runs"]


@pytest.mark.parametrize(
    ("layouts", "message"),
    [
        (["image"], "not of the form --layout NAME=TAG"),
        (["imag=nhwc"], "no input or output 'imag'; did you mean 'image'?"),
        (["image=nhwc", "image=nchw"], "names 'image' twice"),
        (["image=ndhwc"], "ndhwc has 5 axes, and the tensor is float32[batch, 3, height, 9]"),
        (["image=mkldnn_wino_fmt"], "opaque and machine-specific"),
        (["image=Nchw4n"], "does not tell the size 'batch'; fix it, as in --dim batch="),
        (["image=strides:1x1x1x1"], "strides need sizes that are fixed"),
        (["features=nhwc:float16:down"], "only a conversion to integers can round down"),
    ],
)
def test_refuses(cli, convolution, layouts, message):
    options = [word for layout in layouts for word in ("--layout", layout)]
    assert message in cli.fail("compile", convolution, "-o", "model.so", *options)


def test_refuses_an_output_whose_elements_overlap(cli, convolution):
    options = ["--shape", "image=1x3x2x9", "--layout", "features=strides:0x18x8x1"]
    assert "axis 2 needs a stride of at least 9" in cli.fail("verify", convolution, *options)


def test_refuses_an_artifact(cli, artifact):
    assert "already compiled" in cli.fail("bench", artifact, "--layout", "features=ba")
