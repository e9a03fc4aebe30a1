"""Runs artifacts for AArch64 under qemu-user, with the runtime cross-built as the manual says."""

import functools
import io
import math
import subprocess

import numpy as np
from onnx import helper

from harness.paths import ROOT
from native_builds import build_program

OPTIONS = ["--triple", "aarch64-linux-gnu"]
# The oldest kind of core, so that an instruction from any extension faults.
EMULATOR = ["qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"]
ELF_MACHINE = slice(18, 20), (183).to_bytes(2, "little")
WORD = np.dtype("<i8")


def is_chosen_by(options):
    return set(OPTIONS) <= set(map(str, options))


def is_artifact(path):
    field, expected = ELF_MACHINE
    with path.open("rb") as file:
        header = file.read(field.stop)
    return header.startswith(b"\x7fELF") and header[field] == expected


@functools.cache
def runner():
    toolchain = f"--toolchain={ROOT / 'cmake' / 'aarch64-linux-gnu.cmake'}"
    folder = build_program("aarch64", toolchain, "-DPROGRAM=run_piped", "-DRUNTIME=opweave_runtime")
    return folder / "run_piped"


def call(artifact, inputs):
    stream = b"".join(_encode(name, np.asarray(array)) for name, array in inputs.items())
    return subprocess.run([*EMULATOR, runner(), artifact], input=stream, capture_output=True)


def run(artifact, inputs):
    result = call(artifact, inputs)
    assert result.returncode == 0, f"status {result.returncode}: {result.stderr}"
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
