"""Builtin operators on floats and plain integers, against LiteRT. A model holds a family."""

import numpy as np
import pytest

from conformance.tflite.builder import (
    BOOL,
    FLOAT,
    INT32,
    INT64,
    NONE,
    RELU,
    RELU6,
    RELU_N1_TO_1,
    SAME,
    VALID,
    Type,
)


def test_unary(m, differences, mode):
    x, positive = m.input((3, 19)), m.input(m.rng.uniform(0.1, 9, (3, 19)))
    names = "ABS CEIL COS ELU EXP FLOOR HARD_SWISH LOGISTIC NEG RELU RELU6 RELU_0_TO_1"
    for name in f"{names} RELU_N1_TO_1 ROUND SIGN SIN SQUARE TANH ZEROS_LIKE LOG_SOFTMAX".split():
        m.check(name, [x])
    for name in ["LOG", "RSQRT", "SQRT"]:
        m.check(name, [positive])
    m.check("LEAKY_RELU", [x], FLOAT, "LeakyRelu", alpha=0.3)
    for approximate in False, True:
        m.check("GELU", [x], FLOAT, "Gelu", approximate=approximate)
    m.check("FAKE_QUANT", [x], FLOAT, "FakeQuant", min=-1.1, max=1.7, numBits=5)
    m.check("BUCKETIZE", [x], INT32, "Bucketize", boundaries=[-1.0, 0.0, 0.5])
    m.check("SOFTMAX", [x], FLOAT, "Softmax", beta=0.7)
    m.check("L2_NORMALIZATION", [x], FLOAT, "L2Norm")
    for kind in INT32, INT64, BOOL, Type("uint8"), Type("float16"):
        m.check("CAST", [positive], kind)
    assert differences(*mode) == []


@pytest.mark.parametrize("kind", [FLOAT, INT32], ids=lambda kind: kind.name)
def test_binary(m, differences, mode, kind):
    a, b = m.input((2, 3, 7), kind), m.input([[3], [-7], [11]], kind)
    for name, activation in ("Add", RELU), ("Sub", RELU6), ("Mul", RELU_N1_TO_1), ("Div", NONE):
        m.check(name.upper(), [a, b], kind, name, fusedActivationFunction=activation)
    for name in ["MAXIMUM", "MINIMUM", "SQUARED_DIFFERENCE", "FLOOR_DIV", "FLOOR_MOD"]:
        m.check(name, [a, b], kind)
    m.check("POW", [b, m.constant([0, 1, 3], kind)], kind)
    m.check("ADD_N", [a, a, m.input((2, 3, 7), kind)], kind)
    for name in ["EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"]:
        m.check(name, [b, m.constant([3, -8, 12], kind)], BOOL)
    p, q = m.input((3, 7), BOOL), m.input((7,), BOOL)
    m.check("LOGICAL_OR", [m.op("LOGICAL_AND", [p, q], BOOL), m.op("LOGICAL_NOT", [p], BOOL)], BOOL)
    m.check("SELECT_V2", [p, a, b], kind)
    m.check("SELECT", [m.input([True, False], BOOL), a, m.input((2, 3, 7), kind)], kind)
    if kind == FLOAT:
        m.check("ATAN2", [a, m.input((2, 3, 7))])
        m.check("PRELU", [a, m.constant((3, 7))])
    else:
        m.check("BITWISE_XOR", [a, b], kind)
        m.check("RIGHT_SHIFT", [a, m.ints([2])], kind)
    assert differences(*mode) == []


def test_reductions(m, differences, mode):
    x, truths = m.input((2, 5, 3, 7)), m.input((6, 2), BOOL)
    for name in ["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD"]:
        m.check(name, [x, m.ints([1, -2, 2])], FLOAT, "Reducer", keepDims=name != "SUM")
    m.check("SUM", [x, m.ints([])], FLOAT, "Reducer")
    for name in ["REDUCE_ANY", "REDUCE_ALL"]:
        m.check(name, [truths, m.ints(1)], BOOL, "Reducer")
    m.check("ARG_MAX", [x, m.ints([-1])], INT64, "ArgMax", outputType=4)
    m.check("ARG_MIN", [x, m.ints(1)], INT32, "ArgMin", outputType=2)
    m.check("CUMSUM", [x, m.ints(1)], FLOAT, "Cumsum", exclusive=True, reverse=True)
    m.check("TOPK_V2", [x, m.ints(3)], [FLOAT, INT32])
    assert differences(*mode) == []


