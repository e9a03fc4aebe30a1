"""Convolution and GEMM."""

import itertools

import numpy as np

from conformance.directml.families.activations import example_activation, with_fused_activation
from conformance.directml.families.windows import Windows, smallest_image, window_fields
from conformance.directml.registry import reference, variants
from conformance.directml.samples import spread
from conformance.directml.scenario import Result
from harness.graph import feed, weights

MODES = ["CROSS_CORRELATION", "CONVOLUTION"]
FUSED = [None, *map(example_activation, ["RELU", "LEAKY_RELU", "SCALED_TANH", "ELU"])]

# The input's shape, output channels, groups, the kernel, and how it slides.
CONVOLUTIONS = [
    ((2, 3, 7, 17), 7, 1, (3, 3), window_fields([1, 1], [1, 1], [1, 1], [1, 1])),
    ((1, 17, 5, 7), 33, 1, (1, 1), window_fields([1, 1], [0, 0], [0, 0], [1, 1])),
    ((2, 6, 9, 8), 4, 2, (3, 2), window_fields([2, 3], [1, 0], [2, 1], [1, 2])),
    ((1, 17, 7, 7), 17, 17, (3, 3), window_fields([2, 2], [1, 1], [1, 1], [1, 1])),
    ((1, 3, 8, 7), 6, 3, (2, 3), window_fields([1, 2], [2, 0], [0, 1], [2, 2])),
    ((2, 4, 33), 6, 2, (5,), window_fields([2], [3], [1], [2])),
    ((1, 4, 4, 5, 7), 6, 2, (2, 3, 2), window_fields([1, 2, 2], [1, 0, 1], [0, 1, 1], [2, 1, 1])),
]


def correlate(d, x, filters, sizes=None):
    windows = Windows(d, x.shape[2:], filters.shape[2:], sizes and sizes[2:])
    taps = windows.read(x)
    groups = taps.reshape(len(x), d.GroupCount, -1, taps.shape[-1])
    products = filters.reshape(d.GroupCount, -1, groups.shape[2]) @ groups
    return windows.unflatten(products.reshape(len(x), len(filters), -1))


def correlate_backward(d, x, filters, sizes):
    kernel = filters.shape[2:]
    image = sizes[2:] if sizes else smallest_image(d, x.shape[2:], kernel) + d.OutputPadding
    windows = Windows(d, image, kernel, x.shape[2:])
    groups = x.reshape(len(x), d.GroupCount, len(filters) // d.GroupCount, -1)
    products = filters.reshape(*groups.shape[1:3], -1).mT @ groups
    return windows.add_up(products.reshape(len(x), -1, *windows.positions.shape))


@reference("CONVOLUTION")
def convolution(d):
    filters = d.FilterTensor
    if d.Mode == "CONVOLUTION":
        filters = np.flip(filters, tuple(range(2, filters.ndim)))
    apply = correlate if d.Direction == "FORWARD" else correlate_backward
    result = apply(d, d.InputTensor, filters, d.OutputTensor.sizes)
    return with_fused_activation(d, result if d.BiasTensor is None else result + d.BiasTensor)


def run_convolution(run, geometry, direction, mode, dtype="float32", parameter=weights, **fields):
    shape, channels, groups, kernel, sliding = geometry
    outer, inner = (channels, shape[1]) if direction == "FORWARD" else (shape[1], channels)
    defaults = {
        "InputTensor": feed(*shape, dtype=dtype),
        "FilterTensor": parameter(outer, inner // groups, *kernel, dtype=dtype),
        "BiasTensor": parameter(1, channels, *[1] * len(kernel), dtype=dtype),
        "OutputPadding": [0] * len(kernel),
    }
    return run(**defaults | fields, **sliding, Mode=mode, Direction=direction, GroupCount=groups)


@variants("CONVOLUTION")
def convolution_variants(run, _):
    settings = zip(
        itertools.product(["FORWARD", "BACKWARD"], MODES, CONVOLUTIONS),
        itertools.cycle(["float32", "float32", "float16"]),
        itertools.cycle([weights, feed]),
        itertools.cycle(FUSED),
        itertools.cycle([{}, {}, {}, {"BiasTensor": None}]),
    )
    for (direction, mode, geometry), dtype, parameter, fused, bias in settings:
        run_convolution(
            run, geometry, direction, mode, dtype, parameter, FusedActivation=fused, **bias
        )
    # The output's sizes decide, whether or not OutputPadding accounts for them.
    for direction, sizes, output_padding in [
        ("BACKWARD", (2, 4, 17, 25), [1, 2]),
        ("BACKWARD", (2, 4, 17, 25), [0, 0]),
        ("FORWARD", (2, 4, 6, 5), [1, 2]),
    ]:
        larger = {"OutputTensor": Result("float32", sizes), "OutputPadding": output_padding}
        run_convolution(run, CONVOLUTIONS[2], direction, MODES[0], **larger)


@reference("GEMM")
def gemm(d):
    a = d.ATensor.mT if d.TransA == "TRANSPOSE" else d.ATensor
    b = d.BTensor.mT if d.TransB == "TRANSPOSE" else d.BTensor
    addend = 0 if d.CTensor is None else d.Beta * d.CTensor
    return with_fused_activation(d, d.Alpha * (a @ b) + addend)


@variants("GEMM")
def gemm_variants(run, _):
    def matrices(source, batch, rows, columns, transform, dtype):
        sizes = (columns, rows) if transform == "TRANSPOSE" else (rows, columns)
        return source(*batch, *sizes, dtype=dtype)

    transforms = list(itertools.product(["NONE", "TRANSPOSE"], repeat=2))
    sizes = [
        ((1, 1), 7, 17, 33),
        ((2, 3), 17, 7, 5),
        ((), 1, 33, 17),
        ((3,), 33, 67, 1),
        ((), 5, 1, 7),
    ]
    dtypes = ["float32"] * 8 + ["float16"] * 4
    settings = spread(
        dtypes, transforms, sizes, [weights, feed, feed], FUSED[:4], [1, 1, 0, 1, 1, 1]
    )
    for dtype, (transform_a, transform_b), (batch, m, k, n), source, fused, has_c in settings:
        run(
            ATensor=matrices(feed, batch, m, k, transform_a, dtype),
            BTensor=matrices(source, batch, k, n, transform_b, dtype),
            CTensor=source(*batch, m, n, dtype=dtype) if has_c else None,
            TransA=transform_a,
            TransB=transform_b,
            Alpha=0.3,
            Beta=-1.5,
            FusedActivation=fused,
        )
