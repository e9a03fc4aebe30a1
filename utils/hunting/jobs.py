"""Tries graphs in worker processes, and survives their crashes."""

import argparse
import multiprocessing
import os
import signal
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from hunting.cases import draw_case
from hunting.setups import Setup, draw_setups
from hunting.verdicts import explain, faults, save

SECONDS_FOR_A_GRAPH = 300
# Forked from a process that has only imported the modules, and has no threads.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__])


class Hunt:
    """One job's share of the seeds."""

    def __init__(self, arguments: argparse.Namespace, seeds: range) -> None:
        self.arguments, self.seeds = arguments, seeds
        self.tally: Counter[str] = Counter()

    def run(self) -> Counter[str]:
        while self.seeds and self.tally["faults"] < self.arguments.patience:
            self._follow(Worker(try_graphs, self.arguments, self.seeds))
        return self.tally

    def _follow(self, worker: "Worker") -> None:
        """A worker ends at its first fault, which may have damaged its memory."""
        setup, lines = None, []
        for kind, content in worker.messages():
            if kind == "setup":
                setup = content
            elif kind == "faults":
                lines = content
            else:
                self.tally.update(content)
                self.seeds, setup = self.seeds[1:], None
        if self.seeds:
            self._report(setup, lines or [f"the process ended with {worker.ending()}"])
            self.seeds = self.seeds[1:]

    def _report(self, setup: Setup | None, lines: list[str]) -> None:
        seed = self.seeds[0]
        self.tally["faults"] += 1
        if setup:
            worker = Worker(explain_graph, self.arguments, seed, setup)
            lines = [*lines[:3], *worker.messages()]
            lines += [f"That ended with {worker.ending()}."] * (worker.ending() != "status 0")
        print(f"\nSeed {seed}, {setup or 'while it was drawn'}:", *lines, sep="\n", flush=True)


class Worker:
    def __init__(self, work: Callable[..., None], *arguments: Any) -> None:
        self._receiver, sender = PROCESSES.Pipe(duplex=False)
        self._process = PROCESSES.Process(target=work, args=(sender, *arguments), daemon=True)
        self._process.start()
        sender.close()

    def messages(self) -> Iterator[Any]:
        try:
            while True:
                yield self._receiver.recv()
        except EOFError:
            self._process.join()

    def ending(self) -> str:
        code = self._process.exitcode or 0
        return signal.Signals(-code).name if code < 0 else f"status {code}"


def try_graphs(pipe: Connection, arguments: argparse.Namespace, seeds: range) -> None:
    with tempfile.TemporaryDirectory(dir=arguments.scratch) as folder:
        for seed in seeds:
            signal.alarm(SECONDS_FOR_A_GRAPH)
            before = cpu_seconds()
            case = draw_case(seed, arguments.favor)
            model = save(case, Path(folder))
            for setup in draw_setups(seed, arguments.only):
                pipe.send(("setup", setup))
                if lines := faults(case, setup, model):
                    pipe.send(("faults", lines))
                    return
            milliseconds = round(1000 * (cpu_seconds() - before))
            pipe.send(
                ("done", {"graphs": 1, "nodes": len(case.steps), "milliseconds": milliseconds})
            )


def explain_graph(pipe: Connection, arguments: argparse.Namespace, seed: int, setup: Setup) -> None:
    signal.alarm(SECONDS_FOR_A_GRAPH)
    for line in explain(draw_case(seed, arguments.favor), setup, arguments.folder / str(seed)):
        pipe.send(line)


def cpu_seconds() -> float:
    return sum(os.times()[:4])
