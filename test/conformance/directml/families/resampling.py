"""Resampling, and operators on regions of interest."""

import itertools
import math

import numpy as np

from conformance.directml.families.unary import round_half_away
from conformance.directml.registry import reference, variants
from conformance.directml.samples import BYTES, FLOATS, anything, clear_of_integers, spread
from conformance.directml.scenario import Result
from harness.graph import feed, given

MODES = ["NEAREST_NEIGHBOR", "LINEAR"]
# The offsets of the input's and the output's pixels.
HALF_PIXEL, ASYMMETRIC = (0.5, -0.5), (0.0, 0.0)

# The input's shape, the output's, and the scales, which need not be their ratios.
RESAMPLINGS = [
    ((2, 3, 5, 7), (2, 3, 10, 21), [1.0, 1.0, 2.0, 3.0]),
    ((1, 2, 8, 17), (1, 2, 4, 4), [1.0, 1.0, 0.5, 0.25]),
    ((2, 3, 5, 7), (4, 2, 7, 20), [2.0, 0.5, 1.37, 2.31]),
    ((3, 33), (3, 23), [1.0, 0.71]),
    ((7,), (33,), [4.0]),
]


def interpolation_matrix(coordinates, size, mode, exact_ties_are_fine=True):
    """Has a row of weights for each coordinate."""
    if mode == "NEAREST_NEIGHBOR":
        coordinates = np.floor(clear_of_integers(coordinates + 0.5, exact_ties_are_fine))
    distances = np.abs(np.clip(coordinates, 0, size - 1)[:, None] - np.arange(size))
    return np.maximum(1 - distances, 0)


def resampling_matrices(d, scales, input_sizes, output_sizes):
    for axis, scale in enumerate(scales):
        before = d.InputPixelOffsets[axis] if d.InputPixelOffsets else HALF_PIXEL[0]
        after = d.OutputPixelOffsets[axis] if d.OutputPixelOffsets else HALF_PIXEL[1]
        coordinates = (np.arange(output_sizes[axis]) - after) / scale - before
        yield interpolation_matrix(coordinates, input_sizes[axis], d.InterpolationMode)


def along_each_axis(matrices, x):
    for axis, matrix in enumerate(matrices):
        x = np.moveaxis(np.tensordot(matrix, x, (1, axis)), 0, axis)
    return x


@reference("RESAMPLE", "RESAMPLE1")
def resample(d):
    x = d.InputTensor
    return along_each_axis(resampling_matrices(d, d.Scales, x.shape, d.OutputTensor.sizes), x)


@reference("RESAMPLE_GRAD")
def resample_gradient(d):
    gradient = d.InputGradientTensor
    matrices = resampling_matrices(d, d.Scales, d.OutputGradientTensor.sizes, gradient.shape)
    return along_each_axis((matrix.T for matrix in matrices), gradient)


def offset_fields(offsets, rank):
    return {"InputPixelOffsets": [offsets[0]] * rank, "OutputPixelOffsets": [offsets[1]] * rank}


def resamplings():
    """Gives (dtype, the input shape, the output shape, the offset fields, the other fields)."""
    offsets = itertools.cycle([HALF_PIXEL, ASYMMETRIC, HALF_PIXEL, (0.25, -0.125)])
    for mode in MODES:
        for dtype, (shape, resampled, scales) in spread(["float32", *FLOATS], RESAMPLINGS):
            fields = {"InterpolationMode": mode, "Scales": scales}
            yield dtype, shape, resampled, offset_fields(next(offsets), len(shape)), fields


@variants("RESAMPLE", "RESAMPLE1")
def resample_variants(run, operator):
    rows = list(resamplings())
    # Only the nearest neighbour has a defined result for integers.
    rows += [(dtype, *rows[0][1:]) for dtype in BYTES]
    for dtype, shape, resampled, offsets, fields in rows:
        fields = fields | (offsets if operator == "RESAMPLE1" else {"ScaleCount": len(shape)})
        run(InputTensor=anything(shape, dtype), OutputTensor=Result(dtype, resampled), **fields)


@variants("RESAMPLE_GRAD")
def resample_gradient_variants(run, _):
    for dtype, shape, resampled, offsets, fields in resamplings():
        run(
            InputGradientTensor=feed(*resampled, dtype=dtype),
            OutputGradientTensor=Result(dtype, shape),
            **offsets,
            **fields,
        )


@reference("UPSAMPLE_2D")
def upsample(d):
    x = d.InputTensor
    scales = [1] * (x.ndim - 2) + [d.ScaleSize["Height"], d.ScaleSize["Width"]]
    return along_each_axis(resampling_matrices(d, scales, x.shape, np.multiply(x.shape, scales)), x)


@variants("UPSAMPLE_2D")
def upsample_variants(run, _):
    for mode in MODES:
        shapes = [(2, 3, 5, 7), (1, 7, 3, 17), (1, 2, 3, 4, 5)]
        for dtype, shape, (width, height) in spread(FLOATS, shapes, [(3, 2), (2, 2), (1, 4)]):
            scale = {"Width": width, "Height": height}
            run(InputTensor=feed(*shape, dtype=dtype), ScaleSize=scale, InterpolationMode=mode)


