"""Checks and times one case at one size."""

import functools
import statistics
import subprocess
import tempfile
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import onnx

from benchmarking.engines import Engine
from benchmarking.operators import engines
from benchmarking.operators.twins import Case, Shape
from harness.accuracy import relative_error
from harness.paths import OPWEAVE
from harness.tensors import Tensors

WARM_UP_SECONDS = 0.005
TURN_SECONDS = 0.02
# Runs are timed in batches of about this length, so that reading the clock does not count.
BATCH_SECONDS = 0.001

OpenEngine = Callable[[], AbstractContextManager[Engine]]


@dataclass(frozen=True)
class Result:
    case: Case
    shape: Shape
    threads: int
    our_seconds: float
    baseline_seconds: float
    error: float | None
    """The largest relative L2 difference between the engines, if they should agree."""

    @property
    def ratio(self) -> float:
        return self.our_seconds / self.baseline_seconds


def measure(case: Case, shape: Shape, thread_counts: list[int], turns: int) -> Iterator[Result]:
    twins = case.twins(shape)
    with tempfile.TemporaryDirectory() as folder:
        artifact, model = Path(folder, "model.so"), Path(folder, "model.onnx")
        command = [OPWEAVE, "compile", twins.directml.save(Path(folder)), "-o", artifact]
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        onnx.save(twins.onnx.model(), model)
        flat_inputs = {name: array.ravel() for name, array in twins.inputs.items()}
        for threads in thread_counts:
            ours = functools.partial(engines.opweave, artifact, flat_inputs, threads)
            baseline = functools.partial(engines.baseline, model, twins.inputs, threads)
            our_seconds: list[float] = []
            baseline_seconds: list[float] = []
            # Turns alternate, so that a drift in the machine's speed falls on both alike.
            for _ in range(turns):
                actual = _take_turn(ours, our_seconds)
                expected = _take_turn(baseline, baseline_seconds)
            medians = statistics.median(our_seconds), statistics.median(baseline_seconds)
            error = _difference(actual, expected) if twins.should_agree else None
            yield Result(case, shape, threads, *medians, error)


def _take_turn(open_engine: OpenEngine, seconds: list[float]) -> Tensors:
    """Appends the time of a run in each batch, and returns the outputs."""
    with open_engine() as engine:
        timer = timeit.Timer(engine.infer)
        estimate = min(_time_batches(timer, 1, WARM_UP_SECONDS))
        seconds += _time_batches(timer, max(1, round(BATCH_SECONDS / estimate)), TURN_SECONDS)
        return engine.outputs


def _time_batches(timer: timeit.Timer, runs: int, seconds: float) -> list[float]:
    deadline = time.perf_counter() + seconds
    durations: list[float] = []
    while not durations or time.perf_counter() < deadline:
        durations.append(timer.timeit(runs) / runs)
    return durations


def _difference(actual: Tensors, expected: Tensors) -> float:
    """Our outputs are flat, and DirectML has other types than ONNX for booleans and indices."""
    return max(
        relative_error(actual[name], values.ravel().astype(actual[name].dtype))
        for name, values in expected.items()
    )
