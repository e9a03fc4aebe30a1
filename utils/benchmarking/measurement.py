"""Checks and times one workload on every engine."""

import contextlib
import functools
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarking.cases import Workload
from benchmarking.compile_cost import CompileCost, compile_model
from benchmarking.engines import ENGINES, OURS, Engine
from benchmarking.worker import Turn, Worker
from harness.accuracy import relative_error
from harness.reference import Reference
from harness.runtime import Context, Model
from harness.tensors import Tensors


@dataclass(frozen=True)
class Timing:
    median_ms: float
    error: float
    """The largest relative L2 error of any output, against the reference."""


@dataclass(frozen=True)
class Result:
    case: str
    threads: int
    engines: dict[str, Timing]
    flops: int
    compile: CompileCost


@dataclass(frozen=True)
class Settings:
    peers: list[str]
    thread_counts: list[int]
    turns: int


def measure(workload: Workload, settings: Settings, scratch: Path) -> Iterator[Result]:
    artifact = scratch / "model.so"
    cost = compile_model(workload.path, artifact)
    models = {OURS: artifact} | dict.fromkeys(settings.peers, workload.path)
    reference = Reference(workload.path)
    for case, inputs in workload.cases.items():
        expected = reference.run(inputs)
        flops = _count_flops(artifact, inputs)
        for threads in settings.thread_counts:
            print(f"timing {case} on {threads} thread(s)", file=sys.stderr)
            starts = {
                engine: functools.partial(ENGINES[engine], model, inputs, threads)
                for engine, model in models.items()
            }
            timings = time_engines(starts, expected, settings.turns, Turn())
            yield Result(case, threads, timings, flops, cost)


def time_engines(
    starts: Mapping[str, Callable[[], Engine]], expected: Tensors, turns: int, turn: Turn
) -> dict[str, Timing]:
    """Turns alternate, so that a drift in the machine's speed falls on all engines alike."""
    with contextlib.ExitStack() as stack:
        workers = {
            engine: stack.enter_context(Worker(engine, start, turn))
            for engine, start in starts.items()
        }
        seconds: dict[str, list[float]] = {engine: [] for engine in workers}
        for _ in range(turns):
            for engine, worker in workers.items():
                seconds[engine] += worker.take_turn()
    return {
        engine: Timing(
            1e3 * statistics.median(seconds[engine]),
            max(relative_error(worker.outputs[name], expected[name]) for name in expected),
        )
        for engine, worker in workers.items()
    }


def _count_flops(artifact: Path, inputs: Tensors) -> int:
    with Model(artifact) as model, Context(model) as context:
        return sum(kernel.flops for kernel in context.profile(inputs))
