"""`--gradients` of every input and weight of PyTorch's layers, against its autograd."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional

from harness.accuracy import violations

pytestmark = pytest.mark.filterwarnings("ignore")  # The exporter has much to say.


class Formula(nn.Module):
    """A function of the input and of weights of the given shapes."""

    def __init__(self, function, *shapes):
        super().__init__()
        self.function = function
        self.weights = nn.ParameterList(torch.empty(shape) for shape in shapes)

    def forward(self, x):
        return self.function(x, *self.weights)


def transformer_layer():
    """Wrapped, or the exporter would trace its optional arguments as inputs."""
    return nn.Sequential(nn.TransformerEncoderLayer(16, 2, 24, 0.0, "gelu", batch_first=True))


ROWS = torch.tensor([[4, 0, 4], [-1, 2, 0]])
IMAGE, MATRIX = (2, 6, 9, 8), (5, 19)

# Each layer, and the shape of its input.
LAYERS = {
    "conv1d": (nn.Conv1d(4, 6, 3, stride=2, padding=2, dilation=2, groups=2), (2, 4, 20)),
    "conv2d": (nn.Conv2d(6, 19, 3, padding=1), IMAGE),
    "conv2d_grouped": (nn.Conv2d(6, 9, (3, 2), (2, 3), (1, 0), (2, 1), groups=3), IMAGE),
    "conv2d_depthwise": (nn.Conv2d(6, 6, 3, 2, 1, groups=6), IMAGE),
    "conv2d_skipping_pixels": (nn.Conv2d(6, 4, 1, stride=3), IMAGE),
    "conv2d_padded_beyond_its_kernel": (nn.Conv2d(6, 4, 2, padding=3), IMAGE),
    "conv3d": (nn.Conv3d(4, 6, (2, 3, 2), (1, 2, 2), 1, (2, 1, 1), groups=2), (2, 4, 5, 6, 7)),
    "batch_norm_training": (nn.BatchNorm2d(6).train(), IMAGE),
    "batch_norm_inference": (nn.BatchNorm2d(6).eval(), IMAGE),
    "instance_norm": (nn.InstanceNorm2d(6, affine=True), IMAGE),
    "layer_norm": (nn.LayerNorm([9, 8]), IMAGE),
    "linear": (nn.Linear(19, 7), MATRIX),
    "matmul_broadcast": (Formula(torch.matmul, (6, 8, 3)), IMAGE),
    "matmul_vector": (Formula(torch.matmul, (19,)), MATRIX),
    "max_pool": (nn.MaxPool2d(3, 2, 1), IMAGE),
    "max_pool_dilated": (nn.MaxPool2d(2, 2, dilation=2, ceil_mode=True), IMAGE),
    "average_pool": (nn.AvgPool2d(3, 2, 1, count_include_pad=False), IMAGE),
    "global_pool": (nn.AdaptiveAvgPool2d(1), IMAGE),
    "softmax": (nn.Softmax(1), IMAGE),
    "log_softmax": (nn.LogSoftmax(-1), MATRIX),
    "prelu": (nn.PReLU(6), IMAGE),
    "arithmetic": (Formula(lambda x, w: (x * x + 1) ** w / (2 + w.sin()) - w, (19,)), MATRIX),
    "gather": (Formula(lambda x, w: x[:, ROWS] * w[ROWS], (5,)), MATRIX),
    "slice": (Formula(lambda x: x[:, 1:5:2, ::3].flip(3)), IMAGE),
    "pad": (Formula(lambda x: functional.pad(x, (2, -1, 0, 3), value=1.5)), IMAGE),
    "pad_reflect": (nn.ReflectionPad2d((2, 1, 0, 3)), IMAGE),
    "pad_edge": (nn.ReplicationPad2d((2, 1, 0, 3)), IMAGE),
    "concat": (Formula(lambda x, w: torch.cat([x, w, x], 1), (5, 3)), MATRIX),
    "tile": (Formula(lambda x: x.repeat(2, 3).T), MATRIX),
    "sum_and_mean": (Formula(lambda x: x.sum((0, 2)) * x.mean()), IMAGE),
    "extremes": (Formula(lambda x: x.amax((1, 3)) * x.amin((1, 3))), IMAGE),
    "product": (Formula(lambda x: x.prod(0)), MATRIX),
    "norms": (Formula(lambda x: x.norm(2, 1) + x.norm(1, 1)), MATRIX),
    "transformer": (transformer_layer().eval(), (2, 5, 16)),
}
DYNAMIC = ["conv2d_grouped", "batch_norm_training", "max_pool", "linear", "gather", "transformer"]

ACTIVATIONS = [
    nn.ReLU(),
    nn.ReLU6(),
    nn.LeakyReLU(0.1),
    nn.ELU(),
    nn.SELU(),
    nn.GELU(),
    nn.GELU("tanh"),
    nn.Sigmoid(),
    nn.SiLU(),
    nn.Tanh(),
    nn.Softplus(),
    nn.Softsign(),
    nn.Mish(),
    nn.Hardsigmoid(),
    nn.Hardswish(),
    nn.Softmax(0),
    nn.LogSoftmax(0),
]
# Either side of where exp overflows in float32, and zero, where formulas change their branch.
EXTREMES = [0, *(sign * x for x in [1e-20, 0.5, 2, 20, 50, 88, 89, 200, 1e4] for sign in (1, -1))]


def randomized(layer):
    torch.manual_seed(0)
    for weight in layer.parameters():
        nn.init.uniform_(weight, -0.5, 0.5)
    return layer


def export(cli, layer, x, **options):
    path = cli.folder / "model.onnx"
    torch.onnx.export(
        copy.deepcopy(layer),
        (x,),
        path,
        input_names=["x"],
        output_names=["y"],
        training=torch.onnx.TrainingMode.PRESERVE,
        do_constant_folding=False,  # It would rename the weights.
        dynamo=False,
        **options,
    )
    return path


def gradient_violations(cli, model, layer, x, mode):
    """The reference runs in float64, so that its own rounding does not count against ours."""
    wide = copy.deepcopy(layer).double()
    variables = {"x": x.double().requires_grad_(), **dict(wide.named_parameters())}
    y = wide(variables["x"])
    seed = torch.randn(y.shape)
    gradients = torch.autograd.grad(y, list(variables.values()), seed.double())
    expected = {"y": y} | {f"{name}.grad": g for name, g in zip(variables, gradients, strict=True)}
    inputs = {"x": x.numpy(), "y.grad": seed.numpy()}
    actual = cli.run(model, inputs, "--gradients", ",".join(variables), *mode)
    return violations(actual, {name: t.detach().float().numpy() for name, t in expected.items()})


@pytest.mark.parametrize("name", LAYERS)
def test_layer(cli, name, mode):
    layer, x = randomized(LAYERS[name][0]), torch.randn(LAYERS[name][1])
    assert gradient_violations(cli, export(cli, layer, x), layer, x, mode) == []


@pytest.mark.parametrize("name", DYNAMIC)
def test_dynamic_batch(cli, name, mode):
    layer, x = randomized(LAYERS[name][0]), torch.randn(LAYERS[name][1])
    model = export(cli, layer, x, dynamic_axes={"x": {0: "batch"}})
    assert gradient_violations(cli, model, layer, torch.randn(3, *x.shape[1:]), mode) == []


@pytest.mark.parametrize("activation", ACTIVATIONS, ids=str)
def test_activation_at_extreme_inputs(cli, activation, mode):
    layer, x = randomized(activation), torch.tensor(EXTREMES)
    assert gradient_violations(cli, export(cli, layer, x), layer, x, mode) == []
