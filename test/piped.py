"""Speaks to test/programs/run_piped.cpp, which describes the format."""

import io
import math
import subprocess

import numpy as np
from onnx import helper

WORD = np.dtype("<i8")


def call(command, inputs):
    stream = b"".join(_encode(name, np.asarray(array)) for name, array in inputs.items())
    return subprocess.run(command, input=stream, capture_output=True)


def run(command, inputs):
    result = call(command, inputs)
    assert result.returncode == 0, f"status {result.returncode}: {result.stderr.decode()}"
    stream, outputs = io.BytesIO(result.stdout), {}
    while name := stream.readline():
        code, rank = _read(stream, WORD, [2]).tolist()
        shape = _read(stream, WORD, [rank]).tolist()
        outputs[name[:-1].decode()] = _read(stream, helper.tensor_dtype_to_np_dtype(code), shape)
    return outputs


def _encode(name, array):
    header = [helper.np_dtype_to_tensor_dtype(array.dtype), array.ndim, *array.shape]
    return f"{name}\n".encode() + np.array(header, WORD).tobytes() + array.tobytes()


def _read(stream, dtype, shape):
    return np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
