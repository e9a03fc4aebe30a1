"""A compiled model, and its ways to and from files and other processes."""

import mmap
import os
import secrets
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict, Unpack

from opweave import _runtime
from opweave._arrays import Array, Port, conform
from opweave._errors import InputError
from opweave._operators import Operator, gather

PathLike = str | os.PathLike[str]


class RunOptions(TypedDict, total=False):
    threads: int
    device: str | None
    plugins: Sequence[PathLike]
    operators: Sequence[Operator]


class Model(_runtime.Model):
    """A compiled model. `compile` and `load` make one."""

    def __init__(self, file: int, name: str, options: RunOptions) -> None:
        """Takes over the descriptor `file`, so the model outlives its artifact's path."""
        weakref.finalize(self, os.close, file)
        if unknown := options.keys() - RunOptions.__annotations__.keys():
            raise TypeError(f"there is no option '{min(unknown)}'")
        threads = options.get("threads", 0)
        if threads < 0:
            raise ValueError("threads must be positive, or 0 for all")
        plugins, operators = options.get("plugins", []), options.get("operators", [])
        self._operators = gather(plugins, operators)
        device = options.get("device")
        super().__init__(f"/proc/self/fd/{file}", name, threads, device, self._operators)
        self._file, self._name = file, name
        # A pickle may be read in another folder.
        paths = [Path(path).absolute() for path in plugins]
        self._options: RunOptions = {**options, "plugins": paths, "operators": list(operators)}
        self.inputs = tuple(Port(*fields) for fields in self._inputs())
        self.outputs = tuple(Port(*fields) for fields in self._outputs())

    def save(self, path: PathLike) -> None:
        """Writes the artifact. An old file is replaced only once the new one is complete."""
        draft = Path(f"{os.fspath(path)}.{secrets.token_hex(4)}.tmp")
        try:
            with self._artifact() as artifact:
                draft.write_bytes(artifact)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def __reduce__(self) -> tuple[Callable[..., "Model"], tuple[Any, ...]]:
        with self._artifact() as artifact:
            return _restore, (artifact[:], self._name, self._options)

    def __repr__(self) -> str:
        inputs, outputs = (", ".join(map(str, ports)) for ports in (self.inputs, self.outputs))
        return f"<opweave.Model {self._name}: {inputs} -> {outputs}>"

    def _artifact(self) -> mmap.mmap:
        return mmap.mmap(self._file, 0, access=mmap.ACCESS_READ)

    def _conform(self, given: Mapping[str, object]) -> dict[str, Array]:
        """`run` calls this unless it is given a dict of arrays that it can read as they are."""
        if not isinstance(given, Mapping):
            raise TypeError(f"run takes a dict from names to arrays, not {type(given).__name__}")
        names = {port.name for port in self.inputs}
        if names != set(given):
            faults = [f"the model has no input '{name}'" for name in given if name not in names]
            faults += [f"input '{name}' is missing" for name in sorted(names - set(given))]
            expected = ", ".join(map(str, self.inputs)) or "no inputs"
            raise InputError(f"{faults[0]}; it expects {expected}")
        return {port.name: conform(given[port.name], port) for port in self.inputs}


def load(path: PathLike, **options: Unpack[RunOptions]) -> Model:
    """Opens an artifact. It is native code: load only those that you trust."""
    return Model(os.open(path, os.O_RDONLY), os.fspath(path), options)


def _restore(artifact: bytes, name: str, options: RunOptions) -> Model:
    """Stored pickles name this function."""
    with os.fdopen(os.memfd_create("opweave"), "wb") as file:
        file.write(artifact)
        file.flush()
        return Model(os.dup(file.fileno()), name, options)
