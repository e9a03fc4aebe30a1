"""Compiles each model of the wide set, checks its results, and times it against ONNX Runtime."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from benchmarking.arguments import add_timing_options, parse_checking_threads
from benchmarking.compile_cost import compile_model
from benchmarking.engines import BASELINE, ENGINES, OURS, generating, opweave_between
from benchmarking.measurement import Timing, time_engines
from benchmarking.tables import cpu_name, markdown_table
from benchmarking.worker import EngineError, Turn
from harness import wide
from harness.accuracy import MAX_RELATIVE_ERROR
from harness.generation import NEW_TOKENS, generate
from harness.reference import Reference

STATIC, CHANGING = "static", "changing"
QUICK_TURNS, QUICK_TURN = 3, Turn(seconds=0.1, runs=1)
LEGEND = (
    "A ratio is of times, so lower is better. `open / fixed` compares the artifact that takes any "
    "size with one compiled for these sizes. In `changing / fixed`, each call follows one with "
    "other sizes."
)


@dataclass(frozen=True)
class Row:
    case: str
    threads: int
    compile_seconds: float
    timings: dict[str, Timing]

    @property
    def error(self) -> float:
        return max(timing.error for name, timing in self.timings.items() if name != BASELINE)

    def cells(self) -> dict[str, str]:
        ms = {name: timing.median_ms for name, timing in self.timings.items()}
        return {
            "model": self.case,
            "threads": str(self.threads),
            "compile s": f"{self.compile_seconds:.1f}",
            "error": f"{self.error:.1e}",
            f"{OURS} ms": f"{ms[OURS]:.2f}",
            f"{BASELINE} ms": f"{ms[BASELINE]:.2f}",
            "ratio": f"{ms[OURS] / ms[BASELINE]:.2f}",
            "open / fixed": f"{ms[OURS] / ms[STATIC]:.2f}" if STATIC in ms else "",
            "changing / fixed": f"{ms[CHANGING] / ms[STATIC]:.2f}" if STATIC in ms else "",
        }


def measure(model: wide.WideModel, options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    turns, turn = (QUICK_TURNS, QUICK_TURN) if options.quick else (options.turns, Turn())
    artifact, static, sizes = folder / "open.so", folder / "fixed.so", model.sizes[0]
    seconds = compile_model(model.path, artifact).seconds
    if model.is_dynamic:
        fixed = [f"--dim={name}={size}" for name, size in sizes.items()]
        compile_model(model.path, static, *fixed)
    case = ", ".join([model.name, *(f"{name} {size}" for name, size in sizes.items() if size > 1)])
    reference, inputs = Reference(model.path), model.inputs(sizes)
    expected = reference.run(inputs)
    files = {OURS: artifact, BASELINE: model.path}
    for threads in options.threads:
        starts = {name: partial(ENGINES[name], files[name], inputs, threads) for name in files}
        if model.is_dynamic:
            other = model.inputs(model.sizes[1])
            starts[STATIC] = partial(ENGINES[OURS], static, inputs, threads)
            starts[CHANGING] = partial(opweave_between, other, artifact, inputs, threads)
        yield Row(case, threads, seconds, time_engines(starts, expected, turns, turn))
    if model is wide.GPT2:
        expected = generate(reference.run)
        for threads in options.threads:
            starts = {name: partial(generating, name, files[name], threads) for name in files}
            timings = time_engines(starts, expected, turns, turn)
            yield Row(f"{model.name}, generating {NEW_TOKENS} tokens", threads, seconds, timings)


def model_named(name: str) -> wide.WideModel:
    if name not in wide.MODELS:
        raise argparse.ArgumentTypeError(f"{name} is not in {', '.join(wide.MODELS)}")
    return wide.MODELS[name]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("utils/benchmark-wide", description=__doc__)
    names = f"any of: {' '.join(wide.MODELS)} (default: all)"
    parser.add_argument("models", nargs="*", type=model_named, help=names)
    add_timing_options(parser, turns=7, threads=[2])
    parser.add_argument("--quick", action="store_true", help=f"take {QUICK_TURNS} short turns")
    return parse_checking_threads(parser)


def main() -> None:
    options = parse_arguments()
    rows, failures = [], []
    for model in options.models or wide.MODELS.values():
        try:
            with tempfile.TemporaryDirectory() as folder:
                for row in measure(model, options, Path(folder)):
                    print(*row.cells().values(), sep=" | ", file=sys.stderr)
                    rows.append(row)
        except (EngineError, subprocess.CalledProcessError) as error:
            failures.append(f"{model.name}: {error}")
    if rows:
        print(markdown_table([row.cells() for row in rows]))
        print(f"\n- CPU: {cpu_name()}. Peer: {BASELINE} {version(BASELINE)}.\n- {LEGEND}")
    failures += [
        f"{row.case} is off by {row.error:.1e}"
        for row in rows
        if not row.error <= MAX_RELATIVE_ERROR
    ]
    if failures:
        sys.exit("\n".join(f"utils/benchmark-wide: {failure}" for failure in failures))


if __name__ == "__main__":
    main()
