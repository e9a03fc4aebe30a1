"""`torch.compile(module, backend="opweave")`.

AOTAutograd turns each captured graph into one that changes no input. On its first call, that is
exported to ONNX and compiled.
"""

import tempfile
import warnings
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch._guards import TracingContext
from torch.utils._python_dispatch import _disable_current_modes

from opweave._arrays import Array
from opweave._compile import compile
from opweave._model import Model


def backend(graph: Any, examples: Sequence[Any], options: dict[str, Any] | None = None) -> Any:
    """`options` has those of `opweave.compile`, and `freeze`, which makes weights constants."""
    compiling = dict(options or {})
    freeze = compiling.pop("freeze", False)

    def for_inference(functional: Any, _: object) -> Any:
        if any(map(_draws_random_numbers, functional.graph.nodes)):
            return _left_to_pytorch(functional, "draws random numbers; call the module's eval()")
        weights = TracingContext.get().fw_metadata.static_input_indices if freeze else []
        return make_boxed_func(_CompiledGraph(functional, weights, compiling).run)

    return aot_autograd(
        inference_compiler=for_inference,
        fw_compiler=lambda forward, _: _left_to_pytorch(
            forward, "needs gradients; call it under torch.no_grad()"
        ),
        bw_compiler=lambda backward, _: make_boxed_func(backward.forward),
    )(graph, examples)


def _left_to_pytorch(graph: Any, reason: str) -> Any:
    warnings.warn(f"PyTorch, not Opweave, runs a graph that {reason}", RuntimeWarning, stacklevel=2)
    return make_boxed_func(graph.forward)


def _draws_random_numbers(node: Any) -> bool:
    """An artifact would not follow PyTorch's generator."""
    if torch.Tag.nondeterministic_seeded not in getattr(node.target, "tags", ()):
        return False
    # Attention has that tag for the sake of its dropout.
    names = [argument.name for argument in node.target._schema.arguments]
    given = dict(zip(names, node.args, strict=False)) | node.kwargs
    return "dropout_p" not in names or bool(given.get("dropout_p", 0) != 0)


def _to_torch(array: Array, like: Any) -> Any:
    """Gives the result the order in memory that PyTorch traced, as later views rely on it."""
    if not isinstance(like, torch.Tensor):
        return array.item()
    # As integers, because from_numpy takes no bfloat16 or float8.
    tensor = torch.from_numpy(array.view(f"i{array.itemsize}")).view(like.dtype)
    order = like.dim_order()
    if list(order) == sorted(order):
        return tensor
    return torch.empty_permuted(tensor.shape, order, dtype=like.dtype).copy_(tensor)


class _Function(torch.nn.Module):  # type: ignore[misc]
    """A function of weights and then of inputs, in the form that the exporter takes."""

    def __init__(self, function: Callable[..., Any], weights: Sequence[Any]) -> None:
        super().__init__()
        self.function = function
        for position, weight in enumerate(weights):
            self.register_buffer(f"weight{position}", weight)

    def forward(self, *tensors: Any) -> Any:
        return self.function(*self._buffers.values(), *tensors)


class _CompiledGraph:
    """The graph's arguments are fed to the artifact, read off fed ones' shapes, or compiled in."""

    def __init__(self, graph: Any, weights: Sequence[int], options: dict[str, Any]) -> None:
        self.graph, self.options = graph, options
        traced = [node.meta.get("val") for node in graph.graph.find_nodes(op="placeholder")]
        tensors = [i for i, value in enumerate(traced) if isinstance(value, torch.Tensor)]
        self.weights = [i for i in tensors if i in weights]
        self.fed = [i for i in tensors if i not in weights]
        self.open_axes = [
            [axis for axis, size in enumerate(traced[i].shape) if isinstance(size, torch.SymInt)]
            for i in self.fed
        ]
        places = {
            str(traced[i].shape[axis]): (i, axis)
            for i, axes in zip(self.fed, self.open_axes, strict=True)
            for axis in axes
        }
        others = [i for i in range(len(traced)) if i not in tensors]
        self.sizes = {i: places[str(traced[i])] for i in others if str(traced[i]) in places}
        self.numbers = [i for i in others if i not in self.sizes]
        self.results = graph.graph.output_node().args[0]
        self.computed = {
            i: node.meta["val"]
            for i, node in enumerate(self.results)
            if isinstance(node, torch.fx.Node)
        }
        # Modules of one class share a graph, so there is a model for each set of weights.
        self.models: dict[object, tuple[object, Model]] = {}

    def run(self, *arguments: Any) -> list[Any]:
        results = list(self.results)
        if not self.computed:
            return results
        model = self._model_for(arguments)
        arrays = model.run({p.name: arguments[int(p.name[1:])].detach() for p in model.inputs})
        for (i, like), port in zip(self.computed.items(), model.outputs, strict=True):
            results[i] = _to_torch(arrays[port.name], like)
        return results

    def _model_for(self, arguments: Sequence[Any]) -> Model:
        weights = [arguments[i] for i in self.weights]
        key = tuple(arguments[i] for i in self.numbers), tuple(map(id, weights))
        state = [(w.data_ptr(), 0 if w.is_inference() else w._version) for w in weights]
        if key not in self.models:
            for weight in weights:
                weakref.finalize(weight, self.models.pop, key, None)
        if key not in self.models or self.models[key][0] != state:
            # AOTAutograd watches a graph's first call through a mode, which would upset the export.
            with _disable_current_modes():
                self.models[key] = state, self._compile(arguments)
        return self.models[key][1]

    def _compile(self, arguments: Sequence[Any]) -> Model:
        # The exporter treats a tensor that it is given twice as one input.
        examples = [x.detach() if isinstance(x, torch.Tensor) else x for x in arguments]

        def function(*tensors: Any) -> list[Any]:
            values = dict(enumerate(examples)) | dict(
                zip(self.weights + self.fed, tensors, strict=True)
            )
            values |= {i: values[tensor].shape[axis] for i, (tensor, axis) in self.sizes.items()}
            results = self.graph(*values.values())
            return [_as_tensor(results[i]) for i in self.computed]

        shapes = tuple(dict.fromkeys(axes, torch.export.Dim.AUTO) for axes in self.open_axes)
        program = torch.onnx.export(
            _Function(function, [examples[i] for i in self.weights]).eval(),
            tuple(examples[i] for i in self.fed),
            input_names=[f"x{i}" for i in self.fed],
            dynamic_shapes={"tensors": shapes} if any(shapes) else None,
            verbose=False,
        )
        with tempfile.TemporaryDirectory() as folder:
            program.save(Path(folder) / "graph.onnx")
            return compile(Path(folder) / "graph.onnx", **self.options)


def _as_tensor(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value
    types = {torch.int64: (int, torch.SymInt), torch.bool: (bool, torch.SymBool)}
    matches = [dtype for dtype, kinds in types.items() if type(value) in kinds]
    return torch.scalar_tensor(value, dtype=matches[0] if matches else torch.float64)
