"""Measures what the runtime costs a program: a call, the first result, and several models."""

import argparse
import json
import statistics
import subprocess
import sys
import time
import timeit
from pathlib import Path

import numpy as np
import onnx

from benchmarking.tables import markdown_table
from harness import zoo
from harness.graph import Graph, feed, weights
from harness.paths import BUILD, OPWEAVE, ROOT, RUNTIME_LIBRARY

# isort: split
# `harness` has put it on the path.
import opweave

FOLDER = BUILD / "benchmark-embedding"
PROGRAM = FOLDER / "embedding"
NETWORKS = ("resnet50", "resnet18", "mobilenet_v3")
TURNS = 7

Figures = dict[str, str]


def _numbers(*command: object) -> list[float]:
    return [float(word) for word in subprocess.check_output(list(map(str, command))).split()]


def _artifact(name: str) -> Path:
    return FOLDER / f"{name}.so"


def _network(name: str) -> Path:
    return zoo.classifier(name, zoo.EXPORTERS[0]).path


def _prepare() -> None:
    FOLDER.mkdir(exist_ok=True)
    source, libraries = Path(__file__).with_suffix(".c"), RUNTIME_LIBRARY.parent
    flags = ["-O2", f"-I{ROOT / 'include'}", f"-Wl,-rpath,{libraries}"]
    subprocess.run(["clang-22", *flags, source, RUNTIME_LIBRARY, "-o", PROGRAM], check=True)
    tiny = Graph()
    hidden = tiny.op("Relu", tiny.op("Gemm", feed(1, 16), weights(16, 32), weights(32)))
    tiny.returning(tiny.op("Softmax", tiny.op("Gemm", hidden, weights(32, 4), weights(4))))
    onnx.save(tiny.model(), FOLDER / "tiny.onnx")
    for name, model in {"tiny": FOLDER / "tiny.onnx", **{n: _network(n) for n in NETWORKS}}.items():
        subprocess.run([OPWEAVE, "compile", model, "-o", _artifact(name)], check=True)


def _call() -> Figures:
    seconds = _numbers(PROGRAM, "turns", 0.5, _artifact("tiny"))[0]
    return {"A call on a 16-32-4 perceptron, ns": f"{seconds * 1e9:.0f}"}


def _start() -> Figures:
    name, ours, theirs = NETWORKS[0], [], []
    for _ in range(TURNS):
        start = time.perf_counter()
        [peak] = _numbers(PROGRAM, "first", _artifact(name))
        ours.append([time.perf_counter() - start, peak])
        theirs.append(_numbers(sys.executable, "-m", "benchmarking.first_result", _network(name)))
    figures = {}
    for engine, samples in {"Opweave": ours, "ONNX Runtime": theirs}.items():
        seconds, kibibytes = map(statistics.median, zip(*samples, strict=True))
        figures[f"First result of {name}, {engine}, ms"] = f"{seconds * 1e3:.0f}"
        figures[f"Peak memory for it, {engine}, MB"] = f"{kibibytes * 1024 / 1e6:.0f}"
    return figures


def _turns() -> Figures:
    *alone, together = _numbers(PROGRAM, "turns", 3, *map(_artifact, NETWORKS))
    return {
        f"{', '.join(NETWORKS)}: the sum of their times, ms": f"{sum(alone) * 1e3:.1f}",
        "The three in turn, ms": f"{together * 1e3:.1f}",
    }


def _cli() -> Figures:
    artifact, ratios = _artifact(NETWORKS[0]), []
    for _ in range(TURNS):
        report = subprocess.check_output([OPWEAVE, "bench", artifact, "--json", "--seconds=0.5"])
        seconds = _numbers(PROGRAM, "turns", 0.5, artifact)[0]
        ratios.append(json.loads(report)["median_ms"] / 1e3 / seconds)
    return {f"{NETWORKS[0]}: the CLI's time over C's": f"{statistics.median(ratios):.3f}"}


def _seconds_in_python(name: str, calls: int, samples: int) -> float:
    model = opweave.load(_artifact(name))
    # The values that embedding.c makes.
    [port], pattern = model.inputs, np.arange(17, dtype=np.float32) / 8 - 1
    inputs = {port.name: np.resize(pattern, [int(size) for size in port.shape])}
    times = timeit.repeat(lambda: model.run(inputs), number=calls, repeat=samples)
    return statistics.median(times) / calls


def _python() -> Figures:
    name, ratios = NETWORKS[0], []
    for _ in range(TURNS):
        seconds = _numbers(PROGRAM, "turns", 0.5, _artifact(name))[0]
        ratios.append(_seconds_in_python(name, 1, 30) / seconds)
    call = _seconds_in_python("tiny", 5000, 100)
    return {
        "A call on the perceptron from Python, ns": f"{call * 1e9:.0f}",
        f"{name}: Python's time over C's": f"{statistics.median(ratios):.3f}",
    }


MEASUREMENTS = {"call": _call, "start": _start, "turns": _turns, "cli": _cli, "python": _python}


def main() -> None:
    parser = argparse.ArgumentParser("utils/benchmark-embedding", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=MEASUREMENTS, default=MEASUREMENTS)
    parser.add_argument("--reuse", action="store_true", help="keep the last run's artifacts")
    arguments = parser.parse_args()
    if not arguments.reuse:
        _prepare()
    figures = [figure for name in arguments.only for figure in MEASUREMENTS[name]().items()]
    if figures:
        print(markdown_table([{"Measurement": key, "Median": value} for key, value in figures]))


if __name__ == "__main__":
    main()
