"""The optimizer, and the gradients of elementwise operators."""

import numpy as np

from conformance.directml.registry import reference, variants
from conformance.directml.samples import FLOATS, ORDERED_TYPES, anything, coarse, with_shapes
from conformance.directml.scenario import Result
from harness.graph import feed, given


@reference("ACTIVATION_RELU_GRAD")
def relu_gradient(d):
    return np.where(d.InputTensor > 0, d.InputGradientTensor, 0)


@reference("ELEMENT_WISE_CLIP_GRAD")
def clip_gradient(d):
    return np.where((d.InputTensor > d.Min) & (d.InputTensor < d.Max), d.InputGradientTensor, 0)


@variants("ACTIVATION_RELU_GRAD", "ELEMENT_WISE_CLIP_GRAD")
def masking_variants(run, operator):
    is_clip = operator == "ELEMENT_WISE_CLIP_GRAD"
    for dtype, shape in with_shapes(ORDERED_TYPES if is_clip else FLOATS):
        run(
            InputTensor=coarse(shape, dtype, -2, 6),
            InputGradientTensor=anything(shape, dtype),
            OutputGradientTensor=Result(dtype),
            **({"Min": 1.0, "Max": 4.0} if is_clip else {}),
        )


@reference("ADAM_OPTIMIZER")
def adam(d):
    step = d.TrainingStepTensor.item()
    first = d.Beta1 * d.InputFirstMomentTensor + (1 - d.Beta1) * d.GradientTensor
    second = d.Beta2 * d.InputSecondMomentTensor + (1 - d.Beta2) * d.GradientTensor**2
    rate = d.LearningRate * np.sqrt(1 - d.Beta2**step) / (1 - d.Beta1**step)
    change = rate * first / (np.sqrt(second) + d.Epsilon)
    return {
        "OutputParametersTensor": d.InputParametersTensor - change,
        "OutputFirstMomentTensor": first,
        "OutputSecondMomentTensor": second,
    }


# The rate and epsilon are large, so that a mistake in either shows in the parameters.
ADAM_SETTINGS = {"LearningRate": 0.5, "Beta1": 0.9, "Beta2": 0.99, "Epsilon": 0.01}


@variants("ADAM_OPTIMIZER")
def adam_variants(run, _):
    steps = [(1, "uint32"), (7, "float16"), (3, "float32"), (1000, "uint32")]
    for (dtype, shape), (step, step_type) in zip(with_shapes(FLOATS * 2), steps, strict=True):
        values = feed(*shape, dtype=dtype)
        run(
            InputParametersTensor=values,
            InputFirstMomentTensor=values,
            InputSecondMomentTensor=feed(*shape, dtype=dtype, low=0),
            GradientTensor=values,
            TrainingStepTensor=given(np.full([1] * len(shape), step), step_type),
            OutputParametersTensor=Result(dtype),
            OutputFirstMomentTensor=Result(dtype),
            OutputSecondMomentTensor=Result(dtype),
            **ADAM_SETTINGS,
        )
