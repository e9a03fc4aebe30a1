"""Element types, and turning what a caller gives into an array that kernels can read."""

from typing import Any, NamedTuple

import numpy as np

from opweave import _runtime
from opweave._errors import InputError

Array = np.ndarray[Any, np.dtype[Any]]

# Where ml_dtypes spells a type in another way than ONNX does.
_ML_DTYPES_NAMES = {
    "float8e4m3fn": "float8_e4m3fn",
    "float8e4m3fnuz": "float8_e4m3fnuz",
    "float8e5m2": "float8_e5m2",
    "float8e5m2fnuz": "float8_e5m2fnuz",
    "float8e8m0": "float8_e8m0fnu",
    "float6e2m3": "float6_e2m3fn",
    "float6e3m2": "float6_e3m2fn",
    "float4e2m1": "float4_e2m1fn",
}
# By DLDataTypeCode. The families take their width from the tensor.
_DLPACK_FAMILIES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_BYTES = {
    6: "bool",
    10: "float8e4m3fn",
    11: "float8e4m3fnuz",
    12: "float8e5m2",
    13: "float8e5m2fnuz",
    14: "float8e8m0",
}


class Port(NamedTuple):
    """An input or an output. A size that only a run can tell is text, such as "batch"."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]

    def __str__(self) -> str:
        return f"'{self.name}' {self.dtype}[{', '.join(map(str, self.shape))}]"


def dtype_named(name: str) -> np.dtype[Any]:
    if name in np.sctypeDict:
        return np.dtype(name)
    # Few models need it, so the others do not wait for it to load.
    import ml_dtypes

    dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, _ML_DTYPES_NAMES.get(name, name)))
    return dtype


def type_name(dtype: np.dtype[Any]) -> str:
    """Opweave's name for it."""
    names = {theirs: ours for ours, theirs in _ML_DTYPES_NAMES.items()}
    return names.get(dtype.name, dtype.name)


def dtype_of_dlpack(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    if lanes == 1 and code in _DLPACK_FAMILIES and bits >= 8:
        return dtype_named(f"{_DLPACK_FAMILIES[code]}{bits}")
    if lanes == 1 and code in _DLPACK_BYTES and bits == 8:
        return dtype_named(_DLPACK_BYTES[code])
    raise InputError(f"DLPack's type {code} with {lanes} x {bits} bits is not supported")


def _array_of_numbers(value: object, port: Port) -> Array:
    """Python's numbers have no width, so they take the port's, as long as it can hold them."""
    try:
        found = np.asarray(value)
        if found.size == 0 or found.dtype.kind == "b":
            return found.astype(port.dtype)
        is_float = "float" in port.dtype.name
        if found.dtype.kind in ("iuf" if is_float else "iu"):
            array = np.array(value, port.dtype)
            if is_float or (array.astype(found.dtype) == found).all():
                return array
    except (ValueError, OverflowError) as error:
        raise InputError(f"the value given for {port} does not fit: {error}") from None
    raise InputError(f"the value given for {port} does not fit that type")


def _array_of(value: object, port: Port) -> Array:
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    if isinstance(value, int | float | list | tuple):
        return _array_of_numbers(value, port)
    if hasattr(value, "__dlpack__") and (array := _runtime.array_of_dlpack(value)) is not None:
        return array
    raise InputError(
        f"input '{port.name}' is of type {type(value).__name__}, and cannot be read; give a NumPy "
        "array, or a DLPack tensor that is dense, in host memory and detached from autograd"
    )


def conform(value: object, port: Port) -> Array:
    """Copies `value` only if it is strided, unaligned or of the other byte order."""
    array = _array_of(value, port)
    if array.dtype != port.dtype and array.dtype.newbyteorder() != port.dtype:
        raise InputError(
            f"input '{port.name}' is {array.dtype}, and the model expects {port.dtype}; element "
            "types are never converted"
        )
    array = np.asarray(array, port.dtype, order="C")
    return array if array.flags.aligned else array.copy()