def region_samples(d, start, end, outputs, size):
    """Along one axis, gives the samples' weights and whether each is out of bounds."""
    wanted = math.ceil(clear_of_integers(abs(end - start) / outputs))
    count = outputs * min(max(wanted, d.MinimumSamplesPerOutput), d.MaximumSamplesPerOutput)
    offsets = (d.InputPixelOffset, d.OutputPixelOffset)
    before, after = HALF_PIXEL if d.InputPixelOffset is None else offsets
    if d.AlignRegionsToCorners:
        fractions = np.linspace(0, 1, count) if count > 1 else np.array([0.5])
    else:
        fractions = (np.arange(count) - after) / count
    coordinates = start + fractions * (end - start) - before
    weights = interpolation_matrix(coordinates, size, d.InterpolationMode, False)
    assert not np.isclose(coordinates[:, None], [-1, size]).any(), "choose other values"
    return weights, (coordinates < -1) | (coordinates > size)


@reference("ROI_ALIGN", "ROI_ALIGN1")
def roi_align(d):
    x = d.InputTensor
    _, channels, height, width = d.OutputTensor.sizes
    regions = d.ROITensor.reshape(-1, 4) * ([d.SpatialScaleX, d.SpatialScaleY] * 2)
    reduce = np.max if d.ReductionFunction == "MAX" else np.mean
    results = []
    for (x1, y1, x2, y2), batch in zip(regions, d.BatchIndicesTensor.flat, strict=True):
        rows, row_is_out = region_samples(d, y1, y2, height, x.shape[2])
        columns, column_is_out = region_samples(d, x1, x2, width, x.shape[3])
        samples = rows @ x[min(batch, len(x) - 1)] @ columns.T
        samples[:, row_is_out[:, None] | column_is_out] = d.OutOfBoundsInputValue
        bins = samples.reshape(channels, height, len(rows) // height, width, -1)
        results.append(reduce(bins, (2, 4)))
    return np.array(results)


@variants("ROI_ALIGN", "ROI_ALIGN1")
def roi_align_variants(run, operator):
    regions = [
        [2.31, 1.17, 27.83, 7.61],
        [5.13, 2.29, 8.47, 3.93],
        [9.37, 4.21, 9.37, 4.21],  # Empty.
        [21.71, 6.43, 3.19, 0.87],  # Mirrored.
        [-9.23, -3.41, 44.57, 13.19],  # Larger than the image.
    ]
    placements = [{}]
    if operator == "ROI_ALIGN1":
        placements = [
            {
                "InputPixelOffset": before,
                "OutputPixelOffset": after,
                "AlignRegionsToCorners": corners,
            }
            for before, after, corners in [
                (0.5, -0.5, False),
                (0.0, -0.5, False),
                (0.25, 0.0, True),
            ]
        ]
    methods = list(itertools.product(["AVERAGE", "MAX"], MODES))
    # The output's height and width, then the least and the most samples for each output.
    grids = [(3, 5, 1, 2**32 - 1), (2, 3, 2, 2), (1, 4, 1, 1), (3, 2, 2, 3), (7, 7, 1, 4)]
    settings = spread(["float32"] * 6 + ["float16"] * 2, methods, grids, placements)
    for dtype, (function, mode), (height, width, least, most), placement in settings:
        run(
            InputTensor=feed(2, 3, 9, 17, dtype=dtype),
            ROITensor=given([[regions]], dtype),
            BatchIndicesTensor=given([[[[1, 0, 1, 7, 0]]]], "uint32"),
            OutputTensor=Result(dtype, (len(regions), 3, height, width)),
            ReductionFunction=function,
            InterpolationMode=mode,
            SpatialScaleX=0.5,
            SpatialScaleY=1.0,
            OutOfBoundsInputValue=-1.5,
            MinimumSamplesPerOutput=least,
            MaximumSamplesPerOutput=most,
            **placement,
        )


def region_bins(first, last, count):
    size = max(last - first + 1, 1)
    for index in range(count):
        start, end = math.floor(index * size / count), math.ceil((index + 1) * size / count)
        yield slice(max(first + start, 0), max(first + end, 0))


@reference("ROI_POOLING")
def roi_pooling(d):
    x, regions = d.InputTensor, d.ROITensor.reshape(-1, 5)
    height, width = d.PooledSize["Height"], d.PooledSize["Width"]
    result = np.zeros((len(regions), x.shape[1], height, width))
    for pooled, region in zip(result, regions, strict=True):
        image = x[min(int(region[0]), len(x) - 1)]
        x1, y1, x2, y2 = round_half_away(region[1:] * d.SpatialScale).astype(int)
        for i, rows in enumerate(region_bins(y1, y2, height)):
            for j, columns in enumerate(region_bins(x1, x2, width)):
                if (values := image[:, rows, columns]).size:
                    pooled[:, i, j] = values.max((1, 2))
    return result


@variants("ROI_POOLING")
def roi_pooling_variants(run, _):
    regions = [
        [0, 0, 0, 16, 8],
        [1, 5, 1, 13, 9],  # Halved, these are ties.
        [1, 4.25, 3.75, 4.25, 3.75],
        [5, -5, -3, 44, 30],
        [0, 12, 6, 2, 1],
    ]
    for dtype, scale, (width, height) in spread(FLOATS, [0.5, 1.0, 0.25], [(4, 2), (2, 8), (1, 1)]):
        run(
            InputTensor=feed(2, 3, 9, 17, dtype=dtype),
            ROITensor=given([[regions]], dtype),
            SpatialScale=scale,
            PooledSize={"Width": width, "Height": height},
        )
