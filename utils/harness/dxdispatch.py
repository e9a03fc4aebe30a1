"""Builds DxDispatch models: buffers, and DirectML operators that are dispatched over them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from harness.tensors import Tensor, Tensors

# DxDispatch wants each array's length in a field of its own.
_COUNT_FIELDS = {
    "ActivationDescs": "ActivationDescCount",
    "Axes": "AxisCount",
    "InputPixelOffsets": "DimensionCount",
    "InputTensors": "InputCount",
    "InputWindowOffsets": "DimensionCount",
    "Offsets": "DimensionCount",
    "OutputTensors": "OutputCount",
    "Repeats": "RepeatsCount",
    "StartPadding": "DimensionCount",
}


@dataclass(frozen=True)
class View:
    """A tensor's description, and the resource that is bound to it."""

    resource: str
    dtype: np.dtype[Any]
    sizes: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    element_offset: int = 0
    """Counts elements of the resource's own type, which need not be `dtype`."""
    is_constant: bool = False

    def description(self) -> dict[str, Any]:
        description = {"DataType": type_name(self.dtype), "Sizes": self.sizes}
        if self.strides:
            description["Strides"] = self.strides
        if self.is_constant:
            description["Flags"] = "OWNED_BY_DML"
        return description

    def binding(self) -> str | dict[str, Any]:
        if self.element_offset:
            return {"name": self.resource, "elementOffset": self.element_offset}
        return self.resource


def type_name(dtype: DTypeLike) -> str:
    return np.dtype(dtype).name.upper()


def activation(name: str, **attributes: float) -> dict[str, Any]:
    """A value for FusedActivation, or an element of ActivationDescs."""
    return {"Type": f"ACTIVATION_{name}", **attributes}


class DispatchModel:
    def __init__(self) -> None:
        self.resources: Tensors = {}
        self._dispatchables: dict[str, Any] = {}
        self._commands: list[dict[str, Any]] = []

    def add(self, name: str, values: Tensor, is_constant: bool = False) -> View:
        """Declares a resource, and returns the packed view of all of it."""
        self.resources[name] = values.flatten()
        return View(name, values.dtype, values.shape, is_constant=is_constant)

    def dispatch(self, operator: str, **fields: Any) -> None:
        """Fields have DirectML's names. A tensor is a `View`, and None leaves a field out."""
        desc: dict[str, Any] = {}
        at_initialization: dict[str, Any] = {}
        at_dispatch: dict[str, Any] = {}
        for field, value in fields.items():
            if isinstance(value, View):
                desc[field] = value.description()
                (at_initialization if value.is_constant else at_dispatch)[field] = value.binding()
            elif field.endswith("Tensors"):
                desc[field] = [view.description() for view in value]
                at_dispatch[field] = [view.binding() for view in value]
            elif value is not None:
                desc[field] = value
            if field in _COUNT_FIELDS:
                desc[_COUNT_FIELDS[field]] = len(value)
        name = f"{operator.lower()}_{len(self._dispatchables)}"
        self._dispatchables[name] = {
            "type": f"DML_OPERATOR_{operator}",
            "desc": desc,
            "bindings": at_initialization,
        }
        self._commands.append({"type": "dispatch", "dispatchable": name, "bindings": at_dispatch})

    def print(self, resource: str) -> None:
        self._commands.append({"type": "print", "resource": resource})

    def save(self, folder: Path) -> Path:
        """Initial values go in files beside the model, which keep every bit."""
        resources = {}
        for name, values in self.resources.items():
            np.save(folder / f"{name}.npy", values)
            resources[name] = {
                "initialValuesDataType": type_name(values.dtype),
                "initialValues": {"sourcePath": f"{name}.npy"},
            }
        model = {
            "resources": resources,
            "dispatchables": self._dispatchables,
            "commands": self._commands,
        }
        path = folder / "model.json"
        path.write_text(json.dumps(model, indent=1, allow_nan=False))
        return path
