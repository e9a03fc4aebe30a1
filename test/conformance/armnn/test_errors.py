"""A layer that cannot work is refused with its cause. `check` reports all nodes at once."""

import numpy as np

from conformance.armnn.layers.lstm import BATCH, INPUTS, PLAIN
from conformance.armnn.trial import Fixed, Quantization, Trial, infos

IMAGE, MATRIX = np.zeros((1, 4, 6, 6), np.float32), np.zeros((3, 4), np.float32)
BYTES, SUMS = IMAGE.astype(np.int8), IMAGE.astype(np.int32)
LSTM = PLAIN.draw(Trial(), (BATCH, INPUTS))
STAGE = "DirectConvolutionLayerOutputStageKernel"
DETECTION = {
    "MaxDetections": 1,
    "NumClasses": 1,
    "ScaleX": 1,
    "ScaleY": 1,
    "ScaleW": 1,
    "ScaleH": 1,
}
POOL = {"PoolWidth": 2, "PoolHeight": 2, "StrideX": 1, "StrideY": 1}


def slicing(*begin, step=1, **masks):
    return dict(Begin=list(begin), End=list(begin), Stride=[step] * len(begin), **masks)


FAULTS = [
    ("Convolution2d", [BYTES, BYTES], {}, "needs Scales in entry 0 of InputInfos"),
    ("Convolution2d", [IMAGE, IMAGE, MATRIX[0, :1]], {}, "if BiasEnabled is true"),
    ("Convolution2d", [IMAGE, IMAGE[:, :3]], {}, "do not fit 4 channels"),
    ("Convolution2d", [IMAGE, IMAGE], {"StrideX": 0}, "must be positive"),
    ("Convolution3d", [IMAGE, IMAGE], {}, "must have rank 5"),
    ("DepthwiseConvolution2d", [IMAGE, IMAGE.T], {}, "must be [1, H, W, I * M]"),
    ("TransposeConvolution2d", [IMAGE, IMAGE], {}, "must be positive"),
    ("FullyConnected", [IMAGE, np.zeros((5, 2), np.float32)], {}, "cannot reshape"),
    ("BatchMatMul", [MATRIX, MATRIX], {"AdjointX": True}, "must be square"),
    ("BatchMatMul", [IMAGE, IMAGE], {"AdjointY": True, "TransposeY": True}, "exclude each other"),
    ("BatchMatMul", [IMAGE, IMAGE], {"DataLayoutX": "NHWC"}, "must agree"),
    (
        "Pooling2d",
        [IMAGE],
        POOL | {"PadRight": 2, "OutputShapeRounding": "Ceiling"},
        "smaller than",
    ),
    ("Normalization", [IMAGE], {"NormMethodType": "LocalContrast"}, "use LocalBrightness"),
    ("Resize", [IMAGE], {}, "positive height and width"),
    ("Quantize", [IMAGE], {}, "needs Scales and an integer DataType"),
    ("Quantize", [IMAGE], infos([], [Quantization("int8", 0)]), "must not be 0"),
    ("Dequantize", [BYTES], infos([Quantization("int8", -1)]), "finite and not negative"),
    ("Dequantize", [BYTES], infos([Quantization("int8", 1, 200)]), "200 does not fit int8"),
    ("Dequantize", [BYTES], infos([Quantization("uint8", 1)]), "calls it QAsymmU8"),
    ("Dequantize", [BYTES], infos([Quantization("int8", [1, 2], axis=1)]), "2 scales along axis 1"),
    ("Activation", [BYTES], {"Function": "HardSwish"}, "HardSwish needs floats"),
    ("Cast", [IMAGE], {}, "needs a DataType"),
    ("FakeQuantization", [IMAGE], {"Min": 6}, "Min must be below Max"),
    ("ArgMinMax", [IMAGE], {"Output_Type": "Float32"}, "Signed32 or Signed64"),
    ("Concat", [IMAGE], {"NumViews": 2}, "NumViews is 2, and there are 1"),
    ("Splitter", [IMAGE], {}, "needs Origins, or IsAxisSet"),
    ("Pad", [IMAGE], {"PadList": [1, 1]}, "needs 4 rows of 2"),
    ("Slice", [MATRIX], {"Begin": [2, 0], "Size": [2, 4]}, "do not fit"),
    ("StridedSlice", [MATRIX], slicing(0, step=0), "a step is 0"),
    ("StridedSlice", [MATRIX], slicing(3, ShrinkAxisMask=1), "position 3 is out of range"),
    ("StridedSlice", [MATRIX], slicing(0, 0, EllipsisMask=3), "only one bit"),
    ("StridedSlice", [MATRIX], slicing(0, 0, 0), "axis 2 is out of range"),
    ("Permute", [MATRIX], {"DimMappings": [1, 1]}, "not an order of axes"),
    ("ChannelShuffle", [IMAGE], {}, "positive number of groups"),
    ("SpaceToBatchNd", [IMAGE], {"BlockShape": [4, 1]}, "6 is no multiple"),
    ("BatchToSpaceNd", [IMAGE], {"BlockShape": [0, 1]}, "must be positive"),
    ("Lstm", LSTM, {}, "see whether CifgEnabled is right"),
    (
        "Lstm",
        LSTM,
        {"CifgEnabled": False, "PeepholeEnabled": True},
        "'CellToInputWeights' is missing",
    ),
    ("Lstm", LSTM, {"CifgEnabled": False, "ActivationFunc": 5}, "ActivationFunc is 5"),
    ("UnidirectionalSequenceLstm", LSTM, {"CifgEnabled": False}, "must have rank 3"),
    ("DetectionPostProcess", [MATRIX[None], MATRIX[None], MATRIX], {}, "must not be 0"),
    ("DetectionPostProcess", [MATRIX[None], MATRIX[None], MATRIX], DETECTION, "NumClasses scores"),
    ("Fused", [IMAGE], {}, "has 4 inputs"),
    ("StandIn", [IMAGE], {"Operator": "Relu"}, "must be DIALECT.NAME"),
    ("StandIn", [IMAGE], {"Operator": "onnx.Rellu"}, "did you mean 'Relu'?"),
    ("FFT", [MATRIX], {}, "a last one of size 2"),
    ("FFTScaleKernel", [MATRIX[:, :2]], {}, "divides by scale"),
    ("FFTRadixStageKernel", [MATRIX[:, :2]], {"radix": 2, "Nx": 1}, "do not divide a signal of 3"),
    ("GEMMKernel", [MATRIX, Fixed(MATRIX.T)], {"k": 5}, "k is 4, and not 5"),
    (STAGE, [SUMS], {}, "an output_data_type"),
    (STAGE, [SUMS], {"output_data_type": "QAsymmS8", "result_shift": 40}, "shift from -30 to 31"),
]


def test_each_fault_is_named(cli):
    trial = Trial()
    for layer, operands, attributes, _ in FAULTS:
        trial.check(layer, operands, IMAGE, **attributes)
    lines = cli.fail("check", trial.save(cli)[0]).splitlines()
    unnamed = [
        (name, cause, [line for line in lines if f"'{name}'" in line])
        for name, (*_, cause) in zip(trial.expected, FAULTS, strict=True)
        if not any(f"'{name}'" in line and cause in line for line in lines)
    ]
    assert unnamed == []
