"""From a model and options to a `Model`."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict, Unpack, cast

from opweave._model import Model, PathLike, RunOptions
from opweave._operators import gather


class Serializable(Protocol):
    """Such as `onnx.ModelProto`."""

    def SerializeToString(self) -> bytes: ...  # noqa: N802


Source = PathLike | bytes | Serializable


class CompileOptions(TypedDict, total=False):
    cpu: str
    target: str
    gpu_arch: str
    precision: str
    dims: Mapping[str, int]
    shapes: Mapping[str, Sequence[int]]
    layouts: Mapping[str, str]
    force_layout: str
    disable: Sequence[str]
    strict_math: bool
    definitions: Sequence[PathLike]
    gradients: Sequence[str]


class Options(CompileOptions, RunOptions, total=False):
    cache: bool


def _plain(options: Mapping[str, Any]) -> dict[str, object]:
    """The same in lists, dicts, text and numbers."""
    plain: dict[str, object] = {}
    for name, value in options.items():
        if name in ("definitions", "disable", "gradients"):
            if isinstance(value, str | os.PathLike):
                raise TypeError(f"the option '{name}' takes a list")
            value = [os.fspath(each) for each in value]
        elif name == "layouts":
            value = [f"{port}={layout}" for port, layout in value.items()]
        elif name == "dims":
            value = dict(value)
        elif name == "shapes":
            value = {port: list(shape) for port, shape in value.items()}
        plain[name] = value
    return plain


def compile(model: Source, **options: Unpack[Options]) -> Model:
    """Compiles a model file, its bytes or an `onnx.ModelProto`, or finds it in the cache."""
    # It loads LLVM, which a process that only runs artifacts does without.
    from opweave import _compiler

    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"there is no option '{min(unknown)}'")
    compiling = _plain({k: v for k, v in options.items() if k in CompileOptions.__annotations__})
    running = {k: v for k, v in options.items() if k in RunOptions.__annotations__}
    if isinstance(model, str | os.PathLike):
        name, contents = os.fspath(model), None
    elif isinstance(model, bytes):
        name, contents = "<model>", model
    elif hasattr(model, "SerializeToString"):
        name, contents = "<model>", model.SerializeToString()
    else:
        raise TypeError(f"a model is a path, bytes or a ModelProto, not {type(model).__name__}")

    cache = bool(options.get("cache", True))
    operators = gather(options.get("plugins", []), options.get("operators", []))
    file, warning = _compiler.compile(os.fsencode(name), contents, compiling, cache, operators)
    compiled = Model(file, name, cast(RunOptions, running))
    if warning:
        warnings.warn(warning, RuntimeWarning, stacklevel=2)
    return compiled
