"""Compute Library's kernels, against NumPy and ONNX Runtime."""

import numpy as np

from conformance.armnn.layers.network import WINDOW, window_fields
from conformance.armnn.trial import Fixed, Near, in_layout, onnx_runtime, trial


def pairs(z):
    return np.stack([z.real, z.imag], -1).astype(np.float32)


def signals(t, *shape):
    return t.floats(*shape) + 1j * t.floats(*shape)


@trial
def fourier(t):
    z = signals(t, 5, 70, 12)
    for axis in range(3):
        t.check("FFT", [pairs(z)], pairs(np.fft.fft(z, axis=-1 - axis)), axis=axis)
    y = np.fft.ifft(z).conj() / 3
    t.check("FFT", [pairs(z)], pairs(y), inverse=True, scale=3, conjugate=True)
    t.check("FFT", [pairs(z)[..., :1]], pairs(np.fft.fft(z.real)))
    t.check("FFTScaleKernel", [pairs(z)], pairs(z.conj() / 4), scale=4)
    t.check("FFTScaleKernel", [pairs(z)], pairs(z / 4), scale=4, conjugate=False)


@trial
def fourier_by_stages(t):
    """The radices 2, 3 and 5 in turn. A stage leaves the transforms of interleaved parts."""
    z = signals(t, 30, 4)

    def transformed(parts):
        return np.concatenate([np.fft.fft(part, axis=0) for part in parts])

    fifths = [z[i::5] for i in range(5)]
    couples = [fifth[i::3] for fifth in fifths for i in range(3)]
    order = np.uint32([i + 5 * j + 15 * k for i in range(5) for j in range(3) for k in range(2)])
    stages = [np.concatenate(couples), transformed(couples), transformed(fifths), transformed([z])]
    operands = [pairs(z.conj()), Fixed(order)]
    t.check("FFTDigitReverseKernel", operands, pairs(stages[0]), axis=1, conjugate=True)
    for i, (radix, length) in enumerate([(2, 1), (3, 2), (5, 6)]):
        fields = {"axis": 1, "radix": radix, "Nx": length, "is_first_stage": i == 0}
        t.check("FFTRadixStageKernel", [pairs(stages[i])], pairs(stages[i + 1]), **fields)


@trial
def gemm(t):
    a, b, bias, row = t.floats(2, 12, 21), t.floats(21, 19), t.floats(2, 12, 19), t.floats(19)
    t.check("GEMMKernel", [a, b, bias], 2 * a @ b - bias, alpha=2, beta=-1, m=12, n=19, k=21)
    fields = {"reinterpret_input_as_3d": True, "depth_output_gemm3d": 2, "broadcast_bias": True}
    y = np.maximum(a @ b + row, 0).reshape(2, 2, 6, 19)
    operands = [a.reshape(2, 3, 4, 21), Fixed(b), Fixed(row)]
    t.check("GEMMKernel", operands, y, activation_info={"Function": "ReLu"}, **fields)
    halves = a.astype(np.float16), b.astype(np.float16)
    y = np.matmul(*halves, dtype=np.float32)
    t.check("GEMMKernel", [a, b], y, fp_mixed_precision=True)
    # In float16, the sum would stop growing at 2048.
    ones = np.ones((4096, 1), np.float16)
    t.check("GEMMKernel", [ones.T, ones], np.float16([[4096]]), fp_mixed_precision=True)
    t.check("GEMMKernel", halves, Near(y.astype(np.float16), 2**-4), fp_mixed_precision=True)


@trial
def other_kernels(t):
    x, weights, bias = t.floats(1, 3, 8, 7), t.floats(6, 1, 3, 2), t.floats(6)
    y = np.clip(onnx_runtime("Conv", x, weights, bias, group=3, **WINDOW), -1, 2)
    operands = [in_layout(x, "NHWC"), Fixed(np.moveaxis(weights, 0, -1)[0]), Fixed(bias)]
    bounded = {"Function": "BoundedReLu", "A": 2, "B": -1}
    t.check(
        "DWCKernel",
        operands,
        in_layout(y, "NHWC"),
        activation_info=bounded,
        n0=4,
        **window_fields(**WINDOW),
    )
    t.check("SoftmaxKernel", [x], onnx_runtime("Softmax", x * 2), beta=2, input_data_type="Float32")
    t.check("SoftmaxKernel", [x], onnx_runtime("LogSoftmax", x), is_log=True)


def gemmlowp_stage(sums, multiplier, shift, offset, dtype):
    """A rounding doubling high multiplication, and a division that rounds ties away from zero."""
    high = (sums.astype(np.int64) * 2 ** max(-shift, 0) * multiplier + 2**30) >> 31
    divisor = 2 ** max(shift, 0)
    scaled = np.sign(high) * ((np.abs(high) + divisor // 2) // divisor)
    return np.clip(scaled + offset, np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)


@trial
def output_stage(t):
    layer = "DirectConvolutionLayerOutputStageKernel"
    sums, bias = (
        t.integers(2, 5, 3, 7, dtype="int32", limit=900),
        t.integers(5, dtype="int32", limit=99),
    )
    for layout, name, dtype, multiplier, shift, offset in (
        ("NCHW", "QAsymmU8", "uint8", 2**30, 1, 128),
        ("NHWC", "QAsymmS8", "int8", 1_518_500_250, 3, -5),
        ("NHWC", "QSymmS16", "int16", 1_518_500_250, -6, 0),
    ):
        y = gemmlowp_stage(sums + bias[:, None, None], multiplier, shift, offset, dtype)
        fields = {
            "result_fixedpoint_multiplier": multiplier,
            "result_shift": shift,
            "DataLayout": layout,
        }
        fields |= {"result_offset_after_shift": offset, "output_data_type": name}
        t.check(layer, [in_layout(sums, layout), Fixed(bias)], in_layout(y, layout), **fields)
    x, bias = t.floats(2, 5, 3, 7), t.floats(5)
    t.check(layer, [x, bias], x + bias[:, None, None])
