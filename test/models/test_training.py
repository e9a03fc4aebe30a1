"""Trains a small CNN through the C API, step for step beside PyTorch."""

import numpy as np
import pytest
import torch
from torch import nn

from harness.accuracy import violations
from harness.runtime import Context, Model
from json_files import graph_of, node, save_graph, tensor

pytestmark = pytest.mark.filterwarnings("ignore")  # The exporter has much to say.

STEPS, BATCH, CLASSES = 30, 16, 4
RATE, BETA1, BETA2, EPSILON = 0.01, 0.9, 0.999, 1e-8
# What Adam keeps for each weight.
PARTS = ["value", "first", "second"]


class Loss(nn.Module):
    def __init__(self):
        super().__init__()
        self.network = nn.Sequential(
            # A bias before a batch norm has a gradient of mere rounding, which Adam would amplify.
            nn.Conv2d(1, 8, 3, padding=1, bias=False),
            nn.BatchNorm2d(8, track_running_stats=False),
            nn.ReLU(),
            nn.MaxPool2d(2),
            nn.Conv2d(8, 12, 3, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(48, CLASSES),
            nn.LogSoftmax(1),
        )

    def forward(self, images, labels):
        return -(self.network(images) * labels).sum(1).mean()


def compile_gradients(cli, loss, batch):
    torch.onnx.export(
        loss,
        tuple(batch.values()),
        cli.folder / "loss.onnx",
        input_names=list(batch),
        output_names=["loss"],
        export_params=False,  # The weights change, so they are inputs.
        training=torch.onnx.TrainingMode.TRAINING,
        do_constant_folding=False,
        dynamo=False,
    )
    names = ",".join(dict(loss.named_parameters()))
    cli.succeed("compile", "loss.onnx", "--gradients", names, "-o", "gradients.so")
    return cli.folder / "gradients.so"


def compile_update(cli, weights):
    inputs, nodes, outputs = [tensor("step", 1)], [], []
    settings = {"LearningRate": RATE, "Beta1": BETA1, "Beta2": BETA2, "Epsilon": EPSILON}
    for name, weight in weights.items():
        operands = [f"{name}.{part}" for part in [*PARTS, "grad"]]
        results = [f"next.{name}.{part}" for part in PARTS]
        inputs += [tensor(operand, *weight.shape) for operand in operands]
        nodes.append(node("dml.ADAM_OPTIMIZER", [*operands, "step"], results, **settings))
        outputs += results
    return cli.compile(save_graph(cli, graph_of(inputs, nodes, outputs)))


def opweave_losses(cli, loss, batch):
    weights = {name: weight.detach().numpy() for name, weight in loss.named_parameters()}
    fixed = {name: values.numpy() for name, values in batch.items()}
    fixed["loss.grad"] = np.float32(1)
    state = {
        f"{name}.{part}": weight if part == "value" else np.zeros_like(weight)
        for name, weight in weights.items()
        for part in PARTS
    }
    losses = []
    with (
        Model(compile_gradients(cli, loss, batch)) as gradients_model,
        Model(compile_update(cli, weights)) as update_model,
        Context(gradients_model) as gradients,
        Context(update_model) as update,
    ):
        for step in range(1, STEPS + 1):
            results = gradients.run(fixed | {name: state[f"{name}.value"] for name in weights})
            updated = update.run(state | results | {"step": np.float32([step])})
            state = {name: updated[f"next.{name}"] for name in state}
            losses.append(results["loss"])
    return np.float32(losses)


def pytorch_losses(loss, batch):
    optimizer = torch.optim.Adam(loss.parameters(), RATE, (BETA1, BETA2))
    losses = []
    for step in range(1, STEPS + 1):
        # DirectML adds epsilon before it corrects the bias, and PyTorch after.
        optimizer.param_groups[0]["eps"] = EPSILON / (1 - BETA2**step) ** 0.5
        optimizer.zero_grad()
        value = loss(**batch)
        value.backward()
        optimizer.step()
        losses.append(value.item())
    return np.float32(losses)


def test_the_loss_falls_as_in_pytorch(cli):
    torch.manual_seed(0)
    loss = Loss()
    labels = torch.eye(CLASSES)[torch.arange(BATCH) % CLASSES]
    batch = {"images": torch.randn(BATCH, 1, 12, 12), "labels": labels}

    ours, theirs = opweave_losses(cli, loss, batch), pytorch_losses(loss, batch)

    print(f"Opweave: {ours[0]} to {ours[-1]}. PyTorch: {theirs[0]} to {theirs[-1]}.")
    assert ours[-1] < ours[0] / 10
    assert violations({"losses": ours}, {"losses": theirs}) == []
