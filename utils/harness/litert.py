"""LiteRT's reference kernels, which say what a TFLite model computes."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from harness.accuracy import violations
from harness.tensors import Tensors


def set_inputs(interpreter: Interpreter, inputs: Tensors) -> None:
    ports = interpreter.get_input_details()
    for port in ports:
        if tuple(port["shape"]) != inputs[port["name"]].shape:
            interpreter.resize_tensor_input(port["index"], inputs[port["name"]].shape)
    interpreter.allocate_tensors()
    for port in ports:
        interpreter.set_tensor(port["index"], inputs[port["name"]])


def outputs_of(interpreter: Interpreter) -> Tensors:
    ports = interpreter.get_output_details()
    return {port["name"]: interpreter.get_tensor(port["index"]) for port in ports}


def repaired(model: bytes) -> bytes:
    """Old converters give a bias the quantized axis of its weights, and LiteRT now refuses that."""
    file = schema.ModelT.InitFromPackedBuf(model, 0)
    for tensor in file.subgraphs[0].tensors:
        if tensor.quantization and tensor.shape is not None and len(tensor.shape) == 1:
            tensor.quantization.quantizedDimension = 0
    return packed(file)


def packed(file: schema.ModelT) -> bytes:
    builder = flatbuffers.Builder(1024)
    builder.Finish(file.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def run_litert(model: bytes, inputs: Tensors, kernels: str = "BUILTIN_REF") -> Tensors:
    """One run of a fresh interpreter, whose variables therefore start at zero."""
    interpreter = Interpreter(
        model_content=model, num_threads=1, experimental_op_resolver_type=OpResolverType[kernels]
    )
    set_inputs(interpreter, inputs)
    interpreter.invoke()
    return outputs_of(interpreter)


def step_violations(actual: Tensors, expected: Tensors, steps: int = 1) -> list[str]:
    """The accuracy contract, but a quantized integer may be off by `steps`."""
    forgiven = dict(actual)
    for name, value in actual.items():
        reference = expected.get(name, value)
        if (
            value.dtype.kind in "iu"
            and value.dtype.itemsize <= 2
            and value.shape == reference.shape
        ):
            is_near = np.abs(value.astype(np.int32) - reference) <= steps
            forgiven[name] = np.where(is_near, reference, value).astype(value.dtype)
    return violations(forgiven, expected)
