"""What InputInfos and OutputInfos do, against Arm NN's rule: dequantize, compute and round."""

import numpy as np

from conformance.armnn.trial import Fixed, Near, Quantization, in_layout, infos, onnx_runtime, trial

SIGNED, UNSIGNED = Quantization("int8", 0.05, -7), Quantization("uint8", 0.125, 120)


@trial
def quantizing(t):
    # Every other value is a tie for UNSIGNED, and the ends saturate.
    x = np.arange(-300, 300, dtype=np.float32).reshape(3, 200) / 16
    per_row = Quantization("int8", [0.25, 0.5, 0.125])
    for kind in SIGNED, UNSIGNED, Quantization("int16", 2**-11), per_row:
        stored = kind.stored(x)
        t.check("Quantize", [x], stored, **infos([], [kind]))
        t.check("Dequantize", [stored], kind.real(stored), **infos([kind]))
    t.check(
        "Cast", [stored], stored.astype(np.int32), **infos([per_row], [Quantization("int32", 1)])
    )
    stored = t.integers(37)
    t.check(
        "Quantize",
        [stored],
        Near(UNSIGNED.stored(SIGNED.real(stored))),
        **infos([SIGNED], [UNSIGNED]),
    )


@trial
def quantized_movement(t):
    a, b = t.integers(2, 3, 4, 2), t.integers(2, 3, 4, 2, dtype="uint8")
    t.check("Transpose", [a], a.T, DimMappings=[3, 2, 1, 0], **infos([SIGNED]))
    joined = np.concatenate([a, SIGNED.stored(UNSIGNED.real(b))], 1)
    t.check("Concat", [a, b], Near(joined), **infos([SIGNED, UNSIGNED], [SIGNED]))
    halves = np.split(a, 2)
    halves[1] = Near(UNSIGNED.stored(SIGNED.real(halves[1])))
    t.check("Splitter", [a], halves, IsAxisSet=True, **infos([SIGNED], [SIGNED, UNSIGNED]))
    margins = {"PadList": [0, 0, 0, 0, 1, 0, 0, 2]}
    padded = np.pad(a, [(0, 0), (0, 0), (1, 0), (0, 2)], constant_values=SIGNED.offset)
    t.check("Pad", [a], padded, PadValue=SIGNED.offset, **margins, **infos([SIGNED], [SIGNED]))
    t.check("SpaceToBatchNd", [a], padded, PadList=[1, 0, 0, 2], **infos([SIGNED], [SIGNED]))
    per_channel = Quantization("int8", [0.25, 0.5, 0.125], axis=1)
    real = {"InputInfos": [per_channel.info], "OutputInfos": [{"DataType": "Float32"}]}
    t.check("Reshape", [a], per_channel.real(a).ravel(), TargetShape=[-1], **real)


@trial
def quantized_arithmetic(t):
    a, b = t.integers(3, 19), t.integers(19, dtype="uint8")
    x, y = SIGNED.real(a), UNSIGNED.real(b)
    t.check(
        "Maximum",
        [a, b],
        Near(SIGNED.stored(np.maximum(x, y))),
        **infos([SIGNED, UNSIGNED], [SIGNED]),
    )
    t.check("Comparison", [a, b], x < y, Operation="Less", **infos([SIGNED, UNSIGNED]))
    t.check("ArgMinMax", [a], a.argmin(-1).astype(np.int32), **infos([SIGNED]))
    t.check("Addition", [a, y], x + y, **infos([SIGNED]))
    unit = Quantization("int8", 1 / 256, -128)
    t.check(
        "Softmax", [a], Near(unit.stored(onnx_runtime("Softmax", x))), **infos([SIGNED], [unit])
    )

    image, weights = t.integers(1, 4, 6, 5), t.integers(3, 4, 3, 3, limit=127)
    bias = t.integers(3, dtype="int32", limit=5000)
    filters = Quantization("int8", [0.001, 0.002, 0.003])
    sums = Quantization("int32", [scale * SIGNED.scale for scale in filters.scale])
    real = SIGNED.real(image), filters.real(weights), sums.real(bias)
    y = in_layout(np.clip(onnx_runtime("Conv", *real, pads=[1, 0, 0, 0]), 0, 4), "NHWC")
    fields = {"DataLayout": "NHWC", "BiasEnabled": True, "PadTop": 1}
    fields["FusedActivation"] = {"Function": "BoundedReLu", "A": 4}
    constants = Fixed(in_layout(weights, "NHWC")), Fixed(bias)
    operands = [in_layout(image, "NHWC"), *constants]
    t.check(
        "Convolution2d",
        operands,
        Near(SIGNED.stored(y)),
        **fields,
        **infos([SIGNED, filters, sums], [SIGNED]),
    )
    operands = [in_layout(real[0], "NHWC"), *constants]
    t.check("Convolution2d", operands, y, **fields, **infos([None, filters, sums]))
