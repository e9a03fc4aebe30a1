"""Winograd's method is used where it pays, and one input never spoils a distant output."""

import numpy as np
import pytest

from harness.accuracy import MAX_RELATIVE_ERROR, violations
from harness.graph import Graph, constant, feed
from harness.reference import Reference

# Input channels, output channels, taps, the image's side, and more attributes.
LAYERS = {
    "stored weights": (35, 40, 3, 22, {"pads": [1] * 4}),
    "weights transformed in registers": (144, 128, 3, 8, {"pads": [1] * 4}),
    "blocks of depth": (531, 19, 3, 17, {"pads": [1] * 4}),
    "dilated groups": (64, 64, 3, 24, {"pads": [2] * 4, "dilations": [2, 2], "group": 2}),
    "picture": (3, 64, 7, 75, {"pads": [3] * 4, "strides": [2, 2]}),
}


def kernel(outputs, inputs, taps=3):
    return np.random.default_rng(0).normal(0, inputs**-0.5 / taps, (outputs, inputs, taps, taps))


def layer(filters, side, **attributes):
    graph = Graph()
    inputs = filters.shape[1] * attributes.get("group", 1)
    x = graph.add(feed("n", inputs, side, side), "x")
    return graph.returning(graph.op("Conv", x, constant(filters), name="y", **attributes))


def uses_winograd(cli, model, *options):
    return any("winograd" in k["schedule"] for k in cli.inspect(model, *options)["kernels"])


def hard_images(channels, side):
    """A batch, so that tiles of different kinds share a task."""
    rng = np.random.default_rng(1)
    images = rng.normal(size=(12, channels, side, side)).astype("float32")
    middle = side // 2
    images[0, :, middle:] *= 1e-6
    images[1, :, :, : middle + 1] *= 1e4
    images[2, :, : middle + 1] = 0
    images[3] *= rng.random((side, side)) < 0.05
    images[4] *= 10.0 ** rng.integers(-12, 12, (side, side))
    images[5] *= 0.4 ** np.arange(side)
    images[6, -1, middle, middle] = np.inf
    images[7, 0, 0, 0] = np.nan
    images[7, -1, -1, -1] = -np.inf
    images[8] *= 2e37
    images[9] *= 1e-28
    images[10] = 0
    images[11] = 0.5
    return images


@pytest.mark.parametrize("name", LAYERS)
def test_each_pixel_is_accurate_on_its_own(cli, name):
    inputs, outputs, taps, side, attributes = LAYERS[name]
    filters = kernel(outputs, inputs // attributes.get("group", 1), taps)
    model = cli.save_model(layer(filters, side, **attributes))
    artifact = cli.compile(model)
    assert uses_winograd(cli, artifact)
    images = {"x": hard_images(inputs, side)}
    actual, expected = cli.run(artifact, images), Reference(model).run(images)
    assert violations(actual, expected) == []
    got, wanted = (np.nan_to_num(y["y"].astype(float), 0, 0, 0, 0) for y in (actual, expected))
    error, size = np.linalg.norm(got - wanted, axis=1), np.linalg.norm(wanted, axis=1)
    assert np.argwhere(error > MAX_RELATIVE_ERROR * size).tolist() == []
    assert cli.run(artifact, images, "--threads", 1)["y"].tobytes() == actual["y"].tobytes()
    alone = cli.run(artifact, {"x": images["x"][5:6]})["y"]
    assert alone.tobytes() == actual["y"][5:6].tobytes()


def test_one_artifact_serves_any_image_size(cli):
    graph = Graph()
    x = graph.op(
        "Conv", feed("n", 3, "m", "k"), constant(kernel(64, 3, 7)), pads=[3] * 4, strides=[2, 2]
    )
    x = graph.op("Conv", graph.op("Relu", x), constant(kernel(40, 64)), pads=[1] * 4)
    model = cli.save_model(graph.returning(x))
    artifact, reference = cli.compile(model), Reference(model)
    for n, m, k in [(1, 1, 1), (3, 7, 2), (1, 3, 331), (2, 90, 61)]:
        inputs = graph.sample_inputs(n=n, m=m, k=k)
        assert violations(cli.run(artifact, inputs), reference.run(inputs)) == []
    kernels = cli.inspect(artifact, "--shape", "x0=1x3x64x64")["kernels"]
    assert sum("winograd" in kernel["schedule"] for kernel in kernels) == 2


@pytest.mark.parametrize("option", [["--strict-math"], ["--disable", "winograd"]])
def test_can_be_turned_off(cli, option):
    model = cli.save_model(layer(kernel(32, 32), 18))
    assert uses_winograd(cli, model)
    assert not uses_winograd(cli, model, *option)


@pytest.mark.parametrize("weight", [np.inf, np.nan, 1e30])
def test_extreme_weights_get_direct_arithmetic(cli, weight):
    filters = kernel(32, 32)
    filters[3, 4, 1, 1] = weight
    assert not uses_winograd(cli, cli.save_model(layer(filters, 18)))


def test_masked_filter_gets_direct_arithmetic(cli):
    filters = kernel(32, 32)
    filters[:, :, 2] = 0
    assert not uses_winograd(cli, cli.save_model(layer(filters, 18)))