@pytest.mark.parametrize("padding", [SAME, VALID])
def test_windows(m, differences, mode, padding):
    x, bias = m.input((2, 9, 12, 6)), m.constant((12,))
    steps = {"padding": padding, "strideH": 2, "strideW": 3}
    fused = steps | {"fusedActivationFunction": RELU6}
    m.check("CONV_2D", [x, m.constant((12, 3, 2, 6)), bias], FLOAT, "Conv2D", **fused)
    m.check(
        "CONV_2D", [x, m.constant((12, 3, 3, 2)), bias], FLOAT, "Conv2D", dilationHFactor=2, **steps
    )
    weights = m.constant((1, 3, 4, 12))
    m.check(
        "DEPTHWISE_CONV_2D",
        [x, weights, bias],
        FLOAT,
        "DepthwiseConv2D",
        depthMultiplier=2,
        dilationWFactor=2,
        **fused,
    )
    for name in ["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"]:
        m.check(name, [x], FLOAT, "Pool2D", filterHeight=3, filterWidth=4, **fused)
    sizes = [17, 36] if padding == SAME else [20, 37]
    inputs = [m.ints([2, *sizes, 12]), m.constant((12, 3, 4, 6)), x, bias]
    m.check("TRANSPOSE_CONV", inputs, FLOAT, "TransposeConv", **fused)

    volume, fused = m.input((1, 4, 5, 6, 3)), fused | {"strideD": 1}
    m.check("CONV_3D", [volume, m.constant((2, 3, 3, 3, 12)), bias], FLOAT, "Conv3D", **fused)
    sizes = [4, 10, 18] if padding == SAME else [5, 11, 19]
    inputs = [m.ints([1, *sizes, 12]), m.constant((2, 3, 4, 12, 3)), volume, bias]
    m.check("CONV_3D_TRANSPOSE", inputs, FLOAT, "Conv3D", **fused)
    assert differences(*mode) == []


def test_products_and_images(m, differences, mode):
    x, weights = m.input((2, 3, 4, 10)), m.constant((7, 10))
    m.check("FULLY_CONNECTED", [x, weights, None], FLOAT, "FullyConnected", keepNumDims=True)
    inputs = [x, m.constant((7, 20)), m.constant((7,))]
    m.check("FULLY_CONNECTED", inputs, FLOAT, "FullyConnected", fusedActivationFunction=RELU)
    m.check("BATCH_MATMUL", [x, weights], FLOAT, "BatchMatMul", adjY=True)
    m.check("BATCH_MATMUL", [x, m.input((3, 4, 5))], FLOAT, "BatchMatMul", adjX=True)
    for options in {}, {"alignCorners": True}, {"halfPixelCenters": True}:
        m.check("RESIZE_BILINEAR", [x, m.ints([7, 3])], FLOAT, "ResizeBilinear", **options)
        m.check(
            "RESIZE_NEAREST_NEIGHBOR",
            [x, m.ints([7, 3])],
            FLOAT,
            "ResizeNearestNeighbor",
            **options,
        )
    assert differences(*mode) == []


