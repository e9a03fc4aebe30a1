"""Tries a case, and keeps what is needed to look into one that fails."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import onnx

import opweave
from harness.accuracy import relative_error, violations
from harness.paths import OPWEAVE
from harness.runtime import OpweaveError
from harness.tensors import Tensor
from hunting.cases import Case
from hunting.oracle import limit_of
from hunting.setups import Setup, save_tensors
from hunting.values import widened


def _difference(name: str, actual: Tensor, expected: Tensor) -> list[str]:
    if actual.dtype != expected.dtype:
        return [f"{name}: is {actual.dtype}, not {expected.dtype}"]
    if relative_error(widened(actual), widened(expected)) <= limit_of(expected.dtype):
        return []
    return violations({name: widened(actual)}, {name: widened(expected)})


def save(case: Case, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(case.model(), folder / "model.onnx")
    return folder / "model.onnx"


def faults(case: Case, setup: Setup, model: Path) -> list[str]:
    input_sets, expected_sets = zip(*case.runs(), strict=True)
    try:
        return [
            f"run {run}, {line}"
            for run, outputs in enumerate(setup.run(model, list(input_sets)))
            for name, expected in expected_sets[run].items()
            for line in _difference(name, outputs[name], expected)
        ]
    except (opweave.Error, OpweaveError) as error:
        return [str(error)]


def explain(case: Case, setup: Setup, folder: Path) -> Iterator[str]:
    """Writes the case into `folder`, and has it shrunk."""
    model = save(case, folder)
    for run, (inputs, expected) in enumerate(case.runs()):
        save_tensors(folder / f"inputs{run}.npz", inputs)
        save_tensors(folder / f"expected{run}.npz", expected)
    for run in range(len(case.runs())):
        command = [str(OPWEAVE), "verify", str(model), "--inputs", f"{folder}/inputs{run}.npz"]
        command += [*setup.arguments(), "--reduce", f"{folder}/reduced.onnx"]
        ended = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if ended.returncode != 0:
            yield ended.stdout
            return
    # Its reference shares the operator library.
    yield f"`verify` passes. Nodes are now tried alone, and {folder}/node keeps the last."
    for single in case.single_nodes():
        if lines := faults(single, setup, save(single, folder / "node")):
            yield f"{single.steps[0].op_type} fails: {lines[0]}"
            return
    yield "Each passes."
