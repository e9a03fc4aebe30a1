"""Opweave compiles neural networks to native CPU and GPU code, and runs them."""

from opweave._arrays import Port
from opweave._compile import compile
from opweave._errors import (
    ArtifactError,
    CompileError,
    DeviceError,
    Error,
    InputError,
    OperatorError,
    OutOfMemoryError,
)
from opweave._model import Model, load
from opweave._operators import Operator
from opweave._runtime import version as __version__
from opweave._session import InferenceSession

__all__ = [
    "ArtifactError",
    "CompileError",
    "DeviceError",
    "Error",
    "InferenceSession",
    "InputError",
    "Model",
    "Operator",
    "OperatorError",
    "OutOfMemoryError",
    "Port",
    "__version__",
    "compile",
    "load",
]