@pytest.mark.parametrize("kind", [FLOAT, Type("int8", 0.1, -9)], ids=lambda kind: kind.name)
def test_movement(m, differences, mode, kind):
    x, pads = m.input((2, 4, 6, 4), kind), m.ints([[0, 1], [2, 0], [1, 3], [0, 0]])
    m.check("RESHAPE", [x, m.ints([-1, 8])], kind)
    m.check("RESHAPE", [x], kind, "Reshape", newShape=[6, -1, 2])
    m.check("TRANSPOSE", [x, m.ints([2, 0, -1, 1])], kind)
    m.check("PAD", [x, pads], kind)
    m.check("PADV2", [x, pads, m.constant([5], kind)], kind)
    for reflection in 0, 1:
        m.check("MIRROR_PAD", [x, pads], kind, "MirrorPad", mode=reflection)
    m.check("SLICE", [x, m.ints([1, 0, 2, 1]), m.ints([1, -1, 3, 2])], kind)
    limits = [m.ints([1, 0, 0, -1]), m.ints([2, 0, 0, 0]), m.ints([1, 1, 1, -2])]
    masks = {"shrinkAxisMask": 1, "ellipsisMask": 2, "newAxisMask": 4, "endMask": 8}
    m.check("STRIDED_SLICE", [x, *limits], kind, "StridedSlice", **masks)
    limits = [m.ints([1, 1, 0, 2]), m.ints([1, 2, 6, 1]), m.ints([1, 1, 2, 1])]
    m.check("STRIDED_SLICE", [x, *limits], kind, "StridedSlice", offset=True)
    m.check("SPLIT", [m.ints(2), x], [kind] * 3, "Split", numSplits=3)
    m.check("SPLIT_V", [x, m.ints([1, -1, 2]), m.ints(-2)], [kind] * 3, "SplitV", numSplits=3)
    parts = m.op("UNPACK", [x], [kind] * 4, "Unpack", num=4, axis=1)
    m.check("PACK", parts[::-1], kind, "Pack", valuesCount=4, axis=-1)
    m.check("CONCATENATION", parts[1:], kind, "Concatenation", axis=-2)
    wider = m.op(
        "EXPAND_DIMS", [m.op("EXPAND_DIMS", [parts[0], m.ints(-1)], kind), m.ints(0)], kind
    )
    m.check("SQUEEZE", [wider], kind, "Squeeze")
    m.check("SQUEEZE", [wider], kind, "Squeeze", squeezeDims=[-1])
    m.check("TILE", [x, m.ints([1, 2, 1, 3])], kind)
    m.check("BROADCAST_TO", [wider, m.ints([3, 2, 6, 4, 2])], kind)
    m.check("REVERSE_V2", [x, m.ints([2])], kind)
    m.check("SPACE_TO_DEPTH", [x], kind, "SpaceToDepth", blockSize=2)
    m.check("DEPTH_TO_SPACE", [x], kind, "DepthToSpace", blockSize=2)
    blocks = m.op("SPACE_TO_BATCH_ND", [x, m.ints([2, 3]), m.ints([[1, 1], [0, 3]])], kind)
    m.check("BATCH_TO_SPACE_ND", [blocks, m.ints([3, 2]), m.ints([[1, 0], [0, 2]])], kind)
    m.check("SPACE_TO_BATCH_ND", [parts[0], m.ints([4]), m.ints([[1, 1]])], kind)
    m.check("MATRIX_SET_DIAG", [x, m.input((2, 4, 4), kind)], kind)
    m.check("SHAPE", [x], INT64, "Shape", outType=4)
    m.check("RANK", [x], INT32)
    assert differences(*mode) == []


def test_local_response_normalization(m, differences, mode):
    """The reference kernel leaves out a window's last channel, unlike TensorFlow and the others."""
    options = {"radius": 2, "bias": 1.5, "alpha": 0.3, "beta": 0.6}
    x = m.input((2, 3, 4, 10))
    m.check("LOCAL_RESPONSE_NORMALIZATION", [x], FLOAT, "LocalResponseNormalization", **options)
    assert differences(*mode, kernels="BUILTIN") == []


def test_positions_from_data(m, differences, mode):
    x, rows = m.input((2, 5, 6)), m.input([[4, 0, 4], [1, 2, 3]], INT32)
    m.check("GATHER", [x, rows], FLOAT, "Gather", axis=1)
    m.check("GATHER", [x, rows], FLOAT, "Gather", axis=2, batchDims=1)
    pairs, table = m.input([[1, 4], [0, 2], [1, 4]], INT32), m.input((5, 3))
    m.check("GATHER_ND", [x, pairs])
    m.check("SCATTER_ND", [pairs, m.input((3, 6)), m.ints([2, 5, 6])])
    m.check(
        "SPARSE_TO_DENSE",
        [pairs, m.ints([2, 5]), m.constant(3), m.constant(-1)],
        FLOAT,
        "SparseToDense",
    )
    ids = m.input([3, 0, -1, 3, 1], INT32)
    m.check("ONE_HOT", [ids, m.ints(4), m.constant(2), m.constant(-1)], FLOAT, "OneHot", axis=0)
    for name in ["SUM", "PROD", "MAX", "MIN"]:
        m.check(f"UNSORTED_SEGMENT_{name}", [table, ids, m.ints(4)])
    ordered = m.input([0, 0, 1, 2, 2], INT32)
    m.check("SEGMENT_SUM", [table, ordered])
    m.check("EMBEDDING_LOOKUP", [ordered, table])
    m.check("UNIQUE", [ids], [INT32, INT32], "Unique")
    m.check("WHERE", [m.input((3, 4), BOOL)], INT64)
    m.check("REVERSE_SEQUENCE", [x, m.input([4, 2], INT32)], FLOAT, "ReverseSequence", seqDim=2)
    m.check("DYNAMIC_UPDATE_SLICE", [x, m.input((2, 2, 3)), m.input([0, 1, 9], INT32)])
    m.check("MATRIX_DIAG", [table])
    m.check("BITCAST", [table], Type("uint32"))
    m.check("BITCAST", [m.op("BITCAST", [ids], Type("int16"))], Type("uint32"))
    assert differences(*mode) == []


