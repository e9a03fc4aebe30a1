"""Tensors as views of untyped buffers: strides, offsets, other types and shared resources."""

import functools
from dataclasses import replace

import numpy as np
import pytest

import opweave
from conformance.directml.families.pooling import poolings
from conformance.directml.families.products import CONVOLUTIONS, run_convolution
from conformance.directml.families.training import ADAM_SETTINGS
from conformance.directml.samples import SHAPES, anything, coarse
from conformance.directml.scenario import Result
from harness.graph import feed, given, weights

NHWC = (0, 2, 3, 1)
PLAIN_GEMM = {"TransA": "NONE", "TransB": "NONE", "Alpha": 1.0, "Beta": 1.0}


def strided(view, sizes, strides=None, offset=0):
    return replace(view, sizes=sizes, strides=strides, element_offset=offset)


def zero_strides(s):
    image = s.add(feed(2, 7, 3, 17))
    for count, strides in [(1, (0, 0, 0, 0)), (7, (0, 1, 0, 0)), (34, (17, 0, 0, 1))]:
        repeated = strided(s.add(feed(count)), image.sizes, strides)
        s.run("ELEMENT_WISE_SUBTRACT", ATensor=repeated, BTensor=image)
        s.run("REDUCE", Function="SUM", InputTensor=repeated, Axes=[0, 3])
    slopes = strided(s.add(weights(7)), image.sizes, (0, 1, 0, 0))
    s.run("ACTIVATION_PARAMETERIZED_RELU", InputTensor=image, SlopeTensor=slopes)
    matrix = strided(s.add(weights(17, 5)), (2, 7, 17, 5), (0, 0, 5, 1))
    bias = strided(s.add(weights(5)), (2, 7, 3, 5), (0, 0, 0, 1))
    s.run("GEMM", ATensor=image, BTensor=matrix, CTensor=bias, **PLAIN_GEMM)
    s.run(
        "ELEMENT_WISE_DEQUANTIZE_LINEAR",
        InputTensor=anything(image.sizes, "int8"),
        ScaleTensor=slopes,
        ZeroPointTensor=strided(s.add(given([-7], "int8")), image.sizes, (0, 0, 0, 0)),
        OutputTensor=Result("float32"),
    )


def channels_last(s):
    convolve = functools.partial(s.run, "CONVOLUTION")
    *_, pooling = next(poolings(["float32"]))
    for before, after in [(NHWC, NHWC), (NHWC, None), (None, NHWC)]:
        output = Result("float32", order=after)
        for geometry, direction in [(0, "FORWARD"), (3, "FORWARD"), (2, "BACKWARD")]:
            image = s.add(feed(*CONVOLUTIONS[geometry][0]), before)
            tensors = {"InputTensor": image, "OutputTensor": output}
            run_convolution(
                convolve, CONVOLUTIONS[geometry], direction, "CROSS_CORRELATION", **tensors
            )
        image = s.add(coarse((2, 17, 7, 9), "float32"), before)
        # Indices count in the logical order, whatever the layout.
        indices = Result("uint32", order=after)
        s.run(
            "MAX_POOLING1",
            InputTensor=image,
            OutputTensor=output,
            OutputIndicesTensor=indices,
            **pooling,
        )
        s.run(
            "ELEMENT_WISE_MULTIPLY", ATensor=image, BTensor=feed(*image.sizes), OutputTensor=output
        )
        s.run("JOIN", InputTensors=[image, feed(2, 3, 7, 9)], OutputTensor=output, Axis=1)


def channels_last_between_dispatches(s):
    convolve = functools.partial(s.run, "CONVOLUTION")
    geometry, output = CONVOLUTIONS[3], Result("float32", order=NHWC)
    image, filters = s.add(feed(*geometry[0]), NHWC), s.add(weights(17, 1, 3, 3), NHWC)
    tensors = {"InputTensor": image, "FilterTensor": filters, "OutputTensor": output}
    features = run_convolution(convolve, geometry, "FORWARD", "CROSS_CORRELATION", **tensors)
    features = s.run("ACTIVATION_RELU", InputTensor=features, OutputTensor=output)
    s.run("REDUCE", Function="AVERAGE", InputTensor=features, Axes=[2, 3])
    s.run("ACTIVATION_SOFTMAX", InputTensor=strided(features, (16, 17)))


