"""One engine in a process of its own, which is stopped except during its turns."""

import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any, Self

from benchmarking.engines import Engine
from harness.tensors import Tensors

WARM_UP_SHARE = 1 / 3
# Forked from a server that has imported what they share, which takes a second.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["benchmarking.measurement"])


@dataclass(frozen=True)
class Turn:
    """It lasts until it has reached both."""

    seconds: float = 0.3
    runs: int = 3


class EngineError(Exception):
    pass


class Worker:
    """Use it in a `with` statement: a stopped process cannot notice that it should exit."""

    def __init__(self, engine: str, start: Callable[[], Engine], turn: Turn) -> None:
        self._engine = engine
        self._pipe, far_end = multiprocessing.Pipe()
        self._process = PROCESSES.Process(target=_serve, args=(far_end, start, turn), daemon=True)
        self._process.start()
        far_end.close()
        self.outputs: Tensors = self._receive_and_stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()

    def take_turn(self) -> list[float]:
        """The seconds that each run took."""
        self._signal(signal.SIGCONT)
        self._pipe.send(None)
        return list(self._receive_and_stop())

    def _receive_and_stop(self) -> Any:
        try:
            reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            raise EngineError(
                f"{self._engine} ended with status {self._process.exitcode}"
            ) from None
        # An idle thread pool spins, and would take cores from the engine whose turn it is.
        self._signal(signal.SIGSTOP)
        return reply

    def _signal(self, number: signal.Signals) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)


def _serve(pipe: Connection, start: Callable[[], Engine], turn: Turn) -> None:
    engine = start()
    pipe.send(engine.outputs)
    while True:
        pipe.recv()
        # The last turn left another engine's weights in the caches.
        _time_runs(engine, turn.seconds * WARM_UP_SHARE, turn.runs)
        pipe.send(_time_runs(engine, turn.seconds, turn.runs))


def _time_runs(engine: Engine, seconds: float, runs: int) -> list[float]:
    durations: list[float] = []
    deadline = time.perf_counter() + seconds
    while time.perf_counter() < deadline or len(durations) < runs:
        engine.prepare()
        start = time.perf_counter()
        engine.infer()
        durations.append(time.perf_counter() - start)
    return durations