def test_sizes_from_data(m, differences, mode):
    x, at, count = m.input((6, 5)), m.input(-2, INT32), m.input(3, INT32)

    def listed(*scalars):
        return m.op("PACK", scalars, INT32, "Pack", valuesCount=len(scalars))

    limits = [listed(at), m.ints([0]), m.ints([1])]
    m.check("STRIDED_SLICE", [x, *limits], FLOAT, "StridedSlice", endMask=1)
    m.check("SLICE", [x, listed(count, m.ints(1)), listed(m.ints(-1), count)])
    m.check("RESHAPE", [x, listed(count, m.ints(-1))])
    m.check("FILL", [listed(count, m.ints(2)), m.input(1.5)])
    m.check("RANGE", [at, count, m.ints(2)], INT32)
    m.check("BROADCAST_ARGS", [m.ints([4, 1, 1]), listed(count, m.ints(2))], INT32)
    assert differences(*mode) == []


def test_a_spectrogram(m, differences, mode):
    pair = Type("complex64")
    spectrum = m.op("RFFT2D", [m.input((3, 3, 20)), m.ints([4, 16])], pair)
    spectrum = m.op("RESHAPE", [spectrum, m.ints([-1, 9])], pair)
    for name in ["COMPLEX_ABS", "REAL", "IMAG"]:
        m.check(name, [spectrum])
    assert differences(*mode) == []


def test_non_maximum_suppression(m, differences, mode):
    corners = m.rng.random((40, 2))
    boxes = m.input(np.hstack([corners, corners + m.rng.uniform(0.2, 0.6, (40, 2))]))
    scores, thresholds = m.input(m.rng.random(40)), [m.constant(0.4), m.constant(0.3)]
    for limit in 4, 30:
        inputs = [boxes, scores, m.ints(limit), *thresholds]
        m.check("NON_MAX_SUPPRESSION_V4", inputs, [INT32, INT32])
    for sigma in 0, 0.3:
        m.check("NON_MAX_SUPPRESSION_V5", [*inputs, m.constant(sigma)], [INT32, FLOAT, INT32])
    assert differences(*mode) == []


def test_mediapipes_operators(m, differences, mode):
    """Only LiteRT's XNNPACK delegate has them, and it needs the results' shapes."""

    def struct(*ints):
        return np.array(ints, np.int32).tobytes()

    x, pooling = m.input((1, 6, 8, 5)), struct(2, 2, 2, 2, 2, 0, 0, 0, 0, 0)
    halves = [m.tensor(FLOAT, (1, 3, 4, 5)) for _ in range(2)]
    m.op("MaxPoolingWithArgmax2D", [x], halves, pooling)
    m.check("MaxUnpooling2D", halves, m.tensor(FLOAT, (1, 6, 8, 5)), pooling)
    inputs = [x, m.constant((3, 2, 2, 5)), m.constant((3,))]
    m.check("Convolution2DTransposeBias", inputs, m.tensor(FLOAT, (1, 12, 16, 3)), struct(1, 2, 2))
    assert differences(*mode, kernels="BUILTIN") == []


def test_random_numbers(cli, m, save):
    """They are not LiteRT's numbers, so only their distributions can be checked."""
    for name in "RANDOM_UNIFORM", "RANDOM_STANDARD_NORMAL":
        m.check(name, [m.ints([100, 100])], FLOAT, "Random", seed=1)
    m.check("MULTINOMIAL", [m.input(np.log([[0.2, 0.8]])), m.ints(10000)], INT64, "Random")
    uniform, normal, drawn = cli.run(save(), m.feeds).values()
    assert (uniform.shape, drawn.shape, drawn.dtype) == ((100, 100), (1, 10000), np.int64)
    moments = [uniform.mean(), uniform.var(), normal.mean(), normal.var(), drawn.mean()]
    assert moments == pytest.approx([0.5, 1 / 12, 0, 1, 0.8], abs=0.1, rel=0)