def transposes_of_every_rank(s):
    rng = np.random.default_rng(0)
    for shape in SHAPES:
        before, after = (tuple(rng.permutation(len(shape)).tolist()) for _ in range(2))
        source = s.add(anything(shape, "int16"), before)
        s.run(
            "ELEMENT_WISE_IDENTITY", InputTensor=source, OutputTensor=Result("int16", order=after)
        )
    a, b = s.add(feed(7, 17), (1, 0)), s.add(weights(17, 33), (1, 0))
    s.run("GEMM", ATensor=a, BTensor=b, OutputTensor=Result("float32", order=(1, 0)), **PLAIN_GEMM)


def padded_rows(s):
    # The first buffer ends with its last row, and the second has room for that row's padding.
    for count in (6 * 20 + 17, 7 * 20):
        rows = strided(s.add(feed(count)), (7, 17), (20, 1))
        output = strided(s.add(feed(count)), (7, 17), (20, 1))
        s.run("ACTIVATION_SOFTMAX", InputTensor=rows, OutputTensor=output)
        s.run("GEMM", ATensor=output, BTensor=weights(17, 5), **PLAIN_GEMM)
    every_third = strided(s.add(feed(100)), (33,), (3,))
    s.run("ELEMENT_WISE_ABS", InputTensor=feed(33), OutputTensor=every_third)


def overlapping_rows(s):
    signal = s.add(feed(67))
    for sizes, strides in [((17, 7), (1, 1)), ((7, 17), (5, 2)), ((3, 5, 7), (7, 3, 5))]:
        frames = strided(signal, sizes, strides)
        s.run("ELEMENT_WISE_IDENTITY", InputTensor=frames)
        s.run("REDUCE", Function="MAX", InputTensor=frames, Axes=[1])


def element_offsets(s):
    packed, output = s.add(feed(100)), s.add(feed(100))
    a, b = strided(packed, (3, 7), offset=4), strided(packed, (3, 7), (1, 3), offset=64)
    s.run("ELEMENT_WISE_ADD", ATensor=a, BTensor=b, OutputTensor=strided(output, (3, 7), offset=8))
    s.run("ELEMENT_WISE_MAX", ATensor=a, BTensor=b, OutputTensor=strided(output, (3, 7), offset=76))
    s.run("ELEMENT_WISE_ABS", InputTensor=strided(output, (70,), offset=20))
    s.run("ELEMENT_WISE_ABS", InputTensor=strided(s.add(weights(33)), (17,), offset=16))


def parts_of_one_output(s):
    whole = s.add(feed(64))
    halves = [strided(whole, (4, 8), (16, 1), offset) for offset in (8, 0)]
    s.run("SPLIT", InputTensor=feed(8, 8), OutputTensors=halves, Axis=0)
    s.run("ACTIVATION_TANH", InputTensor=whole)


def other_types(s):
    def as_type(view, dtype, count, offset=0):
        return replace(strided(view, (count,), offset=offset), dtype=np.dtype(dtype))

    floats, octets = s.add(feed(36)), s.add(anything((144,), "uint8"))
    for dtype, count in [("uint32", 36), ("uint8", 144), ("int16", 72), ("uint64", 18)]:
        s.run("ELEMENT_WISE_BIT_NOT", InputTensor=as_type(floats, dtype, count))
    s.run("ELEMENT_WISE_BIT_NOT", InputTensor=as_type(floats, "uint16", 33, offset=4))
    s.run("ELEMENT_WISE_ABS", InputTensor=floats, OutputTensor=as_type(octets, "float32", 36))
    halves = as_type(octets, "float16", 18, offset=32)
    s.run("CAST", InputTensor=coarse((18,), "float32"), OutputTensor=halves)
    s.run("ELEMENT_WISE_BIT_COUNT", InputTensor=as_type(octets, "uint32", 36))


