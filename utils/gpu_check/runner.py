"""Checks each packed artifact's result, and times it beside PyTorch."""

import argparse
import functools
import multiprocessing
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import torch

from gpu_check import store, timing
from gpu_check.cases import CASES, ERROR_BOUNDS, VARIANTS, Variant
from harness.accuracy import relative_error
from harness.paths import ROOT
from harness.runtime import Context, Memory, Model, OpweaveError, Status, devices
from harness.tensors import Tensor, Tensors

FOLDER = ROOT / "cases"
ROW = "{:<13} {:<11} {:<9} {:>8}  {:<7} {:>9} {:>10} {:>8} {:>8}"
HEADINGS = (
    "case",
    "artifact",
    "device",
    "error",
    "verdict",
    "ms",
    "PyTorch ms",
    "speed-up",
    "of copy",
)
PASSED, FAILED, NOTHING_RAN = 0, 1, 3


class Trial:
    """One case, on all the artifacts that this machine can run."""

    def __init__(self, name: str, seconds: float) -> None:
        self.name, self.case, self.seconds = name, CASES[name], seconds
        self.pytorch_times: dict[str, float] = {}

    @functools.cached_property
    def tensors(self) -> tuple[Tensors, Tensor]:
        """The inputs and the expected result: ONNX Runtime's, or else PyTorch's in float64."""
        if self.case.kind == "network":
            inputs = dict(np.load(FOLDER / f"{self.name}.npz"))
            return inputs, inputs.pop("y")
        inputs = self.case.sample_inputs()
        exact = self.case.build()(*(torch.from_numpy(array).double() for array in inputs.values()))
        return inputs, exact.float().numpy()

    def run(self, variant: Variant) -> int:
        try:
            with ExitStack() as stack:
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "artifact.so")
                path.write_bytes(store.get(FOLDER, f"{self.name}.{variant.name}"))
                context = stack.enter_context(Context(stack.enter_context(Model(path))))
                return self.check(variant, context, stack)
        except OpweaveError as error:
            is_absent = error.status == Status.NO_DEVICE
            verdict = "skipped" if is_absent else "FAILED"
            print(f"{self.name:<13} {variant.name:<11} {verdict}: {error}", flush=True)
            return NOTHING_RAN if is_absent else FAILED

    def check(self, variant: Variant, context: Context, stack: ExitStack) -> int:
        """Runs once from the host's memory, and then from the GPU's, as it is timed."""
        inputs, expected = self.tensors
        error = relative_error(context.run(inputs)["y"], expected)
        for index, array in enumerate(inputs.values()):
            memory = stack.enter_context(Memory(context.device, array.nbytes))
            memory.write(array)
            context.bind_input(index, memory.address, memory.size)
        result = stack.enter_context(Memory(context.device, expected.nbytes))
        result.write(np.full_like(expected, np.nan))
        context.bind_output(0, result.address, result.size)
        call = context.prepare(context.views(inputs))
        call()
        error = max(error, relative_error(result.read(expected), expected))

        holds = error <= ERROR_BOUNDS[variant.precision]
        times = [""] * 4
        if holds and self.seconds > 0:
            times = self.compare(timing.median_seconds(call, self.seconds), variant.precision)
        outcome = f"{error:.1e}", "ok" if holds else "FAILED"
        print(ROW.format(self.name, variant.name, context.device, *outcome, *times), flush=True)
        return PASSED if holds else FAILED

    def compare(self, ours: float, precision: str) -> list[str]:
        if not torch.cuda.is_available():
            return [f"{ours * 1e3:.3f}", "", "", ""]
        inputs, expected = self.tensors
        if precision not in self.pytorch_times:
            self.pytorch_times[precision] = timing.pytorch_seconds(
                self.case.build(), inputs, precision, self.seconds
            )
        theirs, share = self.pytorch_times[precision], ""
        if self.case.kind == "memory":
            traffic = sum(array.nbytes for array in [*inputs.values(), expected])
            share = f"{timing.copy_seconds(traffic, self.seconds) / ours:.0%}"
        return [f"{ours * 1e3:.3f}", f"{theirs * 1e3:.3f}", f"{theirs / ours:.2f}x", share]


def run_case(name: str, variants: list[Variant], seconds: float) -> None:
    trial = Trial(name, seconds)
    outcomes = [trial.run(variant) for variant in variants if variant in trial.case.variants]
    sys.exit(FAILED if FAILED in outcomes else min(outcomes, default=NOTHING_RAN))


def describe_machine() -> list[str]:
    """Prints what is here, and returns the targets that have a device."""
    targets = []
    for target in ("vulkan", "cuda"):
        try:
            for each in devices(target):
                print(b", ".join([each.id, each.name, each.kind, each.architecture]).decode())
            targets.append(target)
        except OpweaveError as error:
            print(f"No {target} device: {error}")
    peer = (
        torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU, so it is not timed"
    )
    print(f"PyTorch {torch.__version__} has {peer}\n\n{ROW.format(*HEADINGS)}", flush=True)
    return targets


def main() -> None:
    packed = [name for name in CASES if store.has(FOLDER, f"{name}.{VARIANTS[0].name}")]
    names = [variant.name for variant in VARIANTS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=packed, default=packed)
    parser.add_argument("--artifacts", nargs="+", choices=names, default=names)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each time; 0 only checks")
    arguments = parser.parse_args()

    targets = describe_machine()
    variants = [v for v in VARIANTS if v.target in targets and v.name in arguments.artifacts]
    outcomes = {}
    for name in arguments.cases:
        # A process for each, since a kernel's fault leaves CUDA unusable in its own.
        process = multiprocessing.get_context("spawn").Process(
            target=run_case, args=(name, variants, arguments.seconds)
        )
        process.start()
        process.join()
        outcomes[name] = process.exitcode
    if failed := [name for name, code in outcomes.items() if code not in (PASSED, NOTHING_RAN)]:
        sys.exit(f"FAILED: {', '.join(failed)}")
    if PASSED not in outcomes.values():
        sys.exit("Nothing ran: no device here can run these artifacts")
