"""Activations, alone and as the last step of another operator."""

import numpy as np

from conformance.directml.registry import prefixed, reference, variants
from conformance.directml.samples import FLOATS, coarse, with_shapes
from conformance.directml.scenario import Descriptor
from harness.dxdispatch import activation
from harness.graph import feed

SIGNED_UP_TO_32_BITS = ["int8", "int16", "int32"]


def elu(x, alpha):
    return np.where(x > 0, x, alpha * np.expm1(x))


# A function of the input and the attributes, then the attributes to test it with.
POINTWISE = {
    "CELU": (lambda x, a: a.Alpha * elu(x / a.Alpha, 1), {"Alpha": 1.5}),
    "ELU": (lambda x, a: elu(x, a.Alpha), {"Alpha": 0.7}),
    "HARD_SIGMOID": (lambda x, a: np.clip(a.Alpha * x + a.Beta, 0, 1), {"Alpha": 0.3, "Beta": 0.4}),
    "IDENTITY": (lambda x, _: x, {}),
    "LEAKY_RELU": (lambda x, a: np.where(x > 0, x, a.Alpha * x), {"Alpha": 0.1}),
    "LINEAR": (lambda x, a: a.Alpha * x + a.Beta, {"Alpha": -0.6, "Beta": 0.2}),
    "PARAMETRIC_SOFTPLUS": (
        lambda x, a: a.Alpha * np.logaddexp(0, a.Beta * x),
        {"Alpha": 0.8, "Beta": 1.7},
    ),
    "RELU": (lambda x, _: np.maximum(x, 0), {}),
    "SCALED_ELU": (lambda x, a: a.Gamma * elu(x, a.Alpha), {"Alpha": 1.67, "Gamma": 1.05}),
    "SCALED_TANH": (lambda x, a: a.Alpha * np.tanh(a.Beta * x), {"Alpha": 1.7, "Beta": 0.6}),
    "SHRINK": (
        lambda x, a: np.where(np.abs(x) > a.Threshold, x - np.sign(x) * a.Bias, 0),
        {"Bias": 0.25, "Threshold": 0.5},
    ),
    "SIGMOID": (lambda x, _: 1 / (1 + np.exp(-x)), {}),
    "SOFTPLUS": (lambda x, a: np.logaddexp(0, a.Steepness * x) / a.Steepness, {"Steepness": 2.5}),
    "SOFTSIGN": (lambda x, _: x / (1 + np.abs(x)), {}),
    "TANH": (lambda x, _: np.tanh(x), {}),
    "THRESHOLDED_RELU": (lambda x, a: np.where(x > a.Alpha, x, 0), {"Alpha": 0.75}),
}


def example_activation(name):
    return activation(name, **POINTWISE[name][1])


FUSABLE = [example_activation(name) for name in POINTWISE]


def activate(description, x):
    function, _ = POINTWISE[description["Type"].removeprefix("ACTIVATION_")]
    return function(x, Descriptor(description))


def with_fused_activation(d, x):
    return activate(d.FusedActivation, x) if d.FusedActivation else x


for name, (function, _) in POINTWISE.items():
    reference(f"ACTIVATION_{name}")(lambda d, function=function: function(d.InputTensor, d))


@variants(*prefixed("ACTIVATION", POINTWISE))
def pointwise_variants(run, operator):
    name = operator.removeprefix("ACTIVATION_")
    _, attributes = POINTWISE[name]
    for dtype, shape in with_shapes(FLOATS + SIGNED_UP_TO_32_BITS * (name == "RELU")):
        run(InputTensor=coarse(shape, dtype), **attributes)
    # Here exp overflows, though no result does.
    run(InputTensor=feed(67, low=-200, high=200), **attributes)


@reference("ACTIVATION_PARAMETERIZED_RELU")
def parameterized_relu(d):
    return np.where(d.InputTensor >= 0, d.InputTensor, d.SlopeTensor * d.InputTensor)


@variants("ACTIVATION_PARAMETERIZED_RELU")
def parameterized_relu_variants(run, _):
    for dtype, shape in with_shapes(FLOATS + SIGNED_UP_TO_32_BITS):
        run(InputTensor=feed(*shape, dtype=dtype), SlopeTensor=feed(*shape, dtype=dtype))


@reference("ACTIVATION_LOG_SOFTMAX")
def log_softmax(d):
    return d.InputTensor - np.logaddexp.reduce(d.InputTensor, -1, keepdims=True)


@reference("ACTIVATION_SOFTMAX")
def softmax(d):
    return np.exp(log_softmax(d))


@reference("ACTIVATION_HARDMAX")
def hardmax(d):
    return np.arange(d.InputTensor.shape[-1]) == d.InputTensor.argmax(-1, keepdims=True)


@variants("ACTIVATION_HARDMAX", "ACTIVATION_LOG_SOFTMAX", "ACTIVATION_SOFTMAX")
def softmax_variants(run, _):
    for dtype in FLOATS:
        run(InputTensor=coarse((1, 1, 7, 33), dtype))
    for shape in [(17,), (5, 1), (1, 1, 1, 1, 1, 1, 3, 7)]:
        run(InputTensor=feed(*shape))
    run(InputTensor=feed(3, 67, low=90, high=110))
