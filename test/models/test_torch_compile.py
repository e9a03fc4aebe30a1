"""The `torch.compile` back end, against PyTorch itself."""

import numpy as np
import pytest
import torch

import opweave
from harness.accuracy import violations
from harness.graph import Graph, feed
from opweave import torch_backend
from python_process import code_blocks, run_python


@pytest.fixture(autouse=True)
def compilations(monkeypatch):
    """The models that the back end has compiled."""
    models = []

    def record(*arguments, **options):
        models.append(opweave.compile(*arguments, **options))
        return models[-1]

    monkeypatch.setattr(torch_backend, "compile", record)
    torch.compiler.reset()
    torch.manual_seed(0)
    return models


def compiled(module, **arguments):
    return torch.compile(module, backend=torch_backend.backend, **arguments)


def assert_agree(actual, expected):
    assert violations({"y": actual.numpy()}, {"y": expected.numpy()}) == []


def convolutions():
    layers = [torch.nn.Conv2d(3, 8, 3), torch.nn.BatchNorm2d(8), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers, torch.nn.Conv2d(8, 5, 1)).eval()


@torch.no_grad()
def test_weights_are_read_on_each_call(compilations):
    module, x = convolutions(), torch.randn(2, 3, 9, 9).to(memory_format=torch.channels_last)
    fast = compiled(module)
    assert_agree(fast(x), module(x))
    module[0].weight.data.mul_(2)
    assert_agree(fast(x), module(x))
    assert fast(x).stride() == module(x).stride()
    assert len(compilations) == 1


@torch.no_grad()
def test_frozen_weights_are_compiled_in_and_followed(compilations):
    first, second, x = convolutions(), convolutions(), torch.randn(2, 3, 9, 9)
    fast = [compiled(module, options={"freeze": True}) for module in (first, second)]
    for _ in range(2):
        assert_agree(fast[0](x), first(x))
        assert_agree(fast[1](x), second(x))
    assert [len(model.inputs) for model in compilations] == [1, 1]
    first.load_state_dict(second.state_dict())
    assert_agree(fast[0](x), second(x))


class Attention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.projection, self.norm = torch.nn.Linear(16, 48), torch.nn.LayerNorm(16)

    def forward(self, x):
        batch, tokens, _ = x.shape
        heads = self.projection(x).view(batch, tokens, 3, 2, 8).permute(2, 0, 3, 1, 4)
        attended = torch.nn.functional.scaled_dot_product_attention(*heads.unbind())
        return self.norm(x + attended.transpose(1, 2).reshape(batch, tokens, 16))


@torch.inference_mode()
def test_one_artifact_serves_dynamic_sizes(compilations):
    module = Attention()
    fast = compiled(module, dynamic=True)
    for shape in [(4, 5, 16), (7, 11, 16)]:
        x = torch.randn(shape)
        assert_agree(fast(x), module(x))
    assert len(compilations) == 1


def test_inputs_that_are_changed_or_given_twice():
    def update(total, a, b):
        total.add_(a * 2 + b)
        return total[1:], (total > 0).sum(), a.to(torch.bfloat16)

    fast, a, b = compiled(update), torch.randn(5), torch.randn(5)
    ours, theirs = torch.zeros(5), torch.zeros(5)
    for pair in [(a, a), (a, b)]:
        torch.testing.assert_close(fast(ours, *pair), update(theirs, *pair))
        torch.testing.assert_close(ours, theirs)


def test_training_and_dropout_are_left_to_pytorch(compilations):
    layer, x = torch.nn.Linear(3, 1), torch.randn(4, 3)
    with pytest.warns(RuntimeWarning, match="needs gradients"):
        compiled(layer)(x).sum().backward()
    torch.testing.assert_close(layer.weight.grad[0], x.sum(0))
    dropout, ones = compiled(torch.nn.Dropout()), torch.ones(200)
    with pytest.warns(RuntimeWarning, match="draws random numbers"):
        first = dropout(ones)
    assert not torch.equal(first, dropout(ones))
    assert compilations == []


@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "float8_e4m3fn", "bool"])
def test_a_model_takes_tensors(dtype):
    graph = Graph(21)
    x = graph.add(feed(3, 2, dtype=dtype), name="x")
    model = opweave.compile(graph.returning(graph.op("Transpose", x, name="y")).model())
    tensor = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype))
    y = model.run({"x": tensor.T})["y"]
    np.testing.assert_array_equal(y.astype(np.float32), tensor.float().numpy())


def test_the_manual(tmp_path, installed_package):
    (example,) = (block for block in code_blocks("python.md", "python") if "torch" in block)
    assert run_python(example, tmp_path, installed_package) == "True\n"
