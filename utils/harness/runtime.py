"""A ctypes binding of include/opweave/runtime.h. It needs only NumPy."""

import ctypes
import enum
import functools
import math
import os
from collections.abc import Callable
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from harness.paths import RUNTIME_LIBRARY
from harness.tensors import Tensor, Tensors

# By their codes in include/opweave/tensor.h.
_TYPE_NAMES = {
    1: "float32",
    2: "uint8",
    3: "int8",
    4: "uint16",
    5: "int16",
    6: "int32",
    7: "int64",
    9: "bool",
    10: "float16",
    11: "float64",
    12: "uint32",
    13: "uint64",
    # NumPy knows the rest once ml_dtypes is imported.
    16: "bfloat16",
    17: "float8_e4m3fn",
    18: "float8_e4m3fnuz",
    19: "float8_e5m2",
    20: "float8_e5m2fnuz",
    21: "uint4",
    22: "int4",
    23: "float4_e2m1fn",
    24: "float8_e8m0fnu",
    25: "uint2",
    26: "int2",
    27: "float6_e2m3fn",
    28: "float6_e3m2fn",
}
_TYPE_CODES = {name: code for code, name in _TYPE_NAMES.items()}


class Status(enum.IntEnum):
    OK = 0
    BAD_ARTIFACT = 1
    UNSUPPORTED_CPU = 2
    BAD_ARGUMENT = 3
    OUT_OF_MEMORY = 4
    NO_DEVICE = 5
    DEVICE_FAILED = 6


class CTensor(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("data", c_void_p),
    )

    @classmethod
    def viewing(cls, array: Tensor) -> Self:
        """`array` must be dense and row-major, and must outlive the view."""
        shape = (c_int64 * array.ndim)(*array.shape)
        return cls(_TYPE_CODES[array.dtype.name], array.ndim, shape, array.ctypes.data)

    def copy(self) -> Tensor:
        dtype, shape = np.dtype(_TYPE_NAMES[self.type]), self.shape[: self.rank]
        data = ctypes.string_at(self.data, math.prod(shape) * dtype.itemsize)
        return np.frombuffer(data, dtype).reshape(shape)


class CPort(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("rank", c_size_t),
        ("shape", POINTER(c_int64)),
        ("size_names", POINTER(c_char_p)),
    )


class KernelProfile(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("source_nodes", c_char_p),
        ("seconds", c_double),
        ("flops", c_int64),
        ("bytes", c_int64),
    )


class CDevice(ctypes.Structure):
    _fields_ = (
        ("id", c_char_p),
        ("name", c_char_p),
        ("kind", c_char_p),
        ("architecture", c_char_p),
        ("memory_bytes", c_int64),
    )


class CPlan(ctypes.Structure):
    _fields_ = (("cpu", c_char_p), ("weight_bytes", c_int64), ("workspace_bytes", c_int64))


Task = ctypes.CFUNCTYPE(None, c_void_p, c_size_t)
ParallelFor = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, Task, c_void_p)


class CThreadPool(ctypes.Structure):
    _fields_ = (("threads", c_size_t), ("parallel_for", ParallelFor), ("user", c_void_p))


Observer = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, POINTER(c_void_p), c_size_t)

# The result type, then the argument types.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "opweave_last_error": (c_char_p,),
    "opweave_devices": (c_int, c_char_p, POINTER(POINTER(CDevice)), POINTER(c_size_t)),
    "opweave_model_target": (c_char_p, c_void_p),
    "opweave_model_load": (c_int, c_char_p, POINTER(c_void_p)),
    "opweave_model_free": (None, c_void_p),
    "opweave_model_input_count": (c_size_t, c_void_p),
    "opweave_model_output_count": (c_size_t, c_void_p),
    "opweave_model_kernel_count": (c_size_t, c_void_p),
    "opweave_model_input": (POINTER(CPort), c_void_p, c_size_t),
    "opweave_model_output": (POINTER(CPort), c_void_p, c_size_t),
    "opweave_model_plan": (c_int, c_void_p, POINTER(CTensor), c_size_t, POINTER(CPlan), c_void_p),
    "opweave_context_create": (c_int, c_void_p, c_size_t, POINTER(c_void_p)),
    "opweave_context_create_on": (c_int, c_void_p, c_char_p, c_size_t, POINTER(c_void_p)),
    "opweave_context_device": (POINTER(CDevice), c_void_p),
    "opweave_context_bind_input": (c_int, c_void_p, c_size_t, c_uint64, c_size_t),
    "opweave_context_bind_output": (c_int, c_void_p, c_size_t, c_uint64, c_size_t),
    "opweave_context_workspace": (c_void_p, c_void_p, POINTER(c_size_t)),
    "opweave_context_set_workspace": (c_int, c_void_p, c_void_p, c_size_t),
    "opweave_context_set_thread_pool": (c_int, c_void_p, POINTER(CThreadPool)),
    "opweave_context_set_seed": (c_int, c_void_p, ctypes.c_uint32),
    "opweave_context_free": (None, c_void_p),
    "opweave_context_threads": (c_size_t, c_void_p),
    "opweave_run": (c_int, c_void_p, POINTER(CTensor), c_size_t, POINTER(CTensor), c_size_t),
    "opweave_context_profile": (None, c_void_p, POINTER(KernelProfile)),
    "opweave_context_observe": (None, c_void_p, Observer, c_void_p),
    "opweave_memory_create": (c_int, c_char_p, c_size_t, POINTER(c_void_p)),
    "opweave_memory_free": (None, c_void_p),
    "opweave_memory_address": (c_uint64, c_void_p),
    "opweave_memory_write": (c_int, c_void_p, c_size_t, c_void_p, c_size_t),
    "opweave_memory_read": (c_int, c_void_p, c_size_t, c_void_p, c_size_t),
}


