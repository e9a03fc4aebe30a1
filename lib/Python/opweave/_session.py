"""The part of ONNX Runtime's interface that most programs use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, Unpack

from opweave._arrays import Array, Port, type_name
from opweave._compile import Options, Source, compile
from opweave._errors import InputError

_ONNX_TYPE_NAMES = {"float32": "float", "float64": "double"}


@dataclass
class NodeArg:
    name: str
    type: str
    shape: list[int | str]

    @classmethod
    def of(cls, port: Port) -> Self:
        name = type_name(port.dtype)
        return cls(port.name, f"tensor({_ONNX_TYPE_NAMES.get(name, name)})", list(port.shape))


class InferenceSession:
    """Takes the place of `onnxruntime.InferenceSession`. `model` is the compiled model."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        **options: Unpack[Options],
    ) -> None:
        options.setdefault("threads", getattr(sess_options, "intra_op_num_threads", 0))
        self.model = compile(path_or_bytes, **options)
        self._output_names = [port.name for port in self.model.outputs]

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: object = None,
    ) -> list[Array]:
        results = self.model.run(input_feed)
        try:
            return [results[name] for name in output_names or self._output_names]
        except KeyError as missing:
            known = ", ".join(map(str, self.model.outputs))
            raise InputError(f"the model has no output {missing}; it gives {known}") from None

    def get_inputs(self) -> list[NodeArg]:
        return [NodeArg.of(port) for port in self.model.inputs]

    def get_outputs(self) -> list[NodeArg]:
        return [NodeArg.of(port) for port in self.model.outputs]