def in_place(s):
    x, y = s.add(feed(7, 17)), s.add(feed(7, 17))
    s.run("ELEMENT_WISE_EXP", InputTensor=x)
    s.run("ELEMENT_WISE_MULTIPLY", ATensor=x, BTensor=x, OutputTensor=x)
    s.run("ELEMENT_WISE_SUBTRACT", ATensor=x, BTensor=y, OutputTensor=y)
    s.run("ACTIVATION_TANH", InputTensor=x, OutputTensor=x)
    backward = {"Axis": 1, "AxisDirection": "DECREASING", "HasExclusiveSum": True}
    s.run("CUMULATIVE_SUMMATION", InputTensor=y, OutputTensor=y, **backward)


def optimizer_steps_in_place(s):
    state = {
        "ParametersTensor": s.add(feed(3, 33)),
        "FirstMomentTensor": s.add(given(np.zeros((3, 33)))),
        "SecondMomentTensor": s.add(given(np.zeros((3, 33)))),
    }
    tensors = {side + name: view for side in ("Input", "Output") for name, view in state.items()}
    for step in (1, 2, 3):
        inputs = {"GradientTensor": feed(3, 33), "TrainingStepTensor": given([[step]], "uint32")}
        s.run("ADAM_OPTIMIZER", **tensors, **inputs, **ADAM_SETTINGS)


def float16_is_rounded_between_dispatches(s):
    # Near 2048 float16 has no fractions, which a fused kernel must not bring back.
    large = s.add(given(np.full(33, 2048), "float16"))
    total = s.run("ELEMENT_WISE_ADD", ATensor=coarse((33,), "float16"), BTensor=large)
    s.run("ELEMENT_WISE_SUBTRACT", ATensor=total, BTensor=large)


@pytest.mark.parametrize(
    "build",
    [
        zero_strides,
        channels_last,
        channels_last_between_dispatches,
        transposes_of_every_rank,
        padded_rows,
        overlapping_rows,
        element_offsets,
        parts_of_one_output,
        other_types,
        in_place,
        optimizer_steps_in_place,
        float16_is_rounded_between_dispatches,
    ],
)
def test_matches_the_reference(cli, scenario, build, mode):
    build(scenario)
    assert scenario.violations(cli, *mode) == []


@pytest.fixture
def affine(scenario):
    """Computes x * w + b in float16, through a temporary. Only w is a constant."""
    x, b = (scenario.add(given([[1, 2], [3, 4]], "float16"), name=name) for name in "xb")
    w = scenario.add(replace(given([[2, 2], [0.5, -1]], "float16"), is_constant=True))
    y = scenario.add(np.zeros((2, 2), "float16"), name="y")
    product = scenario.run("ELEMENT_WISE_MULTIPLY", ATensor=x, BTensor=w)
    scenario.run("ELEMENT_WISE_ADD", ATensor=product, BTensor=b, OutputTensor=y)
    return scenario.model


def test_inputs_replace_initial_values(cli, affine, mode):
    resources = cli.run(affine.save(cli.folder), {"x": np.full(4, 10, "float16")}, *mode)
    assert resources["y"].tolist() == [21, 22, 8, -6]


def test_an_artifact_has_only_true_inputs_and_final_outputs(cli, affine):
    model = opweave.load(cli.compile(affine.save(cli.folder)))
    assert {port.name: port.shape for port in model.inputs} == {"x": (4,), "b": (4,)}
    outputs = model.run({"x": np.full(4, 10, "float16"), "b": np.ones(4, "float16")})
    assert {name: values.tolist() for name, values in outputs.items()} == {"y": [21, 21, 6, -9]}


def test_print_shows_the_contents_at_that_point(cli, scenario, mode):
    x = scenario.add(given([1, -2.5, 3]), name="x")
    scenario.add(given([65, -3], "int8"), name="bytes")
    scenario.model.print("x")
    scenario.run("ELEMENT_WISE_ABS", InputTensor=x, OutputTensor=x)
    scenario.model.print("x")
    scenario.model.print("bytes")
    lines = cli.succeed("run", scenario.model.save(cli.folder), *mode).splitlines()
    assert [line for line in lines if line.startswith("Resource")] == [
        "Resource 'x': 1, -2.5, 3",
        "Resource 'x': 1, 2.5, 3",
        "Resource 'bytes': 65, -3",
    ]
