"""Checks large reorders against NumPy, and times them against memcpy of as many bytes."""

import argparse
import ctypes
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from benchmarking.arguments import add_timing_options, parse_checking_threads
from benchmarking.operators.engines import opweave
from benchmarking.tables import cpu_name, markdown_table
from harness.formats import store
from harness.graph import Graph, feed
from harness.paths import OPWEAVE
from harness.runtime import OpweaveError
from harness.tensors import Tensor

PROGRAM = "utils/benchmark-reorders"
RUNS_PER_TURN = 3

# The second of each has tails.
IMAGES = ((32, 256, 56, 56), (32, 250, 56, 56))
WEIGHTS = ((2048, 1024, 3, 3), (2040, 1020, 3, 3))
BOTH_WAYS = (
    ("nchw", "nhwc", IMAGES),
    ("nchw", "nChw8c", IMAGES),
    ("nchw", "nChw16c", IMAGES),
    ("nhwc", "nChw16c", IMAGES),
    ("nChw8c", "nChw16c", IMAGES),
    ("oihw", "OIhw16i16o", WEIGHTS),
    ("oihw", "OIhw4i16o4i", WEIGHTS),
)
TO_INT8 = (
    ("nchw", "nchw:int8", IMAGES),
    ("nchw", "nhwc:int8", IMAGES),
    ("nchw", "nChw16c:int8", IMAGES),
    ("oihw", "OIhw4i16o4i:int8", WEIGHTS),
)


@dataclass(frozen=True)
class Reorder:
    source: str
    destination: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.source} {self.destination} {'x'.join(map(str, self.shape))}"

    def compile(self, folder: Path) -> Path:
        graph, model, artifact = Graph(), folder / "model.onnx", folder / "model.so"
        graph.op("Identity", graph.add(feed(*self.shape), "x"), name="y")
        onnx.save(graph.returning("y").model(), model)
        layouts = ["--layout", f"x={self.source}", "--layout", f"y={self.destination}"]
        subprocess.run([OPWEAVE, "compile", model, "-o", artifact, *layouts], check=True)
        return artifact

    def arrays(self) -> tuple[Tensor, Tensor]:
        """An input, and the output that it must give."""
        tensor = np.random.default_rng(0).random(self.shape, np.float32) * 300 - 150
        tag, _, stored_type = self.destination.partition(":")
        result = np.rint(tensor).clip(-128, 127).astype(stored_type) if stored_type else tensor
        return store(tensor, self.source), store(result, tag)


def all_reorders() -> list[Reorder]:
    pairs = [pair for a, b, shapes in BOTH_WAYS for pair in ((a, b, shapes), (b, a, shapes))]
    return [Reorder(a, b, shape) for a, b, shapes in (*pairs, *TO_INT8) for shape in shapes]


def memcpy(size: int, pool: ThreadPoolExecutor, threads: int) -> Callable[[], object]:
    """The C library's, with an equal share for each thread."""
    shares = [np.ones((2, size // threads), np.uint8) for _ in range(threads)]

    def copy(share: Tensor) -> None:
        ctypes.memmove(share[0].ctypes.data, share[1].ctypes.data, share[0].size)

    def copy_all() -> None:
        others = pool.map(copy, shares[1:])
        copy(shares[0])
        list(others)

    return copy_all


def measure(reorder: Reorder, thread_counts: list[int], turns: int) -> Iterator[dict[str, str]]:
    stored, expected = reorder.arrays()
    traffic = stored.nbytes + expected.nbytes
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        artifact = reorder.compile(Path(folder))
        for threads in thread_counts:
            with opweave(artifact, {"x": stored}, threads) as engine:
                if not np.array_equal(engine.outputs["y"], expected):
                    sys.exit(f"{PROGRAM}: {reorder} differs from NumPy on {threads} thread(s)")
                calls = engine.infer, memcpy(traffic // 2, pool, threads)
                # Turns alternate, and each counts its best run, when the other's threads sleep.
                times = [
                    [min(timeit.repeat(call, number=1, repeat=RUNS_PER_TURN)) for call in calls]
                    for _ in range(turns)
                ]
            ours, theirs = map(statistics.median, zip(*times, strict=True))
            yield dict(zip(("from", "to", "shape"), str(reorder).split(), strict=True)) | {
                "threads": str(threads),
                "ms": f"{1e3 * ours:.2f}",
                "GB/s": f"{traffic / ours / 1e9:.1f}",
                "memcpy GB/s": f"{traffic / theirs / 1e9:.1f}",
                "of memcpy": f"{theirs / ours:.0%}",
            }


def main() -> None:
    parser = argparse.ArgumentParser(
        prog=PROGRAM, description=__doc__, epilog=f"example: {PROGRAM} 'nchw nhwc' --threads 1"
    )
    parser.add_argument("names", nargs="*", help="parts of 'FROM TO SHAPE' (default: all)")
    add_timing_options(parser, turns=3)
    arguments = parse_checking_threads(parser)
    names = arguments.names or [""]
    chosen = [each for each in all_reorders() if any(name in str(each) for name in names)]
    if not chosen:
        parser.error(f"nothing matches; a reorder is named as '{all_reorders()[0]}' is")
    try:
        rows = [row for each in chosen for row in measure(each, arguments.threads, arguments.turns)]
    except (OpweaveError, subprocess.CalledProcessError) as error:
        sys.exit(f"{PROGRAM}: {error}")
    print(f"{markdown_table(rows)}\n\nCPU: {cpu_name()}. GB/s counts bytes read and written.")


if __name__ == "__main__":
    main()
