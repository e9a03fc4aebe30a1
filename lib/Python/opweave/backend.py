"""The `onnx.backend` interface. Give this module to `onnx.backend.test.BackendTest`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.backend import base

from opweave._compile import compile
from opweave._errors import InputError
from opweave._model import Model

# What ONNX's test runner passes to every back end.
_RUNNER_OPTIONS = ("atol", "rtol")


class BackendRep(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model
        self._results = base.namedtupledict("Outputs", [port.name for port in model.outputs])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list in order or one array. Results go by position or by name."""
        ports = self.model.inputs
        if not isinstance(inputs, Mapping):
            values = inputs if isinstance(inputs, list | tuple) else [inputs]
            if len(values) != len(ports):
                raise InputError(f"the model has {len(ports)} input(s), and got {len(values)}")
            inputs = {port.name: value for port, value in zip(ports, values, strict=True)}
        results = self.model.run(inputs)
        return self._results(*(results[port.name] for port in self.model.outputs))


class Backend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def prepare(cls, model: onnx.ModelProto, device: str = "CPU", **kwargs: Any) -> BackendRep:
        """Takes the options of `opweave.compile`. The cache is off unless they turn it on."""
        if not cls.supports_device(device):
            raise ValueError(f"the device must be CPU, not {device}; choose a GPU with `target`")
        options = {name: value for name, value in kwargs.items() if name not in _RUNNER_OPTIONS}
        return BackendRep(compile(model, **{"cache": False, **options}))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Any = None,
        **kwargs: Any,
    ) -> tuple[Any, ...]:
        names = [name for name in node.input if name]
        given = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(value) for name, value in given.items()}
        ports = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        results = [helper.make_empty_tensor_value_info(name) for name in node.output if name]
        opset = helper.make_opsetid("", kwargs.pop("opset_version", onnx.defs.onnx_opset_version()))
        graph = helper.make_graph([node], node.op_type, ports, results)
        return cls.run_model(
            helper.make_model(graph, opset_imports=[opset]), arrays, device, **kwargs
        )


is_compatible = Backend.is_compatible
prepare = Backend.prepare
run_model = Backend.run_model
run_node = Backend.run_node
supports_device = Backend.supports_device
