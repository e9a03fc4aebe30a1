"""Adam and gradients. ONNX Runtime's inference build has neither, so it gets short graphs."""

from benchmarking.operators.cases.shapes import IMAGES, MATRICES
from benchmarking.operators.twins import Case, Shape, Twins, onnx_sliding, sliding
from harness.dxdispatch import View
from harness.graph import feed, given

RATE, BETA1, BETA2, EPSILON = 0.1, 0.9, 0.99, 1e-3


def adam(t: Twins, shape: Shape) -> None:
    parameters, first, gradient = (t.add(feed(*shape)) for _ in range(3))
    second, step = t.add(feed(*shape, low=0)), t.add(given([[3]]))
    new_parameters, new_first, new_second = (t.result(*shape) for _ in range(3))
    t.dispatch(
        "ADAM_OPTIMIZER",
        InputParametersTensor=parameters,
        InputFirstMomentTensor=first,
        InputSecondMomentTensor=second,
        GradientTensor=gradient,
        TrainingStepTensor=step,
        OutputParametersTensor=new_parameters,
        OutputFirstMomentTensor=new_first,
        OutputSecondMomentTensor=new_second,
        LearningRate=RATE,
        Beta1=BETA1,
        Beta2=BETA2,
        Epsilon=EPSILON,
    )

    def blend(old: View, new: View | str, beta: float, into: View) -> None:
        t.node("Add", t.node("Mul", old, beta), t.node("Mul", new, 1 - beta), into=into)

    blend(first, gradient, BETA1, new_first)
    blend(second, t.node("Mul", gradient, gradient), BETA2, new_second)
    bias1, bias2 = (t.node("Sub", 1.0, t.node("Pow", beta, step)) for beta in (BETA1, BETA2))
    rate = t.node("Mul", RATE, t.node("Div", t.node("Sqrt", bias2), bias1))
    direction = t.node("Div", new_first, t.node("Add", t.node("Sqrt", new_second), EPSILON))
    t.node("Sub", parameters, t.node("Mul", direction, rate), into=new_parameters)


def relu_gradient(t: Twins, shape: Shape) -> None:
    x, gradient, y = t.add(feed(*shape)), t.add(feed(*shape)), t.result(*shape)
    t.dispatch(
        "ACTIVATION_RELU_GRAD", InputTensor=x, InputGradientTensor=gradient, OutputGradientTensor=y
    )
    # A product with the mask spares ONNX Runtime a branch for each element.
    mask = t.node("CastLike", t.node("Greater", x, 0.0), gradient)
    t.node("Mul", gradient, mask, into=y)


def max_pooling_gradient(t: Twins, shape: Shape) -> None:
    """The windows do not overlap, so that unpooling is the gradient."""
    n, channels, height, width = shape
    x, y = t.add(feed(*shape)), t.result(*shape)
    gradient = t.add(feed(n, channels, height // 2, width // 2))
    t.dispatch(
        "MAX_POOLING_GRAD",
        InputTensor=x,
        InputGradientTensor=gradient,
        OutputGradientTensor=y,
        WindowSize=[2, 2],
        Dilations=[1, 1],
        **sliding(2, 0),
    )
    window = {"kernel_shape": [2, 2], **onnx_sliding(2, 0)}
    _, indices = t.onnx.node("MaxPool", x.resource, results=["maxima", "indices"], **window)
    t.node("MaxUnpool", gradient, indices, into=y, **window)


def batch_normalization_gradient(t: Twins, shape: Shape) -> None:
    channels, others = (1, shape[1], 1, 1), [0, 2, 3]
    x, gradient = t.add(feed(*shape)), t.add(feed(*shape))
    mean, variance, scale = (t.add(feed(*channels, low=0.1)) for _ in range(3))
    for_input, for_scale, for_bias = t.result(*shape), t.result(*channels), t.result(*channels)
    t.dispatch(
        "BATCH_NORMALIZATION_GRAD",
        InputTensor=x,
        InputGradientTensor=gradient,
        MeanTensor=mean,
        VarianceTensor=variance,
        ScaleTensor=scale,
        OutputGradientTensor=for_input,
        OutputScaleGradientTensor=for_scale,
        OutputBiasGradientTensor=for_bias,
        Epsilon=EPSILON,
    )
    deviation = t.node("Sqrt", t.node("Add", variance, EPSILON))
    t.node("Mul", gradient, t.node("Div", scale, deviation), into=for_input)
    products = t.node("Mul", gradient, t.node("Sub", x, mean))
    t.node("Div", t.node("ReduceSum", products, others), deviation, into=for_scale)
    t.node("ReduceSum", gradient, others, into=for_bias)


CASES = [
    Case("Adam", "ADAM_OPTIMIZER", adam, MATRICES),
    Case("gradients", "ACTIVATION_RELU_GRAD", relu_gradient, MATRICES),
    Case("gradients", "MAX_POOLING_GRAD", max_pooling_gradient, IMAGES),
    Case("gradients", "BATCH_NORMALIZATION_GRAD", batch_normalization_gradient, IMAGES),
]
