"""Other compilers as peers, with no tuning step. They take models of fixed sizes."""

import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from harness.tensors import Tensors

# Makes a call that runs a model on its inputs, and gives the outputs in order.
Start = Callable[[Path, Tensors, int], Callable[[], Any]]


def _iree(model: Path, inputs: Tensors, threads: int) -> Callable[[], Any]:
    runtime = importlib.import_module("iree.runtime")
    tools = Path(sys.executable).parent
    with tempfile.TemporaryDirectory() as folder:
        source, compiled = Path(folder, "model.mlir"), Path(folder, "model.vmfb")
        subprocess.run([tools / "iree-import-onnx", model, "-o", source], check=True)
        target = [
            "--iree-hal-target-device=local",
            "--iree-hal-local-target-device-backends=llvm-cpu",
        ]
        tuning = ["--iree-llvmcpu-target-cpu=host", "--iree-opt-level=O3", "--iree-opt-data-tiling"]
        subprocess.run(
            [tools / "iree-compile", source, *target, *tuning, "-o", compiled], check=True
        )
        runtime.flags.parse_flags(f"--task_topology_group_count={threads}")
        module = runtime.load_vm_flatbuffer(compiled.read_bytes(), driver="local-task")
    entry = module[onnx.load(model, load_external_data=False).graph.name]
    return lambda: [entry(*inputs.values())]


def _tvm(model: Path, inputs: Tensors, threads: int) -> Callable[[], Any]:
    os.environ["TVM_NUM_THREADS"] = str(threads)
    tvm = importlib.import_module("tvm")
    module = importlib.import_module("tvm.relax.frontend.onnx").from_onnx(onnx.load(model))
    host = {"kind": "llvm", "mcpu": tvm.target.codegen.llvm_get_system_cpu(), "num-cores": threads}
    machine = tvm.relax.VirtualMachine(tvm.compile(module, tvm.target.Target(host)), tvm.cpu())
    arguments = [tvm.runtime.tensor(x) for x in inputs.values()]
    return lambda: [machine["main"](*arguments).numpy()]


def _torch_compile(model: Path, inputs: Tensors, threads: int) -> Callable[[], Any]:
    """It needs the network itself, so it takes only the zoo's."""
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    os.environ["TORCHINDUCTOR_FREEZING"] = "1"
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    network, _ = importlib.import_module("harness.pytorch_models").load(
        model.name.partition(".")[0]
    )
    compiled = torch.compile(network.eval())
    arguments = [torch.from_numpy(x) for x in inputs.values()]
    return lambda: [compiled(*arguments)]


def named_outputs(model: Path, values: Any) -> Tensors:
    ports = onnx.load(model, load_external_data=False).graph.output
    return {port.name: np.asarray(y) for port, y in zip(ports, values, strict=True)}


# By the name of the package.
COMPILERS: dict[str, Start] = {
    "iree-base-compiler": _iree,
    "torch": _torch_compile,
    "apache-tvm": _tvm,
}
