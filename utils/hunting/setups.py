"""The ways to run a model, of which each seed draws its own."""

import functools
import json
import random
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import opweave
from harness import runtime
from harness.paths import OPWEAVE
from harness.tensors import Tensors
from hunting.guards import run_guarded
from hunting.values import BFLOAT16

# Vectors of 16, 32 and 64 bytes, with and without FMA, VNNI and spare add pipes.
X86_CPUS = {
    "x86-64": "sse2",
    "x86-64-v2": "sse4_2",
    "sandybridge": "avx",
    "haswell": "avx2",
    "skylake-avx512": "avx512vl",
    "znver4": "avx512_bf16",
}
LAYOUTS = ["nchw", "nhwc", "nChw8c", "nChw16c"]
# A software driver compiles slowly, and the interpreter needs a process.
VULKAN_SHARE, INTERPRETER_SHARE = 0.1, 0.15


@dataclass(frozen=True)
class Setup:
    """Options of `opweave.compile`. With none at all, it stands for the interpreter."""

    options: dict[str, Any] = field(default_factory=dict)
    guards_start: bool = False

    def arguments(self) -> list[str]:
        """The same for the command line."""
        words = []
        for name, value in self.options.items():
            words.append("--" + name.replace("_", "-"))
            words += [] if value is True else [",".join(value) if name == "disable" else value]
        return words

    def __str__(self) -> str:
        return " ".join(self.arguments()) or "the interpreter"

    def run(self, model: Path, input_sets: list[Tensors]) -> Iterator[Tensors]:
        if not self.options:
            yield from (_interpret(model, inputs) for inputs in input_sets)
            return
        compiled = opweave.compile(model, cache=False, threads=1, **self.options)
        if "target" in self.options:
            yield from map(compiled.run, input_sets)
            return
        compiled.save(model.with_suffix(".so"))
        with runtime.Model(model.with_suffix(".so")) as loaded:
            yield from run_guarded(loaded, input_sets, self.guards_start)


def _interpret(model: Path, inputs: Tensors) -> Tensors:
    given, outputs = model.with_name("given.npz"), model.with_name("outputs.npz")
    save_tensors(given, inputs)
    command = [OPWEAVE, "run", model, "--interpret", "--inputs", given, "--outputs", outputs]
    ended = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if ended.returncode != 0:
        raise opweave.Error(f"status {ended.returncode}: {ended.stderr}")
    with np.load(outputs) as archive:
        return {name: y.view(BFLOAT16) if y.dtype.kind == "V" else y for name, y in archive.items()}


def save_tensors(path: Path, tensors: Tensors) -> None:
    np.savez(path, allow_pickle=False, **tensors)


@functools.cache
def _cpus() -> list[str]:
    flags = Path("/proc/cpuinfo").read_text().split()
    return ["native", "native", *(name for name, flag in X86_CPUS.items() if flag in flags)]


@functools.cache
def _rewrites() -> list[str]:
    usage = subprocess.check_output([OPWEAVE, "compile", "--help"], text=True)
    return str(re.findall(r"--disable TEXT:\{(.*?)\}", usage)[0]).split(",")


@functools.cache
def _has_vulkan() -> bool:
    report = json.loads(subprocess.check_output([OPWEAVE, "devices", "--json"]))
    return "vulkan" not in report["unavailable"]


def draw_setups(seed: int, only: str | None = None) -> list[Setup]:
    """A CPU or Vulkan, and at times the interpreter too. `only` names one of those three."""
    rng = random.Random(f"setups {seed}")
    on_gpu, is_interpreted = rng.random() < VULKAN_SHARE, rng.random() < INTERPRETER_SHARE
    options: dict[str, Any] = {}
    if rng.random() < 0.3:
        options["force_layout"] = rng.choice(LAYOUTS)
    if rng.random() < 0.15:
        options["disable"] = rng.sample(_rewrites(), 2)
    if rng.random() < 0.05:
        options["strict_math"] = True
    kinds = {
        "cpu": Setup(options | {"cpu": rng.choice(_cpus())}, guards_start=rng.random() < 0.2),
        "vulkan": Setup(options | {"target": "vulkan"}),
        "interpreter": Setup(),
    }
    names = ["vulkan" if on_gpu and _has_vulkan() else "cpu"] + ["interpreter"] * is_interpreted
    return [kinds[name] for name in ([only] if only else names)]