@functools.cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(str(RUNTIME_LIBRARY))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


class OpweaveError(Exception):
    def __init__(self, status: Status) -> None:
        super().__init__(library().opweave_last_error().decode())
        self.status = status


def _check(status: int) -> None:
    if status != Status.OK:
        raise OpweaveError(Status(status))


def devices(target: str) -> list[CDevice]:
    """Raises an error that says why, if there are none."""
    first, count = POINTER(CDevice)(), c_size_t()
    _check(library().opweave_devices(target.encode(), byref(first), byref(count)))
    return list(first[: count.value])


class Memory:
    """Memory on a GPU. Use it in a `with` statement."""

    def __init__(self, device: str, size: int) -> None:
        self.handle, self.size = c_void_p(), size
        _check(library().opweave_memory_create(device.encode(), size, byref(self.handle)))
        self.address = int(library().opweave_memory_address(self.handle))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        library().opweave_memory_free(self.handle)

    def write(self, array: Tensor, offset: int = 0) -> None:
        dense = np.asarray(array, order="C")
        _check(library().opweave_memory_write(self.handle, offset, dense.ctypes.data, dense.nbytes))

    def read(self, like: Tensor, offset: int = 0) -> Tensor:
        """An array with the shape and type of `like`."""
        array = np.empty(like.shape, like.dtype)
        _check(library().opweave_memory_read(self.handle, offset, array.ctypes.data, array.nbytes))
        return array


@dataclass(frozen=True)
class Port:
    name: str
    dtype: np.dtype[Any]
    shape: list[int]
    size_names: list[str]


class Model:
    """Use it in a `with` statement, around those of its contexts."""

    def __init__(self, path: Path) -> None:
        api = library()
        self.handle = c_void_p()
        _check(api.opweave_model_load(os.fsencode(path), byref(self.handle)))
        self.inputs = self._ports(api.opweave_model_input_count, api.opweave_model_input)
        self.outputs = self._ports(api.opweave_model_output_count, api.opweave_model_output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        library().opweave_model_free(self.handle)

    def workspace_bytes(self, inputs: list[CTensor]) -> int:
        api, plan = library(), CPlan()
        kernels = (KernelProfile * api.opweave_model_kernel_count(self.handle))()
        views = (CTensor * len(inputs))(*inputs)
        _check(api.opweave_model_plan(self.handle, views, len(inputs), byref(plan), kernels))
        return int(plan.workspace_bytes)

    def _ports(self, count: Callable[..., int], port_at: Callable[..., Any]) -> list[Port]:
        ports = (port_at(self.handle, index).contents for index in range(count(self.handle)))
        return [
            Port(
                port.name.decode(),
                np.dtype(_TYPE_NAMES[port.type]),
                port.shape[: port.rank],
                [name.decode() for name in port.size_names[: port.rank]],
            )
            for port in ports
        ]


class Context:
    """Use it in a `with` statement."""

    def __init__(self, model: Model, threads: int = 1, device: str | None = None) -> None:
        self._model = model
        self.handle = c_void_p()
        name = None if device is None else device.encode()
        _check(library().opweave_context_create_on(model.handle, name, threads, byref(self.handle)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        library().opweave_context_free(self.handle)

    @property
    def threads(self) -> int:
        return int(library().opweave_context_threads(self.handle))

    @property
    def device(self) -> str:
        return str(library().opweave_context_device(self.handle).contents.id.decode())

    def bind_input(self, index: int, address: int, size: int) -> None:
        _check(library().opweave_context_bind_input(self.handle, index, address, size))

    def bind_output(self, index: int, address: int, size: int) -> None:
        _check(library().opweave_context_bind_output(self.handle, index, address, size))

    def set_workspace(self, memory: Tensor) -> None:
        """`memory` must outlive the runs that use it."""
        api = library()
        _check(api.opweave_context_set_workspace(self.handle, memory.ctypes.data, memory.nbytes))

    def set_thread_pool(self, pool: CThreadPool) -> None:
        _check(library().opweave_context_set_thread_pool(self.handle, byref(pool)))

    def set_seed(self, seed: int) -> None:
        _check(library().opweave_context_set_seed(self.handle, seed))

    def prepare(self, inputs: list[CTensor]) -> Callable[[], ctypes.Array[CTensor]]:
        """Returns a call that only runs the model. Its results are views into the context."""
        # A function without argument types spares each call a microsecond of conversions.
        run = library()["opweave_run"]
        outputs = (CTensor * len(self._model.outputs))()
        given = (CTensor * len(inputs))(*inputs)
        arguments = self.handle, given, c_size_t(len(given)), outputs, c_size_t(len(outputs))

        def call() -> ctypes.Array[CTensor]:
            if status := run(*arguments):
                _check(status)
            return outputs

        return call

    def views(self, inputs: Tensors) -> list[CTensor]:
        """Views of dense row-major arrays, in the model's order."""
        return [CTensor.viewing(inputs[port.name]) for port in self._model.inputs]

    def run(self, inputs: Tensors) -> Tensors:
        dense = {name: np.asarray(array, order="C") for name, array in inputs.items()}
        outputs = self.prepare(self.views(dense))()
        return {port.name: outputs[i].copy() for i, port in enumerate(self._model.outputs)}

    def profile(self, inputs: Tensors) -> list[KernelProfile]:
        """Runs once and says what each kernel did."""
        api = library()
        kernels = (KernelProfile * api.opweave_model_kernel_count(self._model.handle))()
        api.opweave_context_profile(self.handle, kernels)
        try:
            self.run(inputs)
        finally:
            api.opweave_context_profile(self.handle, None)
        return list(kernels)
