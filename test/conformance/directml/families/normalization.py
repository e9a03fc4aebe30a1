"""Normalizations and their gradients."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from conformance.directml.families.activations import example_activation, with_fused_activation
from conformance.directml.registry import reference, variants
from conformance.directml.samples import FLOATS, spread, with_axes
from conformance.directml.scenario import Result
from harness.graph import feed, given, weights

FUSED = [None, example_activation("RELU"), example_activation("HARD_SIGMOID")]
# The input's shape, and that of the parameters.
PARAMETER_SHAPES = [
    ((2, 7, 3, 17), (1, 7, 1, 1)),
    ((3, 17, 2, 5), (1, 17, 1, 1)),
    ((2, 3, 5, 7), (1, 3, 5, 7)),
    ((7, 33), (1, 33)),
    ((2, 3, 1, 2, 1, 2, 3, 5), (1, 3, 1, 1, 1, 2, 1, 1)),
]


def standardized(d):
    return (d.InputTensor - d.MeanTensor) / np.sqrt(d.VarianceTensor + d.Epsilon)


def batch_statistics():
    """Gives (dtype, fields)."""
    for dtype, (shape, small), source in spread(FLOATS, PARAMETER_SHAPES, [weights, feed, feed]):
        fields = {
            "InputTensor": feed(*shape, dtype=dtype),
            "MeanTensor": source(*small, dtype=dtype),
            "VarianceTensor": source(*small, dtype=dtype, low=0.1),
            "ScaleTensor": source(*small, dtype=dtype),
            "Epsilon": 0.01,
        }
        yield dtype, fields


@reference("BATCH_NORMALIZATION")
def batch_normalization(d):
    return with_fused_activation(d, d.ScaleTensor * standardized(d) + d.BiasTensor)


@variants("BATCH_NORMALIZATION")
def batch_normalization_variants(run, _):
    for (_, fields), spatial, fused in spread(list(batch_statistics()), [True, False], FUSED):
        run(**fields, BiasTensor=fields["ScaleTensor"], Spatial=spatial, FusedActivation=fused)


@reference("BATCH_NORMALIZATION_GRAD")
def batch_normalization_gradient(d):
    gradient = d.InputGradientTensor
    axes = tuple(axis for axis, size in enumerate(d.ScaleTensor.shape) if size == 1)
    return {
        "OutputGradientTensor": gradient * d.ScaleTensor / np.sqrt(d.VarianceTensor + d.Epsilon),
        "OutputScaleGradientTensor": (gradient * standardized(d)).sum(axes, keepdims=True),
        "OutputBiasGradientTensor": gradient.sum(axes, keepdims=True),
    }


@variants("BATCH_NORMALIZATION_GRAD")
def batch_normalization_gradient_variants(run, _):
    for dtype, fields in batch_statistics():
        run(
            **fields,
            InputGradientTensor=fields["InputTensor"],
            OutputGradientTensor=Result(dtype),
            OutputScaleGradientTensor=Result(dtype),
            OutputBiasGradientTensor=Result(dtype),
        )


@reference("MEAN_VARIANCE_NORMALIZATION", "MEAN_VARIANCE_NORMALIZATION1")
def mean_variance_normalization(d):
    axes = tuple(d.Axes or ([1, 2, 3] if d.CrossChannel else [2, 3]))
    result = d.InputTensor - d.InputTensor.mean(axes, keepdims=True)
    if d.NormalizeVariance:
        result /= np.sqrt(d.InputTensor.var(axes, keepdims=True) + d.Epsilon)
    if d.ScaleTensor is not None:
        result = result * d.ScaleTensor + d.BiasTensor
    return with_fused_activation(d, result)


@variants("MEAN_VARIANCE_NORMALIZATION", "MEAN_VARIANCE_NORMALIZATION1")
def mean_variance_variants(run, operator):
    if operator.endswith("1"):
        shapes = PARAMETER_SHAPES
        groupings = [{"Axes": axes} for axes in ([2, 3], [0, 2, 3], [1], [1], [1, 5, 7])]
    else:
        shapes, groupings = PARAMETER_SHAPES[:2], [{"CrossChannel": True}, {"CrossChannel": False}]
    dtypes = ["float32"] * 5 + ["float16"] * 3
    settings = spread(
        dtypes, shapes, groupings, [weights, feed, None], [1, 1, 1, 0, 1, 1, 0], FUSED
    )
    for dtype, (shape, small), grouping, source, normalizes, fused in settings:
        parameter = source and source(*small, dtype=dtype)
        run(
            InputTensor=feed(*shape, dtype=dtype),
            ScaleTensor=parameter,
            BiasTensor=parameter,
            NormalizeVariance=bool(normalizes),
            Epsilon=0.01,
            FusedActivation=fused,
            **grouping,
        )
    # Far from zero, the mean of the squares less the square of the mean loses the variance.
    distant = feed(2, 3, 7, 17, low=98, high=102)
    run(InputTensor=distant, NormalizeVariance=True, Epsilon=1e-5, **groupings[0])


def neighbourhood_mean(d, x, transposed=False):
    axes = (1,) if d.CrossChannel else (2, 3)
    reach = ((d.LocalSize - 1) // 2, d.LocalSize // 2)[:: -1 if transposed else 1]
    padded = np.pad(x, [reach if axis in axes else (0, 0) for axis in range(x.ndim)])
    windows = sliding_window_view(padded, [d.LocalSize] * len(axes), axes)
    return windows.reshape(*x.shape, -1).mean(-1)


def response(d):
    return d.Bias + d.Alpha * neighbourhood_mean(d, d.InputTensor**2)


@reference("LOCAL_RESPONSE_NORMALIZATION")
def local_response(d):
    return d.InputTensor * response(d) ** -d.Beta


@reference("LOCAL_RESPONSE_NORMALIZATION_GRAD")
def local_response_gradient(d):
    x, gradient = d.InputTensor, d.InputGradientTensor
    by_response = -d.Beta * gradient * x * response(d) ** (-d.Beta - 1)
    by_neighbours = 2 * d.Alpha * x * neighbourhood_mean(d, by_response, transposed=True)
    return gradient * response(d) ** -d.Beta + by_neighbours


@variants("LOCAL_RESPONSE_NORMALIZATION", "LOCAL_RESPONSE_NORMALIZATION_GRAD")
def local_response_variants(run, operator):
    for across in (True, False):
        for dtype, size, beta in spread(FLOATS, [5, 3, 4, 1], [0.75, 0.6]):
            x = feed(2, 7, 5, 17, dtype=dtype)
            gradients = {"InputGradientTensor": x, "OutputGradientTensor": Result(dtype)}
            run(
                InputTensor=x,
                **(gradients if operator.endswith("GRAD") else {}),
                CrossChannel=across,
                LocalSize=size,
                Alpha=0.4,
                Beta=beta,
                Bias=1.5,
            )


@reference("LP_NORMALIZATION")
def lp_normalization(d):
    norm = np.linalg.norm(d.InputTensor, d.P, d.Axis, keepdims=True)
    return d.InputTensor / np.maximum(norm, d.Epsilon)


@variants("LP_NORMALIZATION")
def lp_normalization_variants(run, _):
    for (dtype, shape, axis), p in spread(list(with_axes(FLOATS)), [1, 1, 2, 2]):
        run(InputTensor=feed(*shape, dtype=dtype), Axis=axis, Epsilon=1e-5, P=p)
    for p in (1, 2):
        run(InputTensor=given([[0, 0], [0.1, -0.2], [3, 4]]), Axis=1, Epsilon=0.5, P=p)
